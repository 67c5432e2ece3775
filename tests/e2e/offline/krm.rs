use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::json;

use crate::support::*;

#[test]
fn kustomize_replaces_functions_and_passes_the_rest() {
    let dir = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(dir.path().join(name), text).unwrap();
    write("fnsmith.sh", &format!("#!/bin/sh\nexec '{}' krm\n", env!("CARGO_BIN_EXE_fnsmith")));
    fs::set_permissions(dir.path().join("fnsmith.sh"), fs::Permissions::from_mode(0o755)).unwrap();
    write("kustomization.yaml", "namespace: shop\nresources: [resources.yaml]\ntransformers: [fnsmith.yaml]\n");
    let config = fixture("examples/plugins/tolerations.yaml").remove(0);
    let exec = json!({"metadata": {"annotations": {"config.kubernetes.io/function": "exec: {path: ./fnsmith.sh}"}}});
    write("fnsmith.yaml", &merged(config.clone(), exec).to_string());
    let build = |function: &serde_json::Value| {
        write(
            "resources.yaml",
            &stream(&[function.clone(), object("v1", "ConfigMap", "other", json!({"data": {"a": "yes"}}))]),
        );
        let mut kustomize = tool("kustomize");
        kustomize.envs(fnsmith("").get_envs().filter_map(|(name, value)| Some((name, value?))));
        run(kustomize.args(["build", "--enable-alpha-plugins", "--enable-exec"]).arg(dir.path()), "")
    };

    let f = function("f", json!({"environment": {"ON": "on"}}));
    let mut expected = documents(&offline("render -n shop", std::slice::from_ref(&f), &[config]).ok());
    expected.push(object("v1", "ConfigMap", "other", json!({"metadata": {"namespace": "shop"}, "data": {"a": "yes"}})));
    expected.reverse();
    assert_eq!(documents(&build(&f).ok()), expected);
    build(&function("f", json!({"image": ""}))).says(1, &["the image is empty"]);
}

#[test]
fn other_items_come_out_as_they_went_in() {
    let bystander = "# Keep me.\n- apiVersion: v1\n  kind: ConfigMap\n  metadata: {name: bystander}\n  data:\n    country: NO # Norway\n";
    let foreign = "- {apiVersion: pkg.crossplane.io/v1, kind: Function, metadata: {name: go}, spec: {package: p}}\n";
    let ours = function("f", json!({}));
    let list =
        format!("apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems:\n{bystander}- {ours}\n{foreign}");
    let output = run(&mut fnsmith("krm --strict"), list).ok();
    assert_holds(&output, &[bystander, foreign]);
    let kinds: Vec<_> =
        documents(&output)[0]["items"].as_array().unwrap().iter().map(|item| item["kind"].clone()).collect();
    assert_eq!(kinds, ["ConfigMap", "Deployment", "Service", "Function"]);
    let empty = run(&mut fnsmith("krm"), "kind: ResourceList\nitems: []\n").ok();
    assert_eq!(documents(&empty)[0]["items"], json!([]));
}
