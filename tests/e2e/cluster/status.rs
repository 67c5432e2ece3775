//! What the conditions say over time. The causes that need a kubelet are in the pod tests.

use fnsmith_object::{Object, text};
use serde_json::{Value, json};

use crate::support::*;

const MESH: &str = "functions.compute.functionmesh.io/m";

/// Waits for `Ready` to have `status` and `reason`, and names which of `Stalled` and `Reconciling` is true.
#[track_caller]
fn when_ready_is(world: &World, status: &str, reason: &str) -> String {
    world.condition("f", "Ready", |ready| ready["status"] == status && ready["reason"] == reason);
    let function = world.get("functions.openfaas.com/f");
    ["Stalled", "Reconciling"].into_iter().filter(|name| function.true_condition(name).is_some()).collect()
}

fn deadline_plugin(seconds: u32) -> Value {
    let annotations = json!({"fnsmith.dev/progress-deadline-seconds": seconds.to_string()});
    patch_plugin(
        "deadline",
        json!([
            {"target": {"kind": "Deployment"}, "merge": {"spec": {"progressDeadlineSeconds": seconds}}},
            {"target": {"kind": "StatefulSet"}, "merge": {"metadata": {"annotations": annotations}}},
        ]),
    )
}

#[test]
fn ready_follows_the_pods_through_a_roll_a_scale_and_a_pause() {
    let world = World::new("status");
    world.apply(&[function("f", json!({})), kubeless("k", json!({}))]);
    for unreconciled in ["functions.openfaas.com/f", "functions.kubeless.io/k"] {
        assert_eq!(world.get(unreconciled)["status"], json!({"observedGeneration": -1}));
    }
    world.kubectl("delete functions.kubeless.io/k");
    let _operator = world.operator("--drift report");
    assert_eq!(when_ready_is(&world, "Unknown", "Progressing"), "Reconciling");
    world.with_kubelet(|| assert_eq!(when_ready_is(&world, "True", "Applied"), ""));

    world.apply(&[function("f", json!({"image": "next"}))]);
    assert_eq!(when_ready_is(&world, "Unknown", "Progressing"), "Reconciling");
    world.condition("f", "Healthy", |healthy| healthy["status"] == "True");
    world.with_kubelet(|| drop(when_ready_is(&world, "True", "Applied")));

    world.kubectl("scale deploy/f --replicas 0");
    assert_eq!(when_ready_is(&world, "True", "Idle"), "");
    world.condition("f", "Healthy", |healthy| healthy["status"] == "False" && healthy["reason"] == "Idle");
    world.kubectl("scale deploy/f --replicas 1");
    assert_eq!(when_ready_is(&world, "Unknown", "Progressing"), "Reconciling");
    assert_eq!(world.events().iter().filter(|event| event.starts_with("Warning")).count(), 0, "{:?}", world.events());

    world.kubectl("rollout pause deploy/f");
    assert_eq!(when_ready_is(&world, "False", "PodsUnavailable"), "");
    world.with_kubelet(|| drop(world.condition("f", "Ready", |ready| ready["status"] == "True")));
}

#[test]
fn a_deadline_stalls_either_kind_of_workload_and_outlives_the_operator() {
    let world = World::new("deadline");
    world.grant(&world.namespace, &["pods", "replicasets"]);
    world.install(&deadline_plugin(8));
    let operator = world.operator("");
    world.apply(&[function("f", json!({})), mesh("m", json!({}))]);
    assert_eq!(when_ready_is(&world, "False", "ProgressDeadlineExceeded"), "Stalled");
    assert_holds(&world.status("f", "ProgressDeadlineExceeded"), &["Deployment deadline/f", "may not list its pods"]);
    world.condition(MESH, "Stalled", |stalled| stalled["condition"] == "ProgressDeadlineExceeded");

    let writes = world.settle();
    drop(operator);
    let _operator = world.operator("");
    assert_eq!(world.settle(), writes, "{:#?}", world.writes());
    assert_eq!(world.events().iter().filter(|event| event.contains("ProgressDeadlineExceeded")).count(), 2);
    world.with_kubelet(|| {
        assert_eq!(when_ready_is(&world, "True", "Applied"), "");
        world.condition(MESH, "Ready", |ready| ready["status"] == "True");
    });
}

