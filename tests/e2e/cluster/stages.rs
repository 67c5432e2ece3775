//! From dev to prod: the order, the wait and the pin.

use fnsmith_object::{items, text};
use serde_json::{Value, json};

use crate::support::*;

fn start(world: &World, spec: &Value) {
    world.apply(&[in_tier("a-prod", "prod", spec.clone()), in_tier("z-dev", "dev", spec.clone())]);
    world.await_healthy(2);
    // The Functions may be healthy before the operator has first saved its state, which the commands read.
    world.rollout_until(Value::is_object);
}

fn dev_and_prod(prod: Value) -> Value {
    stages(&[stage("dev", json!({})), stage("prod", prod)])
}

#[test]
fn prod_takes_only_what_dev_has_proved_and_then_the_newest() {
    let world = World::new("stages");
    world.install(&dev_and_prod(json!({"after": "1h"})));
    world.with_kubelet(|| {
        let operator = world.operator("--rollout-deadline 4s");
        start(&world, &json!({}));
        let forecast = world.diff_plugins("", &[good_change()], &[]).says(1, &[]).stdout;
        assert_holds(&forecast, &["Stage dev: 1 Function changes.", "reaches it 1h after the stages before it"]);
        world.install(&good_change());
        world.rollout_until(|rollout| text(&part(rollout, "prod")["waitsFor"]).contains("long enough"));
        assert_holds(&world.rollout("status").stdout, &["Stage dev: complete", "Stage prod, after 1h: waiting"]);
        assert_eq!(world.having("hostname"), ["z-dev"]);
        let proved = world.last_good_of("dev");
        let mistyped = merged(stages(&[stage("dve", json!({}))]), json!({"metadata": {"namespace": world.home}}));
        let arguments = format!("diff - --operator-namespace {}", world.home);
        assert_holds(&run(&mut world.fnsmith(&arguments), mistyped.to_string()).stderr, &["dve has no Function"]);

        world.install(&bad_change());
        world.stage_is("dev", "halted");
        world.event(&["Warning CanaryFailed z-dev:"]);
        assert_holds(&world.cli("doctor").says(1, &[]).stdout, &["in the stage dev is halted"]);
        drop(operator);
        world.install(&dev_and_prod(json!({})));
        let _operator = world.operator("--rollout-deadline 1h");
        eventually(|| world.last_good_of("prod"), |good| *good == proved);
        world.await_healthy(2);
        assert_eq!(world.having("hostname"), ["a-prod", "z-dev"]);
        assert_eq!(world.reached("nodeSelector"), ["z-dev"]);
    });
}

#[test]
fn a_pin_holds_plugins_and_nothing_else_and_a_bad_edit_moves_nothing() {
    let world = World::new("pins").with_own_profiles();
    world.install(&dev_and_prod(json!({})));
    world.set_profile("p", json!({}));
    let spec = json!({"annotations": {"com.openfaas.profile": "p"}});
    world.with_kubelet(|| {
        let _operator = world.operator("");
        start(&world, &spec);
        let first = world.last_good_of("prod");
        world.install(&dev_and_prod(json!({"revision": first})));
        world.rollout("status --watch").ok();
        let forecast = world.diff_plugins("-o json", &[good_change()], &[]).says(1, &[]).stdout;
        let forecast: Value = serde_json::from_str(&forecast).unwrap();
        assert_eq!(json!([forecast["stages"][1]["pin"], forecast["stages"][1]["changed"]]), json!([first, 0]));
        world.install(&good_change());
        world.rollout("status --watch").ok();
        assert_eq!(world.having("hostname"), ["z-dev"]);
        world.rollout("undo --stage prod").says(1, &["pinned"]);

        world.deploy(&in_tier("a-prod", "prod", merged(spec.clone(), json!({"image": "edited"}))));
        world.kubectl("set env deploy/a-prod EXTRA=1");
        world.event(&["Warning DriftRepaired a-prod:"]);
        world.await_healthy(2);
        world.rollout("pause --stage dev").ok();
        world.set_profile("p", json!({"dnsPolicy": "Default"}));
        world.rollout_until(|rollout| !items(&rollout["lookups"]).is_empty());
        world.settle();
        assert_eq!(pod(&world.get("deploy/a-prod"))["dnsPolicy"], "ClusterFirst");
        world.rollout("resume --stage dev").ok();
        world.until("deploy/a-prod", |one| pod(one)["dnsPolicy"] == "Default");
        world.lookups_rest();
        assert_eq!(world.having("hostname"), ["z-dev"]);

        for (prod, words) in
            [(json!({"revision": "0123456789ab"}), "no good revision"), (json!({"aftr": "1h"}), "aftr")]
        {
            world.install(&dev_and_prod(prod));
            world.event(&["Warning StagesInvalid", words]);
            assert_holds(&world.cli("doctor").says(1, &[]).stdout, &[words]);
        }
        assert_eq!(world.having("hostname"), ["z-dev"]);
        world.install(&dev_and_prod(json!({"revision": world.last_good_of("dev")})));
        world.rollout("status --watch").ok();
        assert_eq!(world.having("hostname"), ["a-prod", "z-dev"]);
        world.install(&dev_and_prod(json!({"revision": first})));
        world.rollout("status --watch").ok();
        assert_eq!(world.having("hostname"), ["z-dev"]);
    });
}

