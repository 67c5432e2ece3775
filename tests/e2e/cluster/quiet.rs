//! A settled fleet causes no writes.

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
