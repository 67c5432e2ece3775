//! An error of the API server's is tried again, and only a verdict on a child stalls its Function.

use std::{collections::HashMap, time::Duration};

use fnsmith_object::{items, text};
use serde_json::{Value, json};

use crate::support::*;

const LEADER_CHANGED: Fault = Fault::Answer(500, "etcdserver: leader changed");

#[track_caller]
fn assert_no_warning(world: &World) {
    let warnings: Vec<_> = world.events().into_iter().filter(|line| line.starts_with("Warning")).collect();
    assert_eq!(warnings, [""; 0]);
}

#[test]
fn passing_errors_go_unmentioned_and_retry_after_is_kept() {
    let world = World::new("passing").with_proxy();
    let _operator = world.operator("");
    for (index, fault) in [LEADER_CHANGED, Fault::Answer(502, ""), Fault::LoseReply].into_iter().enumerate() {
        world.proxy().fail(3, fault, Call::is_write);
        world.deploy(&function(&format!("f{index}"), json!({})));
    }

    let is_slow_one = |call: &Call| call.is_write() && call.has("/deployments/slow");
    world.proxy().fail(1, Fault::Throttle(4), is_slow_one);
    world.apply(&[function("slow", json!({}))]);
    eventually(|| world.proxy().calls(is_slow_one), |calls| !calls.is_empty());
    // Not even an edit brings the request forward.
    world.deploy(&function("slow", json!({"image": "edited"})));
    let calls = world.proxy().calls(is_slow_one);
    assert!(calls[1].at - calls[0].at >= Duration::from_secs(4), "{calls:#?}");
    assert_no_warning(&world);

    world.proxy().fail(2, LEADER_CHANGED, |call| call.is_write() && call.has("/events"));
    world.apply(&[function("bad", json!({"image": ""}))]);
    world.event(&["Warning InvalidFunction bad:"]);
}

#[test]
fn a_webhook_that_stays_down_is_reported_and_neither_stalls_a_function_nor_blocks_a_rollout() {
    let world = World::new("webhook-down");
    let _operator = world.operator("");
    world.with_kubelet(|| {
        world.start_fleet(2);
        world.break_webhook(json!({}));
        world.apply(&[function("f00", json!({"image": "edited"}))]);
        world.install(&good_change());
        let forecast = world.diff("", &[]).says(2, &[]).stdout;
        assert_holds(&forecast, &["! unknown", "failed calling webhook", "0 are refused", "2 got no answer"]);

        assert_holds(&world.status("f00", "Retrying"), &["Deployment webhook-down/f00", "failed calling webhook"]);
        world.condition("f00", "Stalled", |stalled| stalled["status"] == "False");
        world.event(&["Warning Retrying f00:"]);
        let doctor = format!("doctor -n {} --operator-namespace {}", world.namespace, world.home);
        assert_holds(&run(&mut world.fnsmith(&doctor), "").says(1, &[]).stdout, &["f00 is not deployed", "webhook"]);
        assert_eq!(world.rollout_waits_for("failed calling webhook")["phase"], "preflight");

        world.mend_webhook();
        world.rollout("status --watch").ok();
        world.until("deploy/f00", |deployment| container(deployment)["image"] == "edited");
        assert!(!world.events().iter().any(|line| line.contains("Rejected") || line.contains("RolloutBlocked")));
    });
}

#[test]
fn the_others_go_ahead_of_a_function_whose_webhook_is_down_and_it_keeps_its_veto() {
    let world = World::new("one-webhook");
    let _operator = world.operator("");
    world.with_kubelet(|| {
        world.start_fleet(3);
        world.break_webhook(json!({"faas_function": "f00"}));
        let harmful = json!([
            {"merge": {"spec": {"template": {"spec": {"hostname": "new"}}}}},
            {"target": {"kind": "Deployment", "name": "f00"}, "merge": {"spec": {"paused": true}}},
        ]);
        world.install(&patch_plugin("change", harmful));
        eventually(|| world.having("hostname"), |updated| updated == &["f01", "f02"]);
        let waiting = world.rollout_waits_for("to answer for the last Functions");
        assert_holds(&waiting["stuck"].to_string(), &["f00", "failed calling webhook"]);
        world.mend_webhook();
        assert_holds(&world.rollout("status --watch").says(1, &[]).stdout, &["halted", "f00 (WorkloadLost)"]);
        eventually(|| world.having("hostname"), Vec::is_empty);
        assert_eq!(world.reached("hostname"), ["f01", "f02"]);

        world.break_webhook(json!({"faas_function": "f00"}));
        world.install(&good_change());
        world.rollout_waits_for("to answer for the last Functions");
        world.rollout("promote").ok();
        world.status("f00", "Retrying");
        world.mend_webhook();
        eventually(|| world.having("hostname").len(), |updated| *updated == 3);
        world.rollout("status --watch").ok();
    });
}

