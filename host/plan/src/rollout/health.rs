//! What a Function's workloads tell a rollout, which has a deadline of its own and reads no pods.

use fnsmith_object::{Cause, Object, Reason, Workload};
use serde_json::Value;

use crate::health::{Pods, Wait, judge};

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
        } else if workloads.any(|workload| is_in_trouble(&workload)) {
            Self::Unhealthy
        } else {
            Self::Healthy
        }
    }
}

/// Whether a workload's pods are being replaced, while some still serve.
pub fn is_restarting(children: &[Value]) -> bool {
    workloads_that_show_health(children).any(|workload| workload.pods().available > 0 && is_in_trouble(&workload))
}

pub fn explain_unhealthy(children: &[Value]) -> Cause {
    let troubled = workloads_that_show_health(children).find(is_in_trouble);
    let lack = troubled.map_or_else(|| "it was not reconciled".into(), shortfall);
    Cause::new(Reason::NotHealthy, format!("{lack}; the Function's events say why"))
}

/// The workloads whose pods can show whether a template works.
fn workloads_that_show_health<'a>(children: impl IntoIterator<Item = &'a Value>) -> impl Iterator<Item = Workload<'a>> {
    let workloads = children.into_iter().filter_map(Workload::of);
    workloads.filter(|workload| workload.rolls_by_itself() && !workload.is_scaled_to_zero())
}

fn is_in_trouble(workload: &Workload<'_>) -> bool {
    judge(*workload, &Pods::default(), Wait::default()).trouble().is_some()
}

fn shortfall(workload: Workload<'_>) -> String {
    let id = workload.object.id();
    if !workload.is_observed() {
        return format!("the controller of {id} has not seen its change");
    }
    format!("{id} has {} of {} new pods available", workload.pods().new_and_available(), workload.wanted())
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
