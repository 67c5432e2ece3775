//! What proves a revision, and what does not.

use serde_json::json;

use crate::support::*;

#[test]
fn a_canary_that_serves_and_then_crashes_halts_with_the_cause() {
    let world = World::new("late-crash");
    world.with_kubelet(|| {
        let operator = world.operator("--rollout-soak 1h");
        world.start_fleet(3);
        world.kubectl("scale deploy/f00 --replicas 2");
        world.await_healthy(3);
        world.install(&good_change());
        world.rollout_waits_for("the canary late-crash/f01 to stay healthy for 3600s, which is --rollout-soak");

        // The pod keeps its count, so a leader that did not see the crash finds it too.
        drop(operator);
        world.crash("f01", 1);
        let _operator = world.operator("--rollout-soak 1h");
        let status = world.rollout("status --watch").says(1, &[]).stdout;
        assert_holds(&status, &["halted", "late-crash/f01 (ContainerCrashed)", "exit code 3"]);
        eventually(|| world.having("hostname"), Vec::is_empty);
        world.rollout_until(|state| state["waitsFor"] == "" && state["stuck"][0]["reason"] == "ContainerCrashed");
        assert_eq!(world.reached("hostname"), ["f01"]);
    });
}

#[test]
fn after_the_canary_the_second_failure_halts_and_the_first_does_not() {
    let world = World::new("twice");
    world.with_kubelet(|| {
        let _operator = world.operator("--rollout-budget 100%");
        world.start_fleet(3);
        world.install(&good_change());
        world.rollout_waits_for("until a soak after the last");
        world.crash("f02", 1);
        world.rollout_waits_for("twice/f02, which has failed once");
        world.crash("f02", 2);
        assert_holds(&world.rollout("status --watch").says(1, &[]).stdout, &["halted", "twice/f02 (ContainerCrashed)"]);
        eventually(|| world.having("hostname"), Vec::is_empty);
    });
}

#[test]
fn ordinary_life_does_not_stop_a_good_revision() {
    let world = World::new("ordinary");
    world.with_kubelet(|| {
        let _operator = world.operator("--rollout-budget 100%");
        world.start_fleet(4);
        world.crash("f00", 5);
        world.install(&good_change());
        world.rollout_waits_for("the canary ordinary/f01 to stay healthy");
        // A drain, and the node of the replacement goes silent for a moment.
        let drained = world.pod_of("f01");
        let unready = json!({"type": "Ready", "status": "False"});
        let conditions = json!([{"type": "DisruptionTarget", "status": "True"}, unready]);
        world.patch(&format!("{drained} --subresource status"), json!({"status": {"conditions": conditions}}));
        linger();
        world.kubectl(&format!("delete {drained}"));

        world.rollout_waits_for("until a soak after the last");
        assert_eq!(world.having("hostname"), ["f01", "f02", "f03"], "the one that was restarting goes last");
        world.apply(&[function("f03", json!({"constraints": ["no=node"]}))]);
        assert_holds(&world.rollout("status --watch").ok(), &["complete"]);
        assert_eq!(world.having("hostname").len(), 4);
    });
}

#[test]
fn a_pod_that_is_replaced_in_the_last_soak_soaks_afresh() {
    let world = World::new("last-drain");
    let _operator = world.operator("--rollout-budget 100% --rollout-soak 15s");
    world.with_kubelet(|| {
        world.start_fleet(2);
        world.install(&good_change());
        world.rollout_waits_for("until a soak after the last");
    });
    world.kubectl(&format!("delete {}", world.pod_of("f01")));
    let starting = json!({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}]}});
    world.patch(&format!("{} --subresource status", world.pod_of("f01")), starting);
    world.rollout_waits_for("last-drain/f01, whose pods were replaced");

    let ready = json!({"status": {"conditions": [{"type": "Ready", "status": "True"}]}});
    world.patch(&format!("{} --subresource status", world.pod_of("f01")), ready);
    world.rollout("status --watch --timeout 5s").says(1, &["whose pods were replaced"]);
    world.rollout("status --watch").ok();
}

#[test]
fn a_canary_that_its_owner_idles_edits_suspends_or_deletes_proves_nothing() {
    let world = World::new("owners");
    world.with_kubelet(|| {
        let operator = world.operator("--rollout-deadline 1h");
        world.start_fleet(5);
        world.install(&bad_change());
        let good = world.rollout_waits_for("the canary owners/f00")["stable"].clone();
        let is_on_trial = |names: &[&str]| eventually(|| world.having("nodeSelector"), |having| having == names);
        is_on_trial(&["f00"]);
        world.kubectl("scale deploy/f00 --replicas 0");
        is_on_trial(&["f01"]);
        world.kubectl("delete functions.openfaas.com/f01");
        is_on_trial(&["f02"]);
        world.kubectl("annotate functions.openfaas.com/f02 fnsmith.dev/suspend=true");
        is_on_trial(&["f02", "f03"]);
        world.kubectl("scale deploy/f04 --replicas 0");
        world.apply(&[function("f03", json!({"image": "edited"}))]);
        world.until("deploy/f03", |f03| container(f03)["image"] == "edited");
        world.kubectl("scale deploy/f03 --replicas 0");

        // With none left, it does not pass for a fleet that has nothing to lose.
        world.rollout_waits_for("a healthy Function that the revision changes");
        is_on_trial(&["f02"]);
        drop(operator);
        let _operator = world.operator("--rollout-deadline 1s");
        let halted = world.rollout_until(|state| state["phase"] == "halted");
        assert_eq!(halted["stable"], good);
        assert_eq!(world.reached("nodeSelector"), ["f00", "f02", "f03"]);
    });
}