#[test]
fn a_child_that_is_too_large_and_a_denial_that_speaks_of_quota_are_rejected() {
    let world = World::new("verdicts");
    let (admission, name) = ("admissionregistration.k8s.io/v1", &world.namespace);
    let policy = json!({"spec": {
        "matchConstraints": {
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}},
            "resourceRules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["services"]}],
        },
        "validations": [{"expression": "object.metadata.name != 'quota-report'", "reason": "Forbidden", "message": "you cannot have it"}],
    }});
    let binding = json!({"spec": {"policyName": name, "validationActions": ["Deny"]}});
    world.apply(&[
        object(admission, "ValidatingAdmissionPolicy", name, policy),
        object(admission, "ValidatingAdmissionPolicyBinding", name, binding),
    ]);
    let create = || world.try_kubectl("create service clusterip quota-report --tcp 80 --dry-run=server", "").stderr;
    eventually(create, |error| error.contains("you cannot have it"));

    // Each half fits into etcd, and the two together do not.
    let half = "x".repeat(850_000);
    let padding = patch_plugin("padding", json!([{"container": {"env": [{"name": "PAD", "value": half}]}}]));
    world.install(&padding);
    let _operator = world.operator("");
    world.try_kubectl("create -f -", &function("large", json!({"environment": {"a": half}})).to_string()).ok();
    world.apply(&[function("quota-report", json!({}))]);
    assert_holds(&world.status("large", "Rejected"), &["request is too large"]);
    assert_holds(&world.status("quota-report", "Rejected"), &["you cannot have it"]);
}

#[test]
fn commands_outlast_passing_errors_and_take_no_error_for_an_answer() {
    let world = World::new("commands").with_proxy();
    world.apply(&[function("f", json!({}))]);
    let forecast = world.diff("", &[]).says(1, &[]).stdout;
    let starting = Fault::Answer(403, "forbidden: User \"admin\" cannot get path");
    for fault in [Fault::Throttle(1), LEADER_CHANGED, Fault::LoseReply, starting] {
        world.proxy().fail(4, fault.clone(), |_| true);
        assert_eq!(world.diff("", &[]).says(1, &[]).stdout, forecast, "{fault:?}");
    }
    world.proxy().fail(2, Fault::Throttle(1), Call::is_write);
    assert_eq!(world.diff("", &[]).says(1, &[]).stdout, forecast);
    world.proxy().fail(usize::MAX, Fault::Throttle(3600), |_| true);
    world.diff("", &[]).says(2, &["GET /api/v1/", "a wait of 3600s", "Too many requests"]);

    world.proxy().fail(usize::MAX, LEADER_CHANGED, |call| call.has("/secrets/"));
    let unknown = world.diff("", &[function("g", json!({"secrets": ["token"]}))]).says(2, &[]).stdout;
    assert_holds(&unknown, &["leader changed", "0 are refused", "1 got no answer"]);

    world.proxy().fail(usize::MAX, Fault::Hang, |call| call.has("/apis/route.openshift.io"));
    assert_eq!(world.diff("", &[]).says(1, &["`route.openshift.io/Route` cannot be listed"]).stdout, forecast);

    world.proxy().heal();
    let unreachable = merged(function("f", json!({})), json!({"metadata": {"name": "../f"}}));
    assert_holds(&world.diff("", &[unreachable]).says(2, &[]).stderr, &["../f"]);

    let many: Vec<Value> = (0..260).map(|index| object("v1", "ConfigMap", &format!("c{index}"), json!({}))).collect();
    world.try_kubectl("create -f -", &stream(&many)).ok();
    let is_later_page = |call: &Call| call.path.split('&').any(|part| part.len() > 20 && part.starts_with("continue="));
    world.proxy().fail(1, Fault::Answer(410, "the continue token has expired"), is_later_page);
    assert_eq!(world.diff("", &[]).says(1, &[]).stdout, forecast);
    world.proxy().fail(1, Fault::Answer(404, "no such page"), is_later_page);
    world.diff("", &[]).says(2, &["no such page"]);
}

#[test]
fn an_aggregated_api_that_is_down_holds_up_only_the_functions_that_render_its_kind() {
    let world = World::on(Cluster::start("", "openfaas", ""), "aggregated");
    let (group, service) = ("route.openshift.io", "v1.route.openshift.io");
    let spec = json!({
        "group": group, "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 10,
        "insecureSkipTLSVerify": true, "service": {"namespace": world.namespace, "name": "absent"},
    });
    world.apply(&[object("apiregistration.k8s.io/v1", "APIService", service, json!({"spec": spec}))]);
    let discover = || world.try_kubectl(&format!("get --raw /apis/{group}/v1"), "").stderr;
    eventually(discover, |error| error.contains("ServiceUnavailable"));
    let route = object("route.openshift.io/v1", "Route", "routed", json!({"spec": {"to": {"name": "routed"}}}));
    world.install(&patch_plugin("route", json!([{"target": {"kind": "Deployment", "name": "routed"}, "add": route}])));

    let _operator = world.operator("");
    world.with_kubelet(|| {
        world.apply(&[function("routed", json!({}))]);
        world.start_fleet(1);
        world.install(&good_change());
        world.until("deploy/f00", |deployment| pod(deployment)["hostname"] == "new");
        assert_holds(&world.status("routed", "Retrying"), &["`Route` cannot be watched"]);
        let forecast = world.diff("", &[]).says(2, &["`route.openshift.io/Route` cannot be listed"]).stdout;
        assert_holds(&forecast, &["Of 2 Functions, 0 change", "1 got no answer"]);

        world.kubectl(&format!("delete apiservice {service}"));
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let versions = json!([{"name": "v1", "served": true, "storage": true, "schema": schema}]);
        let spec = json!({"group": group, "scope": "Namespaced", "names": {"kind": "Route", "plural": "routes"}, "versions": versions});
        let name = format!("routes.{group}");
        world.apply(&[object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &name, json!({"spec": spec}))]);
        world.applied("routed");
    });
    assert_eq!(
        items(&world.get("routes")["items"]).iter().map(|route| text(&route["kind"])).collect::<Vec<_>>(),
        ["Route"]
    );
}

