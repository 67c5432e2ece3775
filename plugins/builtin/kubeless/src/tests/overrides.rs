//! The user's value arrives, or there is a warning.

use fnsmith_sdk::{Value, json, merge};

use super::{render, with_pod};
use crate::items;

/// The value that the container gets when the user sets `name`, and the number of warnings.
fn variable(name: &str, value: &str, mut spec: Value, configured: Value) -> (Value, usize) {
    merge(&mut spec, &with_pod(json!({"containers": [{"env": [{"name": name, "value": value}]}]})));
    let defaults = json!({"spec": {"template": {"spec": {"containers": [{"env": configured}]}}}});
    let output = render(spec, json!({"deployment": defaults.to_string()}));
    let container = output.container();
    let found = items(&container["env"]).iter().find(|variable| variable["name"] == name).unwrap();
    (found["value"].clone(), output.warnings().len())
}

#[test]
fn a_users_variable_wins_unless_the_function_could_not_work_with_it() {
    let folders = "$(KUBELESS_INSTALL_VOLUME)/lib/python3.8/site-packages:$(KUBELESS_INSTALL_VOLUME)";
    for (name, given, expected, warnings) in [
        ("FUNC_TIMEOUT", "900", "900", 0),
        ("FUNC_RUNTIME", "mine", "mine", 0),
        ("FUNC_MEMORY_LIMIT", "1", "1", 0),
        ("FUNC_PORT", "8080", "8080", 0),
        ("FUNC_PORT", "9000", "8080", 1),
        ("FUNC_HANDLER", "other", "run", 1),
        ("MOD_NAME", "other", "hello", 1),
        ("KUBELESS_INSTALL_VOLUME", "/other", "/kubeless", 1),
        ("PYTHONPATH", "/kubeless/vendor", &format!("/kubeless/vendor:{folders}"), 1),
        ("PYTHONPATH", &format!("/x:{folders}"), &format!("/x:{folders}"), 0),
        ("PYTHONPATH", "$(PYTHONPATH):/x", &format!("{folders}:/x"), 0),
        ("PYTHONPATH", "/x", &format!("/x:{folders}"), 1),
    ] {
        assert_eq!(variable(name, given, json!({"deps": "six"}), json!([])), (json!(expected), warnings), "{name}");
    }
    assert_eq!(variable("FUNC_TIMEOUT", "900", json!({"timeout": "5"}), json!([])), (json!("5"), 1));
}

#[test]
fn a_configured_variable_gives_way_to_the_functions_or_builds_on_it() {
    let with = |value: &str| variable("A", "own", json!({}), json!([{"name": "A", "value": value}]));
    assert_eq!([with("configured"), with("$(A):more")], [(json!("own"), 0), (json!("own:more"), 0)]);
}

#[test]
fn the_functions_probe_and_account_replace_the_configured_ones() {
    let pod = |probe: Value, account: &str| json!({"containers": [{"livenessProbe": probe}], account: "a"});
    let configured = pod(json!({"httpGet": {"port": 1}, "periodSeconds": 9}), "serviceAccountName");
    let settings = json!({"deployment": with_pod(configured)["deployment"].to_string()});
    let output = render(with_pod(pod(json!({"tcpSocket": {"port": 2}}), "serviceAccount")), settings);
    assert_eq!(output.container()["livenessProbe"], json!({"tcpSocket": {"port": 2}, "periodSeconds": 9}));
    assert_eq!(output.pod_spec().get("serviceAccountName"), None);
}

#[test]
fn the_users_scrape_settings_and_strategy_stay() {
    let (strategy, annotations) =
        (json!({"rollingUpdate": {"maxSurge": "0%"}}), json!({"prometheus.io/scrape": "false"}));
    let spec = json!({"strategy": strategy, "template": {"metadata": {"annotations": annotations}}});
    let output = render(json!({"deployment": {"spec": spec}}), json!({}));
    let spec = &output.resources[1]["spec"];
    assert_eq!(spec["template"]["metadata"]["annotations"]["prometheus.io/scrape"], "false");
    assert_eq!((&spec["strategy"], output.warnings().len()), (&strategy, 0));
}

#[test]
fn each_value_that_cannot_stay_is_named() {
    let template = |template: Value| json!({"spec": {"template": template}});
    let container = |container: Value| template(json!({"spec": {"containers": [container]}}));
    for (deployment, field) in [
        (json!({"metadata": {"name": "other"}}), "metadata.name"),
        (json!({"metadata": {"namespace": "other"}}), "metadata.namespace"),
        (json!({"metadata": {"finalizers": ["a/b"]}}), "metadata.finalizers"),
        (json!({"metadata": {"labels": {"team": "b"}}}), "metadata.labels.team"),
        (json!({"replicas": 2}), "replicas"),
        (json!({"spec": {"selector": {"matchLabels": {"a": "b"}}}}), "spec.selector"),
        (template(json!({"metadata": {"labels": {"function": "g"}}})), "spec.template.metadata.labels.function"),
        (
            template(json!({"spec": {"initContainers": [{"workingDir": "/"}]}})),
            "spec.template.spec.initContainers[0].workingDir",
        ),
        (container(json!({"name": "main"})), "spec.template.spec.containers[0].name"),
        (
            container(json!({"volumeMounts": [{"name": "mine", "mountPath": "/kubeless"}]})),
            "spec.template.spec.containers[0].volumeMounts",
        ),
    ] {
        let warnings = render(json!({"deployment": deployment}), json!({})).warnings();
        assert!(
            matches!(&warnings[..], [only] if only.starts_with(&format!("spec.deployment.{field}: "))),
            "{warnings:?}"
        );
    }
}
