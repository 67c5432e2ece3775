//! A namespace that is restored from a backup, with new uids and no owner references.

use fnsmith_object::{Object, items};
use serde_json::{Value, json};

use crate::support::*;

/// The objects as a backup tool would make them again.
fn back_up(world: &World, kinds: &str) -> Vec<Value> {
    let metadata = json!({"uid": null, "resourceVersion": null, "ownerReferences": null, "labels": {"backup": "1"}});
    let copy = |object: &Value| {
        let copy = merged(object.clone(), json!({"metadata": metadata, "status": null}));
        if copy.kind() == "Service" {
            merged(copy, json!({"spec": {"clusterIP": null, "clusterIPs": null}}))
        } else {
            copy
        }
    };
    items(&world.get(kinds)["items"]).iter().map(copy).collect()
}

fn restore(world: &World, objects: &[Value]) {
    world.try_kubectl("create --field-manager velero-server -f -", &stream(objects)).ok();
}

#[test]
fn children_pass_to_their_restored_function_with_their_scale_and_no_restart() {
    let world = World::new("restored");
    let operator = world.operator("");
    let environment = json!({"kept": "1", "dropped": "1"});
    world.deploy(&function("f", json!({"environment": environment})));
    world.deploy(&function("renamed", json!({"name": "another-name"})));
    world.deploy(&function("orphan", json!({})));
    world.kubectl("scale deploy/f --replicas 3");
    world.kubectl("scale deploy/another-name --replicas 0");
    world.kubectl("annotate deploy/f note=by-hand");
    world.patch(
        "deploy/f --field-manager injector",
        json!({"spec": {"template": {"metadata": {"annotations": {"injected": "1"}}}}}),
    );
    world.kubectl("delete functions.openfaas.com/orphan --cascade=orphan");
    let earlier_writes = world.settle();
    let (functions, children) = (back_up(&world, "functions.openfaas.com"), back_up(&world, "deploy,svc"));
    operator.stop();
    world.kubectl("delete functions.openfaas.com,deploy,svc,replicasets --all --ignore-not-found");

    restore(&world, &children);
    let _operator = world.operator("");
    let before = world.deployments();
    restore(&world, &functions);
    for (function, child) in [("f", "f"), ("renamed", "another-name")] {
        world.applied(function);
        let function = world.get(&format!("functions.openfaas.com/{function}"));
        for kind in ["deploy", "svc"] {
            assert_eq!(world.get(&format!("{kind}/{child}")).controller().unwrap().uid, function.uid());
        }
    }
    world.event(&["Normal TookOver f:", "lost its owner reference"]);
    world.apply(&[function("stranger", json!({"name": "orphan"}))]);
    world.status("stranger", "ResourceExists");
    world.settle();
    for (before, after) in before.iter().zip(world.deployments()) {
        assert_eq!([before.spec(), before.labels()], [after.spec(), after.labels()]);
        assert_eq!(after.controller().is_none(), after.name() == "orphan");
    }
    assert_eq!(world.get("deploy/f").annotation("note"), Some("by-hand"));
    assert!(!world.writes()[earlier_writes..].iter().any(|write| write.contains("s/orphan?")));

    // The backup tool holds no field any more.
    world.deploy(&function("f", json!({"environment": {"kept": "1"}})));
    assert!(!world.get("deploy/f").spec().to_string().contains("dropped"));
}

#[test]
fn a_child_with_a_stale_owner_passes_too_and_an_edited_function_is_taken_over() {
    // Nothing collects a child here, so that it cannot go before the operator comes.
    let world = World::on(Cluster::start_without_controllers("openfaas"), "stale");
    // Nothing makes this either, and `diff` would find that no pod is admitted without it.
    world.kubectl("create serviceaccount default");
    let operator = world.operator("--no-staging");
    world.deploy(&function("f", json!({"environment": {"dropped": "1"}})));
    world.deploy(&function("stale", json!({"environment": {"dropped": "1"}})));
    operator.stop();
    let mut children = back_up(&world, "deploy,svc");
    for child in children.iter_mut().filter(|child| child.name() == "stale") {
        child["metadata"]["ownerReferences"] = world.get("svc/stale").metadata()["ownerReferences"].clone();
    }
    world.kubectl("delete functions.openfaas.com,deploy,svc --all");
    restore(&world, &children);
    let functions = [function("f", json!({})), function("stale", json!({}))];
    world.apply(&functions);
    assert_holds(
        &world.diff("", &[]).says(1, &[]).stdout,
        &["is taken over", "dropped", "2 restart pods, 0 are refused"],
    );

    let _operator = world.operator("--no-staging");
    for function in &functions {
        world.applied(function.name());
        world.converges(function, &[]);
        let uid = world.get(&format!("functions.openfaas.com/{}", function.name())).uid().to_owned();
        let owners =
            world.kubectl(&format!("get deploy/{} -o jsonpath={{.metadata.ownerReferences[*].uid}}", function.name()));
        assert_eq!(owners, uid);
    }
}
