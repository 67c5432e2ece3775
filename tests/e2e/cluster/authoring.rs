//! From an empty folder to a plugin that runs in the operator.

use serde_json::{Value, json};

use crate::support::*;

fn team(deployment: &Value) -> &Value {
    &deployment["spec"]["template"]["metadata"]["labels"]["team"]
}

/// Packs the project, applies that as its README says, and gives the team of a Function that was there before.
fn team_once_installed(project: &Project, world: &str, apply: &str) -> Value {
    let world = World::new(world);
    let _operator = world.operator("");
    world.deploy(&function("f", json!({})));
    let packed = project.fnsmith(&format!("plugin pack -n {}", world.home));
    assert_eq!(packed.stderr.contains("--server-side"), apply.contains("--server-side"), "{}", packed.stderr);
    assert_holds(&project.read("README.md"), &[&format!("fnsmith plugin pack | kubectl {apply}")]);
    world.cluster.kubectl(apply, &packed.ok()).ok();
    team(&world.until("deploy/f", |deployment| !team(deployment).is_null())).clone()
}

#[test]
fn a_rust_plugin_is_made_tested_packed_and_run() {
    let project = Project::tested("rust");
    let fnsmith = |arguments: &str| project.fnsmith(arguments);
    let uses_question_marks = r#"
        #[test]
        fn errors_convert() {
            let count = |text: &str| -> Result<u8> { Ok(u8::try_from(text.parse::<u32>()?)?) };
            assert_eq!(count("x").unwrap_err().message, "invalid digit found in string");
        }"#;
    project.write("src/lib.rs", project.read("src/lib.rs") + uses_question_marks);
    assert_holds(&project.tool(env!("CARGO"), "test").ok(), &["pods_get_the_label ... ok", "errors_convert ... ok"]);
    fnsmith("plugin new ../team-rust").says(2, &["already exists"]);

    project.write("plugin.yaml", "config: {team: blue}");
    assert_holds(&fnsmith("plugin test").says(1, &[]).stdout, &["-        team: platform", "+        team: blue"]);
    fnsmith("plugin test --update").ok();
    fnsmith("plugin test").ok();
    fnsmith("plugin build").ok();
    assert_holds(
        &fnsmith("plugin inspect plugin.wasm").ok(),
        &["name: team-rust", "role: transform", "digest: sha256:"],
    );
    assert_holds(&fnsmith("plugin list --plugins .").ok(), &["openfaas", "team-rust"]);
    assert_eq!(fnsmith("plugin pack").stderr, "");
    assert_eq!(team_once_installed(&project, "rust", "apply -f -"), "blue");
}

#[test]
fn a_config_only_plugin_is_tested_like_any_other() {
    let packed = documents(&Project::tested("config").fnsmith("plugin pack").ok());
    assert_eq!(team(&render(&[function("f", json!({}))], &packed)[0]), "platform");
}

#[test]
fn a_script_is_made_tested_packed_and_run_with_no_tool() {
    let project = Project::new("script");
    assert_holds(&run(project.command("plugin test").env("PATH", ""), "").ok(), &["1 passed, 0 failed"]);
    assert_eq!(team_once_installed(&project, "script", "apply -f -"), "platform");
}

#[test]
fn a_typescript_plugin_is_checked_packed_small_and_run() {
    let project = Project::tested("typescript");
    let packed = project.fnsmith("plugin pack").ok();
    assert!(packed.len() < 3000, "{packed}");
    assert_eq!(team_once_installed(&project, "typescript", "apply -f -"), "platform");

    project.write("plugin.ts", project.read("plugin.ts").replace("template.metadata ??= {};", "template.spce = {};"));
    project
        .fnsmith("plugin pack")
        .says(2, &["plugin.ts(", "'spce' does not exist on type 'PodTemplateSpec'", "did not build"]);
}

#[test]
fn a_go_plugin_is_made_tested_packed_and_run() {
    let project = Project::tested("go");
    assert_holds(&project.tool("go", "test .").ok(), &["ok"]);
    assert_eq!(team_once_installed(&project, "go", "apply --server-side -f -"), "platform");
}

#[test]
fn a_python_plugin_is_pushed_with_credentials_and_outlives_its_registry() {
    let project = Project::tested("python");
    project.tool("python3", "-m unittest").says(0, &["Ran 1 test"]);
    let (world, registry) = (World::new("python"), Registry::start(true));
    let fnsmith = |arguments: &str| run(project.command(arguments).env("DOCKER_CONFIG", registry.docker_config()), "");
    fnsmith("plugin pack").says(1, &["only an OCI registry will do"]);
    let push = format!("plugin push {}/team:1", registry.address);
    run(project.command(&push).env("DOCKER_CONFIG", &project.dir), "").says(2, &["docker login"]);
    let reference = fnsmith(&push).ok();

    world.install(&plugin("team", json!({"module": reference.trim(), "pullSecret": "login", "config": {"team": "a"}})));
    let operator = world.operator("");
    world.event(&["Warning PluginInvalid team:", "no Secret"]);
    let login = json!({"type": "kubernetes.io/dockerconfigjson", "stringData": {".dockerconfigjson": registry.credentials().to_string()}});
    world.install(&object("v1", "Secret", "login", login));
    world.deploy(&function("f", json!({})));
    world.until("deploy/f", |deployment| team(deployment) == "a");
    project.write("plugin.yaml", "pullSecret: login\nconfig: {team: snakes}");
    world.install(&documents(&fnsmith(&format!("plugin pack --name team --module {reference}")).ok())[0]);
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
    let reference = registry.push("cost", &wasm, "");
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
    world.cluster.await_definitions();
    let plugins = [module_plugin("greeter", json!({}), &module("fnsmith-example-greeter"))];
    let greeter = object("example.com/v1", "Greeter", "hello", json!({"spec": {"greeting": "hi"}}));
    world.apply(std::slice::from_ref(&greeter));
    world.install(&plugins[0]);
    world.applied("greeters/hello");
    world.kubectl("set image deploy/hello greeter=other");
    world.converges(&greeter, &plugins);
}

#[test]
fn a_kind_of_ones_own_needs_only_a_script_and_has_the_usual_status() {
    let world = World::new("web-app");
    let _operator = world.operator("");
    world.cluster.kubectl("apply --server-side -f -", &stream(&fixture("examples/web-app/crd.yaml"))).ok();
    world.cluster.await_definitions();
    let (plugins, app) = (fixture("examples/web-app/plugin.yaml"), fixture("examples/web-app/app.yaml"));
    world.install(&plugins[0]);
    world.apply(&app);
    world.with_kubelet(|| drop(world.condition("webapps/shop", "Ready", |ready| ready["status"] == "True")));
    world.condition("webapps/shop", "Healthy", |healthy| healthy["status"] == "True");
    world.converges(&app[0], &plugins);

    world.patch("webapps/shop", json!({"spec": {"image": "shop:latest"}}));
    assert_holds(&world.status("webapps/shop", "InvalidFunction"), &["spec.image: the tag `latest` can change"]);
    world.kubectl("set image deploy/shop app=other");
    world.converges(&app[0], &plugins);
}
