//! How a workload is doing. The status, `doctor`, the metrics and the rollout all ask [`judge`].
//!
//! ```text
//! workload -> Progress::observe -> Wait --+
//!    `------> its pods, if read -> Pods --+--> judge -> WorkloadState
//! ```

mod container;
mod fault;
mod pod;
mod pods;
mod progress;
pub(crate) mod times;

use std::time::Duration;

use fnsmith_object::{Cause, Object, Reason, Workload, text};
use jiff::Timestamp;
use serde_json::Value;

use self::{fault::Fault, times::Look};
pub use self::{
    pods::Pods,
    progress::{Progress, Wait},
};
pub(crate) use self::{pods::REVISION_ANNOTATION, progress::has_rolled};

/// How long a workload may have no pod because the server refuses them. A new namespace lacks its service
/// account for a moment, but no old pod is left whose end could free a quota.
const REFUSAL_PATIENCE: Duration = Duration::from_secs(30);

/// What is the matter with a workload.
#[derive(Clone, Debug, PartialEq)]
pub struct Trouble {
    /// It has no counts, times or pod names, so it stays the same while the trouble does.
    pub cause: Cause,
    /// What Kubernetes says of one pod, in its own words.
    pub detail: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum WorkloadState {
    /// It is scaled to zero.
    Idle,
    /// All its pods are new and available. For one that is paused or updated by hand, some pod is available.
    Available,
    /// It lacks pods, and may yet get them.
    Waiting(Trouble),
    /// It is paused or updated by hand, so no deadline applies, and has no available pod.
    Down(Trouble),
    /// It is past its deadline, or keeps crashing.
    Stalled(Trouble),
}

impl WorkloadState {
    /// A Function is as well as its worst workload. Without any, nothing is missing.
    pub fn worst(states: impl IntoIterator<Item = Self>) -> Self {
        let badness = |state: &Self| match state {
            Self::Idle => 0,
            Self::Available => 1,
            Self::Waiting(_) => 2,
            Self::Down(_) => 3,
            Self::Stalled(_) => 4,
        };
        states.into_iter().max_by_key(badness).unwrap_or(Self::Available)
    }

    pub fn trouble(&self) -> Option<&Trouble> {
        match self {
            Self::Idle | Self::Available => None,
            Self::Waiting(trouble) | Self::Down(trouble) | Self::Stalled(trouble) => Some(trouble),
        }
    }
}

/// `workload` must be one that [counts its pods](Workload::counts_pods).
pub fn judge(workload: Workload<'_>, pods: &Pods, wait: Wait) -> WorkloadState {
    if workload.is_scaled_to_zero() {
        return WorkloadState::Idle;
    }
    // Until the controller has seen a new template, the status is that of the old one.
    let is_seen = workload.is_observed() || wait.is_template_seen;
    let fault = pods.fault(workload).filter(|_| is_seen);
    if !workload.rolls_by_itself() {
        if !workload.lacks_all_pods() {
            return WorkloadState::Available;
        }
        let lack = "has no available pod, and is paused or updated by hand";
        return WorkloadState::Down(explain(workload, fault, Reason::PodsUnavailable, lack));
    }

    let is_stalled = if is_seen && workload.has_all_pods() {
        // A pod may be ready between two crashes. That ends no trouble, and starts no stall.
        if fault.as_ref().is_none_or(|fault| fault.crash.is_none()) {
            return WorkloadState::Available;
        }
        wait.was_stalled
    } else {
        // A rollback does not restart a Deployment's own clock, so its verdict serves only where ours began late.
        let trusts_verdict = is_seen && !wait.saw_roll_begin;
        let is_overdue = wait.length >= times::deadline(workload) || trusts_verdict && has_timed_out(workload);
        is_stalled(workload, fault.as_ref(), wait, is_overdue)
    };
    if !is_stalled {
        let lack = "waits for its pods to become available";
        return WorkloadState::Waiting(explain(workload, fault, Reason::Progressing, lack));
    }
    let lack = if is_seen {
        "did not get its pods within its deadline"
    } else {
        "was not seen by its controller within its deadline"
    };
    let mut trouble = explain(workload, fault, Reason::ProgressDeadlineExceeded, lack);
    // Not sooner, or every slow start would cost one more write of the status.
    if pods.are_forbidden() && !trouble.cause.reason.is_pod_fault() {
        trouble.cause.message += "; fnsmith may not list its pods and ReplicaSets, so it cannot say why";
    }
    WorkloadState::Stalled(trouble)
}

/// Why one pod is not ready, if its status tells. This serves for workloads that [`judge`] cannot.
pub fn explain_pod(pod: &Value, now: Timestamp) -> Option<Trouble> {
    let Fault { reason, message, detail, .. } = pod::fault(pod, &[], Look { now, longest_start: Duration::ZERO })?;
    Some(Trouble { cause: Cause::new(reason, message), detail })
}

/// For a workload that lacks pods.
fn is_stalled(workload: Workload<'_>, fault: Option<&Fault>, wait: Wait, is_overdue: bool) -> bool {
    let is_refused = fault.is_some_and(|fault| fault.reason == Reason::PodsNotCreated);
    if is_refused && workload.pods().all == 0 && wait.length >= REFUSAL_PATIENCE {
        return true;
    }
    if !wait.has_rolled {
        return is_overdue;
    }
    // A pod that is ready between its crashes may never be missing for a whole deadline.
    if fault.is_some_and(Fault::is_crash_loop) {
        return true;
    }
    let pods_fail = fault.is_some_and(|fault| !fault.reason.is_lack_of_room());
    is_overdue && (pods_fail || workload.lacks_all_pods())
}

/// The Deployment's own verdict. It lingers for a moment after the template has changed, so its time counts.
fn has_timed_out(workload: Workload<'_>) -> bool {
    let Some(condition) = workload.object.condition("Progressing") else { return false };
    text(&condition["reason"]) == "ProgressDeadlineExceeded"
        && times::read(&condition["lastUpdateTime"]) > times::template_written(workload)
}

/// The pods' fault if one was found, or else what the workload alone shows.
fn explain(workload: Workload<'_>, fault: Option<Fault>, reason: Reason, lack: &str) -> Trouble {
    let id = workload.object.id();
    if let Some(Fault { reason, message, detail, .. }) = fault {
        return Trouble { cause: Cause::new(reason, format!("{id} {message}")), detail };
    }
    Trouble { cause: Cause::new(reason, format!("{id} {lack}")), detail: None }
}

#[cfg(test)]
mod samples;
#[cfg(test)]
mod tests;
