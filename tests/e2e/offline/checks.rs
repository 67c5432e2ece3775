//! `plugin.yaml`, and what the host demands of output.

use serde_json::{Value, json};

use crate::support::*;

fn with(plugins: &[Value]) -> Output {
    offline("render", &[function("f", json!({}))], plugins)
}

fn with_settings(text: &str) -> Output {
    with(&[merged(plugin("p", json!({})), json!({"data": {"plugin.yaml": text}}))])
}

#[test]
fn bad_settings_fail_at_load_with_their_position() {
    for (text, words) in [
        ("module: builtin:patch\nordre: 1", &["plugin.yaml:2:1", "did you mean `order`?"][..]),
        ("module: builtin:pach", &["did you mean `patch`?"]),
        ("replaces: probe", &["did you mean `probes`?"]),
        ("order: 1", &["has no module"]),
        ("module: oci://registry.example/a:1", &["has no digest"]),
        (
            "replaces: probes\nconfig:\n  liveness:\n    periodSecond: 1",
            &["plugin.yaml:4:5", "did you mean `periodSeconds`?"],
        ),
        ("replaces: probes\nconfig: {httpProbe: 7}", &["config.httpProbe", "boolean"]),
        (
            "module: builtin:policy\nconfig:\n  rules:\n  - name: r\n    expression: 1 + )",
            &["plugin.yaml:5:5", "invalid at 1:5"],
        ),
    ] {
        assert_eq!(with_settings(text).says(2, words).stdout, "");
    }
}

#[test]
fn a_wrong_field_is_laid_at_the_door_of_the_plugin_that_set_it() {
    let later = pod_plugin("later", json!({"containers": [{"tty": true}]}));
    for (pod, words) in [
        (json!({"toleration": []}), "did you mean `tolerations`?"),
        (json!({"containers": [{"env": [{"name": "A", "value": 1}]}]}), "env[name=A].value`: expected a string"),
        (json!({"containers": [{"resources": {"limits": {"memory": "1GB"}}}]}), "expected a quantity"),
    ] {
        with(&[pod_plugin("first", pod), later.clone()]).says(1, &[words, "from plugin `first`"]);
    }
}

#[test]
fn order_match_and_writes_are_kept() {
    let set = |name: &str, settings: Value| {
        let patches = json!({"patches": [{"merge": {"spec": {"template": {"spec": {"hostname": name}}}}}]});
        plugin(name, merged(json!({"module": "builtin:patch", "config": patches}), settings))
    };
    let winner = |plugins: &[Value]| pod(&documents(&with(plugins).ok())[0])["hostname"].clone();
    assert_eq!(winner(&[set("b", json!({})), set("a", json!({}))]), "b");
    assert_eq!(winner(&[set("b", json!({"order": 499})), set("a", json!({}))]), "a");
    assert_eq!(winner(&[set("a", json!({"match": {"namespaces": ["other"]}}))]), Value::Null);
    assert_eq!(winner(&[set("a", json!({"writes": ["spec.template.spec.hostname"]}))]), "a");
    with(&[set("a", json!({"writes": ["spec.template.spec.host"]}))])
        .says(1, &["changed `spec.template.spec.hostname`", "`writes`"]);
}

#[test]
fn a_port_may_repeat_in_a_network_policy_and_not_in_a_service() {
    let ports = json!([{"port": 80}, {"port": 80, "endPort": 90}]);
    let render_with = |added: Value| {
        let plugin = patch_plugin("adds", json!([{"add": added}]));
        offline("render --allow-kind networking.k8s.io/NetworkPolicy", &[function("f", json!({}))], &[plugin])
    };
    let policy = object("networking.k8s.io/v1", "NetworkPolicy", "p", json!({"spec": {"ingress": [{"ports": ports}]}}));
    assert_eq!(documents(&render_with(policy).ok())[2]["spec"]["ingress"][0]["ports"], ports);
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "s"}, "spec": {"ports": [{"port": 80}, {"port": 80}]}});
    render_with(service).says(1, &["spec.ports[port=80]", "has this item twice"]);
}
