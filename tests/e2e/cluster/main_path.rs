use std::fs;

use serde_json::json;

use crate::support::*;

#[test]
fn openfaas_cases_are_stored_as_recorded() {
    let world = World::new("cases");
    for case in fs::read_dir(root().join("tests/cases/openfaas")).unwrap().map(|entry| entry.unwrap().path()) {
        let Ok(expected) = fs::read_to_string(case.join("expected.yaml")) else { continue };
        let mut command = fnsmith("render");
        command.arg(case.join("input.yaml"));
        if case.join("plugins.yaml").exists() {
            command.arg("--plugins").arg(case.join("plugins.yaml"));
        }
        let (rendered, expected) = (documents(&run(&mut command, "").ok()), documents(&expected));
        assert_eq!(world.as_stored(&rendered), expected.iter().map(World::comparable).collect::<Vec<_>>(), "{case:?}");
        assert!(
            rendered.iter().zip(&expected).all(|(a, b)| a["metadata"]["name"] == b["metadata"]["name"]),
            "{case:?}"
        );
    }
}

fn life_of_a_function(world: &World) {
    let operator = world.operator("");
    let echo = function(
        "echo",
        json!({"labels": {"com.openfaas.scale.min": "2"}, "environment": {"b": "1", "a": "2"}, "limits": {"cpu": "0.5"}}),
    );
    world.apply(std::slice::from_ref(&echo));
    world.kubectl("wait --for condition=Reconciling functions.openfaas.com/echo --timeout 120s");
    world.converges(&echo, &[]);
    let labels = json!({"com.openfaas.scale.min": "2", "faas_function": "echo"});
    assert_eq!(
        [&world.get("deploy/echo")["metadata"]["labels"], &world.get("svc/echo")["metadata"]["labels"]],
        [&labels; 2]
    );

    eventually(|| world.ready_pods(), |count| *count == 2);
    world.kubectl("wait --for condition=Ready functions.openfaas.com/echo --timeout 120s");
    world.kubectl("wait --for condition=Healthy functions.openfaas.com/echo --timeout 120s");
    let status = &world.until("functions.openfaas.com/echo", |f| f["status"]["availableReplicas"] == 2)["status"];
    assert_eq!([&status["replicas"], &status["unavailableReplicas"]], [2, 0]);
    world.kubectl("delete pods --all");

    let settings = json!({"config": {"centers": {&world.namespace: "cc-1"}}});
    let plugins = [module_plugin("cost-center", settings, &module("fnsmith-example-cost-center"))];
    world.install(&plugins[0]);
    world.until("deploy/echo", |d| d["spec"]["template"]["metadata"]["labels"]["example.com/cost-center"] == "cc-1");
    world.kubectl("set env deploy/echo EXTRA=1");
    world.kubectl("delete svc/echo");
    world.converges(&echo, &plugins);
    world.event(&["Warning DriftRepaired", "env[name=EXTRA] was added by kubectl-set"]);

    let writes = world.settle();
    operator.stop();
    let _operator = world.operator("");
    assert_eq!(world.settle(), writes, "{:#?}", world.writes());
    world.kubectl("delete functions.openfaas.com/echo");
    world.until("deploy,svc", |list| list["items"] == json!([]));
}

#[test]
fn a_function_is_deployed_changed_repaired_and_removed() {
    life_of_a_function(&World::new("life"));
}

#[test]
fn the_same_holds_on_kubernetes_1_29() {
    life_of_a_function(&World::on(Cluster::start("1.29.4", "openfaas", ""), "life"));
}
