//! `helm --wait` on a chart of the user's that holds Functions.

use std::{fs, thread};

use fnsmith_object::Object;
use serde_json::{Value, json};

use super::installation::{Installation, answering, openfaas};
use crate::support::*;

fn install_and_wait(world: &Installation, release: &str, objects: &[Value], timeout: &str) -> Output {
    let chart = tempfile::tempdir().unwrap();
    fs::create_dir(chart.path().join("templates")).unwrap();
    fs::write(chart.path().join("Chart.yaml"), "{apiVersion: v2, name: functions, version: 1.0.0}").unwrap();
    fs::write(chart.path().join("objects.yaml"), stream(objects)).unwrap();
    fs::write(chart.path().join("templates/all.yaml"), "{{ .Files.Get \"objects.yaml\" }}").unwrap();
    let arguments = format!("upgrade --install {release} -n {} --wait --timeout {timeout}", world.namespace);
    run(world.helm(&arguments).arg(chart.path()), "")
}

#[test]
fn helm_waits_for_the_pods_and_fails_when_they_do() {
    let world = Installation::prepare("helm-wait");
    let sound = [openfaas("f", json!({"secrets": ["late"]})), kubeless("k", json!({"function": answering("one")}))];
    let names = ["functions.openfaas.com/f", "functions.kubeless.io/k"];
    for function in &sound {
        let unreconciled = install_and_wait(&world, function.name(), std::slice::from_ref(function), "3s");
        unreconciled.says(1, &["deadline exceeded"]);
        run(&mut world.helm(&format!("uninstall {} -n helm-wait --wait", function.name())), "").ok();
    }

    let deadline = json!({"module": "builtin:patch", "config": {"patches": [{"merge": {"spec": {"progressDeadlineSeconds": 80}}}]}});
    world.run_operator(json!({"plugins": {"deadline": deadline}}));
    thread::scope(|scope| {
        scope.spawn(|| {
            world.status("f", "SecretMissing");
            world.kubectl("create secret generic late");
        });
        install_and_wait(&world, "both", &sound, "5m").ok();
    });
    for name in names {
        assert_eq!(world.get(name)["status"]["availableReplicas"], 1, "{name}");
    }

    // Helm ends when every object has either finished or failed, long before its timeout.
    let broken = [
        openfaas("f", json!({"image": "registry.test/absent:1"})),
        kubeless("k", json!({"function": "raise SystemExit(4)"})),
    ];
    let failed = install_and_wait(&world, "both", &broken, "5m")
        .says(1, &["Function/helm-wait/f", "Function/helm-wait/k", "Failed"]);
    assert!(!failed.stderr.contains("deadline exceeded"), "{}", failed.stderr);
    install_and_wait(&world, "both", &sound, "5m").ok();
}
