//! `--trusted-key`, with the real cosign and a real registry.

use std::process::Command;

use fnsmith_object::items;
use serde_json::{Value, json};

use crate::support::*;

const CENTER: &str = "example.com/cost-center";

/// A key pair from cosign.
struct Key(tempfile::TempDir);

impl Key {
    fn new() -> Self {
        let key = Self(tempfile::tempdir().unwrap());
        key.cosign("generate-key-pair", "");
        key
    }

    fn cosign(&self, arguments: &str, stdin: &str) {
        let mut command = Command::new(root().join("scripts/with-tool.sh"));
        command.arg("cosign").args(arguments.split_whitespace()).env("COSIGN_PASSWORD", "").current_dir(&self.0);
        run(&mut command, stdin).ok();
    }

    /// `command` is `sign` or `attest`, with any flags. Nothing goes to a transparency log.
    fn signs(&self, command: &str, reference: &str) {
        let offline = "--key cosign.key --yes --use-signing-config=false --tlog-upload=false";
        self.cosign(&format!("{command} {offline} {}", reference.trim_start_matches("oci://")), "{}");
    }

    fn flag(&self) -> String {
        format!("--trusted-key {}", self.0.path().join("cosign.pub").display())
    }
}

/// The frozen module, with other bytes for each name.
fn variant(name: &str) -> Vec<u8> {
    [&frozen_module()[..], &[0, name.len() as u8 + 1, name.len() as u8], name.as_bytes()].concat()
}

fn cost(reference: &str, namespace: &str, center: &str) -> Value {
    json!({"module": reference, "config": {"centers": {namespace: center}}})
}

fn center(deployment: &Value) -> &Value {
    &deployment["spec"]["template"]["metadata"]["labels"][CENTER]
}

#[test]
fn a_module_runs_only_with_the_keys_signature_of_that_very_module() {
    let (registry, key, other, cache) = (Registry::start(false), Key::new(), Key::new(), tempfile::tempdir().unwrap());
    let [new, old, foreign, copied, attested, unsigned] = ["new", "old", "foreign", "copied", "attested", "unsigned"]
        .map(|name| registry.push("cost", &variant(name), ""));
    key.signs("sign", &new);
    other.signs("sign --new-bundle-format=false", &old);
    key.signs("sign --new-bundle-format=false", &old);
    other.signs("sign", &foreign);
    key.signs("attest --predicate - --type https://example.com/scan", &attested);
    let tag = |reference: &str, ending: &str| {
        format!("cost/manifests/{}{ending}", reference.rsplit('@').next().unwrap().replace(':', "-"))
    };
    for (signed, ending) in [(&new, ""), (&old, ".sig")] {
        registry.put_manifest(&tag(&copied, ending), &registry.get(&tag(signed, ending)));
    }
    let inspect = |reference: &str, flags: &str| {
        run(fnsmith(&format!("plugin inspect {reference} {flags}")).env("FNSMITH_CACHE_DIR", cache.path()), "")
    };
    for reference in [&foreign, &copied, &attested, &unsigned] {
        // It is in the cache then, which must make no difference.
        inspect(reference, "").ok();
        inspect(reference, &key.flag()).says(2, &["has no signature by a trusted key", "cosign sign"]);
    }
    inspect(&foreign, &format!("{} {}", key.flag(), other.flag())).ok();
    [&new, &old].iter().for_each(|reference| drop(inspect(reference, &key.flag()).ok()));
    drop(registry);
    [&new, &old].iter().for_each(|reference| drop(inspect(reference, &key.flag()).ok()));
    inspect(&new, &other.flag()).says(2, &["cannot be pulled"]);
    inspect(&new, &key.flag().replace(".pub", ".key")).says(2, &["cosign.key holds no `PUBLIC KEY`"]);
}

#[test]
fn the_operator_runs_signed_modules_config_and_scripts_and_outlives_the_registry() {
    let (world, registry, key) = (World::new("signed"), Registry::start(false), Key::new());
    let operator = world.operator(&key.flag());
    world.deploy(&function("f", json!({})));
    world.install(&module_plugin("cost", json!({"config": {"centers": {"signed": "inline"}}}), &frozen_module()));
    world.event(&["Warning PluginInvalid cost:", "its module is inline"]);
    world.kubectl(&format!("delete configmap cost -n {}", world.home));

    let reference = registry.push("cost", &variant("operator"), "");
    let source = "export default (step) => { step.workloads[0].podSpec.hostname = 'scripted'; }";
    world.install(&plugin("script", json!({"module": "builtin:script", "config": {"source": source}})));
    world.install(&plugin("cost", cost(&reference, "signed", "cc-1")));
    world.event(&["Warning PluginInvalid cost:", "has no signature by a trusted key"]);
    assert_eq!(center(&world.get("deploy/f")), &Value::Null);
    key.signs("sign", &reference);
    let before = world.until("deploy/f", |deployment| center(deployment) == "cc-1");
    assert_eq!(pod(&before)["hostname"], "scripted");
    let good = world.rollout_until(|state| state["phase"] == "complete")["stable"].take();

    drop(registry);
    operator.stop();
    let cache = tempfile::tempdir().unwrap();
    let _operator = world.launch(world.operator_command(&key.flag()).env("FNSMITH_CACHE_DIR", cache.path()));
    world.deploy(&function("g", json!({})));
    assert_eq!((center(&world.get("deploy/g")), &world.get("deploy/f")["spec"]), (&json!("cc-1"), &before["spec"]));
    assert_eq!(
        world.rollout_until(|state| state["phase"] == "complete" && items(&state["stuck"]).is_empty())["stable"],
        good
    );
}

