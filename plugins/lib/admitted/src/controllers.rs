//! The object that a workload's controller would create first.

use fnsmith_sdk::{Value, json};

use crate::{
    decoding::drop_nulls,
    fill::{UID, fill, items, push, text},
};

/// The stand-ins for the hash of a template, and for the ending of a generated name.
const HASH: &str = "5555555555";
const ENDING: &str = "xxxxx";

/// Its `apiVersion` and kind, where that of the workload is given.
pub fn kind_made_by(api_version: &str, kind: &str) -> Option<(&'static str, &'static str)> {
    match (api_version, kind) {
        ("apps/v1", "Deployment") => Some(("apps/v1", "ReplicaSet")),
        ("batch/v1", "CronJob") => Some(("batch/v1", "Job")),
        ("apps/v1", "DaemonSet" | "ReplicaSet" | "StatefulSet") | ("batch/v1", "Job") => Some(("v1", "Pod")),
        _ => None,
    }
}

/// `workload` has its defaults.
pub(crate) fn made_by(workload: &Value) -> Option<Value> {
    let (kind, name, spec) = (text(&workload["kind"]), text(&workload["metadata"]["name"]), &workload["spec"]);
    let (api_version, made_kind) = kind_made_by(text(&workload["apiVersion"]), kind)?;
    let mut made = match kind {
        "Deployment" => replica_set(name, workload),
        "CronJob" => from_template(&spec["jobTemplate"], json!({"name": format!("{name}-00000000")})),
        "StatefulSet" => stateful_pod(name, spec),
        _ => from_template(
            &spec["template"],
            json!({"generateName": format!("{name}-"), "name": format!("{name}-{ENDING}")}),
        ),
    };
    let owner = json!({
        "apiVersion": workload["apiVersion"],
        "blockOwnerDeletion": true,
        "controller": true,
        "kind": kind,
        "name": name,
        "uid": UID,
    });
    fill(&mut made, json!({"apiVersion": api_version, "kind": made_kind, "metadata": {"ownerReferences": [owner]}}));
    Some(made)
}

/// Of a template's metadata, a controller takes only the labels and the annotations.
fn from_template(template: &Value, mut metadata: Value) -> Value {
    let own = &template["metadata"];
    fill(&mut metadata, json!({"annotations": own["annotations"], "labels": own["labels"]}));
    json!({"metadata": metadata, "spec": template["spec"]})
}

fn replica_set(name: &str, deployment: &Value) -> Value {
    let (spec, hash) = (&deployment["spec"], json!({"pod-template-hash": HASH}));
    let mut made = json!({
        "metadata": {
            "annotations": deployment["metadata"]["annotations"],
            "labels": spec["template"]["metadata"]["labels"],
            "name": format!("{name}-{HASH}"),
        },
        "spec": {
            "minReadySeconds": spec["minReadySeconds"],
            "replicas": spec["replicas"],
            "selector": spec["selector"],
            "template": spec["template"],
        },
    });
    drop_nulls(&mut made);
    let labelled = json!({"metadata": {"labels": hash}});
    fill(&mut made, json!({"spec": {"selector": {"matchLabels": hash}, "template": labelled}}));
    fill(&mut made, labelled);
    made
}

fn stateful_pod(set: &str, spec: &Value) -> Value {
    let index = spec["ordinals"]["start"].as_u64().unwrap_or(0);
    let name = format!("{set}-{index}");
    let labels = json!({
        "apps.kubernetes.io/pod-index": index.to_string(),
        "controller-revision-hash": format!("{set}-{HASH}"),
        "statefulset.kubernetes.io/pod-name": name,
    });
    let mut pod =
        from_template(&spec["template"], json!({"generateName": format!("{set}-"), "labels": labels, "name": name}));
    fnsmith_sdk::merge(&mut pod["spec"], &json!({"hostname": name, "subdomain": spec["serviceName"], "volumes": null}));
    let claims: Vec<_> =
        items(&spec["volumeClaimTemplates"]).iter().map(|claim| text(&claim["metadata"]["name"])).collect();
    for claim in &claims {
        let volume = json!({"name": claim, "persistentVolumeClaim": {"claimName": format!("{claim}-{name}")}});
        push(&mut pod["spec"], "volumes", volume);
    }
    for volume in items(&spec["template"]["spec"]["volumes"]) {
        if !claims.contains(&text(&volume["name"])) {
            push(&mut pod["spec"], "volumes", volume.clone());
        }
    }
    pod
}
