//! Whatever keeps a Function from running is in its status and in an event, and heals when it goes.

use serde_json::json;

use crate::support::*;

#[test]
fn lookups_are_reported_and_watched() {
    let world = World::new("lookups");
    world.install(&plugin("profiles-here", json!({"replaces": "profiles", "config": {"namespace": world.home}})));
    let operator = world.operator("");
    world.apply(&[
        function("f", json!({"secrets": ["token"], "annotations": {"com.openfaas.profile": "fast"}})),
        function("bad", json!({"limits": {"memory": "1MB"}})),
    ]);
    assert_holds(&world.status("bad", "InvalidFunction"), &["spec.limits.memory", "`1MB`", "write it like"]);
    assert_holds(&world.status("f", "SecretMissing"), &["`token`"]);
    world.event(&["Warning SecretMissing f:", "`token`"]);
    world.apply(&[object("v1", "Secret", "token", json!({"stringData": {"key": "hunter2"}}))]);
    assert_holds(&world.status("f", "ProfileMissing"), &["`fast`"]);
    assert_eq!(world.get("deploy,svc")["items"], json!([]));

    for class in ["one", "two"] {
        world.install(&object("openfaas.com/v1", "Profile", "fast", json!({"spec": {"priorityClassName": class}})));
        world.until("deploy/f", |d| pod(d)["priorityClassName"] == class);
    }
    world.until("functions.openfaas.com/f", |f| {
        f["status"]["profiles"]
            == json!([{"profileRef": {"name": "fast", "namespace": world.home}, "observedGeneration": 2}])
    });
    assert!(!operator.log().contains("hunter2"));
}

#[test]
fn rbac_quota_and_pods_that_cannot_be_made_are_reported_and_heal() {
    let world = World::new("denied");
    world.grant(&world.namespace, &["services"]);
    let _operator = world.operator("");
    world.apply(&[function("f", json!({}))]);
    assert_holds(&world.status("f", "Forbidden"), &["services"]);

    world.kubectl("create quota none --hard services=0");
    world.until("quota/none", |quota| quota["status"]["hard"].is_object());
    world.grant(&world.namespace, &[]);
    world.status("f", "QuotaExceeded");
    world.event(&["Warning QuotaExceeded f:"]);
    assert!(world.get("deploy/f").is_null());
    world.kubectl("delete quota none");
    world.applied("f");

    world.apply(&[function("g", json!({"annotations": {"com.openfaas.serviceaccount": "late"}}))]);
    world.event(&["Warning PodsNotCreated g:", "late"]);
    world.kubectl("create serviceaccount late");
    world.applied("g");
}

#[test]
fn a_crd_that_is_late_lax_or_without_status_is_survived() {
    let world = World::on(Cluster::start("", "", ""), "late");
    let operator = world.operator("");
    operator.logged("the CRD is not installed");
    let mut crd = fixture("deploy/chart/definitions/openfaas.yaml").remove(0);
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    crd["spec"]["versions"] = json!([{"name": "v1", "served": true, "storage": true, "schema": schema}]);
    world.apply(std::slice::from_ref(&crd));
    world.cluster.await_definitions();
    let mut deep = function("deep", json!({}));
    deep["spec"]["x"] = (0..200).fold(json!(1), |inner, _| json!([inner]));
    world.apply(&[deep, function("odd", json!({"secrets": 7})), function("good", json!({}))]);
    world.until("deploy/good", |d| d.is_object());
    world.event(&["Warning StatusNotWritten good:", "no status subresource"]);
    world.event(&["Warning InvalidFunction odd:", "spec.secrets"]);
    world.event(&["Warning InvalidFunction deep:", "nested"]);
    assert_eq!(world.get("functions/good")["metadata"]["generation"], 1);

    crd["spec"]["versions"][0]["subresources"] = json!({"status": {}});
    world.apply(&[crd]);
    world.applied("good");
}

#[test]
fn a_corrupt_plugin_changes_no_workload_also_across_a_restart() {
    let world = World::new("corrupt");
    let good = plugin("settings", json!({"replaces": "openfaas", "config": {"imagePullPolicy": "Never"}}));
    world.install(&good);
    let operator = world.operator("");
    world.deploy(&function("f", json!({})));
    let before = world.get("deploy/f");
    assert_eq!(container(&before)["imagePullPolicy"], "Never");

    world.install(&merged(good, json!({"data": {"plugin.yaml": "config: [unclosed"}})));
    world.event(&["Warning PluginInvalid settings:", "plugin.yaml:1:"]);
    operator.stop();
    let _operator = world.operator("");
    world.deploy(&function("g", json!({})));
    assert_eq!(container(&world.get("deploy/g"))["imagePullPolicy"], "Never");
    world.settle();
    assert_eq!(world.get("deploy/f")["metadata"]["generation"], before["metadata"]["generation"]);
    assert_holds(&world.rollout("status --watch").says(1, &[]).stdout, &["blocked", "settings (PluginInvalid)"]);
    world.rollout("promote").says(1, &["does not load"]);
}

#[test]
fn a_takeover_that_a_quota_refuses_is_forecast_as_it_is_reported_and_heals() {
    let world = World::new("quota-takeover");
    let old = function("old", json!({}));
    world.apply(std::slice::from_ref(&old));
    world.as_predecessor("functions.openfaas.com/old", &render(&[old], &[])[..1]);
    world.kubectl("create quota none --hard services=0");
    world.until("quota/none", |quota| quota["status"]["hard"].is_object());
    let forecast = world.diff("", &[]).says(2, &[]).stdout;

    let _operator = world.operator("");
    let message = world.status("old", "QuotaExceeded");
    assert_holds(&forecast, &[&format!("refused (QuotaExceeded): {message}")]);
    world.kubectl("delete quota none");
    world.event(&["Normal TookOver old:", "Deployment"]);
}
