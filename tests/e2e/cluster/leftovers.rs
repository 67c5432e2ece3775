//! What the API server derives from a field of ours goes when that field does.

use fnsmith_object::{Object, text};
use serde_json::{Value, json};

use crate::support::*;

fn accounts(world: &World) -> String {
    world.kubectl("get deploy,statefulsets -o jsonpath={.items[*].spec.template.spec.serviceAccountName}")
}

#[test]
fn an_account_goes_with_the_field_or_the_plugin_that_set_it_in_every_family() {
    let world = World::for_kubeless("account");
    let _operator = world.operator("--no-staging");
    let pod = json!({"serviceAccountName": "own"});
    world.apply(&[
        function("a", json!({"annotations": {"com.openfaas.serviceaccount": "own"}})),
        kubeless("b", json!({"deployment": {"spec": {"template": {"spec": pod}}}})),
        mesh("c", json!({"pod": pod})),
    ]);
    eventually(|| accounts(&world), |accounts| accounts == "own own own");

    let plain = [function("a", json!({})), kubeless("b", json!({})), mesh("c", json!({}))];
    let forecast = world.diff("", &plain).says(1, &[]).stdout;
    assert_holds(&forecast, &["- spec.template.spec.serviceAccountName: \"own\"", "3 restart pods, 0 are refused"]);
    world.apply(&plain);
    eventually(|| accounts(&world), String::is_empty);

    world.install(&pod_plugin("account", json!({"serviceAccountName": "house"})));
    eventually(|| accounts(&world), |accounts| accounts == "house house house");
    world.kubectl(&format!("delete configmap account -n {}", world.home));
    eventually(|| accounts(&world), String::is_empty);
}

/// Applies a Deployment as fnsmith, with an account and then without, as a release that missed the copy did.
fn leave_account(world: &World, name: &str) {
    let live = world.get(&format!("deploy/{name}"));
    let mut body = render(&[function(name, json!({}))], &[]).swap_remove(0);
    body["metadata"] = merged(live.metadata().clone(), json!({"resourceVersion": null}));
    for account in [json!("old"), Value::Null] {
        let body = merged(body.clone(), json!({"spec": {"template": {"spec": {"serviceAccountName": account}}}}));
        world.try_kubectl("apply --server-side --force-conflicts --field-manager fnsmith -f -", &body.to_string()).ok();
    }
}

#[test]
fn leftovers_of_an_earlier_release_are_corrected_in_waves() {
    let world = World::new("old-accounts");
    let names = ["f0", "f1", "f2"];
    world.apply(&[object("v1", "ServiceAccount", "old", json!({}))]);
    let operator = world.operator("");
    names.iter().for_each(|name| world.deploy(&function(name, json!({}))));
    drop(operator);
    names.iter().for_each(|name| leave_account(&world, name));
    world.with_kubelet(|| {
        names.iter().for_each(|name| drop(world.kubectl(&format!("rollout status deploy/{name}"))));
    });
    assert_eq!(accounts(&world), "old old old");
    assert_holds(&world.diff("", &[]).stdout, &["serviceAccountName: \"old\"", "3 restart pods"]);

    // No pod becomes ready now, so the canary holds the others back. Their drift is still repaired.
    let _operator = world.operator("--rollout-budget 1");
    eventually(|| accounts(&world), |accounts| accounts == "old old");
    let still_old = |name: &&str| pod(&world.get(&format!("deploy/{name}")))["serviceAccountName"] == "old";
    let waiting = names.into_iter().find(still_old).unwrap();
    world.status(waiting, "CorrectionPending");
    world.kubectl(&format!("delete svc/{waiting}"));
    world.until(&format!("svc/{waiting}"), Value::is_object);
    world.kubectl(&format!("label deploy/{waiting} faas_function=other --overwrite"));
    world.until(&format!("deploy/{waiting}"), |deployment| deployment.labels()["faas_function"] == waiting);
    world.settle();
    assert_eq!(accounts(&world), "old old");

    world.with_kubelet(|| names.iter().for_each(|name| drop(world.status(name, "Applied"))));
    assert_eq!(accounts(&world), "");
    world.event(&["Normal Corrected", waiting, "serviceAccountName"]);
    world.diff("", &[]).ok();
}

#[test]
fn what_admission_gives_a_new_child_is_no_leftover() {
    let world = World::new("admitted");
    let patch = "[JSONPatch{op: 'add', path: '/spec/template/spec/serviceAccountName', value: 'injected-' + object.metadata.name}]";
    world.apply(&[object("v1", "ServiceAccount", "injected-f", json!({}))]);
    world.mutate_deployments(&["CREATE"], patch, "injected");
    let operator = world.operator("");
    world.deploy(&function("f", json!({})));
    world.deploy(&function("f", json!({"image": "other:1"})));
    let settled = world.settle();
    drop(operator);

    let _operator = world.operator("");
    world.settle();
    world.kubectl("annotate functions.openfaas.com/f note=nothing");
    world.settle();
    let since = &world.writes()[settled..];
    assert!(matches!(since, [only] if only.contains("dryRun")), "{since:#?}");
    assert_eq!(accounts(&world), "injected-f");
    world.diff("", &[]).ok();
}

#[test]
fn a_service_that_cannot_stop_being_headless_says_so() {
    let world = World::for_kubeless("headless");
    let _operator = world.operator("");
    world.apply(&[kubeless("f", json!({"service": {"clusterIP": "None"}}))]);
    world.applied("functions.kubeless.io/f");
    let plain = [kubeless("f", json!({}))];
    assert_holds(&world.diff("", &plain).says(2, &[]).stdout, &["ImmutableField", "spec.clusterIP"]);
    world.apply(&plain);
    assert_holds(&world.status("functions.kubeless.io/f", "ImmutableField"), &["spec.clusterIP"]);
}

#[test]
fn every_character_is_stored_as_it_was_rendered() {
    let world = World::for_kubeless("characters");
    let _operator = world.operator("");
    let all: String = ('\u{1}'..='\u{ffff}').chain(['\u{10000}', '\u{10ffff}']).collect();
    let value = format!("a \u{2028} b \u{85} c{all}");
    // kubectl reads a stream of JSON as JSON, and a document with dashes as YAML.
    world.try_kubectl("create -f -", &kubeless("f", json!({"function": value})).to_string()).ok();
    world.applied("functions.kubeless.io/f");
    let stored = world.get("configmaps -l function=f");
    assert!(text(&stored["items"][0]["data"]["hello.py"]) == value);
    world.diff("", &[]).ok();
}
