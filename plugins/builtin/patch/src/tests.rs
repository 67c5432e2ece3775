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
