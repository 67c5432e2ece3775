//! What happens to pods while no leader judges them. The verdict must be the one that a watching leader gives.

use serde_json::{Value, json};

use crate::support::*;

#[track_caller]
fn await_decision(world: &World) -> Value {
    world.rollout_until(|state| state["phase"] == "halted" || state["candidate"].is_null())
}

/// Leaves the canary `f00` on [`good_change`], after its soak.
#[track_caller]
fn pause_before_waves(world: &World) {
    world.install(&good_change());
    world.rollout_waits_for("the canary");
    world.rollout("pause").ok();
    world.rollout_until(|state| state["phase"] == "paused" && state["waitsFor"] == "");
}

#[track_caller]
fn assert_halts_for_a_crash(world: &World) {
    let decided = await_decision(world);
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
        assert_halts_for_a_crash(&world);
    });
}

#[test]
fn a_new_leader_reads_the_pods_of_updated_functions_before_it_sends_a_wave() {
    let world = World::new("unseen-waves");
    world.with_kubelet(|| {
        let operator = world.operator("");
        world.start_fleet(2);
        pause_before_waves(&world);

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

#[test]
fn a_function_that_is_edited_while_idle_fails_an_unproven_revision_between_leaders() {
    let world = World::new("unseen-idle");
    world.with_kubelet(|| {
        let operator = world.operator("");
        world.start_unproven();
        world.deploy(&function("f00", json!({"image": "edited"})));

        drop(operator);
        world.kubectl("scale deploy/f00 --replicas 1");
        world.await_healthy(1);
        world.crash("f00", 1);
        let _operator = world.operator("");
        assert_halts_for_a_crash(&world);
    });
}

#[test]
fn a_crash_on_an_unproven_revision_counts_once_a_later_one_is_taken_back() {
    for (namespace, crashing) in [("unseen-made", "new"), ("unseen-woken", "f00")] {
        let world = World::new(namespace);
        world.with_kubelet(|| {
            let _operator = world.operator("");
            world.start_unproven();
            world.install(&pod_plugin("later", json!({"hostname": "NOT_VALID"})));
            world.rollout_until(|state| state["phase"] == "blocked");
            world.deploy(&function("new", json!({})));
            world.kubectl("annotate deploy/f00 still=idle");
            linger();
            world.kubectl("scale deploy/f00 --replicas 1");
            world.await_healthy(2);
            world.crash(crashing, 2);
            linger();
            world.kubectl(&format!("delete configmap later -n {}", world.home));
            assert_halts_for_a_crash(&world);
        });
    }
}

#[test]
fn an_owners_bad_edit_is_no_evidence_for_the_next_leader_either() {
    let world = World::new("unseen-edit");
    world.with_kubelet(|| {
        let operator = world.operator("--rollout-soak 1h");
        world.start_unproven();
        world.deploy(&function("new", json!({})));
        world.await_healthy(2);
        world.deploy(&function("new", json!({"image": "bad"})));
        world.await_healthy(2);
        world.crash("new", 2);

        drop(operator);
        world.kubectl("scale deploy/f00 --replicas 1");
        let _operator = world.operator("");
        assert_ne!(await_decision(&world)["phase"], "halted");
    });
}

#[test]
fn a_changed_lookup_is_no_evidence_for_the_next_leader_either() {
    let world = World::new("unseen-lookup");
    let profile = |policy: &str| object("openfaas.com/v1", "Profile", "p", json!({"spec": {"dnsPolicy": policy}}));
    world.install(&plugin("settings", json!({"replaces": "profiles", "config": {"namespace": world.namespace}})));
    world.apply(&[profile("ClusterFirst"), function("f00", json!({"annotations": {"com.openfaas.profile": "p"}}))]);
    world.with_kubelet(|| {
        let operator = world.operator("");
        world.await_healthy(1);
        pause_before_waves(&world);
        world.apply(&[profile("Default")]);
        world.until("deploy/f00", |f00| pod(f00)["dnsPolicy"] == "Default");

        drop(operator);
        world.await_healthy(1);
        world.crash("f00", 2);
        let _operator = world.operator("");
        world.rollout("resume").ok();
        assert_ne!(await_decision(&world)["phase"], "halted");
    });
}

#[test]
fn a_function_whose_move_wrote_nothing_fails_a_superseding_revision_between_leaders() {
    for (namespace, stage, crashing) in
        [("unseen-canary", "the canary", "f00"), ("unseen-wave", "until a soak after the last", "f01")]
    {
        let world = World::new(namespace);
        world.with_kubelet(|| {
            let operator = world.operator("");
            world.start_fleet(2);
            world.install(&good_change());
            let first = world.rollout_waits_for("until a soak after the last")["candidate"].clone();
            world.rollout("pause").ok();
            world.install(&pod_plugin("twin", json!({"hostname": "new"})));
            world.rollout_until(|state| state["candidate"] != first);
            world.rollout("resume").ok();
            world.rollout_waits_for(stage);

            drop(operator);
            world.crash(crashing, 2);
            let _operator = world.operator("");
            assert_halts_for_a_crash(&world);
        });
    }
}
