//! What happens to pods while no leader judges them. The verdict must be the one that a watching leader gives.

use serde_json::json;

use crate::support::*;

#[track_caller]
fn assert_unproven_revision_halts(world: &World) {
    let decided = world.rollout_until(|state| state["unproven"] != true);
    assert_eq!([&decided["phase"], &decided["stuck"][0]["reason"]], ["halted", "ContainerCrashed"]);
    eventually(|| world.having("hostname"), Vec::is_empty);
}

#[test]
fn a_function_that_is_made_on_an_unproven_revision_fails_it_between_leaders() {
    let world = World::new("unseen-new");
    world.with_kubelet(|| {
        let operator = world.operator("--rollout-soak 1h");
        world.start_unproven();
        world.deploy(&function("new", json!({})));
        world.await_healthy(2);

        drop(operator);
        world.crash("new", 1);
        linger();
        let _operator = world.operator("");
        assert_unproven_revision_halts(&world);
    });
}

#[test]
fn a_new_leader_reads_the_pods_of_updated_functions_before_it_sends_a_wave() {
    let world = World::new("unseen-waves");
    world.with_kubelet(|| {
        let operator = world.operator("");
        world.start_fleet(2);
        world.install(&good_change());
        world.rollout_waits_for("the canary unseen-waves/f00");
        world.rollout("pause").ok();
        // The canary's soak is over when nothing but the pause holds the waves.
        world.rollout_until(|state| state["phase"] == "paused" && state["waitsFor"] == "");

        drop(operator);
        world.crash("f00", 2);
        let _operator = world.operator("");
        assert_eq!(
            world.rollout_until(|state| state["candidatePhase"] == "halted")["stuck"][0]["reason"],
            "ContainerCrashed"
        );
        assert_eq!(world.reached("hostname"), ["f00"]);
    });
}
