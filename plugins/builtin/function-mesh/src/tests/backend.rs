//! BackendConfigs.

use super::*;

fn with_backends(spec: Value, global: Value, own: Value) -> Output {
    let backend = |namespace: &str, name: &str, spec: Value| json!({"apiVersion": crate::API_VERSION, "kind": "BackendConfig", "metadata": {"namespace": namespace, "name": name}, "spec": spec});
    let test = Test::new(function(spec)).object(backend("default", "global-backend-config", global));
    test.object(backend("ns", "backend-config", own)).run::<FunctionMesh>()
}

#[test]
fn the_function_wins_over_its_namespace_and_that_over_the_global_one() {
    let layer = |who: &str, keys: &[&str]| {
        let map: Value = keys.iter().map(|key| (*key, who)).collect();
        json!({"env": map, "pod": {"labels": map, "nodeSelector": map, "tolerations": [{"key": who}], "imagePullSecrets": [{"name": who}, {"name": "all"}]}})
    };
    let (mut global, mut own) = (layer("global", &["a", "b", "c"]), layer("namespace", &["b", "c"]));
    merge(
        &mut global,
        &json!({"pod": {"serviceAccountName": "global", "terminationGracePeriodSeconds": 5, "liveness": {"periodSeconds": 1}}}),
    );
    merge(&mut own, &json!({"pod": {"serviceAccountName": "namespace", "liveness": {"periodSeconds": 2}}}));
    let mut spec = json!({"pod": layer("function", &["c"])["pod"]});
    merge(&mut spec, &json!({"pod": {"env": [{"name": "c", "value": "function"}], "sidecars": [{"name": "side"}]}}));

    let output = with_backends(spec, global, own);
    let (pod, container) = (output.pod_spec(), output.container());
    let expected = json!({"a": "global", "b": "namespace", "c": "function"});
    let env = container["env"].as_array().unwrap().iter().filter(|variable| variable["name"] != "POD_NAME");
    let env: Value = env.map(|variable| (variable["name"].as_str().unwrap(), variable["value"].clone())).collect();
    assert_eq!([&env, &pod["nodeSelector"]], [&expected; 2]);
    assert_eq!(output.resources[0]["spec"]["template"]["metadata"]["labels"]["b"], "namespace");
    assert_eq!(pod["tolerations"], json!([{"key": "global"}, {"key": "namespace"}, {"key": "function"}]));
    assert_eq!(pod["imagePullSecrets"].as_array().unwrap().len(), 4);
    assert_eq!(json!([pod["serviceAccountName"], pod["terminationGracePeriodSeconds"]]), json!(["namespace", 5]));
    assert_eq!(container["livenessProbe"]["periodSeconds"], 2);
    let sidecar = &pod["containers"][0];
    assert_eq!((sidecar["env"].as_array().unwrap().len(), sidecar.get("livenessProbe")), (3, None));
    assert_eq!(output.warnings(), [""; 0]);
}

#[test]
fn an_empty_one_changes_nothing_and_a_namespace_can_turn_the_probe_off() {
    assert_eq!(with_backends(json!({}), json!({}), Value::Null).resources, render(json!({})).resources);
    let liveness = |seconds: i32| json!({"pod": {"liveness": {"periodSeconds": seconds}}});
    assert_eq!(with_backends(json!({}), liveness(9), liveness(0)).container().get("livenessProbe"), None);
}

#[test]
fn a_field_without_effect_is_named_and_a_wrong_one_refuses() {
    let affinity = json!({"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": []}});
    let own = json!({"pod": {"affinity": affinity, "securityContext": {"runAsUser": 1}, "volumes": [{"name": "v"}], "sidecars": []}});
    let warnings = with_backends(json!({}), json!({}), own.clone()).warnings();
    let named = Vec::from_iter(warnings.iter().filter_map(|warning| warning.split('`').nth(1)));
    assert_eq!(named, ["pod.affinity", "pod.securityContext", "pod.volumes"]);
    let without_default = with_backends(json!({"pod": {"disableDefaultAffinity": true}}), json!({}), own);
    assert_eq!(without_default.pod_spec()["affinity"], affinity);

    let errors = with_backends(json!({}), json!({"env": ["A"]}), json!({})).errors();
    assert!(errors[0].contains("the BackendConfig default/global-backend-config is invalid"), "{errors:?}");
}
