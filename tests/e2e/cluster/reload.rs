//! `builtin:reload`.

use base64::{Engine, prelude::BASE64_STANDARD};
use fnsmith_object::{Object, items, sha256, text};
use serde_json::{Value, json};

use crate::support::*;

fn secret(name: &str, value: &str) -> Value {
    object("v1", "Secret", name, json!({"stringData": {name: value}}))
}

fn with_reload(name: &str) -> World {
    let world = World::new(name);
    world.install(&fixture("examples/plugins/reload.yaml")[0]);
    world
}

/// How often each Function's pod template has changed.
fn restarts(world: &World) -> Vec<u64> {
    let count =
        |one: &Value| one.annotation("deployment.kubernetes.io/revision").unwrap_or("1").parse::<u64>().unwrap() - 1;
    world.deployments().iter().map(count).collect()
}

#[track_caller]
fn await_restarts(world: &World, expected: &[u64]) {
    eventually(|| restarts(world), |counts| counts == expected);
}

#[test]
fn a_rotation_restarts_in_waves_and_a_halt_undoes_none() {
    let world = with_reload("rotation");
    world.with_kubelet(|| {
        let operator = world.operator("--rollout-soak 1h");
        world.apply(&[secret("token", "hunter2")]);
        world.start_fleet_with(3, json!({"secrets": ["token"]}));
        eventually(|| world.lookup_records().len(), |count| *count == 1);
        world.kubectl("label secret/token only=metadata");
        world.apply(&[secret("token", "hunter3")]);
        eventually(
            || world.lookup_is("token", "progressing"),
            |state| text(&state["waitsFor"]).contains("to stay healthy"),
        );
        world.crash("f00", 1);
        assert_holds(text(&world.lookup_is("token", "halted")["message"]), &["no restart for a reload is undone"]);
        operator.stop();
        let _operator = world.operator("");
        world.settle();
        assert_eq!(restarts(&world), [1, 0, 0]);

        // Neither a value nor a plain hash of one is anywhere.
        let mut seen =
            world.kubectl("get deploy,functions.openfaas.com,events -o json") + &world.rollout("status -o json").stdout;
        for record in world.lookup_records() {
            for packed in record["binaryData"].as_object().unwrap().values() {
                let bytes = fnsmith_pipeline::gunzip(
                    &BASE64_STANDARD.decode(text(packed)).unwrap(),
                    fnsmith_sandbox::Bytes(1 << 20),
                );
                seen += &String::from_utf8(bytes.unwrap()).unwrap();
            }
        }
        assert_holds(&seen, &["Secret/token", "revision"]);
        for value in ["hunter2", "hunter3"] {
            let encoded = BASE64_STANDARD.encode(value);
            let hashes = [value, &encoded, &json!({"token": encoded}).to_string()]
                .map(|text| sha256(text.as_bytes())[..16].to_owned());
            assert!(hashes.iter().chain([&value.into(), &encoded]).all(|secret| !seen.contains(secret)), "{seen}");
        }

        // Only the pods that have read the bad value restart for the old one.
        world.apply(&[secret("token", "hunter2")]);
        world.lookups_rest();
        await_restarts(&world, &[2, 0, 0]);
        world.await_healthy(3);
        world.apply(&[secret("token", "hunter4")]);
        await_restarts(&world, &[3, 1, 1]);
        world.lookups_rest();
    });
}

#[test]
fn a_revert_after_an_abort_restarts_within_the_budget() {
    let world = with_reload("reverted");
    let _operator = world.operator("--rollout-soak 5s --rollout-deadline 1h");
    world.apply(&[secret("token", "old")]);
    world.with_kubelet(|| world.start_fleet_with(3, json!({"secrets": ["token"]})));
    world.apply(&[secret("token", "new")]);
    let is_soaking = |state: &Value| text(&state["waitsFor"]).contains("to stay healthy");
    world.with_kubelet(|| drop(eventually(|| world.lookup_is("token", "progressing"), is_soaking)));
    await_restarts(&world, &[1, 1, 0]);
    world.rollout("abort").ok();
    world.with_kubelet(|| world.await_healthy(3));
    eventually(|| world.lookup_is("token", "aborted"), |state| state["waitsFor"] == "");

    world.apply(&[secret("token", "old")]);
    world.lookup_is("token", "progressing");
    world.settle();
    assert_eq!(restarts(&world), [2, 1, 0]);
    world.with_kubelet(|| await_restarts(&world, &[2, 2, 0]));
}

