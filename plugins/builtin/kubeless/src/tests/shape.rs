//! What an entry without an image does to `prepare` and `install`.

use fnsmith_sdk::{Value, json, testing::Output};

use super::{names, render, with_pod};

const AT: &str = "spec.deployment.spec.template.spec.initContainers";

fn render_with_deps(pod: Value, configured_entries: Value) -> Output {
    let mut spec = with_pod(pod);
    spec["deps"] = json!("six");
    let configured = with_pod(json!({"initContainers": configured_entries}));
    render(spec, json!({"deployment": configured["deployment"].to_string()}))
}

fn shaped(entries: Value) -> Output {
    render_with_deps(json!({"initContainers": entries}), Value::Null)
}

/// The field `key` of `prepare` and of `install`.
fn of_both(output: &Output, key: &str) -> Value {
    let pod = output.pod_spec();
    json!([pod["initContainers"][0][key], pod["initContainers"][1][key]])
}

fn memory(amount: &str) -> Value {
    json!({"limits": {"memory": amount}})
}

#[test]
fn an_entry_without_a_name_shapes_every_step() {
    let scratch = json!({"name": "scratch", "mountPath": "/tmp"});
    let (context, from) = (json!({"readOnlyRootFilesystem": true}), json!([{"secretRef": {"name": "proxy"}}]));
    let output = shaped(json!([{
        "volumeMounts": [scratch], "securityContext": context, "envFrom": from, "imagePullPolicy": "Always",
        "env": [{"name": "HOME", "value": "/tmp"}],
    }]));
    let (code, sources) =
        (json!({"name": "f", "mountPath": "/kubeless"}), json!({"name": "f-deps", "mountPath": "/src"}));
    assert_eq!(of_both(&output, "volumeMounts"), json!([[code, sources, scratch], [code, scratch]]));
    assert_eq!(of_both(&output, "securityContext"), json!([context, context]));
    assert_eq!(of_both(&output, "envFrom"), json!([from, from]));
    assert_eq!(of_both(&output, "imagePullPolicy"), json!(["Always", "Always"]));
    let env = of_both(&output, "env");
    assert_eq!([names(&env[0]), names(&env[1])], ["HOME", "KUBELESS_INSTALL_VOLUME KUBELESS_DEPS_FILE HOME"]);
    assert_eq!(names(&output.pod_spec()["initContainers"]), "prepare install");
    assert!(output.warnings().is_empty());
}

#[test]
fn the_steps_take_the_functions_resources_but_not_its_devices() {
    let resources = json!({"limits": {"memory": "128Mi", "nvidia.com/gpu": 1}, "requests": {"cpu": "100m"}});
    let output = render_with_deps(json!({"containers": [{"resources": resources}]}), Value::Null);
    let inherited = json!({"limits": {"memory": "128Mi"}, "requests": {"cpu": "100m"}});
    assert_eq!(of_both(&output, "resources"), json!([inherited, inherited]));
    assert_eq!(of_both(&shaped(json!([])), "resources"), json!([null, null]));
}

#[test]
fn resources_come_whole_from_the_nearest_entry() {
    let all = |amount| json!({"resources": memory(amount)});
    let install = |amount| json!({"name": "install", "resources": memory(amount)});
    let own_container = json!({"name": "mine", "image": "i", "resources": memory("5Mi")});
    for (own, configured, expected) in [
        (json!([all("1Mi")]), json!([]), ["1Mi", "1Mi"]),
        (json!([install("2Mi"), all("1Mi")]), json!([]), ["1Mi", "2Mi"]),
        (json!([]), json!([all("3Mi"), install("4Mi")]), ["3Mi", "4Mi"]),
        (json!([all("1Mi")]), json!([install("4Mi")]), ["1Mi", "1Mi"]),
        (json!([{"name": "mine", "image": "i"}]), json!([all("3Mi")]), ["3Mi", "3Mi"]),
        (json!([own_container]), json!([all("3Mi")]), ["5Mi", "5Mi"]),
        (json!([]), json!([own_container]), ["5Mi", "5Mi"]),
    ] {
        let pod = json!({"initContainers": own, "containers": [{"resources": {"requests": {"memory": "1Gi"}}}]});
        let output = render_with_deps(pod, configured);
        assert_eq!(of_both(&output, "resources"), json!(expected.map(memory)), "{own}");
        assert!(output.warnings().is_empty());
    }
}

#[test]
fn a_named_entry_lies_over_the_unnamed_one_and_that_over_the_configured_one() {
    let configured = json!([{
        "securityContext": {"runAsUser": 1, "runAsGroup": 1}, "env": [{"name": "A", "value": "configured"}],
        "volumeMounts": [{"name": "theirs", "mountPath": "/tmp", "subPath": "a"}],
    }]);
    let own = json!([
        {"name": "install", "securityContext": {"runAsUser": 3}, "env": [{"name": "A", "value": "$(A):own"}]},
        {"securityContext": {"runAsUser": 2}, "volumeMounts": [{"name": "mine", "mountPath": "/tmp"}]},
    ]);
    let output = render_with_deps(json!({"initContainers": own}), configured);
    assert_eq!(
        of_both(&output, "securityContext"),
        json!([{"runAsUser": 2, "runAsGroup": 1}, {"runAsUser": 3, "runAsGroup": 1}])
    );
    let env = of_both(&output, "env");
    assert_eq!([&env[0][0]["value"], &env[1][2]["value"]], ["configured", "configured:own"]);
    assert_eq!(of_both(&output, "volumeMounts")[1][1], json!({"name": "mine", "mountPath": "/tmp"}));
}

#[test]
fn what_cannot_be_honoured_is_named() {
    for (entries, start) in [
        (json!([{"command": ["true"]}]), "[0].command: this field is ignored"),
        (json!([{"name": "instal", "resources": memory("1Mi")}]), "[0].name: this name is ignored"),
        (json!([{"resources": memory("1Mi")}, {"resources": memory("2Mi")}]), "[1].resources: this field is ignored"),
        (json!([{"name": "compile", "imagePullPolicy": "Never"}]), "[0].imagePullPolicy: this field is ignored"),
        (json!([{"volumeMounts": [{"name": "v", "mountPath": "/src/"}]}]), "[0].volumeMounts: in `prepare`, the mount"),
        (json!([{"env": [{"name": "KUBELESS_DEPS_FILE", "value": "x"}]}]), "[0].env: the variable"),
    ] {
        let warnings = shaped(entries).warnings();
        assert!(matches!(&warnings[..], [only] if only.starts_with(&format!("{AT}{start}"))), "{warnings:?}");
    }
    let warnings = render_with_deps(json!({}), json!([{"args": ["x"]}])).warnings();
    assert!(warnings[0].starts_with(&format!("{AT}[0].args: this field in kubeless-config is ignored")));
}

#[test]
fn with_an_own_image_only_the_functions_entry_is_warned_of() {
    let entries = json!([{"resources": memory("1Mi")}]);
    let warnings = |own: &Value, configured: &Value| {
        let pod = json!({"containers": [{"image": "mine"}], "initContainers": own});
        render_with_deps(pod, configured.clone()).warnings().len()
    };
    let of_the_cli = json!([{"name": "", "resources": {}}]);
    assert_eq!([warnings(&entries, &json!([])), warnings(&of_the_cli, &entries)], [1, 0]);
}
