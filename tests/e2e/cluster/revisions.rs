//! Preflight, and the last good revision.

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
    let renderer = [fnsmith_builtins::CATALOGUE.builtins[0].wasm, b"\0\x04\x03old"].concat();
    world.save_revision(&[
        json!({"name": "openfaas", "default": true, "module": world.save_blob(&renderer), "settings": {"module": "builtin:openfaas", "order": 0, "match": {"kinds": ["openfaas.com/Function"]}}}),
        json!({"name": "cost", "default": false, "module": world.save_blob(&frozen_module()), "settings": {"config": {"centers": {"format-1": "cc-1"}}}}),
    ]);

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

#[test]
fn a_large_oci_module_is_saved_by_its_reference() {
    let (world, registry) = (World::new("large-module"), Registry::start(false));
    let settings = |mebibytes: usize| {
        let reference = registry.push("large", &padded(&frozen_module(), mebibytes << 20), "");
        json!({"module": reference, "config": {"centers": {"large-module": format!("cc-{mebibytes}")}}})
    };
    let saved_mebibytes =
        || world.kubectl(&format!("get configmaps -n {} -o json", world.home)).len() * 3 / 4 / (1 << 20);
    let has_center = |name: &str, center: &str| {
        world.until(name, |it| it["spec"]["template"]["metadata"]["labels"]["example.com/cost-center"] == center);
    };
    let roll_out = |mebibytes: usize| {
        world.install(&plugin("cost", settings(mebibytes)));
        has_center("deploy/f", &format!("cc-{mebibytes}"));
        world.rollout("status --watch").ok();
    };
    world.with_kubelet(|| {
        let operator = world.operator("");
        world.deploy(&function("f", json!({})));
        world.status("f", "Applied");
        let without = saved_mebibytes();
        roll_out(3);
        assert!(saved_mebibytes() >= without + 3);
        let undo = format!("undo --to {}", world.rollout_until(|_| true)["stable"].as_str().unwrap());
        // The first is then only in the history, and the second too large.
        roll_out(9);
        eventually(saved_mebibytes, |saved| *saved <= without + 1);

        world.install(&plugin("cost", json!({"module": "builtin:nothing"})));
        operator.stop();
        let cache = tempfile::tempdir().unwrap();
        let _operator = world.launch(world.operator_command("").env("FNSMITH_CACHE_DIR", cache.path()));
        world.deploy(&function("g", json!({})));
        has_center("deploy/g", "cc-9");

        // An undo that lacks its module fails, and can be asked for again.
        let flip = || registry.corrupt(&fnsmith_object::sha256(&padded(&frozen_module(), 3 << 20)));
        flip();
        world.rollout(&undo).says(1, &["cannot be loaded"]);
        flip();
        world.rollout(&undo).ok();
        has_center("deploy/g", "cc-3");
    });
}

/// With a custom section of `bytes` that do not pack.
fn padded(wasm: &[u8], bytes: usize) -> Vec<u8> {
    let step = |state: &u64| Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    let noise = std::iter::successors(Some(1), step).map(|state| (state >> 56) as u8);
    let length = [0, 7, 14, 21].map(|shift| (bytes >> shift) as u8 & 0x7f | if shift < 21 { 0x80 } else { 0 });
    [wasm, &[0], &length, &[0]].concat().into_iter().chain(noise.take(bytes - 1)).collect()
}