#[test]
fn nothing_moves_while_the_function_watch_is_refused() {
    let world = World::new("blind");
    // A change of any CRD has the operator start its watches of Functions again.
    world.kubectl(&format!("create clusterrole {0} --verb list,watch --resource crd", world.user));
    world.kubectl(&format!("create clusterrolebinding {0} --clusterrole {0} --user {0}", world.user));
    world.with_kubelet(|| {
        let _operator = world.operator("--rollout-deadline 1h");
        world.start_fleet(3);
        world.install(&bad_change());
        let good = world.rollout_waits_for("the canary blind/f00")["stable"].clone();
        eventually(|| world.having("nodeSelector"), |having| having == &["f00"]);

        world.grant(&world.namespace, &["functions"]);
        world.kubectl("annotate crd/profiles.openfaas.com blind=1");
        world.rollout_waits_for("`Function` in `blind` to work again; grant the operator list and watch");
        linger();
        world.grant(&world.namespace, &[]);
        assert_eq!(world.rollout_waits_for("the canary blind/f00")["stable"], good);
        world.settle();
        assert_eq!([world.having("nodeSelector"), world.reached("nodeSelector")], [["f00"], ["f00"]]);
    });
}

#[test]
fn a_revision_that_nothing_can_prove_is_decided_by_the_first_function_to_start_pods() {
    let world = World::new("unproven");
    world.with_kubelet(|| {
        let _operator = world.operator("");
        world.start_fleet(2);
        world.kubectl("scale deploy --all --replicas 0");
        world.await_healthy(2);
        let good = world.rollout_until(|state| state["phase"] == "complete")["stable"].clone();
        world.install(&good_change());
        assert_holds(&world.rollout("status --watch").ok(), &["complete", "unproven"]);
        assert_eq!(world.having("hostname"), ["f00", "f01"]);
        world.event(&["RolloutUnproven change:"]);

        world.kubectl("scale deploy/f01 --replicas 1");
        world.await_healthy(2);
        world.crash("f01", 1);
        assert_eq!(world.rollout_until(|state| state["phase"] == "halted")["stable"], good);
        eventually(|| world.having("hostname"), Vec::is_empty);

        world.kubectl("scale deploy/f01 --replicas 0");
        world.await_healthy(2);
        world.rollout("resume").ok();
        world.rollout_until(|state| state["unproven"] == true && state["phase"] == "complete");
        world.kubectl("scale deploy/f00 --replicas 1");
        world.rollout_until(|state| state["stable"] != good && state["candidate"].is_null());
    });
}

#[test]
fn without_the_right_to_list_pods_the_workload_alone_decides_and_that_is_said() {
    let world = World::new("no-pods");
    world.grant(&world.namespace, &["pods"]);
    world.with_kubelet(|| {
        let _operator = world.operator("--rollout-soak 1h");
        world.start_fleet(2);
        world.install(&good_change());
        world.rollout_waits_for("to stay healthy");
        assert_holds(&world.rollout("status").ok(), &["may not list pods"]);
        let doctor = run(&mut world.fnsmith(&format!("doctor -n no-pods --operator-namespace {}", world.home)), "");
        assert_holds(&doctor.stdout, &["judges by workloads alone"]);

        let unready = json!({"status": {"conditions": [{"type": "Ready", "status": "False"}]}});
        // A Function whose read of its pods is still being tried again is no canary yet, so it may be either.
        let [canary] = &world.reached("hostname")[..] else { panic!("there is not just one canary") };
        world.patch(&format!("{} --subresource status", world.pod_of(canary)), unready);
        world.rollout_until(|state| state["phase"] == "halted");
        assert_holds(&world.rollout("status --watch").says(1, &[]).stdout, &["halted", "lost an available pod"]);
        assert_eq!(world.reached("hostname"), [canary.as_str()]);
    });
}

#[test]
fn a_function_that_is_made_on_an_unproven_revision_can_fail_it_whatever_else_does_not_load() {
    let world = World::new("newcomer");
    world.with_kubelet(|| {
        let _operator = world.operator("--rollout-soak 1h");
        world.start_unproven();
        world.install(&plugin("typo", json!({"module": "builtin:nothing"})));
        world.rollout_until(|state| state["phase"] == "blocked" && state["unproven"] == true);

        world.deploy(&function("new", json!({})));
        world.await_healthy(2);
        assert_eq!(world.having("hostname"), ["f00", "new"]);
        world.crash("new", 1);
        eventually(|| world.having("hostname"), Vec::is_empty);
        world.kubectl(&format!("delete configmap typo -n {}", world.home));
        world.rollout_until(|state| state["phase"] == "halted");
    });
}

#[test]
fn a_function_that_is_failing_is_the_canary_if_there_is_no_other() {
    let world = World::new("cure");
    world.with_kubelet(|| {
        let _operator = world.operator("");
        world.start_fleet(1);
        world.crash("f00", 4);
        world.install(&good_change());
        assert_holds(&world.rollout("status --watch").ok(), &["complete", "1 healthy"]);
        assert_holds(&world.rollout("history").ok(), &["proved by a canary"]);
    });
}

#[test]
fn a_function_that_is_edited_during_the_canarys_soak_is_still_evidence_in_its_wave() {
    let world = World::new("redeployed");
    world.with_kubelet(|| {
        let _operator = world.operator("--rollout-soak 15s");
        world.start_fleet(2);
        world.install(&good_change());
        world.rollout_waits_for("the canary redeployed/f00 to stay healthy");
        world.deploy(&function("f01", json!({"image": "edited"})));
        world.rollout_waits_for("until a soak after the last");
        world.crash("f01", 2);
        assert_holds(&world.rollout("status --watch").says(1, &[]).stdout, &["halted", "redeployed/f01"]);
    });
}
