//! The status that the upstream CRDs take: conditions as a map, and what the scale subresource reads.

use fnsmith_sdk::{Cause, Observed, Value, json, merge};

use crate::{
    component::{Component, labels},
    mesh,
};

/// The kinds of children, each with its condition and whether there is always one.
const CHILDREN: [(&str, &str, bool); 4] = [
    ("StatefulSet", "StatefulSetReady", true),
    ("Service", "ServiceReady", true),
    ("HorizontalPodAutoscaler", "HPAReady", false),
    ("VerticalPodAutoscaler", "VPAReady", false),
];

/// `is_ready` is `None` for a child that is not there.
fn entry(condition: &str, is_ready: Option<bool>) -> Value {
    let (status, action) = match is_ready {
        None => ("False", "Create"),
        Some(false) => ("False", "Wait"),
        Some(true) => ("True", "NoAction"),
    };
    json!({"condition": condition, "status": status, "action": action})
}

/// An entry has room for three strings, so fnsmith's reason and message take the places that there are.
fn own_conditions(observed: &Observed, available: i64) -> Value {
    let mut conditions = json!({});
    for standard in observed.conditions(available) {
        if let Some(name) = standard["type"].as_str().filter(|name| *name == "Ready" || standard["status"] == "True") {
            conditions[name] =
                json!({"condition": standard["reason"], "status": standard["status"], "action": standard["message"]});
        }
    }
    conditions
}

pub(crate) fn of(observed: &Observed) -> Value {
    let workload = observed.child("StatefulSet").unwrap_or(&Value::Null);
    let count = |key: &str| workload["status"][key].as_i64().unwrap_or(0);
    let mut conditions = own_conditions(observed, count("availableReplicas"));
    for (kind, condition, is_needed) in CHILDREN {
        let is_ready = kind != "StatefulSet" || workload["spec"]["replicas"] == count("readyReplicas");
        let is_ready = observed.child(kind).map(|_| is_ready);
        if is_needed || is_ready.is_some() {
            conditions[kind] = entry(condition, is_ready);
        }
    }
    let selector: Vec<_> = labels(&observed.function).iter().map(|(key, value)| format!("{key}={value}")).collect();
    json!({"observedGeneration": observed.generation, "conditions": conditions, "replicas": count("replicas"), "selector": selector.join(",")})
}

pub(crate) fn of_mesh(observed: &Observed) -> Value {
    let holds = |part: &Value, condition: &str| part["status"]["conditions"][condition]["status"] == "True";
    let is_ready =
        |part: &Value| holds(part, "Ready") && part["status"]["observedGeneration"] == part["metadata"]["generation"];
    // A pipeline serves only while each of its parts does.
    let mut parts = live_parts(observed).peekable();
    let is_serving = parts.peek().is_some() && parts.all(|part| holds(part, "Healthy"));
    let conditions = own_conditions(&with_new_parts_awaited(observed), is_serving.into());
    let mut is_whole = conditions["Ready"]["status"] == "True";
    let mut status = json!({"observedGeneration": observed.generation, "conditions": conditions});
    for part in mesh::parts(&observed.function).unwrap_or_default() {
        let (kind, name) = (part.component.kind(), part.object_name(&observed.function));
        let live = observed.children.iter().find(|child| child["kind"] == kind && child["metadata"]["name"] == name);
        is_whole &= live.is_some_and(is_ready);
        status[format!("{}Conditions", part.component.word())][&part.name] =
            entry(&format!("{kind}Ready"), live.map(is_ready));
    }
    status["condition"] = entry("MeshReady", Some(is_whole));
    // Upstream's CRD drops `conditions`, so this is the one place that is sure to tell the cause.
    if let Some(Cause { reason, message, .. }) = &observed.failure {
        status["condition"]["action"] = format!("{reason}: {message}").into();
    }
    // Or else such a status would be written again by each new leader.
    let mut as_upstream_keeps_it = status.clone();
    merge(&mut as_upstream_keeps_it, &json!({"conditions": null}));
    if as_upstream_keeps_it == observed.previous { as_upstream_keeps_it } else { status }
}

/// The host takes a part with no status for no evidence, but each of ours is about to get one.
fn with_new_parts_awaited(observed: &Observed) -> Observed {
    let new = live_parts(observed).find(|part| part["status"].is_null());
    let mut observed = observed.clone();
    if let Some(part) = new.filter(|_| observed.failure.is_none()) {
        let [kind, name] = [&part["kind"], &part["metadata"]["name"]].map(|text| text.as_str().unwrap_or_default());
        observed.waiting.get_or_insert(Cause::new("PartNotReady", format!("its {kind} `{name}` has no status yet")));
    }
    observed
}

/// A plugin may have given the mesh other children too.
fn live_parts(observed: &Observed) -> impl Iterator<Item = &Value> {
    observed.children.iter().filter(|child| Component::ALL.iter().any(|component| child["kind"] == component.kind()))
}
