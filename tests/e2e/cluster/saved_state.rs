//! The saved state and revisions: refused, damaged and lost.

use serde_json::{Value, json};

use crate::support::*;

const FLAGS: &str = "--shard default --rollout-deadline 1h";

fn blobs(world: &World) -> String {
    world.kubectl(&format!("get configmaps -n {} -l fnsmith.dev/blob -o name", world.home))
}

fn lose_everything(world: &World) {
    world.kubectl(&format!("delete configmaps -n {} -l !fnsmith.dev/plugin", world.home));
}

/// Leaves a fleet of three whose canary has gone back from an aborted revision.
fn abort_bad_change(world: &World) {
    let operator = world.operator(FLAGS);
    world.start_fleet(3);
    world.install(&bad_change());
    eventually(|| world.having("nodeSelector"), |having| having == &["f00"]);
    world.rollout("abort").ok();
    eventually(|| world.having("nodeSelector"), Vec::is_empty);
    world.rollout_until(|state| state["waitsFor"] == "");
    operator.stop();
}

#[test]
fn a_state_that_cannot_be_read_is_not_taken_for_none() {
    let world = World::new("unreadable");
    world.with_kubelet(|| {
        abort_bad_change(&world);
        world.allow_only(&world.home, "list watch create patch delete");
        let operator = world.operator(FLAGS);
        operator.logged("the saved rollout cannot be read");
        world.grant(&world.home, &[]);
        world.deploy(&function("new", json!({})));
        assert_eq!(world.rollout_until(Value::is_object)["phase"], "aborted");
        operator.stop();

        let name = format!("configmap/fnsmith-rollout -n {}", world.home);
        let intact = world.get(&name)["data"].clone();
        world.patch(&name, json!({"data": {"state.json": "{\"format\": 1, "}}));
        let _operator = world.operator(FLAGS);
        world.event(&["Warning RolloutUnreadable fnsmith-rollout:", "restore it, or delete it"]);
        world.patch(&name, json!({"data": intact}));
        world.deploy(&function("newer", json!({})));
        assert_eq!(world.reached("nodeSelector"), ["f00"]);
    });
}

#[test]
fn a_leader_repairs_what_is_deleted_or_edited_and_tries_a_refused_save_again() {
    let world = World::new("repair");
    world.with_kubelet(|| {
        abort_bad_change(&world);
        let operator = world.operator(FLAGS);
        world.settle();
        let name = format!("configmap/fnsmith-rollout -n {}", world.home);
        let saved = || (blobs(&world), world.get(&name)["data"].clone());
        let before = saved();
        world.kubectl(&format!("delete configmaps -n {} -l fnsmith.dev/blob", world.home));
        eventually(saved, |now| *now == before);
        world.patch(&name, json!({"data": {"state.json": "edited"}}));
        eventually(saved, |now| *now == before);

        world.allow_only(&world.home, "get list watch");
        lose_everything(&world);
        operator.logged("the rollout is not saved");
        world.grant(&world.home, &[]);
        eventually(saved, |now| *now == before);

        drop(operator);
        let operator = world.operator(FLAGS);
        world.deploy(&function("new", json!({})));
        assert_eq!(world.reached("nodeSelector"), ["f00"]);
        assert!(!operator.log().contains("ERROR"), "{}", operator.log());
    });
}

#[test]
fn a_revision_that_cannot_be_saved_reaches_no_function() {
    let world = World::new("unsaved");
    world.with_kubelet(|| {
        let _operator = world.operator(FLAGS);
        world.start_fleet(2);
        world.allow_only(&world.home, "get list watch patch");
        world.install(&bad_change());
        world.rollout_waits_for("its state to be saved");
        linger();
        assert!(world.reached("nodeSelector").is_empty());
        world.grant(&world.home, &[]);
        eventually(|| world.reached("nodeSelector"), |reached| reached == &["f00"]);
    });
}

#[test]
fn with_the_state_lost_a_halt_holds_and_other_plugins_go_out_in_waves() {
    let world = World::new("lost");
    world.with_kubelet(|| {
        abort_bad_change(&world);
        lose_everything(&world);
        let operator = world.operator(FLAGS);
        world.rollout_until(|state| state["phase"] == "halted" && state["stable"].is_null());
        world.status("f01", "RolloutPending");
        world.apply(&[function("new", json!({}))]);
        world.status("new", "RolloutPending");
        assert!(world.having("nodeSelector").is_empty());
        world.kubectl("delete functions.openfaas.com/new");
        drop(operator);

        lose_everything(&world);
        world.install(&good_change());
        let _operator = world.operator(FLAGS);
        world.rollout_waits_for("the canary lost/f00 to stay healthy");
        assert_eq!(world.reached("hostname"), ["f00"]);
        world.rollout("status --watch").ok();
        assert_eq!(world.having("hostname").len(), 3);
        world.status("f01", "Applied");
    });
}

#[test]
fn a_good_revision_that_misses_the_compile_limit_is_not_lost() {
    let world = World::new("slow-compile");
    let settings = json!({"config": {"centers": {"slow-compile": "cc-1"}}});
    world.install(&module_plugin("cost", settings, &frozen_module()));
    world.with_kubelet(|| {
        let operator = world.operator(FLAGS);
        world.start_fleet(2);
        let good = world.rollout_until(|state| state["phase"] == "complete")["stable"].clone();
        drop(operator);
        world.kubectl(&format!("delete configmap cost -n {}", world.home));
        world.install(&bad_change());

        let cache = tempfile::tempdir().unwrap();
        let mut command = world.operator_command(&format!("{FLAGS} --plugin-compile-limit 1ms"));
        let operator = world.launch(command.env("FNSMITH_CACHE_DIR", cache.path()));
        operator.logged("compile time limit of 1ms");
        let is_read_of_blob =
            |entry: &&Value| entry["verb"] == "get" && entry["requestURI"].to_string().contains("-blob-");
        let reads = || world.cluster.audit(&world.user).iter().filter(is_read_of_blob).count();
        let at_first_try = reads();
        eventually(reads, |now| *now >= 2 * at_first_try.max(1));
        assert!(world.reached("nodeSelector").is_empty());
        drop(operator);

        let _operator = world.operator(FLAGS);
        assert_eq!(world.rollout_waits_for("the canary")["stable"], good);
    });
}
