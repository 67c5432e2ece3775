//! Waves, in a fleet whose pods become ready unless they have a node selector.

use fnsmith_object::items;
use serde_json::json;

use crate::support::*;

#[test]
fn a_bad_plugin_reaches_a_tenth_at_most_and_a_good_one_all() {
    let world = World::new("waves");
    world.with_kubelet(|| {
        let operator = world.operator("--rollout-deadline 1h");
        world.apply(&fleet(21));
        world.await_healthy(21);
        world.kubectl("scale deploy/f20 --replicas 0");

        // It spares the canary, so that the full budget is used.
        let unschedulable = json!({"spec": {"template": {"spec": {"nodeSelector": {"no": "node"}}}}});
        let patches = json!([{"merge": {"spec": {"template": {"spec": {"hostname": "bad"}}}}}, {"when": "object.metadata.name != 'f00'", "merge": unschedulable}]);
        world.install(&patch_plugin("change", patches));
        world.rollout_until(|state| items(&state["waves"]["inFlight"]).len() == 2);
        eventually(|| world.reached("nodeSelector").len(), |count| *count == 2);
        drop(operator);
        let operator = world.operator("--rollout-deadline 1h");
        world.deploy(&function("late", json!({})));
        world.deploy(&function("f10", json!({"image": "edited"})));
        world.settle();
        assert_eq!(world.reached("hostname"), ["f00", "f01", "f02"]);
        assert_eq!(pod(&world.get("deploy/f00"))["hostname"], "bad");
        assert!(world.deployments().iter().all(|d| d["spec"]["replicas"] == 0 || d["status"]["availableReplicas"].as_i64() >= Some(1)));
        world.rollout("status --watch --timeout 1s").says(1, &["progressing: 1 of"]);

        drop(operator);
        let operator = world.operator("--rollout-deadline 1s --listen 127.0.0.1:0");
        assert_holds(&world.rollout("status --watch").says(1, &[]).stdout, &["halted", "waves/f01 (NotHealthy)", "0 of 1 new pods"]);
        world.event(&["Warning RolloutHalted change:", "waves/f01"]);
        assert_holds(&operator.fetch("/metrics").1, &["fnsmith_rollout_phase{phase=\"halted\"} 1"]);
        eventually(|| world.deployments().iter().all(|d| pod(d)["hostname"].is_null()), |are_back| *are_back);
        operator.stop();
        let _operator = world.operator("--rollout-deadline 1h --rollout-budget 25%");
        world.await_healthy(22);
        assert_eq!(world.reached("hostname").len(), 3);

        world.install(&pod_plugin("change", json!({"subdomain": "good"})));
        let is_over = || {
            let all = world.deployments();
            let updated: Vec<_> = all.iter().filter(|d| pod(d)["subdomain"] == "good").collect();
            assert!(updated.iter().filter(|d| d["spec"]["replicas"] != 0 && !is_rolled_out(d)).count() <= 5);
            assert!(updated.iter().all(|d| d["spec"]["replicas"] != 0) || updated.len() == 22, "the idle one goes last");
            updated.len()
        };
        eventually(is_over, |updated| *updated == 22);
        assert_holds(&world.rollout("status --watch").ok(), &["complete", "21 healthy"]);
        world.event(&["Normal RolloutComplete change:"]);
    });
}

#[test]
fn people_can_pause_abort_retry_supersede_and_promote() {
    let world = World::new("steering");
    let selected = || world.deployments().iter().filter(|d| pod(d)["nodeSelector"].is_object()).count();
    let bad = |label: &str| pod_plugin("change", json!({"nodeSelector": {"no": label}}));
    world.with_kubelet(|| {
        let _operator = world.operator("--rollout-deadline 1h");
        world.apply(&fleet(3));
        world.await_healthy(3);
        world.rollout("abort").says(1, &["no rollout is under way"]);
        world.rollout("pause").ok();
        world.install(&bad("a"));
        world.rollout_until(|state| state["phase"] == "paused");
        linger();
        assert_eq!(selected(), 0);
        for (command, count) in [("resume", 1), ("abort", 0), ("resume", 1)] {
            world.rollout(command).ok();
            eventually(selected, |selected| *selected == count);
        }
        world.rollout("promote").says(1, &["--all"]);

        world.rollout("abort").ok();
        world.install(&plugin("typo", json!({"module": "builtin:nothing"})));
        world.rollout_until(|state| state["phase"] == "blocked");
        world.kubectl(&format!("delete configmap typo -n {}", world.home));
        assert_holds(&world.rollout("status --watch").says(1, &[]).stdout, &["aborted before"]);
        world.rollout("resume").ok();
        eventually(selected, |selected| *selected == 1);

        // The stuck one tries each correction, and no other is put at risk.
        world.install(&bad("b"));
        world.until("deploy/f00", |d| pod(d)["nodeSelector"]["no"] == "b");
        world.kubectl(&format!("delete configmap change -n {}", world.home));
        world.rollout("status --watch").ok();
        eventually(selected, |selected| *selected == 0);
        assert_eq!(world.reached("nodeSelector"), ["f00"]);

        world.await_healthy(3);
        world.install(&bad("c"));
        eventually(selected, |selected| *selected == 1);
        world.rollout("promote --all").ok();
        eventually(selected, |selected| *selected == 3);
    });
}

#[test]
fn a_fleet_that_is_restarting_still_gets_a_canary() {
    let world = World::new("restarting");
    let _operator = world.operator("");
    world.apply(&fleet(3));
    world.with_kubelet(|| world.await_healthy(3));
    world.kubectl("rollout restart deploy");
    world.install(&bad_change());
    world.rollout_until(|state| state["phase"] == "progressing");
    linger();
    assert_eq!(world.reached("nodeSelector").len(), 0);
    world.with_kubelet(|| {
        eventually(|| world.reached("nodeSelector").len(), |count| *count > 0);
        world.await_healthy(2);
    });
    assert_eq!(world.reached("nodeSelector").len(), 1);
}
