//! Preflight, and the last good revision.

use std::fs;

use base64::{Engine, prelude::BASE64_STANDARD};
use fnsmith_object::sha256;
use serde_json::json;

use crate::support::*;

#[test]
fn only_breaking_what_worked_blocks_and_a_denial_does_not() {
    let world = World::new("preflight");
    let _operator = world.operator("");
    world.apply(&[function("broken", json!({"secrets": ["absent"]}))]);
    ["a", "b"].iter().for_each(|name| world.deploy(&function(name, json!({}))));
    let hostname = |name: &str| pod(&world.get(&format!("deploy/{name}")))["hostname"].clone();

    // Only the server knows that this is no host name.
    let merge =
        json!({"spec": {"template": {"spec": {"hostname": "${object.metadata.name == 'a' ? 'Not_Valid' : 'valid'}"}}}});
    world.install(&patch_plugin("names", json!([{"merge": merge}])));
    let status = world.rollout("status --watch").says(1, &[]).stdout;
    assert_holds(&status, &["blocked", "would break 1 of", "preflight/a (Rejected)", "Not_Valid"]);
    world.event(&["Warning RolloutBlocked names:", "preflight/a"]);
    world.kubectl("set image deploy/b b=drifted");
    world.converges(&function("b", json!({})), &[]);
    world.rollout("promote").ok();
    world.rollout("status --watch").ok();
    world.status("a", "Rejected");
    assert_eq!([hostname("a"), hostname("b")], [json!(null), json!("valid")]);

    let stop = json!({"metadata": {"annotations": {"fnsmith.dev/replicas": "exact"}}, "spec": {"replicas": 0}});
    world.install(&patch_plugin("stop", json!([{"merge": stop}])));
    assert_holds(&world.rollout("status --watch").says(1, &[]).stdout, &["preflight/b (WorkloadLost)"]);
    world.kubectl(&format!("delete configmap stop -n {}", world.home));

    let rule = json!({"name": "not-b", "expression": "object.metadata.name != 'b'"});
    world.install(&plugin("rules", json!({"module": "builtin:policy", "config": {"rules": [rule]}})));
    assert_holds(&world.rollout("status --watch").ok(), &["complete", "denied     preflight/b (PolicyDenied)"]);
    world.status("b", "PolicyDenied");
    assert_eq!(hostname("b"), "valid");
}

#[test]
fn edits_that_come_together_are_one_revision_and_old_ones_are_collected() {
    let world = World::new("together");
    let _operator = world.operator("");
    world.deploy(&function("f", json!({})));
    let blobs = || world.kubectl(&format!("get configmaps -n {} -l fnsmith.dev/blob -o name", world.home));
    world.rollout("status --watch").ok();
    let original = blobs();
    let plugins = [pod_plugin("a", json!({"hostname": "a"})), pod_plugin("b", json!({"subdomain": "b"}))];
    world.cluster.kubectl(&format!("apply -n {} -f -", world.home), &stream(&plugins)).ok();
    world.rollout("status --watch").ok();
    assert_eq!(world.get("deploy/f")["metadata"]["generation"], 2);
    assert_ne!(blobs(), original);
    world.kubectl(&format!("delete configmaps a b -n {}", world.home));
    eventually(blobs, |blobs| *blobs == original);
}

#[test]
fn without_staging_a_change_reaches_all_at_once() {
    let world = World::new("unstaged");
    let _operator = world.operator("--no-staging");
    ["a", "b"].iter().for_each(|name| world.deploy(&function(name, json!({}))));
    world.with_kubelet(|| drop(world.kubectl("wait --for condition=Available deploy --all --timeout 120s")));
    world.install(&pod_plugin("bad", json!({"nodeSelector": {"no": "node"}})));
    for name in ["deploy/a", "deploy/b"] {
        world.until(name, |deployment| pod(deployment)["nodeSelector"]["no"] == "node");
    }
}

/// Format 1, written out by hand: a later release must still start from it. Its built-ins differ from
/// this binary's, as after an upgrade.
#[test]
fn a_revision_saved_in_format_1_is_restored_with_its_own_modules() {
    let world = World::new("format-1");
    let save = |bytes: &[u8]| {
        let (digest, part) = (sha256(bytes), BASE64_STANDARD.encode(fnsmith_pipeline::gzip(bytes).unwrap()));
        let content = json!({"metadata": {"labels": {"fnsmith.dev/blob": "fnsmith"}}, "data": {"parts": "1"}, "binaryData": {"part": part}});
        world.install(&object("v1", "ConfigMap", &format!("fnsmith-blob-{}-0", &digest[..20]), content));
        digest
    };
    let renderer = [fnsmith_builtins::CATALOGUE.builtins[0].wasm, b"\0\x04\x03old"].concat();
    let frozen = fs::read(root().join("tests/plugins/frozen/cost-center.wasm")).unwrap();
    let unset = json!({"module": null, "pullSecret": null, "replaces": null, "order": null, "writes": null, "lookups": null, "config": null, "match": {"kinds": null, "namespaces": null, "selector": null}});
    let manifest = json!({"format": 1, "steps": [
        {"name": "openfaas", "default": true, "module": save(&renderer), "settings": merged(unset.clone(), json!({"module": "builtin:openfaas", "order": 0, "match": {"kinds": ["openfaas.com/Function"]}}))},
        {"name": "cost", "default": false, "module": save(&frozen), "settings": merged(unset, json!({"config": {"centers": {"format-1": "cc-1"}}}))},
    ]});
    let waves = json!({"healthy": 0, "inFlight": [], "waiting": 0});
    let state = json!({
        "format": 1, "phase": "complete", "candidatePhase": "complete", "message": "", "stable": save(manifest.to_string().as_bytes()),
        "candidate": null, "inUse": [], "paused": true, "promoted": false, "waves": waves, "takeover": waves, "stuck": [], "denied": [], "observed": "", "command": "",
    });
    world.install(&object(
        "v1",
        "ConfigMap",
        "fnsmith-rollout",
        json!({"metadata": {"labels": {"fnsmith.dev/rollout": "true"}}, "data": {"state.json": state.to_string()}}),
    ));

    let _operator = world.operator("--shard default");
    world.deploy(&function("f", json!({})));
    let old = world.get("deploy/f");
    assert_eq!(
        json!([
            old["spec"]["template"]["metadata"]["labels"]["example.com/cost-center"],
            container(&old)["livenessProbe"]
        ]),
        json!(["cc-1", null])
    );
    world.rollout("resume").ok();
    world.converges(&function("f", json!({})), &[]);
}
