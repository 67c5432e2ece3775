//! A rule's life on a cluster, and what holds while a Function is refused.

use fnsmith_object::{Object, items};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::*;

const RECORDS: &str = "configmaps -l fnsmith.dev/accepted";
const NETWORK_POLICIES: &str = "--allow-kind networking.k8s.io/NetworkPolicy";

fn memory_cap(action: &str, exceptions: Value) -> Value {
    let rule = json!({
        "name": "memory-cap",
        "when": "object.metadata.name != 'batch'",
        "expression": "containers.all(c, quantity(c.resources.limits.memory).compareTo(quantity('2Gi')) <= 0)",
        "messageExpression": "object.metadata.name + ' asks for more than 2Gi'",
        "action": action,
    });
    plugin("rules", json!({"module": "builtin:policy", "config": {"rules": [rule], "exceptions": exceptions}}))
}

fn with_memory(name: &str, memory: &str) -> Value {
    function(name, json!({"limits": {"memory": memory}}))
}

fn isolation() -> Value {
    let spec = json!({"podSelector": {"matchLabels": {"faas_function": "${object.metadata.name}"}}});
    patch_plugin(
        "isolation",
        json!([{"add": {"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "spec": spec}}]),
    )
}

impl World {
    fn policy_report(&self, flags: &str) -> Output {
        run(
            &mut self
                .fnsmith(&format!("policy report -n {} --operator-namespace {} {flags}", self.namespace, self.home)),
            "",
        )
    }

    /// The exit code, and the names of the Functions in each list of the one rule.
    fn standing(&self, flags: &str) -> Value {
        let output = self.policy_report(&format!("-o json {flags}"));
        let report: Value = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
        let mut standing = json!({"code": output.code});
        for result in ["denied", "warned", "audited", "excepted"] {
            let names: Vec<_> = items(&report["rules"][0][result]).iter().map(|finding| &finding["name"]).collect();
            fnsmith_sdk::merge(&mut standing, &json!({result: (!names.is_empty()).then_some(names)}));
        }
        standing
    }

    fn records(&self) -> Vec<Value> {
        items(&self.get(&format!("{RECORDS} -n {}", self.home))["items"]).to_vec()
    }

    /// Sets the image by hand, and waits until it is `IMAGE` again.
    #[track_caller]
    fn repairs_image(&self, name: &str) {
        self.kubectl(&format!("set image deploy/{name} {name}=by-hand"));
        self.until(&format!("deploy/{name}"), |deployment| container(deployment)["image"] == IMAGE);
    }
}

#[test]
fn a_rule_goes_from_audit_through_an_exception_to_enforcement() {
    let world = World::new("rule-life");
    world.install(&isolation());
    let flags = format!("--listen 127.0.0.1:0 {NETWORK_POLICIES}");
    let operator = world.operator(&flags);
    for (name, memory) in [("small", "1Gi"), ("embed", "4Gi"), ("batch", "8Gi")] {
        world.deploy(&with_memory(name, memory));
    }
    let counts = |result: &str, count: u32| {
        let line =
            format!("fnsmith_policy_functions{{plugin=\"rules\",rule=\"memory-cap\",result=\"{result}\"}} {count}");
        eventually(|| operator.fetch("/metrics"), |(_, metrics)| metrics.contains(&line));
    };
    let generation = world.get("deploy/embed").generation();

    // Before it is applied.
    world.policy_report("").says(2, &["has no policy plugin"]);
    let file = world.cluster.dir.join("rule-life.yaml");
    std::fs::write(&file, memory_cap("deny", json!([])).to_string()).unwrap();
    assert_eq!(world.standing(&format!("--plugins {}", file.display())), json!({"code": 1, "denied": ["embed"]}));

    // An audit shows in the report and the metrics, and nowhere else.
    world.install(&memory_cap("audit", json!([])));
    counts("audited", 1);
    counts("denied", 0);
    assert_eq!(world.standing(""), json!({"code": 0, "audited": ["embed"]}));
    assert!(!world.events().iter().any(|line| line.contains("memory-cap")));

    // It denies, but for an exception, which warns in its last week.
    let until = |time: Timestamp| json!([{"rule": "memory-cap", "namespace": world.namespace, "name": "embed", "until": time, "reason": "being split"}]);
    let in_a_month = Timestamp::now() + SignedDuration::from_hours(30 * 24);
    world.install(&memory_cap("deny", until(in_a_month)));
    counts("excepted", 1);
    assert_holds(
        &world.policy_report("").ok(),
        &["rule-life/embed", "in use", "being split", "embed asks for more than 2Gi"],
    );
    assert_eq!(world.standing(&format!("--date {in_a_month}")), json!({"code": 1, "denied": ["embed"]}));
    world.apply(&[with_memory("new", "3Gi")]);
    assert_holds(&world.status("new", "PolicyDenied"), &["new asks for more than 2Gi"]);
    assert_eq!(world.standing(""), json!({"code": 1, "denied": ["new"], "excepted": ["embed"]}));
    world.kubectl("delete functions.openfaas.com/new");
    world.install(&memory_cap("deny", until(Timestamp::now() + SignedDuration::from_hours(6 * 24))));
    world.event(&["Warning", "embed", "the exception from the rule `memory-cap` lasts only until"]);
    assert_holds(&world.policy_report("").ok(), &["  ending  "]);

    // Nothing but the clock ends it.
    let soon = Timestamp::now() + SignedDuration::from_secs(20);
    world.install(&memory_cap("deny", until(soon)));
    assert_holds(&world.status("embed", "PolicyDenied"), &["embed asks for more than 2Gi", "has ended"]);
    assert!(Timestamp::now() >= soon);
    counts("denied", 1);
    counts("excepted", 0);
    assert_eq!(world.standing(""), json!({"code": 1, "denied": ["embed"]}));
    assert_eq!(world.get("deploy/embed").generation(), generation);

    // Enforcement holds: an edit is not applied, and what was last accepted is repaired, also after a restart.
    world.apply(&[merged(with_memory("embed", "4Gi"), json!({"spec": {"image": "edited"}}))]);
    world.status("embed", "PolicyDenied");
    world.repairs_image("embed");
    world.event(&["DriftRepaired embed", "image was changed by kubectl-set (wanted by what was last accepted)"]);
    operator.stop();
    world.kubectl("delete networkpolicy/embed deploy/embed");
    let _operator = world.operator(&flags);
    world.until("networkpolicy/embed", Value::is_object);
    let restored = world.until("deploy/embed", Value::is_object);
    assert_eq!(container(&restored)["image"], IMAGE);
    world.event(&["DriftRepaired embed", "NetworkPolicy embed was deleted"]);
    world.status("embed", "PolicyDenied");
    let settled = world.settle();
    linger();
    assert_eq!(world.writes().len(), settled);

    world.deploy(&with_memory("embed", "2Gi"));
    assert_eq!(world.standing(""), json!({"code": 0}));
}

#[test]
fn any_refusal_keeps_the_repairs_going() {
    let world = World::new("refusals");
    let no_dns = json!({"spec": {"template": {"spec": {"dnsPolicy": "None"}}}});
    world.install(&patch_plugin("dns", json!([{"when": "object.spec.image == 'no-dns'", "merge": no_dns}])));
    let _operator = world.operator("");
    for (name, spec, reason) in [
        ("invalid", json!({"image": "edited", "limits": {"memory": "much"}}), "InvalidFunction"),
        ("secret", json!({"image": "edited", "secrets": ["missing"]}), "SecretMissing"),
        ("rejected", json!({"image": "no-dns"}), "Rejected"),
    ] {
        world.deploy(&function(name, json!({})));
        world.apply(&[function(name, spec)]);
        world.status(name, reason);
        world.kubectl(&format!("scale deploy/{name} --replicas 3"));
        world.repairs_image(name);
        world.kubectl(&format!("delete service/{name}"));
        world.until(&format!("service/{name}"), Value::is_object);
        assert_eq!(world.get(&format!("deploy/{name}")).replicas(), Some(3));
        world.status(name, reason);
    }
}

#[test]
fn no_edit_of_a_child_ends_its_repairs_in_silence() {
    let world = World::new("evasions");
    world.install(&memory_cap("deny", json!([])));
    let _operator = world.operator("");
    for name in ["accepted", "renamed", "wiped", "held", "orphan"] {
        world.deploy(&with_memory(name, "1Gi"));
        if name != "accepted" {
            world.apply(&[with_memory(name, "4Gi")]);
            world.status(name, "PolicyDenied");
        }
    }
    for name in ["accepted", "renamed"] {
        world.kubectl(&format!(
            "annotate deploy/{name} --overwrite fnsmith.dev/operator=other/fnsmith fnsmith.dev/applied=0"
        ));
        world.repairs_image(name);
    }
    world.patch(
        "deploy/wiped",
        json!({"metadata": {"managedFields": [{}], "annotations": {"fnsmith.dev/operator": "other/fnsmith"}}}),
    );
    world.event(&["wiped", "its children are not repaired", "other/fnsmith"]);
    world.patch("deploy/held", json!({"metadata": {"finalizers": ["example.com/keep"]}}));
    world.kubectl("delete deploy/held --wait=false");
    world.event(&["held", "its children are not repaired", "is being deleted"]);
    world.kubectl("delete functions.openfaas.com/orphan --cascade=orphan");
    world.apply(&[with_memory("orphan", "4Gi")]);
    world.event(&["orphan", "its children are not repaired"]);
}

#[test]
fn an_edit_that_the_server_refuses_is_not_taken_for_drift() {
    let world = World::new("half-written");
    let pod = |image: &str, spec: Value| json!({"when": format!("object.spec.image == '{image}'"), "merge": {"spec": {"template": {"spec": spec}}}});
    let patches =
        json!([pod(IMAGE, json!({"serviceAccountName": "own"})), pod("no-dns", json!({"dnsPolicy": "None"}))]);
    world.install(&patch_plugin("pods", patches));
    world.apply(&[object("v1", "ServiceAccount", "own", json!({}))]);
    let _operator = world.operator("");
    world.deploy(&function("f", json!({})));
    // Losing the service account takes a write before the apply.
    world.apply(&[function("f", json!({"image": "no-dns"}))]);
    world.status("f", "Rejected");
    linger();
    let is_real = |write: &&String| write.contains("/deployments/") && !write.contains("dryRun");
    assert_eq!(world.writes().iter().filter(is_real).count(), 1, "{:#?}", world.writes());
    assert!(!world.events().iter().any(|line| line.contains("DriftRepaired")), "{:#?}", world.events());
}

#[test]
fn a_refusal_does_not_turn_a_service_from_the_pods_that_serve() {
    let world = World::new("half-renamed");
    let labels = json!({"faas_function": "f-new"});
    let renamed = json!({"metadata": {"name": "f-new"}, "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}}});
    let when = "object.spec.image == 'new'";
    world.install(&patch_plugin(
        "rename",
        json!([
            {"when": when, "merge": renamed},
            {"when": when, "target": {"kind": "Service"}, "merge": {"spec": {"selector": labels}}},
        ]),
    ));
    let _operator = world.operator("");
    world.with_kubelet(|| {
        world.apply(&[function("f", json!({}))]);
        world.status("f", "Applied");
    });
    let selector = world.get("service/f")["spec"]["selector"].clone();
    world.deploy(&function("f", json!({"image": "new"})));
    world.apply(&[function("f", json!({"image": "new", "secrets": ["missing"]}))]);
    world.status("f", "SecretMissing");
    assert_eq!(world.get("service/f")["spec"]["selector"], selector);
    assert!(world.get("deploy/f").is_object() && world.get("deploy/f-new").is_object());
}

#[test]
fn a_second_operator_leaves_a_refused_functions_repairs_to_the_first() {
    let world = World::new("two-holders");
    let _first = world.operator("--shard a");
    world.deploy(&function("f", json!({"image": "old"})));
    let _second = world.operator("--shard b");
    let refuse = || {
        world.apply(&[function("f", json!({"secrets": ["missing"]}))]);
        world.status("f", "SecretMissing");
    };
    refuse();
    world.deploy(&function("f", json!({})));
    refuse();
    world.repairs_image("f");
    world.settle();
    assert_eq!(world.writes().iter().filter(|write| write.contains("fnsmith-accepted-")).count(), 2);
    assert!(!world.events().iter().any(|line| line.contains("not repaired")), "{:#?}", world.events());
}

#[test]
fn repairs_go_on_in_each_shard_that_a_refused_function_moves_to() {
    let world = World::new("moving");
    let first = world.operator("--shard a");
    world.deploy(&function("f", json!({})));
    world.apply(&[function("f", json!({"secrets": ["missing"]}))]);
    world.status("f", "SecretMissing");
    first.stop();
    for shard in ["b", "c"] {
        let operator = world.operator(&format!("--shard {shard}"));
        let is_its_own =
            |child: &Value| child.annotation("fnsmith.dev/operator") == Some(&format!("moving-home/fnsmith-{shard}"));
        world.until("deploy/f", is_its_own);
        world.repairs_image("f");
        operator.stop();
    }
}

#[test]
fn what_was_accepted_is_saved_once_and_lives_as_long_as_its_function() {
    let world = World::new("records");
    let operator = world.operator("");
    for name in ["deleted", "deleted-unseen", "denied", "edited"] {
        world.deploy(&with_memory(name, "4Gi"));
    }
    world.settle();
    let saves = || {
        world.writes().iter().filter(|write| write.starts_with("patch") && write.contains("fnsmith-accepted-")).count()
    };
    assert_eq!((saves(), world.records().len()), (4, 4));
    world.repairs_image("denied");
    world.kubectl("delete functions.openfaas.com/deleted");
    eventually(|| world.records().len(), |count| *count == 3);
    assert_eq!(saves(), 4);
    world.kubectl(&format!("delete {RECORDS} -n {}", world.home));
    eventually(|| world.records().len(), |count| *count == 3);

    // An earlier release has saved nothing.
    world.install(&memory_cap("deny", json!([])));
    world.status("denied", "PolicyDenied");
    world.rollout_until(|state| state["phase"] == "complete");
    operator.stop();
    world.kubectl("delete functions.openfaas.com/deleted-unseen");
    world.apply(&[with_memory("edited", "5Gi")]);
    for record in world.records().iter().filter(|record| !record.to_string().contains("deleted-unseen")) {
        world.kubectl(&format!("delete configmap {} -n {}", record.name(), world.home));
    }
    let _operator = world.operator("");
    world.event(&["edited", "its children are not repaired while it is refused"]);
    world.repairs_image("denied");
    let is_only_denied = |records: &Vec<Value>| matches!(&records[..], [one] if one.to_string().contains("denied"));
    eventually(|| world.records(), is_only_denied);
}

#[test]
fn a_function_is_deployed_and_told_if_what_was_accepted_cannot_be_saved() {
    let world = World::new("unaccepted").with_proxy();
    let _operator = world.operator("");
    world.deploy(&function("f", json!({"image": "saved"})));
    world.proxy().fail(usize::MAX, Fault::Answer(403, "exceeded quota"), |call| {
        call.is_write() && call.has("fnsmith-accepted-")
    });
    world.deploy(&function("f", json!({})));
    world.event(&["Warning", "what was accepted is not saved", "exceeded quota"]);
    // The saved one is older, and must not come back.
    world.apply(&[function("f", json!({"secrets": ["missing"]}))]);
    world.status("f", "SecretMissing");
    world.repairs_image("f");
}

#[test]
fn owners_cannot_stop_repairs_where_the_operator_says_so() {
    let world = World::new("overrides");
    let _operator = world.operator("--no-owner-overrides");
    let annotations = json!({"fnsmith.dev/suspend": "true", "fnsmith.dev/drift": "report"});
    world.deploy(&merged(function("f", json!({})), json!({"metadata": {"annotations": annotations}})));
    world.repairs_image("f");
    world.event(&["Warning", "fnsmith.dev/suspend is ignored"]);
    world.event(&["Warning", "fnsmith.dev/drift is ignored"]);
    world.install(&pod_plugin("class", json!({"enableServiceLinks": true})));
    world.until("deploy/f", |deployment| pod(deployment)["enableServiceLinks"] == true);
}

#[test]
fn diff_ignores_what_the_installed_operator_ignores() {
    let world = World::new("overrides-diff");
    let suspended = json!({"metadata": {"annotations": {"fnsmith.dev/suspend": "true"}}});
    world.apply(&[merged(function("f", json!({})), suspended)]);
    assert_holds(&world.diff("", &[]).stdout, &["suspended"]);
    let labels = json!({"app.kubernetes.io/name": "fnsmith"});
    let container = json!({"name": "c", "image": "c", "args": ["operator", "--no-owner-overrides"]});
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [container]}});
    let spec = json!({"replicas": 0, "selector": {"matchLabels": labels}, "template": template});
    world.install(&object("apps/v1", "Deployment", "fnsmith", json!({"metadata": {"labels": labels}, "spec": spec})));
    assert_holds(&world.diff("", &[]).says(1, &[]).stdout, &["+ Deployment"]);
}
