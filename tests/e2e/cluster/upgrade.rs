//! This operator, started on a cluster that the released one left behind.

use std::fs;

use fnsmith_object::{items, text};
use fnsmith_sandbox::Bytes;
use serde_json::{Value, json};

use crate::support::*;

fn released_cluster() -> Value {
    let packed = fs::read(root().join("tests/cases/released/cluster.json.gz")).unwrap();
    serde_json::from_slice(&fnsmith_pipeline::gunzip(&packed, Bytes(64 << 20)).unwrap()).unwrap()
}

/// Creates a saved object again, and gives its new uid.
fn restore(world: &World, saved: &Value) -> String {
    let allocated = json!({"metadata": {"uid": null, "resourceVersion": null, "managedFields": null}, "status": null});
    let mut object = merged(saved.clone(), allocated);
    if saved["kind"] == "Service" {
        object = merged(object, json!({"spec": {"clusterIP": null, "clusterIPs": null}}));
    }
    let uid = world.cluster.kubectl("create -f - -o jsonpath={.metadata.uid}", &object.to_string()).ok();

    let metadata = &saved["metadata"];
    let what = format!("{}/{} -n {}", text(&saved["kind"]), text(&metadata["name"]), text(&metadata["namespace"]));
    let what = what.replace("Function/", "functions.openfaas.com/");
    if saved["kind"] == "Function" {
        world.patch(&format!("{what} --subresource status"), json!({"status": saved["status"]}));
    }
    world.patch(
        &what,
        json!([{"op": "replace", "path": "/metadata/managedFields", "value": metadata["managedFields"]}]),
    );
    uid
}

fn restored_world() -> World {
    let world = World::with_home(Cluster::shared(), "fn-0", "op-0");
    let mut cluster = released_cluster();
    for function in items(&cluster["functions"].take()) {
        let new_uid = restore(&world, function);
        // Owner references and managed fields both name the Function's uid.
        let renamed = cluster.to_string().replace(text(&function["metadata"]["uid"]), &new_uid);
        cluster = serde_json::from_str(&renamed).unwrap();
    }
    for (list, api_version, kind) in
        [("deployments", "apps/v1", "Deployment"), ("services", "v1", "Service"), ("configmaps", "v1", "ConfigMap")]
    {
        for saved in items(&cluster[list]) {
            restore(&world, &merged(saved.clone(), json!({"apiVersion": api_version, "kind": kind})));
        }
    }
    world
}

#[test]
fn an_upgrade_keeps_the_good_revision_and_the_halt_and_restarts_no_pod() {
    let world = restored_world();
    world.with_kubelet(|| {
        let available = || world.kubectl("get deploy -o jsonpath={.items[*].status.availableReplicas}");
        eventually(available, |counts| counts == "4 2 2");
        // A template that changed and changed back would leave a ReplicaSet behind.
        let workloads = || {
            let uids = world.kubectl("get replicasets,pods,deploy,svc -o jsonpath={.items[*].metadata.uid}");
            (uids, world.kubectl("get deploy,svc -o jsonpath={.items[*].spec}"))
        };
        let before = workloads();
        assert!(before.1.contains("spot") && !before.1.contains("pool"), "{}", before.1);

        let operator = world.operator("--shard default");
        world.settle();
        assert_holds(&world.rollout("status --watch").says(1, &[]).stdout, &["halted", "last good  3c28deb8778a"]);
        assert_eq!(workloads(), before);

        // The released built-ins still serve new Functions and repair drift.
        world.deploy(&function("new", json!({})));
        let new = world.get("deploy/new");
        assert_eq!(json!([pod(&new)["tolerations"][0]["key"], pod(&new)["nodeSelector"]]), json!(["spot", null]));
        world.kubectl("delete functions.openfaas.com/new");
        world.patch("svc/f-1", json!({"spec": {"selector": {"faas_function": "other"}}}));
        eventually(workloads, |now| *now == before);

        // Without the broken plugin, this release's built-ins take over from the saved ones.
        world.kubectl("delete configmap broken -n op-0");
        assert_holds(&world.rollout("status --watch").ok(), &["complete"]);
        world.settle();
        assert_eq!(workloads(), before);
        assert!(!operator.log().contains("ERROR"), "{}", operator.log());
    });
}
