//! Whether a Function's workloads run their current pod template.

use fnsmith_pipeline::identity::{ObjectRef, text};
use fnsmith_sdk::Cause;
use serde_json::Value;

use super::waves::Health;
use crate::{cache::Purpose, operator::Operator, plan::suspension};

/// Those that replace their pods by themselves, and have some.
fn can_prove(child: &&Value) -> bool {
    let spec = &child["spec"];
    let is_manual = spec["paused"] == true
        || spec["updateStrategy"]["type"] == "OnDelete"
        || spec["updateStrategy"]["rollingUpdate"]["partition"].as_i64().unwrap_or(0) > 0;
    child["apiVersion"] == "apps/v1"
        && ["Deployment", "StatefulSet"].contains(&text(&child["kind"]))
        && spec["replicas"] != 0
        && !is_manual
}

/// What a workload still lacks.
fn shortfall(workload: &Value) -> Option<String> {
    let count = |key: &str| workload["status"][key].as_i64().unwrap_or(0);
    let (wanted, updated) = (workload["spec"]["replicas"].as_i64().unwrap_or(1), count("updatedReplicas"));
    let is_seen = count("observedGeneration") >= workload["metadata"]["generation"].as_i64().unwrap_or(0);
    // Old pods count as available too, so they must be gone.
    let old = count("replicas") - updated;
    let available = (count("availableReplicas") - old).max(0);
    let id = ObjectRef::of(workload);
    match is_seen {
        false => Some(format!("the controller of {id} has not seen its change")),
        true if old > 0 || available < wanted => Some(format!("{id} has {available} of {wanted} new pods available")),
        true => None,
    }
}

pub(super) fn of_children(children: &[Value]) -> Health {
    let mut workloads = children.iter().filter(can_prove).peekable();
    match workloads.peek().is_some() {
        false => Health::Moot,
        true if workloads.all(|workload| shortfall(workload).is_none()) => Health::Healthy,
        true => Health::Unhealthy,
    }
}

/// None, if the Function is gone, going or suspended.
fn children(operator: &Operator, function: &ObjectRef) -> Option<Vec<Value>> {
    let live = operator.watch(Purpose::Function, function).get(&function.namespace, &function.name)?.value();
    let is_active = live["metadata"]["deletionTimestamp"].is_null() && suspension(&live).is_none();
    is_active.then(|| operator.children_of(text(&live["metadata"]["uid"])))
}

pub(super) fn of(operator: &Operator, function: &ObjectRef) -> Health {
    children(operator, function).map_or(Health::Moot, |children| of_children(&children))
}

/// Its pods are being replaced, and some still serve.
pub(super) fn is_restarting(operator: &Operator, function: &ObjectRef) -> bool {
    let serves = |workload: &Value| workload["status"]["availableReplicas"].as_i64().unwrap_or(0) > 0;
    children(operator, function)
        .unwrap_or_default()
        .iter()
        .filter(can_prove)
        .any(|workload| serves(workload) && shortfall(workload).is_some())
}

pub(super) fn is_active(operator: &Operator, function: &ObjectRef) -> bool {
    children(operator, function).is_some()
}

pub(super) fn explain(operator: &Operator, function: &ObjectRef) -> Cause {
    let children = children(operator, function).unwrap_or_default();
    let lack = children.iter().filter(can_prove).find_map(shortfall).unwrap_or_else(|| "it was not reconciled".into());
    Cause::new("NotHealthy", format!("{lack}; the events of its pods say why"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Health::*, of_children};

    #[test]
    fn only_new_pods_that_are_available_make_a_workload_healthy() {
        for kind in ["Deployment", "StatefulSet"] {
            for (wanted, [seen, all, updated, available], expected) in [
                (2, [2, 2, 2, 2], Healthy),
                (2, [1, 2, 2, 2], Unhealthy),
                (2, [2, 3, 1, 2], Unhealthy),
                (2, [2, 2, 2, 1], Unhealthy),
                (1, [2, 2, 1, 1], Unhealthy),
                (0, [2, 0, 0, 0], Moot),
            ] {
                let status = json!({"observedGeneration": seen, "replicas": all, "updatedReplicas": updated, "availableReplicas": available});
                let workload = json!({"apiVersion": "apps/v1", "kind": kind, "metadata": {"generation": 2}, "spec": {"replicas": wanted}, "status": status});
                assert_eq!(of_children(&[workload]), expected, "{kind} {status}");
            }
        }
    }
}
