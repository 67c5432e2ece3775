//! From dev to a pinned prod, with the stages in the chart's values.

use serde_json::{Value, json};

use super::{
    installation::{Installation, openfaas},
    load::Load,
};
use crate::support::*;

const DEV: &str = "staged-dev";

#[test]
fn a_good_revision_goes_from_dev_to_a_pinned_prod_and_a_bad_one_stops_in_dev() {
    let world = Installation::prepare("staged-prod");
    world.kubectl(&format!("label namespace {} tier=prod", world.namespace));
    let commit = |variable: &str, pin: Option<&str>| {
        let prod = json!({"name": "prod", "namespaceSelector": {"matchLabels": {"tier": "prod"}}});
        let stages = [json!({"name": "dev", "namespaces": [DEV]}), merged(prod, json!({"revision": pin}))];
        let patches = json!([{"container": {"env": [{"name": variable, "value": "5"}]}}]);
        world.run_operator(json!({
            "watchNamespaces": [world.namespace, DEV],
            "rollout": {"stages": stages, "soak": "10s"},
            "plugins": {"variable": {"module": "builtin:patch", "config": {"patches": patches}}},
        }));
    };
    let has = |workload: &str, variable: &str| container(&world.get(workload)).to_string().contains(variable);
    let (in_dev, in_prod) = (&format!("deploy/z -n {DEV}"), "deploy/a");
    commit("FIRST", None);
    world.apply(&[openfaas("a", json!({}))]);
    world.cluster.kubectl(&format!("apply -n {DEV} -f -"), &openfaas("z", json!({})).to_string()).ok();
    for workload in [in_dev, in_prod] {
        world.until(workload, |one: &Value| one.is_object() && is_rolled_out(one));
    }
    let load = Load::start(&world, "a");
    let (first, untouched) = (world.last_good_of("prod"), world.pods("faas_function=a"));

    commit("FIRST", Some(&first));
    world.rollout("status --watch --timeout 4m").ok();
    commit("GOOD", Some(&first));
    world.rollout("status --watch --timeout 4m").ok();
    assert!(has(in_dev, "GOOD"));
    assert_eq!(world.pods("faas_function=a"), untouched);

    commit("GOOD", Some(&world.last_good_of("dev")));
    world.rollout("status --watch --timeout 4m").ok();
    assert!(has(in_prod, "GOOD"));
    load.settles_on("1");

    // With no pin, only the order of the stages protects prod.
    let untouched = world.pods("faas_function=a");
    commit("CRASH_AFTER", None);
    let status = world.rollout("status --watch --timeout 4m").says(1, &[]).stdout;
    assert_holds(&status, &["Stage dev: halted", &format!("{DEV}/z (ContainerCrashed)")]);
    world.until(in_dev, |one| container(one).to_string().contains("GOOD") && is_rolled_out(one));
    load.settles_on("1");
    assert_eq!(world.pods("faas_function=a"), untouched);
    assert!(!world.get("replicasets").to_string().contains("CRASH_AFTER"));
    world.kubectl(&format!("delete namespace {DEV} --wait=false"));
}
