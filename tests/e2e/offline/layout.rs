//! The order of the host's crates, as docs/architecture.md gives it.

use std::fs;

use crate::support::*;

const LAYERS: [&str; 9] =
    ["object", "sandbox", "pipeline", "builtins", "registry", "plan", "cluster", "operator", "cli"];

/// Of every kind, since even a test's or a build script's dependency would tie the layers together.
fn dependencies(layer: &str) -> Vec<String> {
    let manifest = fs::read_to_string(root().join("host").join(layer).join("Cargo.toml")).unwrap();
    let (_, tables) = manifest.split_once("[dependencies]").unwrap();
    tables.lines().filter_map(|line| Some(line.split_once(['.', ' '])?.0.to_owned())).collect()
}

#[test]
fn each_crate_uses_only_those_before_it() {
    assert_eq!(fs::read_dir(root().join("host")).unwrap().count(), LAYERS.len());
    for (index, layer) in LAYERS.iter().enumerate() {
        for later in &LAYERS[index..] {
            assert!(!dependencies(layer).contains(&format!("fnsmith-{later}")), "{layer} uses {later}");
        }
    }
}

#[test]
fn only_the_sandbox_has_wasmtime_and_decisions_have_no_client() {
    let users =
        |name: &str| LAYERS.into_iter().filter(|layer| dependencies(layer).contains(&name.into())).collect::<Vec<_>>();
    assert_eq!(users("wasmtime"), ["sandbox"]);
    assert_eq!(users("kube"), ["cluster"]);
    assert_eq!(users("tokio"), ["registry", "cluster", "operator", "cli"]);
}

/// None of these can do I/O for it. jiff is built without a time zone database, and Clippy forbids its clock.
#[test]
fn decisions_use_exactly_these_crates() {
    let expected = ["fnsmith-object", "fnsmith-sdk", "jiff", "serde", "serde_json", "strum", "proptest"];
    assert_eq!(dependencies("plan"), expected);
}
