use std::fs;

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn diff_forecasts_what_the_operator_then_does_and_writes_nothing() {
    let world = World::new("diff");
    let operator = world.operator("");
    ["a", "b", "c"].iter().for_each(|name| world.deploy(&function(name, json!({}))));
    world.settle();
    operator.stop();
    let dir = tempfile::tempdir().unwrap();
    let diff = |flag: &str, document: Value, code: i32| {
        fs::write(dir.path().join("file.yaml"), document.to_string()).unwrap();
        let mut command = world.fnsmith(&format!("diff -n diff --operator-namespace {} {flag}", world.home));
        run(command.args((!document.is_null()).then(|| dir.path().join("file.yaml"))), "").says(code, &[]).stdout
    };
    let state =
        || world.kubectl("get deploy,svc,pdb,functions.openfaas.com -o jsonpath={.items[*].metadata.resourceVersion}");
    let before = state();

    assert_eq!(
        diff("", Value::Null, 0),
        "Of 3 Functions, 0 change, 0 restart pods, 0 are refused, 0 hit an immutable field.\n"
    );
    assert_holds(
        &diff("", function("a", json!({"image": "next"})), 1),
        &["Function diff/a (pods restart)", &format!("containers[name=a].image: \"{IMAGE}\" -> \"next\"")],
    );
    assert_holds(
        &diff("", function("a", json!({"name": "renamed"})), 1),
        &["+ Service renamed is created", "- Deployment a is deleted", "(pods restart)", "1 change, 1 restart pods"],
    );
    assert_holds(
        &diff("", function("new", json!({})), 1),
        &["+ Deployment new is created", "1 change, 0 restart pods"],
    );
    assert_holds(&diff("", function("a", json!({"secrets": ["gone"]})), 2), &["SecretMissing", "1 are refused"]);
    let at_home = json!({"metadata": {"namespace": world.home}});
    let fleet = diff("--plugins", merged(fixture("examples/plugins/tolerations.yaml").remove(0), at_home), 1);
    assert_holds(&fleet, &["3 Functions: diff/a, diff/b, diff/c", "~ Deployment <name>", "3 change, 3 restart pods"]);
    assert_eq!(fleet.matches("tolerations").count(), 1, "{fleet}");
    let labels = json!({"x": "y"});
    let selector = patch_plugin(
        "selector",
        json!([{"merge": {"spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}}}}]),
    );
    assert_holds(&diff("--plugins", selector, 2), &["3 hit an immutable field"]);
    assert_eq!(state(), before);

    let probe = json!([{"op": "replace", "path": "/spec/template/spec/containers/0/livenessProbe", "value": {"exec": {"command": ["true"]}}}]);
    world.patch("deploy/b", probe);
    assert_holds(
        &diff("", Value::Null, 1),
        &["- spec.template.spec.containers[name=b].livenessProbe.exec", "1 change"],
    );
}

#[test]
fn a_captured_function_reproduces_the_operators_output_without_secret_values() {
    let world = World::new("capture");
    world.install(&fixture("examples/plugins/registry-credentials.yaml")[0]);
    world.apply(&[object("v1", "Secret", "token", json!({"stringData": {"key": "hunter2"}}))]);
    let _operator = world.operator("");
    world.deploy(&function("f", json!({"secrets": ["token"]})));
    let dir = tempfile::tempdir().unwrap();
    run(world.fnsmith(&format!("plugin capture capture/f --operator-namespace {}", world.home)).current_dir(&dir), "")
        .ok();
    run(fnsmith("plugin test").current_dir(&dir), "").ok();

    let [input, expected, messages] = ["input.yaml", "expected.yaml", "messages.txt"]
        .map(|file| fs::read_to_string(dir.path().join("tests/f").join(file)).unwrap());
    assert!(!input.contains("hunter2") && !input.contains("aHVudGVyMg"), "{input}");
    assert_holds(&messages, &["`regcred` for `registry.example` does not exist"]);
    assert_eq!(
        world.as_stored(&documents(&expected)),
        ["deploy/f", "svc/f"].map(|what| World::comparable(&world.get(what)))
    );
}
