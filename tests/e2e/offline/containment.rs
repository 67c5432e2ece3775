//! Real compiled plugins that misbehave.

use std::{fs, io::Read, os::unix::process::CommandExt, process::Stdio, thread::sleep, time::Duration};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};
use wait4::Wait4;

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

/// Renders on what is like a busy node, where it runs for a fifth of the time. Gives its stderr and its CPU time.
fn starved(flags: &str, plugin: Value) -> (String, Duration) {
    let folder = tempfile::tempdir().unwrap();
    let [input, plugins] = ["input.yaml", "plugins.yaml"].map(|name| folder.path().join(name));
    fs::write(&input, function("f", json!({})).to_string()).unwrap();
    fs::write(&plugins, plugin.to_string()).unwrap();
    let mut command = fnsmith(&format!("render {flags}"));
    command.arg(input).arg("--plugins").arg(plugins).stderr(Stdio::piped()).process_group(0);
    let mut child = command.spawn().unwrap();
    let group = Pid::from_child(&child);
    loop {
        for (signal, millis) in [(Signal::STOP, 12), (Signal::CONT, 3)] {
            let _ = kill_process_group(group, signal);
            sleep(Duration::from_millis(millis));
        }
        if let Some(ended) = child.try_wait4().unwrap() {
            let mut stderr = String::new();
            child.stderr.take().unwrap().read_to_string(&mut stderr).unwrap();
            return (stderr, ended.rusage.utime + ended.rusage.stime);
        }
    }
}

#[test]
fn on_a_busy_node_a_plugin_still_gets_all_of_its_time() {
    let limit = Duration::from_secs(2);
    let endless = module_plugin("culprit", json!({"config": {"act": "loop"}}), &module("fnsmith-test-hostile"));
    // This compiles it.
    with("--plugin-time-limit 10ms", endless.clone()).says(1, &["time limit"]);
    let (stderr, spent) = starved("--plugin-time-limit 2s", endless);
    assert!(stderr.contains("time limit of 2s") && spent >= limit, "{spent:?}: {stderr}");

    let policy = fnsmith_builtins::CATALOGUE.builtins.iter().find(|builtin| builtin.name == "policy").unwrap();
    let large = module_plugin("culprit", json!({}), &[policy.wasm, b"\0\x02\x01y"].concat());
    let (stderr, spent) = starved("--plugin-compile-limit 2s", large);
    assert!(stderr.contains("compile time limit of 2s") && spent >= limit, "{spent:?}: {stderr}");
}

#[test]
fn the_frozen_plugin_still_runs() {
    let plugin = module_plugin("frozen", json!({"config": {"centers": {"openfaas-fn": "cc-1"}}}), &frozen_module());
    let rendered = render(&[function("f", json!({}))], std::slice::from_ref(&plugin));
    assert_eq!(rendered[0]["spec"]["template"]["metadata"]["labels"]["example.com/cost-center"], "cc-1");
    offline("render -n other", &[function("f", json!({}))], &[plugin]).says(1, &["no cost center pays for `other`"]);
}
