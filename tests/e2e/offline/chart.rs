//! The chart's settings for the operator's pods, and the chart as a part of another.

use std::{fs, path::Path, process::Command};

use fnsmith_object::{items, text};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

fn helm_template(release: &str, chart: &Path, values: Value) -> Output {
    let mut helm = tool("helm");
    helm.args(["template", release]).arg(chart).args("-n fnsmith --kube-version 1.34.0 -f -".split(' '));
    run(&mut helm, values.to_string())
}

fn template(values: Value) -> Output {
    helm_template("fnsmith", &root().join("deploy/chart"), values)
}

fn copy_chart(target: &Path) {
    run(Command::new("cp").arg("-r").arg(root().join("deploy/chart")).arg(target), "").ok();
}

/// A chart with no objects of its own. `dependency` holds further fields for its entry on fnsmith.
fn parent_chart(dependency: Value) -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    let dependency = merged(json!({"name": "fnsmith", "version": "*"}), dependency);
    let chart = json!({"apiVersion": "v2", "name": "platform", "version": "1.0.0", "dependencies": [dependency]});
    fs::write(dir.path().join("Chart.yaml"), chart.to_string()).unwrap();
    fs::create_dir(dir.path().join("charts")).unwrap();
    copy_chart(&dir.path().join("charts/fnsmith"));
    dir
}

fn objects(output: Output) -> Vec<Value> {
    documents(&output.ok())
}

fn of_kind<'a>(objects: &'a [Value], kind: &str) -> Vec<&'a Value> {
    objects.iter().filter(|object| object["kind"] == kind).collect()
}

fn deployment(output: Output) -> Value {
    of_kind(&objects(output), "Deployment")[0].clone()
}

fn image(values: Value) -> String {
    text(&container(&deployment(template(values)))["image"]).to_owned()
}

/// Values that make every template render something.
fn everything() -> Value {
    json!({
        "plugins": {"restricted": {"module": "builtin:hardening"}},
        "metrics": {"serviceMonitor": {"enabled": true}, "prometheusRule": {"enabled": true}},
    })
}

#[test]
fn extra_variables_follow_the_charts_own_and_stay_text() {
    let mut variables = vec![json!({"name": "FROM", "valueFrom": {"secretKeyRef": {"name": "proxy", "key": "url"}}})];
    let texts = ["", "no", "010", "1e3", "null", "a: b # c", "{{ .Release.Name }}", "'\"\\é", "a\n---\nb\n\n"];
    for (index, value) in texts.iter().enumerate() {
        variables.push(json!({"name": format!("TEXT_{index}"), "value": value}));
    }
    let operator = deployment(template(json!({"extraEnv": variables})));
    variables.insert(0, json!({"name": "FNSMITH_CACHE_DIR", "value": "/cache"}));
    assert_eq!(container(&operator)["env"], json!(variables));
}

#[test]
fn no_variable_is_set_twice() {
    let cache = json!({"name": "FNSMITH_CACHE_DIR", "value": "/modules"});
    let operator = deployment(template(json!({"extraEnv": [cache]})));
    assert_eq!(container(&operator)["env"], json!([cache]));
    template(json!({"extraEnv": [cache, cache]})).says(1, &["extraEnv has \"FNSMITH_CACHE_DIR\" twice"]);
}

#[test]
fn a_malformed_variable_is_refused() {
    for variable in [
        json!({"value": "a"}),
        json!({"name": "A", "value": 1}),
        json!({"name": "A", "valeu": "a"}),
        json!({"name": "A", "value": "a", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}),
    ] {
        template(json!({"extraEnv": [variable]})).says(1, &["schema", "extraEnv"]);
    }
}

#[test]
fn extra_volumes_follow_the_charts_own_in_every_shard() {
    let volume = json!({"name": "no", "secret": {"secretName": "123", "defaultMode": 288}});
    let mount = json!({"name": "no", "mountPath": "/cache-2", "readOnly": true});
    let rendered = objects(template(json!({
        "extraVolumes": [volume],
        "extraVolumeMounts": [mount],
        "trustedKey": "-----BEGIN PUBLIC KEY-----",
        "shards": [{"name": "a"}, {"name": "b"}],
    })));
    let operators = of_kind(&rendered, "Deployment");
    assert_eq!(operators.len(), 2);
    for operator in operators {
        let names: Vec<_> = items(&pod(operator)["volumes"]).iter().map(|it| text(&it["name"])).collect();
        assert_eq!(names, ["cache", "trust", "no"]);
        assert_eq!(pod(operator)["volumes"][2], volume);
        assert_eq!(container(operator)["volumeMounts"][2], mount);
    }
}

