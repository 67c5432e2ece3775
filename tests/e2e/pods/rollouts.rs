//! Bad changes stop at their canary: a plugin whose pods serve for five seconds and then crash, and a Profile.

use std::collections::BTreeSet;

use fnsmith_object::{Object, items};
use serde_json::{Value, json};

use super::{
    installation::{Installation, answering, openfaas},
    load::Load,
};
use crate::support::*;

/// `functions` are named `a`, `b` and `c`, and give `answer`.
fn reaches_only_its_canary(world: &Installation, functions: &[Value], answer: &str) {
    world.apply(functions);
    world.await_healthy(functions.len());
    let loads = ["b", "c"].map(|name| Load::start(world, name));
    let crashing = json!([{"container": {"env": [{"name": "CRASH_AFTER", "value": "5"}]}}]);
    world.install(&patch_plugin("crashing", crashing));

    let status = world.rollout("status --watch --timeout 4m").says(1, &[]).stdout;
    assert_holds(&status, &["halted", &format!("{}/a (ContainerCrashed)", world.namespace), "exit code 9"]);
    world.rollout_until(|state| state["phase"] == "halted" && state["waitsFor"] == "" && state["inUse"] == json!([]));
    world.await_healthy(functions.len());
    for load in &loads {
        load.settles_on(answer);
    }
    Load::start(world, "a").settles_on(answer);

    let sets = world.get("replicasets");
    let changed = items(&sets["items"]).iter().filter(|set| container(set).to_string().contains("CRASH_AFTER"));
    let reached: BTreeSet<_> = changed.filter_map(|set| Some(set.controller()?.name)).collect();
    assert_eq!(reached, ["a"].into());
}

#[test]
fn a_plugin_that_crashes_late_reaches_one_openfaas_function() {
    let world = Installation::new("late-openfaas", json!({}));
    reaches_only_its_canary(&world, &["a", "b", "c"].map(|name| openfaas(name, json!({}))), "1");
}

#[test]
fn a_plugin_that_crashes_late_reaches_one_kubeless_function() {
    let world = Installation::new("late-kubeless", json!({}));
    let functions = ["a", "b", "c"].map(|name| kubeless(name, json!({"function": answering("one")})));
    reaches_only_its_canary(&world, &functions, "one");
}

#[test]
fn a_bad_profile_reaches_one_function_and_a_rotation_reaches_all() {
    let world = Installation::new(
        "late-profile",
        json!({"plugins": {"reload": {"module": "builtin:reload"}}, "rollout": {"soak": "5s"}}),
    );
    let profile = |spec: Value| {
        object("openfaas.com/v1", "Profile", "late", json!({"metadata": {"namespace": "openfaas"}, "spec": spec}))
    };
    let set_profile = |spec: Value| world.cluster.kubectl("apply -f -", &profile(spec).to_string()).ok();
    let set_secret =
        |value: &str| world.apply(&[object("v1", "Secret", "token", json!({"stringData": {"token": value}}))]);
    set_profile(json!({}));
    set_secret("old");
    let spec = json!({"annotations": {"com.openfaas.profile": "late"}, "secrets": ["token"]});
    world.apply(&["a", "b"].map(|name| openfaas(name, spec.clone())));
    world.await_healthy(2);
    let loads = ["a", "b"].map(|name| Load::start(&world, name));
    let untouched = world.pods("faas_function=b");

    // The server takes this, and Python does not live in it.
    set_profile(json!({"resources": {"limits": {"memory": "6Mi"}}}));
    let status = world.rollout("status --watch --timeout 7m").says(1, &[]).stdout;
    assert_holds(&status, &["Change to Profile/openfaas/late: halted", &format!("{}/a (", world.namespace)]);
    world.await_healthy(2);
    assert_eq!(world.pods("faas_function=b"), untouched);

    let before = world.pods("faas_function");
    set_secret("new");
    eventually(|| world.pods("faas_function"), |pods| pods.len() == 2 && pods.iter().all(|pod| !before.contains(pod)));
    assert!(world.deployments().iter().all(|one| container(one)["resources"]["limits"].is_null()));
    for load in &loads {
        load.settles_on("1");
    }
}
