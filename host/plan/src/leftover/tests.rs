use serde_json::{Value, json};

use super::*;
use crate::samples::{deployment, entry, managed, service};

fn with(mut object: Value, patch: Value) -> Value {
    fnsmith_sdk::merge(&mut object, &patch);
    object
}

fn with_pod(image: &str, pod: Value) -> Value {
    with(deployment("f", image), json!({"spec": {"template": {"spec": pod}}}))
}

/// `theirs` is another controller's field set.
fn found(body: &Value, live: Value, theirs: Value) -> Vec<Leftover> {
    let live = managed(live, json!({}), &[entry("controller", theirs)]);
    suspects(body, &live, live.managed_fields())
}

fn last_keys(found: &[Leftover]) -> Vec<&str> {
    found.iter().map(|leftover| leftover.path.last_key()).collect()
}

#[test]
fn an_account_is_left_over_unless_it_is_rendered_or_another_controller_sets_it() {
    let live = with_pod("a:1", json!({"serviceAccount": "old", "serviceAccountName": "old"}));
    let keys = |pod: Value, theirs: Value| last_keys(&found(&with_pod("a:1", pod), live.clone(), theirs)).join(" ");
    assert_eq!(keys(json!({}), json!({})), "serviceAccountName serviceAccount");
    assert_eq!(keys(json!({"serviceAccount": "new"}), json!({})), "serviceAccountName");
    assert_eq!(keys(json!({"serviceAccountName": "new"}), json!({})), "");
    assert_eq!(keys(json!({}), json!({"f:spec": {"f:template": {"f:spec": {"f:serviceAccountName": {}}}}})), "");
}

#[test]
fn a_pull_policy_is_left_over_when_the_image_asks_for_the_other() {
    let live = with_pod("a", json!({"containers": [{"name": "f", "imagePullPolicy": "Always"}]}));
    for (image, is_left) in
        [("a", false), ("r:5000/a", false), ("a:latest@sha256:0", false), ("a:1", true), ("a@sha256:0", true)]
    {
        assert_eq!(found(&deployment("f", image), live.clone(), json!({})).len(), usize::from(is_left), "{image}");
    }
}

#[test]
fn an_account_that_admission_may_have_set_stays_unless_a_new_child_has_none() {
    let with_account = |name: &str| with_pod("a:1", json!({"serviceAccount": name}));
    let (body, live) = (deployment("f", "a:1"), with_account("sa-f"));
    let answers = [Some(&body), Some(&live), Some(&with_account("sa-other-name")), None];
    let leftover = &found(&body, live.clone(), json!({}))[0];
    assert_eq!(answers.map(|fresh| leftover.is_confirmed(&live, fresh)), [true, false, false, false]);

    // We set it ourselves, and this apply drops it.
    let live = managed(live.clone(), json!({"f:spec": {"f:template": {"f:spec": {"f:serviceAccountName": {}}}}}), &[]);
    let leftover = &suspects(&body, &live, live.managed_fields())[0];
    assert_eq!(answers.map(|fresh| leftover.is_confirmed(&live, fresh)), [true, false, true, true]);
}

#[test]
fn a_service_cannot_stop_being_headless() {
    let live = with(service("f"), json!({"spec": {"clusterIP": "None"}}));
    let cause = found(&service("f"), live.clone(), json!({}))[0].obstacle(&live.id(), &live).unwrap();
    assert!(cause.reason == Reason::ImmutableField && cause.message.contains("spec.clusterIP: \"None\""), "{cause:?}");
}

#[test]
fn a_routes_host_stays_only_on_a_server_that_assigns_hosts() {
    let route = |spec: Value| json!({"apiVersion": "route.openshift.io/v1", "kind": "Route", "spec": spec});
    let (body, live) = (route(json!({})), route(json!({"host": "chosen"})));
    let leftover = &found(&body, live.clone(), json!({}))[0];
    assert!(leftover.is_confirmed(&live, Some(&route(json!({"host": "made-up"})))));
    assert!(!leftover.is_confirmed(&live, Some(&body)) && !leftover.is_confirmed(&live, None));
    let generated = with(live, json!({"metadata": {"annotations": {"openshift.io/host.generated": "true"}}}));
    assert_eq!(found(&body, generated, json!({})), []);
}
