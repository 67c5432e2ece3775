//! The object that a workload's controller would create first.

use fnsmith_sdk::{Value, json, pod_template};

use crate::{
    decoding::drop_nulls,
    fill::{UID, fill, items, push, text},
};

/// The stand-ins for the hash of a template, and for the ending of a generated name.
const HASH: &str = "5555555555";
const ENDING: &str = "xxxxx";

/// The `apiVersion` and kind of each object on the way from `resource` to its first pod, in order.
pub fn kinds_made_by(resource: &Value) -> &'static [(&'static str, &'static str)] {
    const POD: (&str, &str) = ("v1", "Pod");
    match (text(&resource["apiVersion"]), text(&resource["kind"])) {
        _ if pod_template(resource).is_none() => &[],
        ("apps/v1", "Deployment") => &[("apps/v1", "ReplicaSet"), POD],
        ("batch/v1", "CronJob") => &[("batch/v1", "Job"), POD],
        // A custom kind with a template makes pods of it too, in one way or another.
        _ => &[POD],
    }
}

/// `workload` has its defaults.
pub(crate) fn made_by(workload: &Value) -> Option<Value> {
    let (kind, name, spec) = (text(&workload["kind"]), text(&workload["metadata"]["name"]), &workload["spec"]);
    let (api_version, made_kind) = kinds_made_by(workload).first()?;
    let mut made = match (kind, *made_kind) {
        (_, "ReplicaSet") => replica_set(name, workload),
        (_, "Job") => from_template(&spec["jobTemplate"], json!({"name": format!("{name}-00000000")})),
        ("StatefulSet", _) => stateful_pod(name, spec),
        _ => from_template(
            pod_template(workload)?,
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
