//! What `patch`, `policy` and the host tell a platform team about its config.

use serde_json::{Value, json};

use crate::support::*;

fn example(name: &str) -> Vec<Value> {
    fixture(&format!("examples/plugins/{name}.yaml"))
}

fn namespace(labels: Value) -> Value {
    object("v1", "Namespace", "openfaas-fn", json!({"metadata": {"labels": labels}}))
}

fn policy(expression: &str) -> Value {
    plugin(
        "p",
        json!({"module": "builtin:policy", "config": {"rules": [{"name": "r", "expression": expression, "action": "warn"}]}}),
    )
}

#[test]
fn a_namespace_among_the_inputs_is_read_and_one_that_is_missing_gets_a_warning() {
    let f = function("f", json!({}));
    let labelled = render(&[f.clone(), namespace(json!({"cost-center": "7"}))], &example("cost-center"));
    assert_eq!(labelled[0]["metadata"]["labels"]["cost-center"], "7");
    assert_eq!(
        render(&[f.clone(), namespace(json!({}))], &example("cost-center")),
        render(std::slice::from_ref(&f), &[])
    );
    offline("render", std::slice::from_ref(&f), &example("cost-center"))
        .says(0, &["Namespace `openfaas-fn` is not among the inputs"]);

    let patches = json!({"patches": [{"container": {"tty": true}}]});
    let matching = |labels: Value| {
        [plugin(
            "p",
            json!({"module": "builtin:patch", "match": {"namespaceSelector": {"matchLabels": labels}}, "config": patches}),
        )]
    };
    let input = [f.clone(), namespace(json!({"tier": "prod"}))];
    for (labels, expected) in [
        (json!({"tier": "prod", "kubernetes.io/metadata.name": "openfaas-fn"}), json!(true)),
        (json!({"tier": "dev"}), json!(null)),
    ] {
        assert_eq!(container(&render(&input, &matching(labels))[0])["tty"], expected);
    }
    offline("render --strict", &[f], &matching(json!({"tier": "prod"})))
        .says(1, &["`namespaceSelector` sees only its name"]);
}

#[test]
fn team_defaults_fill_only_the_gaps_and_need_their_grant() {
    let defaults = object("v1", "ConfigMap", "team-defaults", json!({"data": {"memory": "256Mi"}}));
    let functions = [function("bare", json!({})), function("own", json!({"limits": {"memory": "1Gi"}}))];
    let rendered = render(&[&functions[..], &[defaults]].concat(), &example("team-defaults"));
    assert_eq!(
        [0, 2].map(|index| container(&rendered[index])["resources"]["limits"]["memory"].clone()),
        ["256Mi", "1Gi"]
    );
    let without =
        offline("render", &functions[..1], &example("team-defaults")).says(0, &["`team-defaults` cannot be read here"]);
    assert_holds(&without.stdout, &["memory: 128Mi"]);
    let ungranted = policy("lookup('v1', 'Secret', 'other', 's').hasValue() || true");
    offline("render", &functions[..1], &[ungranted]).says(1, &["has no grant", "kind: Secret, namespace: \"other\""]);
}

#[test]
fn the_mirror_keeps_tags_and_digests_and_pull_secrets_notices_it() {
    let digest = format!("sha256:{}", "0".repeat(64));
    let extras = pod_plugin(
        "extras",
        json!({"containers": [{"name": "side", "image": "nginx"}], "initContainers": [{"name": "init", "image": format!("q.example:5000/a@{digest}")}]}),
    );
    let rendered = render(&[function("f", json!({}))], &[example("mirror"), vec![extras]].concat());
    let images =
        [container(&rendered[0]), &pod(&rendered[0])["containers"][1], &pod(&rendered[0])["initContainers"][0]];
    let expected =
        ["registry.example/echo:1.0", "docker.io/library/nginx:latest", &format!("q.example-5000/a@{digest}")];
    assert_eq!(images.map(|one| one["image"].clone()), expected.map(|name| format!("registry.example/mirror/{name}")));

    let secrets = |order: i32| {
        let config = json!({"registries": {"registry.example/mirror": ["login"]}});
        [
            example("mirror"),
            vec![plugin("login", json!({"replaces": "pull-secrets", "order": order, "config": config}))],
        ]
        .concat()
    };
    offline("render", &[function("f", json!({}))], &secrets(300))
        .says(0, &["lacks the pull Secret `login`", "set by the plugin `mirror`"]);
    assert_holds(&offline("render --strict", &[function("f", json!({}))], &secrets(900)).ok(), &["- name: login"]);
}

