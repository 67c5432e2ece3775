//! After a halt, and by `rollout undo`.

use fnsmith_object::{items, text};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_way_back_keeps_the_budget_and_ends_when_the_old_pods_are_healthy() {
    let world = World::new("way-back");
    let _operator = world.operator("--rollout-budget 1 --rollout-deadline 1h");
    world.with_kubelet(|| {
        world.start_fleet(3);
        world.install(&good_change());
        world.rollout_waits_for("until a soak after the last");
        world.rollout("pause").ok();
        world.await_healthy(3);
    });
    world.rollout("abort").ok();
    world.rollout_until(|state| state["wayBack"]["waiting"] == 2);
    world.settle();
    assert_eq!(world.having("hostname"), ["f01", "f02"]);

    // The end of a change freeze does not try the revision again.
    assert_holds(&world.rollout("resume").ok(), &["aborted"]);
    world.kubectl(&format!("delete configmap change -n {}", world.home));
    world.rollout("status --watch --timeout 6s").says(1, &["on their way back to be healthy"]);
    world.with_kubelet(|| drop(world.rollout("status --watch").ok()));
    assert!(world.having("hostname").is_empty() && world.deployments().iter().all(is_rolled_out));
}

#[test]
fn a_stateful_set_is_freed_of_the_pod_that_keeps_it_from_going_back() {
    let world = World::new("stateful");
    world.install(&patch_plugin(
        "ordered",
        json!([{"target": {"kind": "StatefulSet"}, "merge": {"spec": {"podManagementPolicy": "OrderedReady"}}}]),
    ));
    world.with_kubelet(|| {
        let _operator = world.operator("--rollout-deadline 1h");
        world.apply(&[mesh("m", json!({"replicas": 2}))]);
        world.until("sts/m-function", |set| set.is_object() && is_rolled_out(set));
        world.install(&bad_change());
        world.until("pod/m-function-1", |pod| pod["spec"]["nodeSelector"].is_object());

        world.allow_only(&world.namespace, "get list watch create patch");
        world.rollout("abort").ok();
        world.rollout_waits_for("somebody to run `kubectl delete pod -n stateful m-function-1`");
        world.grant(&world.namespace, &[]);
        world.event(&["Normal PodDeleted m:", "m-function-1"]);
        world.rollout_until(|state| state["waitsFor"] == "");
        assert!(is_rolled_out(&world.get("sts/m-function")));
        assert!(world.get("pod/m-function-1")["spec"]["nodeSelector"].is_null());
    });
}

#[test]
fn undo_goes_back_in_waves_until_the_plugins_change_again() {
    let world = World::new("undo");
    let hostnames = || world.kubectl("get deploy -o jsonpath={.items[*].spec.template.spec.hostname}");
    let history = || {
        let listed: Value = serde_json::from_str(&world.rollout("history -o json").ok()).unwrap();
        items(&listed["rollouts"][0]["history"]).to_vec()
    };
    world.with_kubelet(|| {
        let operator = world.operator("");
        world.start_fleet(2);
        world.rollout("undo").says(1, &["no earlier good revision"]);
        for name in ["one", "two"] {
            world.install(&pod_plugin("change", json!({"hostname": name})));
            world.rollout("status --watch").ok();
        }
        let entries = history();
        let summary: Vec<_> =
            entries.iter().map(|entry| json!([entry["proof"], entry["changes"], entry["stable"]])).collect();
        assert_eq!(
            json!(summary),
            json!([["soaked", ["change"], true], ["soaked", ["change"], false], ["found", [], false]])
        );
        assert_holds(
            &world.rollout("history").ok(),
            &[&format!("* {}", &text(&entries[0]["revision"])[..12]), "proved by a canary"],
        );
        world.rollout("undo --to xyz").says(1, &["no good revision starts with `xyz`"]);

        // What is to be undone then is the plugin that does not load.
        world.install(&plugin("typo", json!({"module": "builtin:nothing"})));
        world.rollout("status --watch").says(1, &[]);
        assert_holds(&world.rollout("undo").ok(), &[&format!("to {}", &text(&entries[0]["revision"])[..12])]);
        world.kubectl(&format!("delete configmap typo -n {}", world.home));
        world.rollout_until(|state| state["undo"].is_null() && state["phase"] == "complete");

        // The modules of earlier revisions outlive the leader that saved them.
        drop(operator);
        let operator = world.operator("");
        assert_holds(&world.rollout("undo").ok(), &["until the plugin ConfigMaps change"]);
        world.rollout_waits_for("the canary undo/f00 to stay healthy");
        assert_eq!(hostnames(), "one two");
        drop(operator);
        let _operator = world.operator("");
        world.rollout("status --watch").ok();
        assert_eq!(hostnames(), "one one");

        world.rollout("undo").ok();
        world.rollout("status --watch").ok();
        assert_eq!((hostnames().as_str(), &history()[2]["stable"]), ("", &json!(true)));
        world.install(&pod_plugin("change", json!({"hostname": "three"})));
        world.rollout("status --watch").ok();
        assert_eq!((hostnames().as_str(), history().len()), ("three three", 4));
    });
}