#[test]
fn what_an_idle_dev_cannot_prove_waits_for_a_person_in_every_shard() {
    let world = World::new("idle-dev");
    world.install(&dev_and_prod(json!({})));
    world.with_kubelet(|| {
        let _shards = ["dev", "prod"].map(|tier| world.operator(&format!("--shard {tier} --selector tier={tier}")));
        start(&world, &json!({}));
        world.kubectl("scale deploy/z-dev --replicas 0");
        world.await_healthy(2);
        world.install(&good_change());
        eventually(|| world.having("hostname"), |names| names == &["z-dev"]);
        eventually(|| world.rollout("status").stdout, |status| status.contains("in the shard fnsmith-dev"));
        world.settle();
        assert_eq!(world.having("hostname"), ["z-dev"]);
        world.rollout("promote --stage dev").ok();
        eventually(|| world.having("hostname"), |names| names == &["a-prod", "z-dev"]);
        world.shards_are(2, "complete");
    });
}

#[test]
fn a_leader_that_cannot_tell_a_functions_stage_moves_none() {
    let world = World::new("unknown-stage");
    let (role, user) = (&world.namespace, &world.user);
    world.kubectl(&format!("create clusterrole {role} --verb list,watch --resource namespaces"));
    world.kubectl(&format!("create clusterrolebinding {role} --clusterrole {role} --user {user}"));
    let by_namespace = json!({"name": "prod", "namespaceSelector": {}});
    world.install(&stages(std::slice::from_ref(&by_namespace)));
    world.with_kubelet(|| {
        let operator = world.operator("");
        world.start_fleet(1);
        let pin = json!({"revision": world.last_good_of("prod")});
        world.install(&stages(&[merged(by_namespace, pin.clone())]));
        world.rollout("status --watch").ok();
        world.install(&good_change());
        world.rollout("status --watch").ok();
        operator.stop();

        world.kubectl(&format!("delete clusterrolebinding {role}"));
        eventually(
            || world.try_kubectl(&format!("auth can-i list namespaces --as {user}"), "").code,
            |code| *code == 1,
        );
        let operator = world.operator("");
        operator.logged("who is in which stage");
        world.install(&stages(&[merged(json!({"name": "prod", "namespaces": [world.namespace]}), pin)]));
        world.deploy(&function("later", json!({})));
        world.rollout("status --watch").ok();
        assert_eq!(world.reached("hostname"), [""; 0]);
    });
}

#[test]
fn the_end_of_a_freeze_tries_no_halted_or_aborted_revision_again() {
    let world = World::new("freeze");
    let freeze_leaves_it = |phase: &str| {
        world.rollout_until(|state| state["phase"] == phase && state["inUse"] == json!([]));
        world.await_healthy(2);
        let generations =
            || Vec::from_iter(world.deployments().iter().map(|one| one["metadata"]["generation"].clone()));
        let before = generations();
        world.rollout("pause").ok();
        world.rollout("resume").ok();
        world.settle();
        world.rollout_until(|state| state["phase"] == phase && state["paused"] != true);
        assert_eq!(generations(), before);
    };
    world.with_kubelet(|| {
        let _operator = world.operator("--rollout-soak 1h");
        world.start_fleet(2);
        world.install(&good_change());
        world.rollout_waits_for("to stay healthy");
        world.crash("f00", 1);
        freeze_leaves_it("halted");
        world.rollout("resume").ok();
        eventually(|| world.having("hostname").len(), |count| *count == 1);
        world.rollout("abort").ok();
        freeze_leaves_it("aborted");
    });
}