#[test]
fn pods_are_read_only_for_a_function_in_trouble_and_never_watched() {
    let world = World::new("pod-reads");
    let operator = world.operator("");
    world.apply(&[function("sound", json!({}))]);
    world.with_kubelet(|| drop(world.status("sound", "Applied")));
    drop(operator);
    let earlier = world.cluster.audit(&world.user).len();

    let _operator = world.operator("");
    world.deploy(&function("f", json!({})));
    let reads = || {
        let audit = world.cluster.audit(&world.user).split_off(earlier);
        let of_pods = audit.iter().filter(|request| request["objectRef"]["resource"] == "pods");
        of_pods.map(|request| format!("{} {}", text(&request["verb"]), request["requestURI"])).collect::<Vec<_>>()
    };
    let reads = eventually(reads, |reads| reads.len() > 1);
    assert!(reads.iter().all(|read| read.starts_with("list") && read.contains("app%3Df")), "{reads:#?}");
}

#[test]
fn a_missing_secret_is_waited_for_before_it_stalls() {
    let world = World::new("patience");
    let operator = world.operator("");
    let mut watch = world.cluster.kubectl_command("get functions.openfaas.com -n patience --watch -o json");
    let mut watch = watch.stdout(std::process::Stdio::piped()).spawn().unwrap();
    world.apply(&[function("f", json!({"secrets": ["absent"]}))]);
    let versions = serde_json::Deserializer::from_reader(watch.stdout.take().unwrap()).into_iter::<Value>();
    let first = versions.map(Result::unwrap).find(|function| function.condition("Ready").is_some()).unwrap();
    let _ = (watch.kill(), watch.wait());
    assert_eq!(first.true_condition("Reconciling").unwrap()["reason"], "SecretMissing");
    assert!(first.true_condition("Stalled").is_none());

    assert_eq!(when_ready_is(&world, "False", "SecretMissing"), "Stalled");
    let writes = world.settle();
    drop(operator);
    let _operator = world.operator("");
    assert_eq!(world.settle(), writes, "{:#?}", world.writes());
    assert_eq!(world.events().iter().filter(|event| event.contains("SecretMissing")).count(), 1);
}

#[test]
fn a_suspended_function_is_ready_only_with_the_spec_that_was_applied() {
    let world = World::new("held");
    let operator = world.operator("--no-staging");
    world.apply(&[function("f", json!({}))]);
    world.with_kubelet(|| drop(when_ready_is(&world, "True", "Applied")));
    world.kubectl("annotate functions.openfaas.com/f fnsmith.dev/suspend=true");
    when_ready_is(&world, "True", "Suspended");
    for (spec, status) in [(json!({"image": "next"}), "False"), (json!({}), "True")] {
        world.apply(&[function("f", spec)]);
        assert_eq!(when_ready_is(&world, status, "Suspended"), "");
    }

    // A plugin's change is none of the spec.
    drop(operator);
    world.install(&pod_plugin("later", json!({"hostname": "later"})));
    let _operator = world.operator("--no-staging");
    world.settle();
    when_ready_is(&world, "True", "Suspended");
    world.kubectl("delete deploy/f");
    when_ready_is(&world, "False", "Suspended");

    let suspended = json!({"metadata": {"annotations": {"fnsmith.dev/suspend": "true"}}});
    world.apply(&[merged(function("never", json!({})), suspended)]);
    world.condition("never", "Ready", |ready| ready["status"] == "False" && ready["reason"] == "Suspended");
}

#[test]
fn the_default_status_does_not_stay_under_a_renderer_that_gives_none() {
    let world = World::new("no-status");
    world.install(&module_plugin("silent", json!({"replaces": "openfaas"}), &module("fnsmith-test-silent")));
    let _operator = world.operator("");
    for (generation, image) in [(1, "first"), (2, "second")] {
        world.apply(&[function("f", json!({"image": image}))]);
        world.until("functions.openfaas.com/f", |f| f["status"] == json!({"observedGeneration": generation}));
    }
}
