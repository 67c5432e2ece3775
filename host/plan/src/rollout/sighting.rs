//! What the caches show of one Function, in the few terms that a rollout needs.

use fnsmith_object::{Cause, LocalHash, Object, Workload};
use jiff::Timestamp;
use serde_json::Value;

use super::{pace::Probes, placement::Mark};
use crate::{
    failing::child_failure,
    health::{Pods, Wait, has_rolled, judge, times},
    marks::OPERATOR_ANNOTATION,
    parts::is_behind,
    untouched::is_active,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Sighting {
    pub(super) uid: LocalHash,
    pub(super) generation: i64,
    /// Its status is about an earlier spec, so a move would bring its owner's edit along.
    pub(super) has_pending_edit: bool,
    /// Some part's status is about an earlier spec, so its workloads do not show yet what was written to it.
    pub(super) has_pending_part: bool,
    /// Of all that plugins see of it.
    pub(super) content: LocalHash,
    pub(super) created: Timestamp,
    pub(super) workloads: Workloads,
    pub(super) mark: Option<Mark>,
    /// The children that report failure, by `KIND/NAME`.
    pub(super) failing: Vec<(String, Cause)>,
}

fn failing<'a>(children: impl IntoIterator<Item = &'a Value>) -> Vec<(String, Cause)> {
    let failure =
        |child: &Value| child_failure(child).map(|cause| (format!("{}/{}", child.kind(), child.name()), cause));
    children.into_iter().filter_map(failure).collect()
}

impl Sighting {
    /// A Function that is suspended or being deleted shows no workloads, since no move reaches them.
    pub fn new(function: &Value, content: LocalHash, children: &[Value]) -> Self {
        // Before a takeover, the status is another operator's.
        let is_ours = children.iter().all(|child| child.annotation(OPERATOR_ANNOTATION).is_some());
        Self {
            uid: LocalHash::of(function.uid()),
            generation: function.generation().unwrap_or(0),
            has_pending_edit: is_ours && is_behind(function),
            has_pending_part: false,
            content,
            created: times::read(&function.metadata()["creationTimestamp"]).unwrap_or_default(),
            workloads: Workloads::of(if is_active(function) { children } else { &[] }),
            mark: Mark::of(children),
            failing: failing(children),
        }
    }

    /// For a Function whose children are Functions too. What it writes to those `parts` shows in their pods, so
    /// `children` are all that is below it.
    pub fn with_parts(mut self, parts: &[Value], children: &[Value]) -> Self {
        self.has_pending_part = parts.iter().any(is_behind);
        self.workloads = Workloads::of(children);
        self.failing = failing(children.iter().filter(|child| parts.iter().all(|part| part.uid() != child.uid())));
        self
    }

    /// Names its pod templates. A reading of pods holds only for the templates that it was made for.
    pub fn templates(&self) -> LocalHash {
        LocalHash::of(&self.workloads.templates)
    }
}

/// Those of a Function's workloads that can show its health, taken together.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Workloads {
    pub(super) wanted: i64,
    /// Old pods count too.
    pub(super) available: i64,
    pub(super) new_and_available: i64,
    pub(super) has_old_pods: bool,
    /// The roll to the present templates has finished, so a pod that is missing was lost, or is one more.
    pub(super) has_rolled: bool,
    /// Their controllers have seen their present specs.
    pub(super) is_observed: bool,
    pub(super) is_stateful: bool,
    /// What is missing, if anything is.
    pub(super) shortfall: Option<String>,
    /// One for each workload.
    pub(super) templates: Vec<LocalHash>,
    pub(super) probes: Probes,
}

impl Workloads {
    fn of(children: &[Value]) -> Self {
        let workloads: Vec<_> = showing_health(children).collect();
        let sum = |count: fn(Workload<'_>) -> i64| workloads.iter().copied().map(count).sum();
        // Those at zero replicas too, so that a scaler changes nothing here.
        let templates = Workload::counting_pods(children).map(|one| LocalHash::of((one.object.name(), one.template)));
        let shortfall = workloads.iter().find_map(|workload| shortfall(*workload));
        // A new workload beside an old one has no earlier template, and so looks rolled from the start.
        let may_have_rolled = workloads.len() == 1 || shortfall.is_none();
        Self {
            wanted: sum(|workload| workload.wanted()),
            available: sum(|workload| workload.pods().available),
            new_and_available: sum(|one| if one.is_observed() { one.pods().new_and_available() } else { 0 }),
            has_old_pods: workloads.iter().any(|workload| workload.pods().old() > 0),
            has_rolled: may_have_rolled && workloads.iter().all(|workload| has_rolled(*workload)),
            is_observed: workloads.iter().all(|workload| workload.is_observed()),
            is_stateful: workloads.iter().any(|workload| workload.object.kind() == "StatefulSet"),
            shortfall,
            templates: templates.collect(),
            probes: Probes::of(&workloads),
        }
    }

    pub(super) fn is_idle(&self) -> bool {
        self.wanted == 0
    }

    pub(super) fn is_serving(&self) -> bool {
        self.available > 0
    }

    /// Whether it wants pods, and all of them are new and available.
    pub(super) fn is_whole(&self) -> bool {
        !self.is_idle() && self.shortfall.is_none()
    }
}

/// The workloads whose pods can show whether a template works.
pub fn showing_health<'a>(children: impl IntoIterator<Item = &'a Value>) -> impl Iterator<Item = Workload<'a>> {
    let workloads = children.into_iter().filter_map(Workload::of);
    workloads.filter(|workload| workload.rolls_by_itself() && !workload.is_scaled_to_zero())
}

fn shortfall(workload: Workload<'_>) -> Option<String> {
    let state = judge(workload, &Pods::default(), Wait::default());
    let cause = &state.trouble()?.cause;
    let id = workload.object.id();
    Some(if cause.reason.is_pod_fault() {
        cause.message.clone()
    } else if workload.is_observed() {
        format!("{id} has {} of {} new pods available", workload.pods().new_and_available(), workload.wanted())
    } else {
        format!("the controller of {id} has not seen its change")
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Workloads;

    #[test]
    fn only_new_pods_that_are_available_make_a_workload_whole() {
        for kind in ["Deployment", "StatefulSet"] {
            for (wanted, [seen, all, updated, available], is_whole, is_serving) in [
                (2, [2, 2, 2, 2], true, true),
                (2, [1, 2, 2, 2], false, true),
                (2, [2, 3, 1, 2], false, true),
                (2, [2, 2, 2, 1], false, true),
                (1, [2, 2, 1, 1], false, true),
                (1, [2, 1, 1, 0], false, false),
                (0, [2, 1, 1, 1], false, false),
            ] {
                let status = json!({"observedGeneration": seen, "replicas": all, "updatedReplicas": updated, "availableReplicas": available});
                let workload = json!({"apiVersion": "apps/v1", "kind": kind, "metadata": {"generation": 2}, "spec": {"replicas": wanted, "template": {"spec": {"containers": []}}}, "status": status});
                let workloads = Workloads::of(&[workload]);
                assert_eq!((workloads.is_whole(), workloads.is_serving()), (is_whole, is_serving), "{kind} {status}");
            }
        }
    }
}
