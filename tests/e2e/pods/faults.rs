//! Each way in which pods fail is named: in the status, in one event, by `doctor` and in the metrics.

use fnsmith_object::text;
use serde_json::json;

use super::{
    installation::{Installation, openfaas},
    load::Client,
};
use crate::support::*;

const MESH: &str = "functions.compute.functionmesh.io/mesh";

fn warnings(world: &World, name: &str, reason: &str) -> usize {
    world.events().iter().filter(|event| event.starts_with(&format!("Warning {reason} {name}: "))).count()
}

#[test]
fn each_cause_is_named_once_and_stalls_the_function_at_its_deadline() {
    let only = |name: &str| format!("object.metadata.name == '{name}'");
    let volume = json!({"name": "v", "configMap": {"name": "absent"}});
    let claim = json!({"name": "v", "persistentVolumeClaim": {"claimName": "absent"}});
    let with_volume = |name: &str, volume| json!({"when": only(name), "merge": {"spec": {"template": {"spec": {"volumes": [volume]}}}}, "container": {"volumeMounts": [{"name": "v", "mountPath": "/v"}]}});
    let patches = json!([
        {"target": {"kind": "Deployment"}, "merge": {"spec": {"progressDeadlineSeconds": 70}}},
        {"target": {"kind": "StatefulSet"}, "merge": {"metadata": {"annotations": {"fnsmith.dev/progress-deadline-seconds": "70"}}}},
        with_volume("volume", volume),
        with_volume("claim", claim),
        {"when": only("config"), "container": {"envFrom": [{"secretRef": {"name": "absent"}}]}},
        {"when": only("command"), "container": {"command": ["/absent"]}},
    ]);
    let plugins = json!({"faults": {"module": "builtin:patch", "config": {"patches": patches}}});
    let world = Installation::new("faults", json!({"plugins": plugins}));
    let lethal = json!({"com.openfaas.health.http.path": "/absent", "com.openfaas.health.http.failureThreshold": "5"});
    let cases = [
        ("image", json!({"image": "registry.test/absent:1"}), "ImagePullFailed", "`registry.test/absent:1`"),
        ("node", json!({"constraints": ["zone=nowhere"]}), "Unschedulable", "didn't match Pod's node affinity"),
        ("volume", json!({}), "MountFailed", "configmap \"absent\" not found"),
        ("claim", json!({}), "MountFailed", "persistentvolumeclaim \"absent\" not found"),
        ("config", json!({}), "ContainerConfigInvalid", "secret \"absent\" not found"),
        ("command", json!({}), "ContainerNotStarted", "cannot start the container `command`"),
        ("crash", json!({"environment": {"EXIT_CODE": "3"}}), "ContainerCrashed", "exit code 3"),
        (
            "memory",
            json!({"environment": {"BALLAST_MIB": "200"}, "limits": {"memory": "64Mi"}}),
            "OutOfMemory",
            "memory limit",
        ),
        (
            "readiness",
            json!({"annotations": {"com.openfaas.ready.http.path": "/absent"}}),
            "ProbeFailed",
            "readiness probe",
        ),
        ("liveness", json!({"annotations": lethal}), "ProbeFailed", "liveness probe"),
    ];
    world.apply(&cases.each_ref().map(|(name, spec, ..)| openfaas(name, spec.clone())));
    world.apply(&[mesh("mesh", json!({"image": "registry.test/absent:1"}))]);

    for (name, _, reason, words) in &cases {
        let is_named =
            |stalled: &serde_json::Value| stalled["reason"] == *reason && text(&stalled["message"]).contains(words);
        world.condition(name, "Stalled", |stalled| stalled["status"] == "True" && is_named(stalled));
    }
    world.condition(MESH, "Stalled", |stalled| stalled["condition"] == "ImagePullFailed");
    let findings = world.doctor("-o json").says(1, &[]).stdout;
    for (name, _, reason, _) in &cases {
        assert_holds(&findings, &[&format!("faults/{name} is stalled ({reason})"), &format!("the pod {name}-")]);
        assert_eq!(warnings(&world, name, reason), 1, "{name}");
    }
    let metrics = Client::start(&world).get_from(&world.home, "fnsmith", "/metrics");
    let counts = ["functions{state=\"ready\"} 0", "functions{state=\"stalled\"} 11", "functions_unavailable 11"];
    assert_holds(&metrics, &counts);

    world.kubectl("create secret generic absent");
    world.status("config", "Applied");
}

#[test]
fn after_a_roll_a_crash_loop_stalls_and_a_lack_of_room_does_not() {
    let port = json!({"when": "object.metadata.name == 'crowded'", "container": {"ports": [{"containerPort": 8080, "hostPort": 18080}]}});
    let deadline =
        json!({"when": "object.metadata.name == 'crowded'", "merge": {"spec": {"progressDeadlineSeconds": 20}}});
    let plugins = json!({"port": {"module": "builtin:patch", "config": {"patches": [port, deadline]}}});
    let world = Installation::new("after-roll", json!({"plugins": plugins}));
    world.apply(&[openfaas("crowded", json!({})), openfaas("brittle", json!({"readOnlyRootFilesystem": true}))]);
    world.kubectl("wait --for condition=Ready functions.openfaas.com --all --timeout 120s");

    // Each node has room for one, as it has the port once.
    let nodes = world.kubectl("get nodes -o name").lines().count();
    world.kubectl(&format!("scale deploy/crowded --replicas {}", nodes + 1));
    world.status("crowded", "Unschedulable");
    let past_deadline = std::time::Instant::now() + std::time::Duration::from_secs(25);

    assert_eq!(Client::start(&world).get("brittle", "/break"), "broken");
    let stalled = world.condition("brittle", "Stalled", |stalled| stalled["status"] == "True");
    assert_holds(&stalled.to_string(), &["ContainerCrashed", "exit code 7"]);
    assert_eq!(warnings(&world, "brittle", "ContainerCrashed"), 1);

    std::thread::sleep(past_deadline.saturating_duration_since(std::time::Instant::now()));
    world.condition("crowded", "Reconciling", |waiting| {
        waiting["status"] == "True" && waiting["reason"] == "Unschedulable"
    });
}
