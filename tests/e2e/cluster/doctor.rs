use serde_json::{Value, json};

use super::install::{installed, start_pod};
use crate::support::*;

fn doctor(world: &World, arguments: &str) -> Output {
    run(&mut world.fnsmith(&format!("doctor {arguments}")), "")
}

#[track_caller]
fn finds(world: &World, arguments: &str, words: &[&str]) {
    let output =
        eventually(|| doctor(world, arguments), |output| words.iter().all(|word| output.stdout.contains(word)));
    assert_eq!(output.code, 1, "{}", output.stdout);
}

#[test]
fn each_fault_is_found_and_a_sound_installation_passes() {
    let world = installed("", json!({}));
    world.apply(&[function("f", json!({}))]);
    finds(&world, "", &["no operator holds a Lease", "nobody has reconciled openfaas-fn/f", "--watch-namespace"]);
    let operator = start_pod(&world);
    world.applied("f");
    assert_holds(
        &doctor(&world, "").ok(),
        &["ready: 0; workloads whose pods are starting: 1", "Failures: 0. Warnings: 0."],
    );

    let name = eventually(|| world.kubectl("get pods -o name"), |name| !name.is_empty());
    let waiting = json!({"name": "f", "ready": false, "restartCount": 0, "image": IMAGE, "imageID": "", "state": {"waiting": {"reason": "ImagePullBackOff"}}});
    world.patch(&format!("{name} --subresource status"), json!({"status": {"containerStatuses": [waiting]}}));
    finds(&world, "f", &["ImagePullBackOff", "pull Secret"]);
    finds(&world, "", &["ImagePullFailed", "ImagePullBackOff"]);
    world.ready_pods();
    world.status("f", "Applied");
    assert_holds(&doctor(&world, "").ok(), &["Kubernetes v1.", "Failures: 0. Warnings: 0."]);
    assert_holds(&doctor(&world, "openfaas-fn/f").ok(), &["ready: 1"]);
    doctor(&world, "none").says(2, &["there is no Function `none`"]);

    world.apply(&[
        object("v1", "Node", "n", json!({"metadata": {"labels": {"disk": "hdd"}}})),
        function("fits", json!({"constraints": ["disk=hdd", "zone!=a"]})),
        function("picky", json!({"constraints": ["disk!=hdd"]})),
        merged(function("held", json!({})), json!({"metadata": {"finalizers": ["example.com/old"]}})),
        function("needy", json!({"secrets": ["absent"]})),
    ]);
    finds(&world, "needy", &["(SecretMissing)"]);
    finds(&world, "needy", &["stalled (SecretMissing)", "`absent`"]);
    world.kubectl("delete functions/held --wait=false");
    world.kubectl(
        "create deployment old -n default --image registry.example/faas-netes:1 -- ./faas-netes -operator=true",
    );
    world.install(&plugin("bad", json!({"module": "builtin:nothing"})));
    let hook = json!({
        "name": "old.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"],
        "clientConfig": {"service": {"namespace": "default", "name": "gone"}},
        "rules": [{"apiGroups": ["openfaas.com"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["functions"]}],
    });
    world.apply(&[object(
        "admissionregistration.k8s.io/v1",
        "ValidatingWebhookConfiguration",
        "old",
        json!({"webhooks": [hook]}),
    )]);
    finds(
        &world,
        "",
        &[
            "openfaas-fn/held has the finalizer example.com/old",
            "default/old runs another controller",
            "kubectl delete validatingwebhookconfiguration old",
            "plugin `bad` does not load",
            "the rollout of fnsmith is blocked",
        ],
    );
    world.kubectl("delete configmap bad -n fnsmith");
    let nodes = doctor(&world, "-o json").says(1, &[]).stdout;
    assert!(
        nodes.contains("constraints of openfaas-fn/picky: disk NotIn (hdd)") && !nodes.contains("openfaas-fn/fits"),
        "{nodes}"
    );

    let fight = || {
        (
            world.kubectl("set image deploy/f f=theirs --field-manager old-operator"),
            world.get("functions/f").to_string(),
        )
    };
    eventually(fight, |(_, function)| function.contains("RivalController"));
    operator.stop();
    world.kubectl("delete rolebinding fnsmith-functions");
    finds(
        &world,
        "",
        &[
            "fnsmith:fnsmith cannot get, list, watch, create, patch, delete deployments in `openfaas-fn`",
            "changed by old-operator",
            "cannot list pods in `openfaas-fn`, so a Function's status may not say why",
        ],
    );
    let default = "/spec/versions/0/schema/openAPIV3Schema/properties/status/default";
    world.patch("crd/functions.openfaas.com", json!([{"op": "remove", "path": default}]));
    finds(&world, "", &["the CRD functions.openfaas.com has no status default"]);
    world.patch("crd/functions.openfaas.com", json!([{"op": "remove", "path": "/spec/versions/0/subresources"}]));
    finds(&world, "", &["has no status subresource"]);
    world.patch("functions/held", json!({"metadata": {"finalizers": Value::Null}}));
    world.kubectl("delete crd functions.openfaas.com");
    finds(&world, "", &["no Function CRD is installed", "fnsmith crds"]);
}

#[test]
fn a_stall_is_read_where_the_kinds_renderer_keeps_it() {
    let world = World::new("mesh-stall");
    let _operator = world.operator("");
    world.apply(&[mesh("m", json!({"input": {"topics": []}}))]);
    let arguments = format!("mesh-stall/m --operator-namespace {}", world.home);
    finds(&world, &arguments, &["mesh-stall/m is stalled (InvalidFunction): spec."]);
}

#[test]
fn the_pods_of_another_kind_of_workload_are_checked_one_by_one() {
    let world = World::new("other-kind");
    let labels = json!({"of": "set"});
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "c", "image": "i"}]}});
    let set = object(
        "apps/v1",
        "ReplicaSet",
        "set",
        json!({"spec": {"selector": {"matchLabels": labels}, "template": template}}),
    );
    world.install(&patch_plugin("set", json!([{"add": set}])));
    world.apply(&[function("f", json!({})), set]);
    let arguments = format!("other-kind/f --operator-namespace {} --allow-kind apps/ReplicaSet", world.home);
    finds(&world, &arguments, &["the pod set-", "is not ready"]);
}