#[test]
fn a_rollout_waits_for_an_add_on_that_is_down_only_to_drop_its_child() {
    let world = World::new("add-on-down").with_proxy();
    let profile = object("openfaas.com/v1", "Profile", "extra", json!({"spec": {"dnsPolicy": "Default"}}));
    world.install(&patch_plugin("extra", json!([{"target": {"kind": "Deployment", "name": "f00"}, "add": profile}])));
    let _operator = world.operator("--allow-kind openfaas.com/Profile");
    world.with_kubelet(|| {
        world.start_fleet(2);
        let is_for_add_on = |call: &Call| call.has("/profiles");
        world.proxy().fail(usize::MAX, Fault::Answer(503, "the add-on is down"), is_for_add_on);
        world.proxy().close_connections();
        eventually(|| world.proxy().calls(|call| call.fault.is_some()), |failed| !failed.is_empty());
        world.install(&good_change());
        world.rollout("status --watch --timeout 2m").ok();
        assert_eq!(world.having("hostname"), ["f00", "f01"]);

        world.kubectl(&format!("delete configmap extra -n {}", world.home));
        assert_eq!(world.rollout_waits_for("the add-on is down")["phase"], "preflight");
        assert_holds(&world.rollout("promote").ok(), &["promote --all"]);
        world.proxy().fail(usize::MAX, LEADER_CHANGED, |call| call.method == "DELETE" && call.has("/profiles"));
        assert_holds(&world.status("f00", "Retrying"), &["deleting Profile add-on-down/extra"]);
        world.proxy().heal();
        world.rollout("status --watch").ok();
        world.until("profiles.openfaas.com/extra", Value::is_null);
    });
}

#[test]
fn an_operator_starts_on_a_rough_server_and_logs_no_trouble_that_passes() {
    let world = World::new("rough-start").with_proxy();
    world.apply(&[function("f", json!({}))]);
    let mut tries = HashMap::<_, usize>::new();
    world.proxy().set(move |call| {
        let path = call.path.split('?').next().unwrap().to_owned();
        let count = tries.entry((call.method.clone(), path)).or_default();
        *count += 1;
        (*count == 1).then_some(LEADER_CHANGED)
    });
    let operator = world.operator("");
    world.applied("f");
    world.rollout_until(|state| state["phase"] == "complete");
    let log = operator.log();
    let is_complaint = |line: &&str| line.contains("leader changed");
    assert_eq!(log.lines().find(is_complaint), None);
}

#[test]
fn a_veto_is_heard_by_a_new_leader_from_a_slow_server_while_other_dry_runs_hang() {
    let world = World::new("late-veto").with_proxy();
    let operator = world.operator("--lease-duration 60s");
    world.with_kubelet(|| {
        world.start_fleet(4);
        let is_dry_run_of = |call: &Call, name: &str| call.has("dryRun=") && call.has(&format!("/deployments/{name}"));
        let is_for_first_two = move |call: &Call| is_dry_run_of(call, "f00") || is_dry_run_of(call, "f01");
        world.proxy().fail(usize::MAX, LEADER_CHANGED, is_for_first_two);
        let harmful = json!([
            {"merge": {"spec": {"template": {"spec": {"hostname": "new"}}}}},
            {"target": {"kind": "Deployment", "name": "f01"}, "merge": {"spec": {"paused": true}}},
        ]);
        world.install(&patch_plugin("change", harmful));
        world.rollout_waits_for("to answer for the last Functions");
        world.proxy().set(move |call| match (is_dry_run_of(call, "f00"), is_dry_run_of(call, "f01")) {
            (true, _) => Some(Fault::Hang),
            (_, true) => Some(Fault::Delay(Duration::from_secs(2))),
            _ => None,
        });
        assert_holds(&world.rollout("status --watch").says(1, &[]).stdout, &["halted", "f01 (WorkloadLost)"]);

        world.proxy().fail(usize::MAX, LEADER_CHANGED, is_for_first_two);
        world.rollout("resume").ok();
        world.rollout_waits_for("to answer for the last Functions");
        operator.stop();
        world.proxy().heal();
        let _operator = world.operator("");
        assert_holds(&world.rollout("status --watch").says(1, &[]).stdout, &["halted", "f01 (WorkloadLost)"]);
        assert_eq!(world.reached("hostname"), ["f02", "f03"]);
    });
}