/// A first leader serves Functions before it has saved anything.
fn wait_for_state(world: &World) {
    eventually(|| world.rollout("history").code, |code| *code == 0);
}

fn builtin_step(world: &World, name: &str, bytes_of: &str) -> Value {
    let module = world.save_blob(&fnsmith_builtins::CATALOGUE.module(bytes_of).unwrap());
    json!({"name": name, "default": true, "module": module, "settings": {"module": format!("builtin:{name}")}})
}

#[test]
fn a_forged_revision_runs_no_module_of_the_forgers() {
    let (world, registry, key) = (World::new("forged"), Registry::start(false), Key::new());
    let flags = format!("--shard default --no-leader-election {}", key.flag());
    let [signed, unsigned] = ["signed", "forged"].map(|name| registry.push("cost", &variant(name), ""));
    key.signs("sign", &signed);
    world.install(&plugin("cost", cost(&signed, "forged", "true")));
    let start = || world.launch(&mut world.operator_command(&flags));
    let operator = start();
    world.deploy(&function("f", json!({})));
    wait_for_state(&world);
    operator.stop();

    let disguises = [
        (Value::Null, "is inline"),
        (json!("builtin:patch"), "unknown key `centers`"),
        (json!(signed), "is not the one that was saved"),
        (json!(unsigned), "has no signature by a trusted key"),
    ];
    for (index, (name, why)) in disguises.into_iter().enumerate() {
        let settings = json!({"module": name, "config": {"centers": {"forged": "forged"}}});
        let module = world.save_blob(&variant("forged"));
        let forged = json!({"name": "cost", "default": false, "module": module, "settings": settings});
        world.save_revision(&[builtin_step(&world, "openfaas", "openfaas"), forged]);
        let operator = start();
        assert_holds(&operator.logged("a saved revision"), &[why]);
        world.deploy(&function(&format!("f{index}"), json!({})));
        assert_eq!(center(&world.get(&format!("deploy/f{index}"))), "true");
        operator.stop();
    }
}

#[test]
fn the_key_costs_no_revision_and_signing_again_makes_none() {
    let (world, registry, key, other) = (World::new("rekeyed"), Registry::start(false), Key::new(), Key::new());
    let reference = registry.push("cost", &variant("rekeyed"), "");
    key.signs("sign --new-bundle-format=false", &reference);
    world.install(&plugin("cost", cost(&reference, "rekeyed", "cc-1")));
    let run_with = |flags: &str, phase: &str| {
        let cache = tempfile::tempdir().unwrap();
        let operator = world.launch(world.operator_command(flags).env("FNSMITH_CACHE_DIR", cache.path()));
        operator.logged("leading");
        wait_for_state(&world);
        world.rollout_until(|state| state["phase"] == phase);
        world.settle();
        let history = world.rollout("history").ok();
        operator.stop();
        history.lines().skip(1).map(|line| line[2..14].to_owned()).collect::<Vec<_>>()
    };
    world.apply(&[function("f", json!({}))]);
    let history = run_with("", "complete");
    let before = world.until("deploy/f", |deployment| center(deployment) == "cc-1");
    assert_eq!(run_with(&key.flag(), "complete"), history);
    assert_eq!(run_with(&other.flag(), "blocked"), history);
    key.signs("sign", &reference);
    assert_eq!(run_with(&key.flag(), "complete"), history);
    assert_eq!(world.get("deploy/f")["metadata"]["generation"], before["metadata"]["generation"]);
}

#[test]
fn built_ins_of_another_release_do_not_run_and_new_ones_that_fail_stop_at_the_canary() {
    let (world, key) = (World::new("signed-upgrade"), Key::new());
    // A release whose `constraints` did nothing. With this one's, the pods find no node.
    world.save_revision(&[
        builtin_step(&world, "openfaas", "openfaas"),
        builtin_step(&world, "constraints", "pull-secrets"),
    ]);
    let names = ["a", "b", "c"];
    let changed =
        || names.iter().filter(|name| pod(&world.get(&format!("deploy/{name}")))["nodeSelector"].is_object()).count();
    world.with_kubelet(|| {
        let operator = world.operator("--shard default");
        world.apply(&names.map(|name| function(name, json!({"constraints": ["no=node"]}))));
        names.iter().for_each(|name| drop(world.status(name, "Applied")));
        operator.stop();

        let _operator = world.operator(&format!("--shard default --rollout-deadline 5s {}", key.flag()));
        names.iter().for_each(|name| drop(world.status(name, "RolloutPending")));
        assert_eq!(changed(), 0);
        world.rollout("resume").ok();
        world.rollout_until(|state| state["phase"] == "halted");
        linger();
        assert_eq!(changed(), 1);
    });
}