#[test]
fn neither_a_stamp_on_an_object_nor_its_deletion_restarts_anything() {
    let world = with_reload("stamped");
    world.install(&patch_plugin(
        "settings",
        json!([{"container": {"envFrom": [{"configMapRef": {"name": "shared"}}]}}]),
    ));
    let set = |level: &str| world.apply(&[object("v1", "ConfigMap", "shared", json!({"data": {"LEVEL": level}}))]);
    world.with_kubelet(|| {
        let _operator = world.operator("--rollout-soak 1h");
        set("1");
        world.start_fleet(3);
        set("2");
        await_restarts(&world, &[1, 0, 0]);
        let tried = world.lookup_is("shared", "progressing")["candidate"].clone();
        world.kubectl("annotate configmap/shared stamp=1");
        world.settle();
        assert_eq!(world.lookup_is("shared", "progressing")["candidate"], tried);
        world.rollout("promote --all").ok();
        await_restarts(&world, &[1, 1, 1]);
        world.lookups_rest();

        world.kubectl("annotate configmap/shared fnsmith.dev/staging=false");
        eventually(|| world.lookup_records(), Vec::is_empty);
        world.kubectl("delete configmap/shared");
        world.event(&["Warning PluginWarning f02:", "`ConfigMap/shared` does not exist"]);
        set("2");
        world.settle();
        assert_eq!(restarts(&world), [1, 1, 1]);
    });
}

#[test]
fn a_lost_key_restarts_in_waves_and_diff_needs_no_key() {
    let world = with_reload("lost-key");
    world.install(&patch_plugin(
        "settings",
        json!([{"container": {"envFrom": [{"configMapRef": {"name": "${object.spec.name}"}}]}}]),
    ));
    world.with_kubelet(|| {
        let operator = world.operator("");
        for name in ["a", "b"] {
            world.apply(&[
                secret(name, "1"),
                object("v1", "ConfigMap", name, json!({})),
                function(name, json!({"secrets": [name]})),
            ]);
        }
        world.await_healthy(2);
        assert_eq!(world.diff("", &[]).code, 0);
        let rotated = merged(secret("a", "2"), json!({"metadata": {"namespace": world.namespace}}));
        assert_holds(&world.diff("", std::slice::from_ref(&rotated)).says(1, &[]).stdout, &["fnsmith.dev/reload"]);
        world.apply(&[rotated]);
        world.patch("configmap/b", json!({"data": {"A": "1"}}));
        await_restarts(&world, &[1, 1]);
        world.await_healthy(2);

        operator.stop();
        world.kubectl(&format!("delete secret/fnsmith-revision-key -n {}", world.home));
        assert_eq!(world.diff("", &[]).code, 0);
        let _operator = world.operator("--rollout-soak 1h");
        world.rollout_waits_for("the canary lost-key/a to stay healthy");
        assert_holds(&world.status("b", "CorrectionPending"), &["key"]);
        assert_eq!(restarts(&world), [2, 1]);
        world.rollout("promote --all").ok();
        await_restarts(&world, &[2, 2]);
    });
}

#[test]
fn an_operator_without_its_key_says_so_and_deploys() {
    let world = with_reload("keyless");
    world.grant(&world.home, &["secrets"]);
    let _operator = world.operator("");
    world.apply(&[secret("token", "1")]);
    world.deploy(&function("f", json!({"secrets": ["token"]})));
    world.event(&["Warning PluginWarning f:", "`Secret/token` restarts no pod", "fnsmith-revision-key"]);
    assert_eq!(items(&world.get("replicasets")["items"]).len(), 1);
}