#[test]
fn the_memory_cap_compares_amounts() {
    let functions = [("f", "4Gi"), ("g", "512Mi"), ("h", "2048Mi")]
        .map(|(name, memory)| function(name, json!({"limits": {"memory": memory}})));
    let output = offline("render", &[&functions[..], &[function("i", json!({}))]].concat(), &example("memory-cap"));
    let output = output.says(1, &["openfaas-fn/f", "openfaas-fn/i", "at most 2Gi"]);
    assert_eq!(
        documents(&output.stdout).iter().map(|child| &child["metadata"]["name"]).collect::<Vec<_>>(),
        ["g", "g", "h", "h"]
    );
}

#[test]
fn offline_a_secret_has_a_placeholder_for_its_revision() {
    let secret = object("v1", "Secret", "token", json!({"stringData": {"key": "hunter2"}}));
    let rendered = render(&[function("f", json!({"secrets": ["token"]})), secret], &example("reload"));
    assert_eq!(
        rendered[0]["spec"]["template"]["metadata"]["annotations"]["fnsmith.dev/reload"],
        r#"{"Secret/token":"unknown"}"#
    );
}

#[test]
fn a_doubtful_expression_gets_a_warning_at_load_with_its_place() {
    let with = |expression: &str| {
        offline("render --strict", &[function("f", json!({}))], &[policy(&format!("true || {expression}"))])
    };
    for (expression, words) in [
        (
            "containers.all(c, !c.?securityContext.?privilegd.orValue(false))",
            "a container has no field `securityContext.privilegd`",
        ),
        ("has(object.spec.imgae)", "did you mean `image`?"),
        ("has(namespaceObject.metadata.label)", "did you mean `labels`?"),
        ("resources.all(r, has(r.spec.template.spec.hostNetwrok))", "did you mean `hostNetwork`?"),
        ("has(lookup('v1', 'ConfigMap', 'c').dat)", "a ConfigMap has no field `dat`"),
        ("containers.all(c, c.resources.limits.memory <= '2Gi')", "compared as text"),
    ] {
        with(expression).says(1, &["plugin `p`", "p/plugin.yaml:1:", words]);
    }
    // Of Kubeless, of a map, of a Route, and of a key that is not constant.
    with("has(object.spec.runtime) || has(object.spec.labels.any) || resources.all(r, has(r.spec.host)) || object.spec[object.kind] == 1").ok();
    offline("render", &[function("f", json!({}))], &[policy("'a'.matches('(')")])
        .says(2, &["is no regular expression"]);
}

