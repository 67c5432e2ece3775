//! The chart's `trustedKey` and `registryCA`, which reach the operator through its own pod.

use std::{fs, process::Command};

use serde_json::json;

use super::installation::{Installation, openfaas};
use crate::support::*;

#[test]
fn with_a_trusted_key_a_script_reaches_the_pods_and_an_inline_module_does_not() {
    let registry = Registry::with_tls();
    let key = run(Command::new("openssl").args(["x509", "-noout", "-pubkey", "-in", &registry.authority()]), "").ok();
    let source = "export default (step) => { step.workloads[0].template.metadata.labels.team = 'blue'; }";
    let world = Installation::new(
        "trust",
        json!({
            "trustedKey": key,
            "registryCA": fs::read_to_string(registry.authority()).unwrap(),
            "plugins": {"team": {"module": "builtin:script", "config": {"source": source}}},
        }),
    );
    world.apply(&[openfaas("f", json!({}))]);
    world.status("f", "Applied");
    assert_holds(&world.kubectl("get pods -l team=blue"), &["Running"]);
    world.install(&module_plugin("cost", json!({"config": {"centers": {}}}), &frozen_module()));
    world.event(&["Warning PluginInvalid cost:", "its module is inline"]);
}
