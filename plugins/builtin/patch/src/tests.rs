use fnsmith_sdk::{
    Value, json,
    testing::{Output, Test},
};

fn patch(patches: Value) -> Output {
    Test::sample().config(json!({"patches": patches})).run::<crate::Patcher>()
}

#[test]
fn the_functions_container_needs_no_name_and_stays_first() {
    let pod = patch(json!([
        {"merge": {"spec": {"template": {"spec": {"containers": [{"name": "side"}, {"tty": true}]}}}}},
        {"container": {"stdin": true}},
        {"json": [{"op": "remove", "path": "/spec/template/spec/containers/@function/image"}]},
    ]))
    .pod_spec();
    assert_eq!(pod["containers"], json!([{"name": "echo", "tty": true, "stdin": true}, {"name": "side"}]));
}

#[test]
fn values_come_from_the_function_and_its_text_is_not_evaluated_again() {
    let config = json!({"patches": [
        {"container": {"args": ["${object.spec.handler}", "n=${1 + 1} $${x} ${{'}': 'a'}['}']}"], "ports": "${[{'containerPort': 80}]}"}},
        {"when": "resource.kind != 'Deployment'", "container": {"args": []}},
    ]});
    let container = Test::sample()
        .function(json!({"spec": {"handler": "${1}"}}))
        .config(config)
        .run::<crate::Patcher>()
        .container();
    assert_eq!(
        json!([container["args"], container["ports"]]),
        json!([["${1}", "n=2 ${x} a"], [{"containerPort": 80}]])
    );
}

#[test]
fn mistakes_name_their_place() {
    for (patches, place) in [
        (json!([{}]), "patches[0]: this patch does nothing"),
        (json!([{"container": {"args": ["${HOME}"]}}]), "patches[0].container.args[0]: `HOME` is no variable"),
        (json!([{"json": [{"op": "append"}]}]), "patches[0].json[0]: "),
        (json!([{"json": [{"op": "remove", "path": "/no"}]}]), "patches[0]: \"remove\" at \"/no\" failed"),
    ] {
        let errors = patch(patches).errors();
        assert!(errors[0].starts_with(place), "{errors:?}");
    }
    let twice = json!([{"container": {"env": [{"name": "A", "value": "1"}, {"name": "A", "value": "2"}]}}]);
    assert!(patch(twice).warnings()[0].starts_with("patches[0]: two items of `env`"));
    assert_eq!(patch(json!([{"target": {"kind": "deployment"}, "merge": {}}])).warnings().len(), 1);
}

fn pod_patch(pod: Value) -> Value {
    json!({"merge": {"spec": {"template": {"spec": pod}}}})
}

/// Runs `patches` on a Deployment that an earlier step has made with this pod.
fn patch_pod(pod: Value, patches: Value) -> Output {
    let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "f"}, "spec": {"template": {"spec": pod}}});
    let function = json!({"metadata": {"name": "f", "namespace": "ns"}, "spec": {"directive": "$patch"}});
    Test::new(function).resource(deployment).config(json!({"patches": patches})).run::<crate::Patcher>()
}

#[test]
fn containers_reaches_each_container_for_which_the_condition_holds() {
    let pod = json!({"containers": [{"name": "f", "image": "a"}, {"name": "skip", "image": "b"}], "initContainers": [{"name": "i", "image": "c"}]});
    let patches = json!([{"when": "container.name != 'skip'", "containers": {"image": "m/${container.image}"}}]);
    let pod = patch_pod(pod, patches).pod_spec();
    let images = [&pod["containers"][0], &pod["containers"][1], &pod["initContainers"][0]].map(|one| &one["image"]);
    assert_eq!(images, ["m/a", "b", "m/c"]);
}

#[test]
fn if_absent_sets_only_what_is_not_set() {
    let secret = json!({"name": "A", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}});
    let container = json!({"name": "f", "args": ["own"], "command": ["-s", "a"], "env": [secret], "livenessProbe": {"httpGet": {"port": 1}}, "resources": {"limits": {"memory": "1Gi"}}});
    let defaults = json!({
        "args": ["default"], "command": [{"$patch": "append"}, "-s", "b"], "tty": true,
        "env": [{"name": "A", "value": "1"}, {"name": "B", "value": "2"}],
        "livenessProbe": {"tcpSocket": {"port": 2}, "periodSeconds": 3},
        "resources": {"limits": {"cpu": "1", "memory": "128Mi"}},
    });
    let add = json!({"apiVersion": "apps/v1", "kind": "Deployment"});
    let once = json!({"ifAbsent": true, "container": defaults, "add": add});
    let output = patch_pod(json!({"containers": [container]}), json!([once, once]));
    let expected = json!({
        "name": "f", "args": ["own"], "command": ["-s", "a", "-s", "b"], "tty": true, "env": [secret, {"name": "B", "value": "2"}],
        "livenessProbe": {"httpGet": {"port": 1}, "periodSeconds": 3}, "resources": {"limits": {"cpu": "1", "memory": "1Gi"}},
    });
    assert_eq!((output.container(), output.resources.len(), output.warnings().len()), (expected, 1, 0));
    let removing = patch(json!([{"ifAbsent": true, "container": {"args": null}}])).errors();
    assert!(removing[0].starts_with("patches[0].container: with `ifAbsent`"), "{removing:?}");
}

