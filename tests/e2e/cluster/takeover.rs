//! Taking over another operator's workloads, in waves.

use serde_json::{Value, json};

use crate::support::*;

/// A healthy fleet of another operator's, whose pods a takeover gives a host name.
fn inherit_fleet(world: &World, size: usize) {
    let functions = fleet(size);
    world.apply(&functions);
    for (index, function) in functions.iter().enumerate() {
        world.as_predecessor(
            &format!("functions.openfaas.com/f{index:02}"),
            &render(std::slice::from_ref(function), &[]),
        );
    }
    world.with_kubelet(|| world.await_healthy(size));
    world.install(&good_change());
}

#[test]
fn a_halted_takeover_holds_through_an_edit_between_leaders_and_goes_on_when_the_failed_pod_is_replaced() {
    let world = World::new("mended");
    inherit_fleet(&world, 3);
    world.with_kubelet(|| {
        let operator = world.operator("--rollout-soak 1h");
        world.rollout_waits_for("to stay healthy");
        let canary = world.having("hostname").remove(0);
        let edited = if canary == "f02" { "f01" } else { "f02" };
        world.crash(&canary, 2);
        world.rollout_until(|state| state["phase"] == "halted");
        world.status(edited, "TakeoverPending");

        drop(operator);
        world.apply(&[function(edited, json!({"image": "edited"}))]);
        let _operator = world.operator("");
        world.status(edited, "TakeoverPending");
        world.settle();
        assert_eq!(world.having("hostname"), [canary.as_str()]);

        world.kubectl(&format!("delete {}", world.pod_of(&canary)));
        world.rollout_until(|state| state["phase"] == "complete");
        assert_eq!(world.having("hostname").len(), 3);
    });
}

#[test]
fn a_takeover_is_paced_also_across_a_crash() {
    let world = World::new("paced");
    inherit_fleet(&world, 4);
    // While writes are refused, none may use up its turn.
    let verbs = |verbs: Value| {
        world.patch(
            &format!("role/{}", world.user),
            json!([{"op": "replace", "path": "/rules/0/verbs", "value": verbs}]),
        )
    };
    verbs(json!(["get", "list", "watch", "create"]));
    let operator = world.operator("");
    world.event(&["Warning Forbidden f03:"]);
    linger();
    verbs(json!(["*"]));
    eventually(|| world.reached("hostname").len(), |count| *count == 1);
    drop(operator);
    let _operator = world.operator("--rollout-deadline 1s");
    world.rollout_until(|state| state["phase"] == "halted" && state["takeover"]["waiting"] == 3);
    let first = world.reached("hostname");
    let waiting = if first == ["f03"] { "f02" } else { "f03" };
    world.status(waiting, "TakeoverPending");
    assert_eq!(
        (first.len(), &world.get(&format!("functions.openfaas.com/{waiting}"))["status"]["availableReplicas"]),
        (1, &json!(1))
    );

    world.deploy(&function(waiting, json!({"image": "edited"})));
    world.with_kubelet(|| {
        eventually(|| world.reached("hostname").len(), |count| *count == 4);
        world.rollout_until(|state| state["phase"] == "complete");
    });
}

#[test]
fn a_halted_takeover_waits_until_the_failed_function_has_all_its_pods() {
    let world = World::new("half-mended");
    inherit_fleet(&world, 2);
    world.kubectl("scale deploy --all --replicas 2");
    world.with_kubelet(|| world.await_healthy(2));
    let operator = world.operator("--rollout-soak 1h");
    world.with_kubelet(|| drop(world.rollout_waits_for("to stay healthy")));
    let canary = world.having("hostname").remove(0);
    let pods = || world.kubectl(&format!("get pods -l faas_function={canary} -o name"));
    let failing = eventually(pods, |pods| pods.lines().count() == 2).lines().next().unwrap().to_owned();
    world.crash_pod(&failing, &canary, 1);
    world.rollout_waits_for("its failed pods to be deleted");

    drop(operator);
    world.kubectl(&format!("delete {failing}"));
    let _operator = world.operator("");
    world.rollout_waits_for("to become healthy and stay so");
    // Longer than the soak that the default probes ask for.
    std::thread::sleep(std::time::Duration::from_secs(15));
    assert_eq!(world.having("hostname"), [canary.as_str()]);
    world.with_kubelet(|| drop(world.rollout_until(|state| state["phase"] == "complete")));
}

#[test]
fn a_halted_takeover_that_a_revision_mends_goes_on_under_the_next_leader() {
    let world = World::new("plugin-mended");
    inherit_fleet(&world, 2);
    world.with_kubelet(|| {
        let operator = world.operator("--rollout-soak 1h");
        world.rollout_waits_for("to stay healthy");
        world.crash(&world.having("hostname")[0], 1);
        world.rollout_until(|state| state["phase"] == "halted");
        world.install(&pod_plugin("cure", json!({"subdomain": "cured"})));
        eventually(|| world.having("subdomain").len(), |count| *count == 1);

        drop(operator);
        let _operator = world.operator("");
        eventually(|| world.having("hostname").len(), |count| *count == 2);
    });
}