#[test]
fn volumes_and_mounts_that_clash_are_refused() {
    let volume = |name: &str| json!({"name": name, "emptyDir": {}});
    for name in ["cache", "trust"] {
        template(json!({"extraVolumes": [volume(name)]})).says(1, &[name, "a volume of the chart's own"]);
    }
    template(json!({"extraVolumes": [volume("a"), volume("a")]})).says(1, &["extraVolumes has \"a\" twice"]);

    let mounted_at = |paths: &[&str]| {
        let mounts: Vec<_> = paths.iter().map(|path| json!({"name": "a", "mountPath": path})).collect();
        template(json!({"extraVolumes": [volume("a")], "extraVolumeMounts": mounts}))
    };
    for path in ["/cache", "//cache/", "/trust/trusted-key"] {
        mounted_at(&[path]).says(1, &[path, "is the chart's own"]);
    }
    mounted_at(&["/a", "/a/"]).says(1, &["the path \"/a\" twice"]);
    mounted_at(&["cache"]).says(1, &["schema", "mountPath"]);
    template(json!({"extraVolumeMounts": [{"name": "a", "mountPath": "/a"}]})).says(1, &["not in extraVolumes"]);
}

#[test]
fn a_digest_pins_the_image() {
    let digest = format!("sha256:{}", "0a".repeat(32));
    assert_eq!(image(json!({"image": {"digest": digest}})), format!("fnsmith@{digest}"));
    assert_eq!(image(json!({"image": {"digest": digest, "tag": "1.2"}})), format!("fnsmith:1.2@{digest}"));

    let pinned_tag = format!("1.2@{digest}");
    assert_eq!(image(json!({"image": {"tag": pinned_tag}})), format!("fnsmith:{pinned_tag}"));
    template(json!({"image": {"digest": digest, "tag": pinned_tag}})).says(1, &["keep only image.digest"]);
    for malformed in ["0a".repeat(32), "sha256:0a".to_owned(), format!("@{digest}")] {
        template(json!({"image": {"digest": malformed}})).says(1, &["schema", "digest"]);
    }
}

#[test]
fn an_account_of_ones_own_is_bound_and_used_but_not_made() {
    let with_account = |create: bool| objects(template(json!({"serviceAccount": {"create": create, "name": "ours"}})));
    let (mut made, own) = (with_account(true), with_account(false));
    assert_eq!(of_kind(&made, "ServiceAccount").len(), 1);
    made.retain(|object| object["kind"] != "ServiceAccount");
    assert_eq!(own, made);
    assert_eq!(pod(of_kind(&own, "Deployment")[0])["serviceAccountName"], "ours");
    for kind in ["RoleBinding", "ClusterRoleBinding"] {
        assert_eq!(of_kind(&own, kind)[0]["subjects"][0]["name"], "ours");
    }
}

/// An upgrade with --reuse-values puts the earlier release's values in place of the chart's defaults.
#[test]
fn the_values_of_an_earlier_release_render_the_same() {
    let mut earlier = fixture("deploy/chart/values.yaml").remove(0);
    for key in ["fullnameOverride", "useGlobals", "extraEnv", "extraVolumes", "extraVolumeMounts"] {
        earlier.as_object_mut().unwrap().remove(key).unwrap();
    }
    for (parent, key) in [("image", "digest"), ("serviceAccount", "create")] {
        earlier[parent].as_object_mut().unwrap().remove(key).unwrap();
    }
    let dir = tempfile::tempdir().unwrap();
    let chart = dir.path().join("chart");
    copy_chart(&chart);
    fs::write(chart.join("values.yaml"), earlier.to_string()).unwrap();
    assert_eq!(helm_template("fnsmith", &chart, json!({})).ok(), template(json!({})).ok());
}

#[test]
fn a_parent_turns_the_chart_off_with_or_without_a_condition() {
    for dependency in [json!({}), json!({"condition": "fnsmith.enabled"})] {
        let parent = parent_chart(dependency);
        let rendered = |enabled: bool| {
            let values = merged(everything(), json!({"enabled": enabled}));
            objects(helm_template("platform", parent.path(), json!({"fnsmith": values})))
        };
        assert_eq!(of_kind(&rendered(true), "Deployment").len(), 1);
        assert!(rendered(false).is_empty());
    }
}

