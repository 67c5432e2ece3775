//! Whether a Function's workloads run their current pod template.

use fnsmith_object::{Cause, Object, Reason, Workload};
use serde_json::Value;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Health {
    Healthy,
    Unhealthy,
    /// The Function is gone, paused or at zero replicas, and so proves nothing.
    NotApplicable,
}

impl Health {
    pub fn of<'a>(children: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut workloads = workloads_that_show_health(children).peekable();
        if workloads.peek().is_none() {
            Self::NotApplicable
        } else if workloads.all(|workload| shortfall(workload).is_none()) {
            Self::Healthy
        } else {
            Self::Unhealthy
        }
    }
}

/// Whether a workload's pods are being replaced, while some still serve.
pub fn is_restarting(children: &[Value]) -> bool {
    workloads_that_show_health(children).any(|workload| workload.pods().available > 0 && shortfall(workload).is_some())
}

pub fn explain_unhealthy(children: &[Value]) -> Cause {
    let lack =
        workloads_that_show_health(children).find_map(shortfall).unwrap_or_else(|| "it was not reconciled".into());
    Cause::new(Reason::NotHealthy, format!("{lack}; the events of its pods say why"))
}

/// The workloads whose pods can show whether a template works.
fn workloads_that_show_health<'a>(children: impl IntoIterator<Item = &'a Value>) -> impl Iterator<Item = Workload<'a>> {
    let workloads = children.into_iter().filter_map(Workload::of);
    workloads.filter(|workload| workload.rolls_by_itself() && !workload.is_scaled_to_zero())
}

/// What a workload still lacks.
fn shortfall(workload: Workload<'_>) -> Option<String> {
    let object = workload.object;
    if object.observed_generation().unwrap_or(0) < object.generation().unwrap_or(0) {
        return Some(format!("the controller of {} has not seen its change", object.id()));
    }
    let wanted = object.replicas().unwrap_or(1);
    let pods = workload.pods();
    // Old pods count as available too, so they must be gone.
    let old = pods.all - pods.updated;
    let available = (pods.available - old).max(0);
    (old > 0 || available < wanted).then(|| format!("{} has {available} of {wanted} new pods available", object.id()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Health::{self, *};

    #[test]
    fn only_new_pods_that_are_available_make_a_workload_healthy() {
        for kind in ["Deployment", "StatefulSet"] {
            for (wanted, [seen, all, updated, available], expected) in [
                (2, [2, 2, 2, 2], Healthy),
                (2, [1, 2, 2, 2], Unhealthy),
                (2, [2, 3, 1, 2], Unhealthy),
                (2, [2, 2, 2, 1], Unhealthy),
                (1, [2, 2, 1, 1], Unhealthy),
                (0, [2, 0, 0, 0], NotApplicable),
            ] {
                let status = json!({"observedGeneration": seen, "replicas": all, "updatedReplicas": updated, "availableReplicas": available});
                let workload = json!({"apiVersion": "apps/v1", "kind": kind, "metadata": {"generation": 2}, "spec": {"replicas": wanted, "template": {"spec": {"containers": []}}}, "status": status});
                assert_eq!(Health::of(&[workload]), expected, "{kind} {status}");
            }
        }
    }
}
