//! This operator, started on a cluster that the released one left behind.

use std::fs;

use fnsmith_object::{items, sha256, text};
use fnsmith_sandbox::Bytes;
use serde_json::{Value, json};

use crate::support::*;

fn released_cluster(file: &str) -> Value {
    let packed = fs::read(root().join("tests/cases/released").join(file)).unwrap();
    serde_json::from_slice(&fnsmith_pipeline::gunzip(&packed, Bytes(64 << 20)).unwrap()).unwrap()
}

/// Creates a saved object again, and gives its new uid.
fn restore(world: &World, saved: &Value) -> String {
    let allocated = json!({"metadata": {"uid": null, "resourceVersion": null, "managedFields": null}, "status": null});
    let mut object = merged(saved.clone(), allocated);
    if saved["kind"] == "Service" && saved["spec"]["clusterIP"] != "None" {
        object = merged(object, json!({"spec": {"clusterIP": null, "clusterIPs": null}}));
    }
    let uid = world.cluster.kubectl("create -f - -o jsonpath={.metadata.uid}", &object.to_string()).ok();

    let metadata = &saved["metadata"];
    let what = format!("{}/{} -n {}", text(&saved["kind"]), text(&metadata["name"]), text(&metadata["namespace"]));
    let group = text(&saved["apiVersion"]).split('/').next().unwrap();
    let what = what.replace("Function/", &format!("functions.{group}/"));
    if saved["kind"] == "Function" {
        world.patch(&format!("{what} --subresource status"), json!({"status": saved["status"]}));
    }
    world.patch(
        &what,
        json!([{"op": "replace", "path": "/metadata/managedFields", "value": metadata["managedFields"]}]),
    );
    uid
}

/// `number` ends the names of its namespaces.
fn restored_world(file: &str, number: u32) -> World {
    let world = World::with_home(Cluster::shared(), &format!("fn-{number}"), &format!("op-{number}"));
    let mut cluster = released_cluster(file);
    for function in items(&cluster["functions"].take()) {
        let new_uid = restore(&world, function);
        // Owner references and managed fields both name the Function's uid.
        let renamed = cluster.to_string().replace(text(&function["metadata"]["uid"]), &new_uid);
        cluster = serde_json::from_str(&renamed).unwrap();
    }
    for (old_hash, body) in cluster["hashed"].take().as_object().into_iter().flatten() {
        let new_hash = &sha256(text(body).as_bytes())[..20];
        cluster = serde_json::from_str(&cluster.to_string().replace(old_hash, new_hash)).unwrap();
    }
    for (list, api_version, kind) in [
        ("deployments", "apps/v1", "Deployment"),
        ("statefulsets", "apps/v1", "StatefulSet"),
        ("services", "v1", "Service"),
        ("configmaps", "v1", "ConfigMap"),
    ] {
        for saved in items(&cluster[list]) {
            restore(&world, &merged(saved.clone(), json!({"apiVersion": api_version, "kind": kind})));
        }
    }
    world
}

#[test]
fn an_upgrade_keeps_the_good_revision_and_the_halt_and_restarts_no_pod() {
    let world = restored_world("cluster.json.gz", 0);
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

#[test]
fn an_upgrade_in_the_middle_of_a_rollout_keeps_every_family_where_it_is_and_proves_it_again() {
    let world = restored_world("mid-rollout.json.gz", 1);
    // As the upgraded chart does, for the global BackendConfig.
    world.grant("default", &[]);
    let saved = released_cluster("cluster.json.gz");
    for blob in items(&saved["configmaps"]).iter().filter(|one| text(&one["metadata"]["name"]).contains("-blob-")) {
        restore(
            &world,
            &merged(
                blob.clone(),
                json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": world.home}}),
            ),
        );
    }
    let workloads = || items(&world.get("deploy,sts")["items"]).to_vec();
    let changed_since = |before: &[Value]| {
        let changed = workloads().into_iter().zip(before).filter(|(now, then)| now["spec"] != then["spec"]);
        changed.map(|(now, _)| text(&now["metadata"]["name"]).to_owned()).collect::<Vec<_>>()
    };
    world.with_kubelet(|| {
        let before = eventually(workloads, |all| all.len() == 6 && all.iter().all(is_rolled_out));
        assert_eq!(before.iter().filter(|workload| pod(workload)["subdomain"] == "zone").count(), 3);
        let saved = world.rollout_until(|state| state["phase"] == "progressing");

        let operator = world.operator("--shard default --rollout-soak 1h");
        let state = world.rollout_waits_for("to stay healthy");
        assert_eq!(
            (&state["stable"], state["inUse"].as_array().unwrap().contains(&saved["candidate"])),
            (&saved["stable"], true)
        );
        world.settle();
        assert!(changed_since(&before).len() <= 1, "only the canary may change: {:?}", changed_since(&before));

        // The released built-ins of each family still render the last good revision.
        let new = [function("new-o", json!({})), kubeless("new-k", json!({})), mesh("new-m", json!({}))];
        world.apply(&new);
        for name in ["deploy/new-o", "deploy/new-k", "sts/new-m-function"] {
            let workload = world.until(name, Value::is_object);
            assert_eq!(
                json!([pod(&workload)["tolerations"][0]["key"], pod(&workload)["subdomain"]]),
                json!(["spot", null])
            );
        }
        world.rollout("abort").ok();
        world.rollout_until(|state| state["inUse"] == json!([]) && state["waitsFor"] == "");
        assert!(workloads().iter().all(|workload| pod(workload)["subdomain"].is_null()));
        assert!(!operator.log().contains("ERROR"), "{}", operator.log());
        // The saved plugins replace `kubeless`, which must not have its refused kinds watched.
        assert!(!operator.log().contains("KafkaTrigger"), "{}", operator.log());
    });
}
