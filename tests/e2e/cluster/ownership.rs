use serde_json::{Value, json};

use crate::support::*;

fn children(world: &World, name: &str) -> Vec<Value> {
    render(&[merged(function(name, json!({})), json!({"metadata": {"namespace": world.namespace}}))], &[])
}

#[test]
fn an_object_that_is_not_the_functions_is_never_touched() {
    let world = World::new("conflict");
    let _operator = world.operator("");
    world.apply(&children(&world, "f")[1..]);
    let service = world.get("svc/f");
    world.apply(&[function("f", json!({}))]);
    assert_holds(&world.status("f", "ResourceExists"), &["Service conflict/f", "fnsmith.dev/adopt"]);
    assert_eq!([world.get("deploy/f"), world.get("svc/f")], [Value::Null, service.clone()]);

    world.kubectl("annotate functions.openfaas.com/f fnsmith.dev/adopt=true");
    world.applied("f");
    let adopted = world.get("svc/f");
    assert_eq!(adopted["spec"]["clusterIP"], service["spec"]["clusterIP"]);
    let uid = &world.get("functions.openfaas.com/f")["metadata"]["uid"];
    assert_eq!(
        adopted["metadata"]["ownerReferences"],
        json!([{"apiVersion": "openfaas.com/v1", "kind": "Function", "name": "f", "uid": uid, "controller": true}])
    );

    world.apply(&[function("twin", json!({"name": "f", "image": "other"}))]);
    assert_holds(&world.status("twin", "ResourceExists"), &["belongs to Function `f`"]);
    assert_eq!(container(&world.get("deploy/f"))["image"], IMAGE);
}

#[test]
fn create_only_rests_on_the_server_refusing_version_one() {
    let world = World::new("create-only");
    let body = object("v1", "ConfigMap", "c", json!({"metadata": {"resourceVersion": "1"}})).to_string();
    world.try_kubectl("apply --server-side -f -", &body).ok();
    world.try_kubectl("apply --server-side -f -", &body).says(1, &["has been modified"]);
}

#[test]
fn pruning_comes_last_and_a_partly_rejected_update_changes_nothing() {
    let world = World::new("prune");
    let _operator = world.operator("");
    world.deploy(&function("f", json!({})));
    world.kubectl("create quota one --hard services=1");
    world.until("quota/one", |quota| quota["status"]["used"]["services"] == "1");
    for (spec, reason) in
        [(json!({"name": "g", "image": ""}), "InvalidFunction"), (json!({"name": "g"}), "QuotaExceeded")]
    {
        world.apply(&[function("f", spec)]);
        world.status("f", reason);
        assert_eq!(world.kubectl("get deploy,svc -o name"), "deployment.apps/f\nservice/f\n");
    }
    world.kubectl("delete quota one");
    eventually(|| world.kubectl("get deploy,svc -o name"), |names| names == "deployment.apps/g\nservice/g\n");
    world.event(&["Normal Pruned f:", "Service prune/f"]);
}

#[test]
fn every_way_of_deleting_behaves() {
    let world = World::new("deleting");
    let operator = world.operator("");
    ["orphan", "foreground", "again"].iter().for_each(|name| world.deploy(&function(name, json!({}))));
    world.kubectl("annotate functions.openfaas.com/orphan fnsmith.dev/adopt=true");
    world.kubectl("delete functions.openfaas.com/orphan --cascade=orphan");
    world.kubectl("delete functions.openfaas.com/foreground --cascade=foreground");
    world.try_kubectl("replace --force -f -", &function("again", json!({})).to_string()).ok();
    let uid = world.get("functions.openfaas.com/again")["metadata"]["uid"].clone();
    world.settle();
    for kind in ["deploy", "svc"] {
        world.until(&format!("{kind}/foreground"), Value::is_null);
        world.until(&format!("{kind}/again"), |child| child["metadata"]["ownerReferences"][0]["uid"] == uid);
        world.until(&format!("{kind}/orphan"), |child| {
            child.is_object() && child["metadata"]["ownerReferences"].is_null()
        });
    }
    world.kubectl("delete namespace deleting --timeout 120s");
    assert!(!operator.log().contains("Rejected"));
}

#[test]
fn faas_netes_is_taken_over_in_place() {
    let world = World::new("takeover");
    let f = function("f", json!({"environment": {"a": "1", "b": "2"}, "labels": {"com.openfaas.scale.min": "3"}}));
    world.apply(&[f.clone(), function("stuck", json!({}))]);
    let create_old = |name: &str, selector: Value| {
        let uid = &world.get(&format!("functions.openfaas.com/{name}"))["metadata"]["uid"];
        let owner = json!([{"apiVersion": "openfaas.com/v1", "kind": "Function", "name": name, "uid": uid, "controller": true, "blockOwnerDeletion": true}]);
        let leftover = json!({"com.openfaas.function.spec": "{}"});
        let metadata = json!({"metadata": {"ownerReferences": owner, "labels": null, "annotations": {"fnsmith.dev/container": null, "com.openfaas.function.spec": "{}"}}});
        let mut old: Vec<_> = children(&world, name).into_iter().map(|child| merged(child, metadata.clone())).collect();
        let env = json!([{"name": "b", "value": "2"}, {"name": "gone", "value": "x"}, {"name": "a", "value": "1"}]);
        let template = json!({"metadata": {"annotations": leftover, "labels": selector}, "spec": {"containers": [{"name": name, "env": env}]}});
        old[0] = merged(old[0].clone(), json!({"spec": {"replicas": 2, "template": template}}));
        old[0]["spec"]["selector"] = json!({"matchLabels": selector});
        world.try_kubectl("create --field-manager faas-netes -f -", &stream(&old)).ok();
    };
    create_old("f", json!({"faas_function": "f"}));
    create_old("stuck", json!({"controller": "somebody-else"}));
    let before = ["deploy/f", "svc/f", "deploy/stuck"].map(|what| world.get(what));

    let _operator = world.operator("");
    world.applied("f");
    assert_holds(&world.status("stuck", "ImmutableField"), &["spec.selector", "never deletes"]);
    world.settle();
    let after = ["deploy/f", "svc/f", "deploy/stuck"].map(|what| world.get(what));
    for (index, pointer) in
        [(0, "/metadata/uid"), (0, "/spec/selector"), (0, "/spec/replicas"), (1, "/spec/clusterIP"), (2, "/spec")]
    {
        assert_eq!(after[index].pointer(pointer), before[index].pointer(pointer), "{pointer}");
    }
    assert_eq!(after[0]["spec"]["template"], world.as_stored(&render(&[f], &[]))[0]["template"]);
    assert!(!after[..2].iter().any(|child| child.to_string().contains("com.openfaas.function.spec")));
    assert_eq!(world.kubectl("get replicasets -l faas_function=f -o name").lines().count(), 2);
}

#[test]
fn in_a_backlog_a_refused_workload_leaves_nothing_behind() {
    let world = World::new("backlog");
    world.kubectl("create quota none --hard count/deployments.apps=0");
    world.until("quota/none", |quota| quota["status"]["hard"].is_object());
    world.apply(&(0..50).map(|index| function(&format!("f{index}"), json!({}))).collect::<Vec<_>>());
    let _operator = world.operator("");
    let reasons = || world.kubectl("get functions.openfaas.com -o jsonpath={.items[*].status.conditions[0].reason}");
    eventually(reasons, |reasons| reasons.matches("QuotaExceeded").count() == 50);
    assert!(world.writes().iter().any(|write| write.starts_with("delete") && write.contains("/services/")));
    assert_eq!(world.kubectl("get deploy,svc -o name"), "");
}
