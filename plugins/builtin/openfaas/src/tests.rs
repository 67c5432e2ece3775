use fnsmith_sdk::{
    Value, json, merge, names,
    testing::{Output, Test},
};

use crate::OpenFaas;

fn render(spec: Value) -> Output {
    let mut function = json!({
        "apiVersion": "openfaas.com/v1",
        "kind": "Function",
        "metadata": {"name": "f", "namespace": "ns"},
        "spec": {"name": "f", "image": "f:1"},
    });
    merge(&mut function["spec"], &spec);
    let secret =
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s", "namespace": "ns"}, "data": {"k": ""}});
    Test::new(function).object(secret).run::<OpenFaas>()
}

#[test]
fn a_long_name_still_gives_a_valid_volume() {
    let pod = render(json!({"name": "n".repeat(63), "secrets": ["s", "s"]})).pod_spec();
    assert_eq!(names::dns_label(pod["volumes"][0]["name"].as_str().expect("a name")), Ok(()));
    assert_eq!(pod["volumes"][0]["projected"]["sources"], json!([{"secret": {"name": "s"}}]));
}

#[test]
fn every_fault_is_told_at_once() {
    let output = render(json!({"image": "", "labels": {"a": "b c"}, "limits": {"cpu": "-1"}, "secrets": ["gone"]}));
    let fields: Vec<_> = output.diagnostics.iter().filter_map(|d| d.field.as_deref()).collect();
    assert_eq!(fields, ["spec.image", "spec.labels.a", "spec.limits.cpu", "spec.secrets[0]"]);
}

#[test]
fn the_service_cannot_be_detached_by_a_label() {
    let output = render(json!({"labels": {"faas_function": "other", "team": "blue"}}));
    for resource in &output.resources {
        assert_eq!(resource["metadata"]["labels"], json!({"faas_function": "f", "team": "blue"}));
    }
    assert_eq!(output.warnings().len(), 1);
}

#[test]
fn settings_in_the_wrong_map_are_pointed_out() {
    let output =
        render(json!({"labels": {"com.openfaas.profile": "a"}, "annotations": {"com.openfaas.scale.min": "2"}}));
    let warnings = output.warnings();
    assert!(warnings[0].ends_with("move it to `spec.annotations`"), "{warnings:?}");
    assert!(warnings[1].ends_with("move it to `spec.labels`"), "{warnings:?}");
}

#[test]
fn two_dollars_survive_the_kubelet_and_references_stay() {
    let env = render(json!({"environment": {"A": "a$$b", "B": "$(A) $$(A)"}})).container()["env"].take();
    assert_eq!(env, json!([{"name": "A", "value": "a$$$$b"}, {"name": "B", "value": "$(A) $$(A)"}]));
}
