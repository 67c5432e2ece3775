//! Real compiled plugins that misbehave.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

fn with(flags: &str, plugin: Value) -> Output {
    let secret = object(
        "v1",
        "Secret",
        "token",
        json!({"metadata": {"annotations": {"copy": "hunter2"}}, "stringData": {"key": "hunter2"}}),
    );
    offline(&format!("render {flags}"), &[secret, function("f", json!({}))], &[plugin])
}

#[test]
fn each_misdeed_is_an_error_that_names_the_plugin_and_the_limit() {
    let hostile = module("fnsmith-test-hostile");
    let act = |act: &str| {
        module_plugin(
            "culprit",
            json!({"lookups": [{"apiVersion": "v1", "kind": "Secret"}], "config": {"act": act}}),
            &hostile,
        )
    };
    for (name, words) in [
        ("loop", "time limit of 1s"),
        ("memory", "memory limit of 64 MiB"),
        ("recurse", "stack limit"),
        ("panic", "the last words\\u{1b}[2J"),
        ("flood", "log limit of 64 KiB"),
        ("sleep", "tried to sleep"),
        ("file", "the sandbox has no files"),
        ("socket", "tried to use the network"),
        ("environment", "saw 0 variables"),
        ("clock", "saw Ok(0ns)"),
        ("lookup", "ConfigMap elsewhere/x has no grant"),
        ("secret", r#""key": String("")"#),
        ("huge", "output limit of 4 MiB"),
        ("invalid", "output is invalid"),
        ("empty", "left no resources"),
        ("rbac", "RoleBinding `x` is of a kind that is not allowed"),
        ("namespace", "in the namespace `kube-system`"),
        ("owner", "`metadata.ownerReferences`: a plugin may not set this"),
        ("duplicate", "duplicate ConfigMap `x`"),
        ("plugin", "may not make plugins"),
    ] {
        let output = with("", act(name)).says(1, &["`culprit`", words]);
        assert!(
            output.stdout.is_empty() && !output.stderr.contains("hunter2") && !output.stderr.contains('\u{1b}'),
            "{name}"
        );
    }
    with("", act("log")).says(0, &["[culprit] openfaas-fn/f: a line for the author"]);
    with("--plugin-time-limit 50ms", act("loop")).says(1, &["time limit of 50ms"]);
    with("--allow-kind rbac.authorization.k8s.io/RoleBinding", act("rbac")).ok();
}

#[test]
fn modules_that_are_no_plugins_do_not_load() {
    let load = |flags: &str, bytes: &[u8], words: &str| {
        with(flags, module_plugin("culprit", json!({}), bytes)).says(2, &["`culprit`", words])
    };
    load("", b"#!/bin/sh", "is not WebAssembly");
    load("", b"\0asm\x01\0\0\0", "not a component");
    load("", b"\0asm\x0d\0\x01\0", "no component of the world `fnsmith:plugin`");
    load("", b"\0asm\x0d\0\x01\0\xff\xff", "does not compile");
    load("--plugin-size-limit 1Mi", &vec![0; 2 << 20], "unpacks past the module size limit of 1 MiB");
    // A section of its own makes a digest that is in no cache.
    let policy = fnsmith_builtins::CATALOGUE.builtins.iter().find(|builtin| builtin.name == "policy").unwrap();
    let slow = [policy.wasm, b"\0\x02\x01x"].concat();
    load("--plugin-compile-limit 20ms", &slow, "compile time limit of 20ms");
}

#[test]
fn the_frozen_plugin_still_runs() {
    let frozen = fs::read(root().join("tests/plugins/frozen/cost-center.wasm")).unwrap();
    let plugin = module_plugin("frozen", json!({"config": {"centers": {"openfaas-fn": "cc-1"}}}), &frozen);
    let rendered = render(&[function("f", json!({}))], std::slice::from_ref(&plugin));
    assert_eq!(rendered[0]["spec"]["template"]["metadata"]["labels"]["example.com/cost-center"], "cc-1");
    offline("render -n other", &[function("f", json!({}))], &[plugin]).says(1, &["no cost center pays for `other`"]);
}