#[test]
fn new_items_go_to_the_end_that_the_patch_names() {
    let pod =
        json!({"containers": [{"name": "f", "args": ["-x", "1"]}], "initContainers": [{"name": "a"}, {"name": "b"}]});
    let output = patch_pod(
        pod,
        json!([
            pod_patch(json!({"initContainers": [{"$patch": "prepend"}, {"name": "c"}, {"name": "b", "tty": true}, {"name": "d"}]})),
            pod_patch(json!({"containers": [{"$patch": "prepend"}, {"name": "proxy"}]})),
            {"container": {"args": [{"$patch": "append"}, "-y", "1"]}},
            {"container": {"args": [{"$patch": "prepend"}, "run"]}},
        ]),
    );
    let pod = output.pod_spec();
    assert_eq!(pod["initContainers"], json!([{"name": "c"}, {"name": "d"}, {"name": "a"}, {"name": "b", "tty": true}]));
    assert_eq!(pod["containers"], json!([{"name": "proxy"}, {"name": "f", "args": ["run", "-x", "1", "-y", "1"]}]));
    let misplaced = patch(json!([{"container": {"args": ["a", {"$patch": "append"}]}}])).errors();
    assert!(misplaced[0].contains("first item of a list"), "{misplaced:?}");
}

#[test]
fn keys_are_computed_and_a_value_that_gives_none_is_left_out() {
    let none = "${object.?no}";
    let selector = json!({"a/${object.metadata.name}": "1", "$${b}": "2", "c": none, none: "3"});
    let patches = json!([pod_patch(json!({"nodeSelector": selector})), {"container": {"args": [none]}, "json": [{"op": "add", "path": "/a", "value": none}]}]);
    let output =
        patch_pod(json!({"containers": [{"name": "f", "args": ["kept"]}], "nodeSelector": {"c": "kept"}}), patches);
    assert_eq!(output.pod_spec()["nodeSelector"], json!({"a/f": "1", "${b}": "2", "c": "kept"}));
    assert_eq!(output.container()["args"], json!(["kept"]));
    for (fields, words) in [
        (json!({"${object.spec.directive}": "replace"}), "cannot be a key"),
        (json!({"${'a'}": "1", "a": "2"}), "both `a`"),
        (json!({"a": "x${object.?no}"}), "inside a longer string"),
    ] {
        let errors = patch_pod(json!({"containers": []}), json!([{"merge": fields}])).errors();
        assert!(errors[0].contains(words), "{errors:?}");
    }
}

#[test]
fn only_an_unspoken_loss_of_anothers_items_gets_a_warning() {
    let pod = json!({"containers": [{"name": "f", "args": ["theirs"]}], "tolerations": [{"key": "a"}]});
    let args = |args: Value| json!({"container": {"args": args}});
    let warnings = patch_pod(pod.clone(), json!([pod_patch(json!({"containers": [{"args": ["mine"]}]}))])).warnings();
    assert!(warnings[0].starts_with(r#"patches[0]: it replaces `args`, and so drops "theirs""#), "{warnings:?}");
    let operation = |op: &str, path: &str, value: Value| json!([{"json": [{"op": op, "path": format!("/spec/template/spec{path}"), "value": value}]}]);
    for (path, value) in [("/containers/@function/args", json!(["mine"])), ("/tolerations", json!([{"key": "b"}]))] {
        let warnings = patch_pod(pod.clone(), operation("add", path, value)).warnings();
        assert!(warnings[0].contains("and so drops"), "{warnings:?}");
    }
    for patches in [
        operation("add", "/tolerations/0", json!({"key": "b"})),
        operation("replace", "/tolerations", json!([{"key": "b"}])),
        json!([args(json!(["mine", "theirs"])), args(json!(["theirs", "other"]))]),
        json!([args(json!([{"$patch": "replace"}, "mine"]))]),
        json!([args(json!([])), pod_patch(json!({"tolerations": [{"key": "b"}]}))]),
    ] {
        assert_eq!(patch_pod(pod.clone(), patches).warnings(), [""; 0]);
    }
}

#[test]
fn an_image_that_no_runtime_takes_gets_a_warning() {
    let pinned = format!("a@sha256:{}", "0".repeat(64));
    let pod = json!({"containers": [{"name": "f", "image": pinned}, {"name": "g", "image": "Not Ours"}]});
    let named = |image: &str| patch_pod(pod.clone(), json!([{"container": {"image": image}}])).warnings();
    let warnings = named("m.example/a:${image(container.image).tag()}");
    assert!(matches!(&warnings[..], [one] if one.contains("`m.example/a:` is no image name")), "{warnings:?}");
    assert_eq!(named("m.example/a${image(container.image).suffix()}"), [""; 0]);
}
