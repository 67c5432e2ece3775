//! From an empty folder to a plugin that runs in the operator.

use std::{fs, path::Path, process::Command};

use serde_json::{Value, json};

use crate::support::*;

fn in_dir(dir: &Path, arguments: &str) -> Command {
    let mut command = fnsmith(arguments);
    command.current_dir(dir);
    command
}

fn scaffold(language: &str) -> (tempfile::TempDir, std::path::PathBuf) {
    let outside = tempfile::tempdir().unwrap();
    run(&mut in_dir(outside.path(), &format!("plugin new team-{language} --lang {language}")), "").ok();
    let dir = outside.path().join(format!("team-{language}"));
    assert_holds(&run(&mut in_dir(&dir, "plugin test"), "").ok(), &["1 passed, 0 failed"]);
    (outside, dir)
}

fn team(deployment: &Value) -> &Value {
    &deployment["spec"]["template"]["metadata"]["labels"]["team"]
}

#[test]
fn a_rust_plugin_is_made_tested_packed_and_run() {
    let (outside, dir) = scaffold("rust");
    let fnsmith = |arguments: &str| run(&mut in_dir(&dir, arguments), "");
    let mut unit_tests = Command::new(env!("CARGO"));
    unit_tests
        .arg("test")
        .current_dir(&dir)
        .env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("plugins"));
    assert_holds(&run(&mut unit_tests, "").ok(), &["pods_get_the_label ... ok"]);
    run(&mut in_dir(outside.path(), "plugin new team-rust"), "").says(2, &["already exists"]);

    fs::write(dir.join("plugin.yaml"), "config: {team: blue}").unwrap();
    assert_holds(&fnsmith("plugin test").says(1, &[]).stdout, &["-        team: platform", "+        team: blue"]);
    fnsmith("plugin test --update").ok();
    fnsmith("plugin test").ok();
    fnsmith("plugin build").ok();
    assert_holds(
        &fnsmith("plugin inspect plugin.wasm").ok(),
        &["name: team-rust", "role: transform", "digest: sha256:"],
    );
    assert_holds(&fnsmith("plugin list --plugins .").ok(), &["openfaas", "team-rust"]);

    let world = World::new("rust");
    let packed = fnsmith(&format!("plugin pack -n {}", world.home));
    assert_eq!(packed.stderr, "");
    world.cluster.kubectl("apply -f -", &packed.stdout).ok();
    let _operator = world.operator("");
    world.deploy(&function("f", json!({})));
    assert_eq!(team(&world.get("deploy/f")), "blue");
}

#[test]
fn a_config_only_plugin_is_tested_like_any_other() {
    let (_outside, dir) = scaffold("config");
    let packed = documents(&run(&mut in_dir(&dir, "plugin pack"), "").ok());
    assert_eq!(team(&render(&[function("f", json!({}))], &packed)[0]), "platform");
}

#[test]
fn a_python_plugin_is_pushed_with_credentials_and_outlives_its_registry() {
    let (_outside, dir) = scaffold("python");
    let (world, registry) = (World::new("python"), Registry::start(true));
    let fnsmith = |arguments: &str| run(in_dir(&dir, arguments).env("DOCKER_CONFIG", registry.docker_config()), "");
    fnsmith("plugin pack").says(1, &["only an OCI registry will do"]);
    let push = format!("plugin push {}/team:1", registry.address);
    run(in_dir(&dir, &push).env("DOCKER_CONFIG", &dir), "").says(2, &["docker login"]);
    let reference = fnsmith(&push).ok();

    world.install(&plugin(
        "team",
        json!({"module": reference.trim(), "pullSecret": "login", "config": {"team": "snakes"}}),
    ));
    let operator = world.operator("");
    world.event(&["Warning PluginInvalid team:", "no Secret"]);
    let login = json!({"type": "kubernetes.io/dockerconfigjson", "stringData": {".dockerconfigjson": registry.credentials().to_string()}});
    world.install(&object("v1", "Secret", "login", login));
    world.deploy(&function("f", json!({})));
    let before = world.until("deploy/f", |deployment| team(deployment) == "snakes");

    drop(registry);
    operator.stop();
    let _operator = world.operator("");
    world.deploy(&function("g", json!({})));
    assert_eq!((&world.get("deploy/f")["spec"], team(&world.get("deploy/g"))), (&before["spec"], &json!("snakes")));
}

#[test]
fn a_pulled_module_is_verified_and_cached() {
    let (registry, dir) = (Registry::start(false), tempfile::tempdir().unwrap());
    let wasm = module("fnsmith-example-cost-center");
    fs::write(dir.path().join("plugin.wasm"), &wasm).unwrap();
    let reference = run(&mut in_dir(dir.path(), &format!("plugin push {}/cost:1", registry.address)), "").ok();
    let inspect = |cache: &str| {
        run(fnsmith(&format!("plugin inspect {reference}")).env("FNSMITH_CACHE_DIR", dir.path().join(cache)), "")
    };
    assert_holds(&inspect("warm").ok(), &["name: cost-center"]);
    registry.corrupt(&fnsmith_object::sha256(&wasm));
    inspect("cold").says(2, &["cannot be pulled", "igest"]);
    drop(registry);
    inspect("warm").ok();
}

#[test]
fn a_kind_of_ones_own_needs_only_a_plugin() {
    let world = World::new("greeter");
    let _operator = world.operator("");
    world.apply(&fixture("plugins/examples/greeter/crd.yaml"));
    world.kubectl("wait --for condition=Established crd/greeters.example.com");
    let plugins = [module_plugin("greeter", json!({}), &module("fnsmith-example-greeter"))];
    let greeter = object("example.com/v1", "Greeter", "hello", json!({"spec": {"greeting": "hi"}}));
    world.apply(std::slice::from_ref(&greeter));
    world.install(&plugins[0]);
    world.applied("greeters/hello");
    world.kubectl("set image deploy/hello greeter=other");
    world.converges(&greeter, &plugins);
}