#[test]
fn a_patch_that_drops_anothers_items_says_whose() {
    let terms = json!({"nodeSelectorTerms": [{"matchExpressions": [{"key": "zone", "operator": "Exists"}]}]});
    let zone = pod_plugin(
        "zone",
        json!({"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}}),
    );
    let input = [function("f", json!({"constraints": ["pool != gpu"]}))];
    offline("render", &input, &[zone])
        .says(0, &["drops", "pool", "gpu", "set by the plugin `constraints`", "$patch: append"]);
}

#[test]
fn a_variable_follows_those_that_it_refers_to_whoever_set_them() {
    let address = json!({"name": "NODE_IP", "valueFrom": {"fieldRef": {"fieldPath": "status.hostIP"}}});
    let plugin =
        patch_plugin("p", json!([{"container": {"env": [address, {"name": "DB_HOST", "value": "$(NODE_IP)"}]}}]));
    let rendered = render(&[function("f", json!({"environment": {"DB_HOST": "db"}}))], &[plugin]);
    assert_eq!(container(&rendered[0])["env"], json!([address, {"name": "DB_HOST", "value": "$(NODE_IP)"}]));
}

#[test]
fn what_the_server_would_refuse_is_laid_at_the_door_of_its_plugin() {
    let input = [function("f", json!({"limits": {"memory": "64Mi"}, "requests": {"cpu": "2"}}))];
    let tolerations = json!([{"$patch": "prepend"}, {"key": "b", "operator": "Exists"}]);
    let later = pod_plugin(
        "later",
        json!({"volumes": [{"name": "other", "emptyDir": {}}], "containers": [{"tty": true}], "tolerations": tolerations}),
    );
    let on_pod = |pod: Value| json!({"spec": {"template": {"spec": pod}}});
    for (merge, words) in [
        (
            on_pod(json!({"containers": [{"resources": {"requests": {"memory": "100Mi"}}}]})),
            "`100Mi` is above the limit `64Mi`",
        ),
        (on_pod(json!({"containers": [{"resources": {"limits": {"cpu": "1"}}}]})), "`2` is above the limit `1`"),
        (json!({"metadata": {"labels": {"team": "a b"}}}), "`a b` is invalid"),
        (on_pod(json!({"containers": [{"name": "side"}]})), "containers[name=side].image`: it is required"),
        (on_pod(json!({"containers": [{"volumeMounts": [{"name": "data", "mountPath": "/d"}]}]})), "no volume `data`"),
        (json!({"spec": {"template": {"metadata": {"labels": {"app": "other"}}}}}), "the selector wants `f`"),
        (on_pod(json!({"tolerations": [{"key": "a", "operator": "Exists", "value": "x"}]})), "tolerations[1].value"),
    ] {
        let plugins = [patch_plugin("first", json!([{"merge": merge}])), later.clone()];
        assert_eq!(offline("render", &input, &plugins).says(1, &[words, "from plugin `first`"]).stdout, "");
    }
    let recreate = json!([{"json": [{"op": "replace", "path": "/spec/strategy/type", "value": "Recreate"}]}]);
    offline("render", &input, &[patch_plugin("first", recreate)]).says(1, &["rollingUpdate", "from plugin `first`"]);
}

#[test]
fn an_autoscaler_with_nothing_to_measure_against_gets_a_warning() {
    let scaled = |spec: Value| [function("f", merged(json!({"labels": {"com.openfaas.scale.max": "5"}}), spec))];
    offline("render", &scaled(json!({})), &example("autoscaler"))
        .says(0, &["cannot work", "CPU request", "from plugin `autoscaler`"]);
    offline("render --strict", &scaled(json!({"requests": {"cpu": "1"}})), &example("autoscaler")).ok();
    // Function Mesh's autoscaler scales the Function.
    let sidecar = pod_plugin("side", json!({"containers": [{"name": "side", "image": "a"}]}));
    offline("render", &fixture("examples/function-mesh.yaml"), &[sidecar]).says(0, &["the container `side` has none"]);
}

#[test]
fn a_selector_that_kubernetes_would_refuse_is_reported() {
    let requirement = |operator: &str, values: Value| json!({"matchExpressions": [{"key": "a", "operator": operator, "values": values}]});
    for (selector, words) in [
        (requirement("In", json!([])), "`In` needs `values`"),
        (requirement("Exists", json!(["1"])), "`Exists` takes no `values`"),
        (json!({"matchLabels": {"a": "c d"}}), "no label can have `c d`"),
    ] {
        for (key, code) in [("namespaceSelector", 2), ("selector", 0)] {
            let plugins = [plugin("p", json!({"module": "builtin:reload", "match": {key: selector}}))];
            offline("render", &[function("f", json!({}))], &plugins).says(code, &[words, "p/plugin.yaml:1:"]);
        }
    }
}
