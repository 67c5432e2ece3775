//! The `plugin` commands on a project, apart from a cluster.

use std::fs;

use serde_json::json;

use crate::support::*;

const EXPECTED: &str = "tests/basic/expected.yaml";
const MESSAGES: &str = "tests/basic/messages.txt";

#[test]
fn an_update_saves_no_crash_and_only_a_refusal_that_is_meant() {
    let project = Project::new("script");
    let expected = project.read(EXPECTED);
    let update = |body: &str| {
        project.write("plugin.js", format!("export default (step) => {{ {body} }}"));
        project.fnsmith("plugin test --update")
    };
    let fails =
        |body: &str, words: &str| assert_holds(&update(body).says(1, &[]).stdout, &[words, "0 passed, 1 failed"]);
    fails("step.deny('no')", "openfaas-fn/echo is refused; if the case is meant to be, add the line `error`");
    project.write(MESSAGES, "error\r\n");
    fails("null.a", "has crashed");
    assert_eq!(project.read(EXPECTED), expected);

    for words in ["no", "never"] {
        update(&format!("step.deny('{words}')")).ok();
        assert_eq!(project.read(MESSAGES), format!("error: openfaas-fn/echo: {words} (plugin team-script)\n"));
        project.fnsmith("plugin test").ok();
    }
    let input = project.read("tests/basic/input.yaml");
    project.write("tests/basic/input.yaml", format!("{input}---\n{}", input.replace("echo", "echo-2")));
    fails("step.deny('never')", "openfaas-fn/echo-2 is refused");
}

#[test]
fn a_project_names_the_kinds_that_it_makes_for_its_tests_only() {
    let project = Project::new("script");
    let account = object("v1", "ServiceAccount", "a", json!({}));
    project.write("plugin.js", format!("export default (step) => step.add({account})"));
    project.write("plugin.yaml", "module: builtin:script");
    assert_holds(&project.fnsmith("plugin test --update").says(1, &["ServiceAccount"]).stdout, &["`makes: ["]);
    project.write("plugin.yaml", "module: builtin:script\nmakes: [ServiceAccount]");
    project.fnsmith("plugin test --update").ok();
    assert_holds(&project.read(EXPECTED), &["kind: ServiceAccount"]);
    project.fnsmith("render tests/basic/input.yaml --plugins .").says(1, &["--allow-kind"]);
    project.fnsmith("plugin pack").says(0, &["it makes the kind `ServiceAccount`", "`allowedKinds`"]);
}

#[test]
fn a_lookup_is_warned_of_until_it_has_a_grant() {
    let project = Project::new("script");
    project.write("plugin.js", "export default (step) => step.lookup('v1', 'ConfigMap', 'a', 'shared')");
    let remedy = r#"lookups: [{apiVersion: v1, kind: ConfigMap, namespace: "shared"}]"#;
    project.write("plugin.yaml", "module: builtin:script\nlookups: [{apiVersion: v1, kind: ConfigMap}]");
    project.fnsmith("plugin build").says(0, &[remedy]);
    project.write("plugin.yaml", format!("module: builtin:script\n{remedy}"));
    assert_eq!(project.fnsmith("plugin pack").stderr, "");
}

#[test]
fn the_copy_of_an_sdk_is_updated_and_nothing_else() {
    for (language, own, stale, lost) in [
        ("rust", "src/lib.rs", "vendor/plugins/sdk/src/step.rs", "vendor/wit/optional.wit"),
        ("go", "main.go", "fnsmith/step.go", "fnsmith/go.mod"),
        ("python", "app.py", "fnsmith/__init__.py", "fnsmith/wit/plugin.wit"),
    ] {
        let project = Project::new(language);
        let current = [stale, lost].map(|file| project.read(file));
        project.write(own, "mine");
        project.write(stale, "old");
        fs::remove_file(project.dir.join(lost)).unwrap();
        project.fnsmith("plugin update").says(0, &[stale, lost, "the SDK is now"]);
        assert_eq!(([stale, lost].map(|file| project.read(file)), project.read(own)), (current, "mine".into()));
        project.fnsmith("plugin update").says(0, &["the SDK is already"]);
    }
    Project::new("script").fnsmith("plugin update").says(2, &["has no copy of an SDK"]);
}

#[test]
fn a_python_project_without_the_sdk_still_builds() {
    let project = Project::new("python");
    fs::remove_dir_all(project.dir.join("fnsmith")).unwrap();
    project.replace("app.py", "tests/plugins/bare-python/app.py");
    project.replace("wit/plugin.wit", "wit/plugin.wit");
    assert_holds(&project.fnsmith("plugin test").ok(), &["1 passed, 0 failed"]);
}

#[test]
fn a_go_plugin_works_with_the_types_of_kubernetes() {
    let resources =
        documents(&offline("render --plugins tests/plugins/typed-go", &[function("f", json!({}))], &[]).ok());
    let plain = render(&[function("f", json!({}))], &[]);
    let toleration = json!({"key": "pool", "value": "functions", "effect": "NoSchedule"});
    let own = json!({"name": "f", "env": [{"name": "POOL", "value": "functions"}]});
    let edit = json!({"spec": {"template": {"spec": {"tolerations": [toleration], "containers": [own]}}}});
    assert_eq!(resources[0], merged(plain[0].clone(), edit));
    assert_eq!(resources[2]["spec"], json!({"maxUnavailable": 1, "selector": plain[0]["spec"]["selector"]}));
}

/// The SDK cannot catch this one, so it is Go's own runtime that prints it.
#[test]
fn a_panic_in_a_goroutine_shows_its_message_and_line() {
    let project = Project::new("go");
    let start = "func run(config Config, step *fnsmith.Step) error {\n";
    let source =
        project.read("main.go").replace(start, &format!("{start}go func() {{ panic(\"boom\") }}()\nselect {{}}\n"));
    let line = source.lines().position(|line| line.contains("boom")).unwrap() + 1;
    project.write("main.go", source);
    project.fnsmith("render tests/basic/input.yaml --plugins .").says(1, &[&format!("main.go:{line}: panic: boom")]);
}
