//! A settled fleet causes no writes, and no needless calls.

use std::collections::BTreeMap;

use serde_json::json;

use crate::support::*;

#[test]
fn nothing_is_written_when_idle_restarted_or_rewritten_by_admission() {
    let world = World::new("quiet");
    // It rewrites a field of ours, and stamps the template afresh on every write.
    let patch = "[JSONPatch{op: 'replace', path: '/spec/template/spec/containers/0/image', value: 'mirror.example/echo:1.0'}, \
        JSONPatch{op: 'add', path: '/spec/template/metadata/annotations/stamp', value: oldObject == null ? '0' : oldObject.metadata.resourceVersion}]";
    world.mutate_deployments(&["CREATE", "UPDATE"], patch, "mirror.example");

    let operator = world.operator("");
    let env = json!({"g": "1", "f": "2", "e": "3", "d": "4", "c": "5", "b": "", "a": "7"});
    world.deploy(&function("f", json!({"environment": env, "limits": {"cpu": "2000m", "memory": "0.5Gi"}})));
    world.deploy(&function("warned", json!({"labels": {"app": "shop"}})));
    world.apply(&[function("broken", json!({"secrets": ["absent"]}))]);
    world.status("broken", "SecretMissing");
    assert_eq!(container(&world.get("deploy/f"))["image"], "mirror.example/echo:1.0");

    let settled = world.settle();
    world.kubectl("annotate functions.openfaas.com --all note=nothing");
    assert_eq!(world.settle(), settled, "{:#?}", world.writes());
    drop(operator);
    let _operator = world.operator("");
    assert_eq!(world.settle(), settled, "{:#?}", world.writes());

    // The generation moves, so the status must say that it was observed. That is all.
    world.patch("functions.openfaas.com/f", json!({"spec": {"constraints": [], "secrets": [], "labels": {}}}));
    world.applied("f");
    world.settle();
    let since = &world.writes()[settled..];
    assert!(since.len() == 1 && since[0].contains("/functions/f/status"), "{since:#?}");
}

/// By plugin, as the metrics count them.
fn plugin_calls(operator: &Operator) -> BTreeMap<String, u32> {
    let metrics = operator.fetch("/metrics").1;
    let counts = metrics.lines().filter_map(|line| line.strip_prefix("fnsmith_plugin_calls_total{plugin=\""));
    let counts = counts.filter_map(|line| line.split_once("\"} "));
    counts.map(|(plugin, count)| (plugin.into(), count.parse().unwrap())).collect()
}

#[test]
fn a_plugin_is_called_only_if_its_input_has_changed() {
    let world = World::new("calls");
    let source = r#"export const role = "policy";
        export default (step) => { if (step.lookup("v1", "ConfigMap", "ban")) step.deny("it is banned"); }"#;
    let lookups = json!([{"apiVersion": "v1", "kind": "ConfigMap"}]);
    world
        .install(&plugin("ban", json!({"module": "builtin:script", "lookups": lookups, "config": {"source": source}})));
    let operator = world.operator("--listen 127.0.0.1:0 --no-staging");
    world.deploy(&function("f", json!({"constraints": ["a!=b"]})));
    world.settle();
    let before = plugin_calls(&operator);
    assert_eq!(Vec::from_iter(before.keys()), ["ban", "constraints", "openfaas", "probes"]);
    let others = |mut calls: BTreeMap<String, u32>| {
        calls.remove("openfaas");
        calls
    };

    // The renderer's `status` runs for this, and for a repair.
    eventually(|| world.ready_pods(), |count| *count == 1);
    world.condition("f", "Ready", |ready| ready["status"] == "True");
    world.kubectl("set image deploy/f f=other.example/f:1");
    world.event(&["DriftRepaired"]);
    world.settle();
    let after = plugin_calls(&operator);
    assert!(after["openfaas"] > before["openfaas"]);
    assert_eq!(others(after), others(before.clone()));

    world.kubectl("create configmap ban");
    world.status("f", "PolicyDenied");
    let after = plugin_calls(&operator);
    assert_eq!([after["constraints"], after["probes"]], [before["constraints"], before["probes"]]);
    world.kubectl("delete configmap ban");
    world.applied("f");
}
