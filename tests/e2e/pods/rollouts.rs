//! A plugin whose pods serve for five seconds and then crash.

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
