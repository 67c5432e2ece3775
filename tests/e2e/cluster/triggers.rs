//! Kubeless's triggers, under the operator.

use fnsmith_object::Object;
use serde_json::{Value, json};

use crate::support::*;

const TRIGGERS: [&str; 2] = ["httptriggers/report", "cronjobtriggers/report"];

fn backend_port(ingress: &Value) -> &Value {
    &ingress.spec()["rules"][0]["http"]["paths"][0]["backend"]["service"]["port"]["number"]
}

#[test]
fn triggers_follow_their_function_and_outlast_it() {
    let world = World::for_kubeless("triggers");
    let example = fixture("examples/kubeless-triggers.yaml");
    let rendered = render(&example, &[]);
    let finalized = |trigger: &Value| {
        merged(
            trigger.clone(),
            json!({"metadata": {"finalizers": [format!("kubeless.io/{}", trigger.kind().to_lowercase())]}}),
        )
    };
    world.apply(&[finalized(&example[1]), finalized(&example[2])]);
    for (trigger, child) in TRIGGERS.iter().zip(&rendered[rendered.len() - 2..]) {
        world.as_predecessor(trigger, std::slice::from_ref(child));
    }
    // Kubeless names this owner by a kind that does not exist.
    world.patch(
        "cronjob/trigger-report",
        json!([{"op": "replace", "path": "/metadata/ownerReferences/0/kind", "value": "Trigger"}]),
    );
    let uids = || world.kubectl("get ingresses,cronjobs -o jsonpath={..metadata.uid}");
    let before = uids();
    let _operator = world.operator("");
    assert_holds(&world.status(TRIGGERS[0], "FunctionMissing"), &["report"]);

    world.apply(&example[..1]);
    for trigger in TRIGGERS {
        world.status(trigger, "Applied");
        world.until(trigger, |trigger| trigger.finalizers().count() == 0);
    }
    assert_eq!(world.get("cronjob/trigger-report").controller().unwrap().kind, "CronJobTrigger");
    let doctor = run(&mut world.fnsmith(&format!("doctor report -n triggers --operator-namespace {}", world.home)), "");
    assert_holds(&doctor.stdout, &["reconciled: 3"]);

    let edited = |spec: Value| world.apply(&[merged(example[0].clone(), json!({"spec": spec}))]);
    let versions = || world.kubectl("get ingresses,cronjobs -o jsonpath={..generation}");
    let unedited = versions();
    edited(json!({"function": "def run(event, context): return 2"}));
    world.settle();
    assert_eq!(versions(), unedited);
    edited(json!({"service": {"ports": [{"port": 80, "targetPort": 8080}]}}));
    world.until("ingress/report", |ingress| backend_port(ingress) == 80);
    world.until("cronjob/trigger-report", |job| job.spec().to_string().contains("report.triggers.svc:80\""));

    world.kubectl("delete functions.kubeless.io/report");
    world.status(TRIGGERS[1], "FunctionMissing");
    assert_eq!(uids(), before);
}
