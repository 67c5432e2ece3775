//! What an admission policy is shown here is what the API server would show it.
//!
//! FNSMITH_DRAWS and FNSMITH_SEED make a longer or another run.

use std::collections::BTreeMap;

use fnsmith_admitted::{creations, drop_nulls};
use fnsmith_object::{Object, compare::differences, items, text};
use serde_json::{Value, json};

use crate::{
    drawing::{CLUSTER_MATTERS, Dice, Drawer, Server, setting},
    support::*,
};

const KINDS: [&str; 12] = [
    "Deployment",
    "Deployment",
    "StatefulSet",
    "DaemonSet",
    "Job",
    "CronJob",
    "Service",
    "HorizontalPodAutoscaler",
    "PodDisruptionBudget",
    "NetworkPolicy",
    "ConfigMap",
    "Ingress",
];

/// Parts of the paths that only a server can choose.
const CHOSEN: [&str; 11] = [
    "uid",
    "resourceVersion",
    "creationTimestamp",
    "managedFields",
    "clusterIP",
    "ipFamilies",
    "odePort",
    "-hash",
    "metadata.name",
    "generateName",
    "ownerReferences[",
];

/// The server drops these unless their feature gates are on. They are kept here, so that a policy may refuse them.
const GATED: [&str; 9] = [
    "clusterTrustBundle",
    "fileKeyRef",
    "hostnameOverride",
    "podCertificate",
    "procMount",
    "restartPolicy",
    "stopSignal",
    "tolerance",
    "rollingUpdate.maxUnavailable",
];

/// What a pod is given because of these is not worked out here.
const UNFOLLOWED: [&str; 2] = ["resources", "schedulingGates"];

/// With our stand-in for the name of the token's volume.
fn with_stand_in(object: &Value) -> Value {
    let json = object.to_string();
    let name = json.find("kube-api-access-").map(|start| &json[start..start + 21]);
    serde_json::from_str(&name.map_or(json.clone(), |name| json.replace(name, "kube-api-access-xxxxx"))).unwrap()
}

fn mismatches(ours: &Value, theirs: &Value) -> Vec<String> {
    let mut theirs = with_stand_in(theirs);
    drop_nulls(&mut theirs);
    let mut found = Vec::new();
    for place in differences(ours, &theirs) {
        let path = place.path.to_string();
        let is_status = path.starts_with("status") && ours.kind() != "Pod";
        let is_gated = place.new.is_none() && GATED.iter().any(|part| path.contains(part));
        if !is_status && !is_gated && !CHOSEN.iter().any(|part| path.contains(part)) {
            found.push(format!("{} {path}: here {}, there {}", ours.kind(), json!(place.old), json!(place.new)));
        }
    }
    found
}

#[test]
fn drawn_objects_get_the_servers_defaults() {
    let world = World::new("defaults");
    world.until("serviceaccount/default", Value::is_object);
    let server = Server::of(&world);
    let (mut count, mut wrong) = (0, BTreeMap::new());
    for index in 0..setting("FNSMITH_DRAWS", 300) {
        let mut drawer = Drawer { server: &server, dice: Dice::of_draw(index), slot: 100 + index % 40 };
        let kind = KINDS[index as usize % KINDS.len()];
        let Some((valid, _)) = server.repair(server.complete(kind, "x", drawer.object(kind))) else { continue };
        // The server drops such a volume with all its mounts, unless its feature gate is on.
        if valid.to_string().contains(r#""image":{"#) {
            continue;
        }
        let pod = fnsmith_sdk::pod_template(&valid).map(|template| {
            let mut spec = template["spec"].clone();
            spec.as_object_mut()
                .unwrap()
                .retain(|key, _| !CLUSTER_MATTERS.iter().chain(&UNFOLLOWED).any(|other| other == key));
            object("v1", "Pod", "p", json!({"spec": spec}))
        });
        for object in [valid].into_iter().chain(pod) {
            let Ok(theirs) = server.send(&object, |collection| collection.dry_run_create(&object)) else { continue };
            let ours = creations(&object, &world.namespace).remove(0);
            wrong.extend(mismatches(&ours, &theirs).into_iter().map(|mismatch| (mismatch, index)));
            count += 1;
        }
    }
    println!("{count} objects");
    assert!(wrong.is_empty() && count > 200, "with the numbers of their draws: {wrong:#?}");
}

#[test]
fn the_pod_of_a_workload_is_the_one_that_its_controller_makes() {
    let world = World::new("made");
    let limits = json!({"limits": {"cpu": "0.5", "memory": "1024Mi"}});
    let mut rendered = render(&[function("d", limits), mesh("s", json!({}))], &[]);
    rendered.retain(|resource| fnsmith_sdk::pod_template(resource).is_some());
    let claim = json!({"metadata": {"name": "data"}, "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}});
    rendered[1]["spec"]["volumeClaimTemplates"] = json!([claim]);
    for workload in rendered {
        let workload = merged(workload, json!({"metadata": {"namespace": world.namespace}}));
        world.try_kubectl("create -f -", &workload.to_string()).ok();
        for ours in &creations(&workload, &world.namespace)[1..] {
            let is_its_own = |object: &&Value| object.name().starts_with(workload.name());
            let list = world.until(ours.kind(), |list| items(&list["items"]).iter().any(|one| is_its_own(&one)));
            let theirs = items(&list["items"]).iter().find(is_its_own).unwrap();
            let mut wrong = mismatches(ours, theirs);
            wrong.retain(|mismatch| !mismatch.contains("deployment.kubernetes.io/"));
            assert_eq!(wrong, [""; 0]);
            assert_eq!(ours.name().split('-').count(), theirs.name().split('-').count());
            assert_eq!(text(&ours["metadata"]["ownerReferences"][0]["kind"]), theirs.controller().unwrap().kind);
        }
    }
}
