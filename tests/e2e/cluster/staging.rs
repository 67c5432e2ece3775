//! Changes to other things than pod templates.

use fnsmith_object::{Object, items};
use serde_json::{Value, json};

use crate::support::*;

fn patching(kind: &str, merge: Value) -> Value {
    patch_plugin("change", json!([{"target": {"kind": kind}, "merge": merge}]))
}

fn names(world: &World, kind: &str) -> String {
    world.kubectl(&format!("get {kind} -o jsonpath={{.items[*].metadata.name}}"))
}

#[test]
fn a_service_that_leads_nowhere_is_blocked_and_any_other_change_to_it_has_a_canary() {
    let world = World::new("services");
    world.with_kubelet(|| {
        let _operator = world.operator("--rollout-soak 1h");
        world.start_fleet(3);
        for (spec, fault) in [
            (json!({"selector": {"tier": "none"}}), "select none of the Function's pods"),
            (json!({"ports": [{"port": 8080, "targetPort": "web"}]}), "the port \"web\""),
        ] {
            world.install(&patching("Service", json!({"spec": spec})));
            let status = world.rollout("status --watch").says(1, &[]).stdout;
            assert_holds(&status, &["blocked", "would break 3 of", "services/f00 (ServiceUnreachable)", fault]);
        }
        world.install(&patching("Service", json!({"metadata": {"labels": {"changed": "yes"}}})));
        world.rollout_waits_for("the canary services/f00 to stay healthy");
        assert_eq!(names(&world, "services -l changed"), "f00");
    });
}

#[test]
fn a_renamed_workload_keeps_its_replicas_and_the_old_one_serves_until_it_is_healthy() {
    let world = World::new("renamed");
    let _operator = world.operator("--rollout-deadline 1h");
    world.deploy(&function("f", json!({})));
    world.kubectl("scale deploy/f --replicas 3");
    world.with_kubelet(|| world.await_healthy(1));

    let labels = json!({"track": "new"});
    let renamed = json!({"metadata": {"name": "f-new"}, "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}}});
    let patches = json!([
        {"target": {"kind": "Deployment"}, "merge": renamed},
        {"target": {"kind": "Service"}, "merge": {"spec": {"selector": labels}}},
    ]);
    world.install(&patch_plugin("change", patches));
    assert_eq!(world.until("deploy/f-new", Value::is_object).replicas(), Some(3));
    world.settle();
    assert_eq!(
        (names(&world, "deploy").as_str(), world.get("svc/f").spec()["selector"].get("track")),
        ("f f-new", None)
    );

    world.with_kubelet(|| assert_holds(&world.rollout("status --watch").ok(), &["complete", "1 healthy"]));
    assert_eq!(
        (names(&world, "deploy").as_str(), &world.get("svc/f").spec()["selector"]["track"]),
        ("f-new", &json!("new"))
    );
    assert_eq!(world.get("deploy/f-new").replicas(), Some(3));
}

#[test]
fn a_mistyped_label_deletes_nothing_and_a_dropped_plugin_says_what_it_deletes() {
    let world = World::new("dropped");
    let name = "${object.metadata.name}";
    let claim = json!({"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}});
    let budget = json!({"spec": {"maxUnavailable": 1, "selector": {"matchLabels": {"faas_function": name}}}});
    let patches = json!([
        {"add": object("v1", "PersistentVolumeClaim", name, claim)},
        {"add": object("policy/v1", "PodDisruptionBudget", name, budget)},
    ]);
    world.install(&patch_plugin("extras", patches));
    let label = |value: &str| {
        world.kubectl(&format!("label configmap extras -n {} --overwrite fnsmith.dev/plugin={value}", world.home))
    };
    let deleted_claims =
        || items(&world.get("pvc")["items"]).iter().filter(|claim| !claim.is_being_deleted()).count() == 0;
    world.with_kubelet(|| {
        let _operator = world.operator("--allow-kind PersistentVolumeClaim");
        world.start_fleet(2);
        label("True");
        assert_holds(
            &world.rollout("status --watch").says(1, &[]).stdout,
            &["blocked", "extras (PluginInvalid)", "is `True`"],
        );
        assert_eq!(names(&world, "pdb"), "f00 f01");

        label("false");
        world.rollout_waits_for("the canary dropped/f00 to stay healthy");
        assert_eq!(names(&world, "pdb"), "f01");
        world.rollout_waits_for("until a soak after the last");
        assert!(!world.events().iter().any(|event| event.contains("deleted PersistentVolumeClaim")));
        let counts = "4 children: 2 PersistentVolumeClaim, 2 PodDisruptionBudget";
        assert_holds(&world.rollout("status --watch").ok(), &[counts]);
        world.event(&["Warning RolloutPrunes", counts]);
        eventually(deleted_claims, |are_gone| *are_gone);
    });
}

#[test]
fn a_policy_that_fails_with_a_reason_of_its_own_is_no_denial() {
    let world = World::new("failing-policy");
    let _operator = world.operator("");
    world.deploy(&function("f", json!({})));
    world.install(&module_plugin("rules", json!({}), &module("fnsmith-test-failing-policy")));
    assert_holds(&world.rollout("status --watch").says(1, &[]).stdout, &["blocked", "failing-policy/f (TableBroken)"]);
    world.deploy(&function("g", json!({})));
}

/// Each Function keeps the plugin busy a little longer than the last, so some are near the limit on any machine.
#[test]
fn a_plugin_that_runs_close_to_its_time_limit_is_blocked() {
    let world = World::new("dawdling");
    let _operator = world.operator("--plugin-time-limit 300ms");
    let rounds = std::iter::successors(Some(10_000_000_u64), |rounds| Some(rounds * 5 / 4));
    let annotated = |(function, rounds): (Value, u64)| {
        merged(function, json!({"metadata": {"annotations": {"rounds": rounds.to_string()}}}))
    };
    let functions: Vec<_> = fleet(24).into_iter().zip(rounds).map(annotated).collect();
    world.apply(&functions);
    functions.iter().for_each(|function| world.applied(function.name()));
    world.install(&module_plugin("slow", json!({"config": {"act": "dawdle"}}), &module("fnsmith-test-hostile")));
    let is_slow = |note: &Value| note["reason"] == "PluginSlow";
    world.rollout_until(|state| state["phase"] == "blocked" && items(&state["stuck"]).iter().any(is_slow));
}
