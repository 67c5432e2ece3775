//! A change of shards moves no Function.

use fnsmith_object::{Object, items, text};
use serde_json::{Value, json};

use crate::support::*;

fn start(world: &World) {
    world.apply(&[in_tier("a1", "a", json!({})), in_tier("a2", "a", json!({})), in_tier("b1", "b", json!({}))]);
    world.await_healthy(3);
}

fn split(world: &World) -> [Operator; 2] {
    let shards =
        ["a", "b"].map(|tier| world.operator(&format!("--shard {tier} --selector tier={tier} --lease-duration 3s")));
    await_operators(world, &["fnsmith-a", "fnsmith-a", "fnsmith-b"]);
    shards
}

#[track_caller]
fn await_operators(world: &World, names: &[&str]) {
    let expected: Vec<_> = names.iter().map(|name| format!("{}/{name}", world.home)).collect();
    let operator = |one: &Value| one.annotation("fnsmith.dev/operator").unwrap().to_owned();
    eventually(|| Vec::from_iter(world.deployments().iter().map(operator)), |found| *found == expected);
}

/// Another template gives a Deployment another revision, even if it has had that template before.
fn templates(world: &World) -> Vec<String> {
    let revision = |one: &Value| one.annotation("deployment.kubernetes.io/revision").unwrap().to_owned();
    world.deployments().iter().map(revision).collect()
}

#[test]
fn new_shards_keep_a_halt() {
    let world = World::new("added-shards");
    world.with_kubelet(|| {
        let operator = world.operator("--shard default --rollout-deadline 2s");
        start(&world);
        world.install(&bad_change());
        world.rollout_until(|state| state["phase"] == "halted" && state["inUse"] == json!([]));
        world.await_healthy(3);
        let before = templates(&world);
        operator.stop();

        let _shards = split(&world);
        world.shards_are(2, "halted");
        world.settle();
        assert_eq!(templates(&world), before);
        assert_holds(&world.cli("doctor").says(1, &[]).stdout, &["the rollout of fnsmith-b is halted"]);
        world.install(&good_change());
        eventually(|| world.having("hostname").len(), |count| *count == 3);
        world.shards_are(2, "complete");
    });
}

#[test]
fn a_freeze_holds_a_canary_through_an_edit_of_the_stages_and_a_change_of_shards() {
    let world = World::new("frozen-shards");
    world.install(&stages(&[stage("a", json!({}))]));
    world.with_kubelet(|| {
        let operator = world.operator("--shard default --rollout-soak 1h");
        start(&world);
        world.install(&good_change());
        world.rollout_until(|rollout| text(&part(rollout, "a")["waitsFor"]).contains("to stay healthy"));
        world.rollout("pause").ok();
        world.await_healthy(3);
        let before = templates(&world);
        world.install(&stages(&[stage("b", json!({})), stage("a", json!({}))]));
        world.stage_is("b", "paused");
        world.settle();
        assert_eq!(templates(&world), before);

        world.install(&pod_plugin("change", json!({"hostname": "newer"})));
        world.settle();
        operator.stop();
        let _shards = split(&world);
        world.settle();
        assert_eq!((templates(&world), world.having("hostname")), (before, vec!["a1".into()]));
        assert_holds(&world.cli("doctor").stdout, &["paused"]);
    });
}

#[test]
fn a_shard_that_comes_back_takes_functions_as_they_are_and_unused_state_goes() {
    let world = World::new("removed-shards");
    let saved = || {
        let list = world.get(&format!("configmaps -n {} -l fnsmith.dev/rollout", world.home));
        Vec::from_iter(items(&list["items"]).iter().map(|one| one.name().to_owned()))
    };
    world.with_kubelet(|| {
        let operator = world.published_operator("--shard default");
        start(&world);
        world.rollout("status --watch").ok();
        let old_state = world.get(&format!("configmap/{} -n {}", saved()[0], world.home));
        operator.stop();

        let shards = split(&world);
        world.install(&good_change());
        eventually(|| world.having("hostname").len(), |count| *count == 3);
        world.shards_are(2, "complete");
        world.await_healthy(3);
        eventually(saved, |names| names.len() == 2);
        let before = templates(&world);
        shards.into_iter().for_each(Operator::stop);

        // As an earlier release would have left it.
        world.install(&merged(
            old_state,
            json!({"metadata": {"resourceVersion": null, "uid": null, "creationTimestamp": null}}),
        ));
        let _operator = world.operator("--shard default --lease-duration 3s");
        await_operators(&world, &["fnsmith"; 3]);
        world.shards_are(1, "complete");
        eventually(saved, |names| names.len() == 1);
        assert_eq!(templates(&world), before);
    });
}
