use fnsmith_object::items;
use serde_json::{Value, json};

use crate::support::*;

/// The plugin or `[manager]` of each field whose path ends in `ending`, after its object's kind.
fn authors(world: &World, arguments: &str, ending: &str) -> Vec<String> {
    let explained: Value = serde_json::from_str(&world.cli(&format!("explain {arguments} -o json")).ok()).unwrap();
    let mut authors = Vec::new();
    for resource in items(&explained["resources"]) {
        for field in items(&resource["fields"]).iter().filter(|field| field["path"].as_str().unwrap().ends_with(ending))
        {
            let author = field["plugin"]
                .as_str()
                .map_or_else(|| format!("[{}]", field["manager"].as_str().unwrap()), Into::into);
            authors.push(format!("{} {author}", resource["kind"].as_str().unwrap()));
        }
    }
    authors
}

#[test]
fn each_live_field_is_laid_to_a_plugin_another_manager_or_the_server() {
    let world = World::new("explain");
    world.install(&good_change());
    world.apply(&[object(
        "v1",
        "LimitRange",
        "l",
        json!({"spec": {"limits": [{"type": "Container", "default": {"memory": "77Mi"}}]}}),
    )]);
    let operator = world.published_operator("--drift report");
    world.deploy(&function("f", json!({"environment": {"a": "1"}})));
    world.patch(
        "deploy/f --field-manager injector",
        json!({"spec": {"template": {"metadata": {"annotations": {"injected": "x"}}}}}),
    );
    world.kubectl("set image deploy/f f=edited");
    world.kubectl("set env deploy/f a-");
    world.kubectl("scale deploy/f --replicas 2");
    world.with_kubelet(|| world.await_healthy(1));

    for (ending, expected) in [
        (".hostname", "Deployment change"),
        ("annotations.injected", "Deployment [injector]"),
        ("].image", "Deployment [kubectl-set]"),
        ("spec.replicas", "Deployment [kubectl]"),
        (".dnsPolicy", "Deployment (server)"),
        ("spec.clusterIP", "Service (server)"),
        ("limits.memory", "Pod (server)"),
    ] {
        assert_eq!(authors(&world, "f", ending), [expected], "{ending}");
    }
    let words = [
        "is on the revision ",
        &format!("image: edited  # overrides \"{IMAGE}\" from openfaas"),
        "(somebody) │ # removed ",
        "env[name=a], set by openfaas",
    ];
    assert_holds(&world.cli("explain f").ok(), &words);
    for path in ["spec.hostname", "spec.template.spec.hostname"] {
        assert_eq!(authors(&world, &format!("f --path {path}"), ""), ["Deployment change"]);
    }
    assert_eq!(authors(&world, "f --path spec.containers[*].resources.limits", ""), ["Pod (server)"]);
    world.cli("explain f --path spec.nothing").says(1, &["no child or pod has `spec.nothing`"]);
    world.cli("explain none").says(2, &["there is no Function `none`"]);

    // What an edit has not replaced yet is not laid to a plugin.
    operator.stop();
    world.apply(&[function("f", json!({"environment": {"a": "1"}, "handler": "old"}))]);
    let operator = world.published_operator("");
    world.applied("f");
    operator.stop();
    world.apply(&[function("f", json!({"environment": {"a": "1"}, "handler": "new"}))]);
    world.cli("explain f").says(0, &["not written from what it renders now"]);
    assert_eq!(
        authors(&world, "f --path spec.template.spec.containers.env", "[name=fprocess].value")[0],
        "Deployment (earlier)"
    );
}

#[test]
fn during_a_rollout_each_function_is_explained_on_its_own_revision() {
    let world = World::new("explain-rollout");
    let _operator = world.published_operator("--rollout-soak 1h");
    world.with_kubelet(|| {
        world.start_fleet(2);
        world.install(&good_change());
        eventually(|| world.having("hostname"), |names| *names == ["f00"]);
        world.await_healthy(2);
    });
    let [canary, other] = ["f00", "f01"].map(|name| world.cli(&format!("explain {name}")));
    assert_eq!([&canary.stderr, &other.stderr], ["", ""]);
    assert_holds(&canary.stdout, &["change │       hostname: new"]);
    assert!(!other.stdout.contains("hostname"), "{}", other.stdout);
    let state = world.rollout_until(|_| true);
    for (output, revision) in [(canary, &state["candidate"]), (other, &state["stable"])] {
        assert_holds(&output.stdout, &[&revision.as_str().unwrap()[..12]]);
    }
}

#[test]
fn a_user_who_may_not_read_secrets_is_told_no_refusal() {
    let world = World::new("explain-rights");
    world.apply(&[object("v1", "Secret", "token", json!({"stringData": {"key": "x"}}))]);
    let _operator = world.published_operator("");
    world.deploy(&function("f", json!({"secrets": ["token"]})));
    let (_kubeconfig, flag) = world.other_user("explain-reader", &["secrets"]);
    let explained = world.cli(&format!("explain f {flag}")).says(0, &["cannot look up Secret"]);
    assert!(!explained.stdout.contains("(earlier)") && !explained.stderr.contains("refused"), "{}", explained.stderr);
}
