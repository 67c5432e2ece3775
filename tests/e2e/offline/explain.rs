use serde_json::{Value, json};

use crate::support::*;

fn explain(flags: &str) -> String {
    let edit = json!({"env": [{"name": "b", "value": "new"}], "readinessProbe": {"periodSeconds": 9}, "livenessProbe": {"timeoutSeconds": null}});
    let first =
        json!([{"op": "add", "path": "/spec/template/spec/containers/0/env/0", "value": {"name": "a", "value": "0"}}]);
    let plugins = [patch_plugin("tuning", json!([{"container": edit, "json": first}]))];
    offline(
        &format!("render --explain {flags}"),
        &[function("f", json!({"environment": {"b": "old", "c": "1"}}))],
        &plugins,
    )
    .ok()
}

#[test]
fn items_are_matched_by_key_and_overrides_told() {
    let expected = r#"Deployment openfaas-fn/f
openfaas │ spec:
openfaas │   template:
openfaas │     spec:
openfaas │       containers:
openfaas │       - env:
  tuning │         - name: a
  tuning │           value: "0"
openfaas │         - name: b
  tuning │           value: new  # overrides "old" from openfaas
openfaas │         - name: c
openfaas │           value: "1"
openfaas │         name: f
"#;
    assert_eq!(explain("--path spec.template.spec.containers.env"), expected);
    assert_holds(
        &explain(""),
        &["periodSeconds: 9  # overrides 2 from probes", "livenessProbe.timeoutSeconds, set by probes"],
    );
}

#[test]
fn the_same_is_given_as_json() {
    let explained: Value =
        serde_json::from_str(&explain("-o json --path spec.template.spec.containers[*].readinessProbe.periodSeconds"))
            .unwrap();
    let path = "spec.template.spec.containers[name=f].readinessProbe.periodSeconds";
    assert_eq!(
        explained["resources"][0]["fields"],
        json!([{"path": path, "value": 9, "plugin": "tuning", "overrides": [{"plugin": "probes", "value": 2}]}])
    );
}

#[test]
fn each_of_two_spread_constraints_has_its_own_path_and_author() {
    let spread = |name: &str, action: &str, skew: u8| {
        let constraint = json!({"topologyKey": "zone", "whenUnsatisfiable": action, "maxSkew": skew});
        pod_plugin(name, json!({"topologySpreadConstraints": [constraint]}))
    };
    let plugins = [spread("hard", "DoNotSchedule", 1), spread("soft", "ScheduleAnyway", 2)];
    let path =
        "spec.template.spec.topologySpreadConstraints[topologyKey=zone,whenUnsatisfiable=ScheduleAnyway].maxSkew";
    let explained = offline(&format!("render --explain --path {path}"), &[function("f", json!({}))], &plugins).ok();
    let line = explained.lines().find(|line| line.contains("maxSkew")).unwrap();
    assert_holds(line, &["soft", "maxSkew: 2"]);
    assert!(!explained.contains("DoNotSchedule"), "{explained}");
}
