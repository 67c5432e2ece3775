//! `--trusted-key`, with the real cosign and a real registry.

use std::process::Command;

use base64::{Engine, prelude::BASE64_STANDARD};
use fnsmith_object::{items, text};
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

fn builtin_step(world: &World, name: &str, bytes_of: &str) -> Value {
    let module = world.save_blob(&fnsmith_builtins::CATALOGUE.module(bytes_of).unwrap());
    json!({"name": name, "default": true, "module": module, "settings": {"module": format!("builtin:{name}")}})
}

/// The digest of the evidence that an operator has saved for the plugin `cost`.
fn saved_signature(world: &World) -> Value {
    let good = world.rollout_until(|state| !state["stable"].is_null())["stable"].take();
    let name = format!("configmap fnsmith-blob-{}-0 -n {}", &text(&good)[..20], world.home);
    let packed =
        BASE64_STANDARD.decode(world.kubectl(&format!("get {name} -o jsonpath={{.binaryData.part}}"))).unwrap();
    let manifest: Value =
        serde_json::from_slice(&fnsmith_pipeline::gunzip(&packed, "1Mi".parse().unwrap()).unwrap()).unwrap();
    items(&manifest["steps"]).iter().find(|step| step["name"] == "cost").unwrap()["signature"].clone()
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
    let signature = saved_signature(&world);
    assert!(signature.is_string());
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
        let forged =
            json!({"name": "cost", "default": false, "module": module, "signature": signature, "settings": settings});
        world.save_revision(&[builtin_step(&world, "openfaas", "openfaas"), forged]);
        let operator = start();
        assert_holds(&operator.logged("a saved revision is lost"), &[why]);
        world.deploy(&function(&format!("f{index}"), json!({})));
        assert_eq!(center(&world.get(&format!("deploy/f{index}"))), "true");
        operator.stop();
    }
}

#[test]
fn built_ins_of_another_release_do_not_run_and_their_functions_wait_for_their_wave() {
    let (world, key) = (World::new("signed-upgrade"), Key::new());
    // A release whose `probes` gave no probes.
    world.save_revision(&[builtin_step(&world, "openfaas", "openfaas"), builtin_step(&world, "probes", "constraints")]);
    let operator = world.operator("--shard default");
    world.deploy(&function("old", json!({})));
    let before = world.get("deploy/old");
    assert_eq!(container(&before)["livenessProbe"], Value::Null);
    operator.stop();

    let _operator = world.operator(&format!("--shard default {}", key.flag()));
    world.deploy(&function("new", json!({})));
    assert!(container(&world.get("deploy/new"))["livenessProbe"].is_object());
    world.status("old", "RolloutPending");
    assert_eq!(world.get("deploy/old")["spec"], before["spec"]);
    world.rollout("resume").ok();
    world.converges(&function("old", json!({})), &[]);
}
