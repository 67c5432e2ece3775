//! What carrying out a plan would do to a Function's pods.

use fnsmith_object::{Object, ObjectRef, Workload};
use serde_json::Value;

use crate::{
    plan::{Plan, Step},
    rollout::showing_health,
};

/// One write, and the object as the API server would store it.
pub struct Preview<'a> {
    pub step: Step<'a>,
    pub stored: Value,
}

/// From the least to the most disruptive.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum PodEffect {
    None,
    /// A workload is made, and no pod that runs now is touched.
    Starts,
    /// A workload that has pods replaces them, or is deleted.
    Restarts,
}

pub struct Impact<'a> {
    pub previews: Vec<Preview<'a>>,
    /// The children that would be deleted.
    pub pruned: Vec<ObjectRef>,
    pub pods: PodEffect,
    /// The Function has a workload that can show its health, and would have none.
    pub(crate) loses_workload: bool,
}

impl<'a> Impact<'a> {
    /// `previews` has one entry for each step of `plan`. `owned` are the children that fnsmith manages for the Function.
    pub fn of(plan: &Plan<'_>, previews: Vec<Preview<'a>>, owned: &[Value]) -> Self {
        let pruned: Vec<_> = owned.iter().filter(|child| plan.leads_to_pruning(child)).collect();
        let pods = if pruned.iter().filter_map(|child| Workload::of(child)).any(|old| !old.is_scaled_to_zero()) {
            PodEffect::Restarts
        } else {
            previews.iter().map(effect_on_pods).max().unwrap_or(PodEffect::None)
        };
        let kept = plan.unchanged().filter_map(|child| child.live.as_ref());
        let afterwards = kept.chain(previews.iter().map(|preview| &preview.stored));
        let loses_workload = showing_health(owned).next().is_some() && showing_health(afterwards).next().is_none();
        Self { previews, pruned: pruned.into_iter().map(Object::id).collect(), pods, loses_workload }
    }
}

fn effect_on_pods(Preview { step, stored }: &Preview<'_>) -> PodEffect {
    let Some(new) = Workload::of(stored) else { return PodEffect::None };
    let Some(old) = step.child.live.as_ref().and_then(Workload::of) else { return PodEffect::Starts };
    let keeps_old_pods = stored.spec()["paused"] == true || stored.spec()["updateStrategy"]["type"] == "OnDelete";
    if old.template == new.template || old.is_scaled_to_zero() || keeps_old_pods {
        PodEffect::None
    } else {
        PodEffect::Restarts
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::samples::{applied, deployment, plan, service};

    /// The effect on pods, the number of pruned children, and whether the workload is lost.
    fn impact(before: &[Value], after: &[Value]) -> (PodEffect, usize, bool) {
        let live: Vec<_> = before.iter().map(applied).collect();
        let plan = plan(after, &live);
        let previews = plan.steps().map(|step| Preview { step, stored: step.change.body.clone() }).collect();
        let impact = Impact::of(&plan, previews, &live);
        (impact.pods, impact.pruned.len(), impact.loses_workload)
    }

    #[test]
    fn pods_restart_when_their_template_changes_or_their_workload_is_replaced() {
        let before = [deployment("f", "a"), service("f")];
        assert_eq!(impact(&before, &before), (PodEffect::None, 0, false));
        assert_eq!(impact(&before, &[deployment("f", "a"), service("g")]), (PodEffect::None, 1, false));
        assert_eq!(impact(&[], &before), (PodEffect::Starts, 0, false));
        assert_eq!(impact(&before, &[deployment("f", "b"), service("f")]), (PodEffect::Restarts, 0, false));
        assert_eq!(impact(&before, &[deployment("g", "a"), service("f")]), (PodEffect::Restarts, 1, false));
        assert_eq!(impact(&before, &[service("f")]), (PodEffect::Restarts, 1, true));
    }

    #[test]
    fn no_pod_restarts_in_a_workload_that_has_none_or_keeps_its_old_ones() {
        let with = |name: &str, image: &str, spec: &Value| {
            let mut workload = deployment(name, image);
            fnsmith_sdk::merge(&mut workload["spec"], spec);
            [workload]
        };
        let idle = json!({"replicas": 0});
        for spec in [&idle, &json!({"paused": true}), &json!({"updateStrategy": {"type": "OnDelete"}})] {
            assert_eq!(impact(&with("f", "a", spec), &with("f", "b", spec)).0, PodEffect::None, "{spec}");
        }
        assert_eq!(impact(&with("f", "a", &idle), &[service("f")]), (PodEffect::None, 1, false));
    }
}