/// A default for `enabled` would meet the condition, which goes before the tags.
#[test]
fn a_parents_tags_decide_while_enabled_is_not_set() {
    let parent = parent_chart(json!({"condition": "fnsmith.enabled", "tags": ["functions"]}));
    assert_eq!(helm_template("platform", parent.path(), json!({"tags": {"functions": false}})).ok().trim(), "");
}

#[test]
fn a_subchart_under_an_alias_renders_what_the_chart_does_alone() {
    let parent = parent_chart(json!({"alias": "functions"}));
    let global = json!({"imageRegistry": "mirror.example", "imagePullSecrets": ["mirror"], "other": {"a": [1]}});
    let nested = helm_template("platform", parent.path(), json!({"functions": everything(), "global": global}));
    let alone = helm_template("platform", &root().join("deploy/chart"), everything());
    assert_eq!(objects(nested), objects(alone));
}

#[test]
fn with_another_name_no_object_is_named_after_the_release() {
    let values = merged(everything(), json!({"fullnameOverride": "true"}));
    let rendered = objects(helm_template("platform", &root().join("deploy/chart"), values));
    for object in &rendered {
        assert!(!text(&object["metadata"]["name"]).contains("platform"), "{object}");
    }
    for kind in ["Deployment", "Service", "ServiceMonitor", "PrometheusRule"] {
        assert_eq!(of_kind(&rendered, kind)[0]["metadata"]["name"], "true");
    }
}

#[test]
fn the_global_registry_replaces_the_images_own_if_asked_for() {
    for (repository, expected) in [
        ("fnsmith", "mirror.example/fnsmith:1"),
        ("tools/fnsmith", "mirror.example/tools/fnsmith:1"),
        ("registry.example/tools/fnsmith", "mirror.example/tools/fnsmith:1"),
        ("registry:5000/fnsmith", "mirror.example/fnsmith:1"),
        ("localhost/fnsmith", "mirror.example/fnsmith:1"),
    ] {
        let values = json!({
            "useGlobals": true,
            "global": {"imageRegistry": "mirror.example/"},
            "image": {"repository": repository, "tag": "1"},
        });
        assert_eq!(image(values), expected);
    }
    assert_eq!(template(json!({"useGlobals": true})).ok(), template(json!({})).ok());
}

#[test]
fn global_pull_secrets_are_added_if_asked_for() {
    let parent = parent_chart(json!({}));
    let values = json!({
        "fnsmith": {"useGlobals": true, "imagePullSecrets": [{"name": "own"}]},
        "global": {"imagePullSecrets": ["123", {"name": "mirror"}, "own"]},
    });
    let operator = deployment(helm_template("platform", parent.path(), values));
    assert_eq!(pod(&operator)["imagePullSecrets"], json!([{"name": "own"}, {"name": "123"}, {"name": "mirror"}]));
}

#[test]
fn globals_of_another_shape_are_refused_only_if_asked_for() {
    for global in [
        json!({"imageRegistry": {"host": "mirror.example"}}),
        json!({"imagePullSecrets": "mirror"}),
        json!({"imagePullSecrets": [{"secret": "mirror"}]}),
    ] {
        template(json!({"global": global})).ok();
        template(json!({"global": global, "useGlobals": true})).says(1, &["useGlobals=false"]);
    }
}

#[test]
fn stages_readers_and_the_adoption_mode_come_from_the_values() {
    let list =
        json!([{"name": "dev", "namespaces": ["dev"]}, {"name": "rest", "after": "1h", "revision": "012345678901"}]);
    let readers = json!([{"kind": "Group", "name": "developers"}]);
    let all = objects(template(json!({"rollout": {"stages": list}, "adopt": "consent", "readers": readers})));
    let written = &of_kind(&all, "ConfigMap")[0];
    assert_eq!(written["metadata"]["name"], "fnsmith-stages");
    assert_eq!(documents(text(&written["data"]["stages.yaml"])), [list]);
    assert!(items(&container(of_kind(&all, "Deployment")[0])["args"]).contains(&json!("--adopt=consent")));
    let bound = of_kind(&all, "RoleBinding").into_iter().filter(|binding| binding["subjects"] == readers);
    assert_eq!(Vec::from_iter(bound.map(|binding| text(&binding["metadata"]["namespace"]))), ["fnsmith", "openfaas"]);

    let selecting = json!([{"name": "prod", "namespaceSelector": {}}]);
    template(json!({"rollout": {"stages": selecting}, "namespaceAccess": false})).says(1, &["needs namespaceAccess"]);
    template(json!({"rollout": {"stages": [{"name": "prod", "aftr": "1h"}]}})).says(1, &["aftr"]);
}
