//! How long a workload has waited for pods, and when to look at it again.

use std::time::Duration;

use fnsmith_object::{LocalHash, Object, Workload};
use jiff::Timestamp;

use super::{WorkloadState, times};

/// Most pods start within this, and so are never read.
const FIRST_LOOK: Duration = Duration::from_secs(5);
const SHORTEST_PAUSE: Duration = Duration::from_secs(3);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

/// What earlier looks at a workload add to its object.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Wait {
    /// Since it began to lack pods, or since its new, available pods last reached a new high.
    pub(super) length: Duration,
    /// The roll to its present template has finished, so what it lacks now it has lost, or gained by scaling.
    pub(super) has_rolled: bool,
}

/// What the operator remembers of one workload.
#[derive(Clone, Debug)]
pub struct Progress {
    template: LocalHash,
    has_rolled: bool,
    /// The most new, available pods since the wait began. A pod that comes and goes is no progress.
    high: i64,
    /// `None` while it lacks nothing.
    waiting_since: Option<Timestamp>,
    /// Its pods were failing at the last look, or may have been before this process started.
    is_suspect: bool,
    rolls_by_itself: bool,
}

impl Progress {
    /// For a workload that this process has not seen before. Its managed fields tell how long it has waited.
    pub fn recall(workload: Workload<'_>) -> Self {
        let has_rolled = has_rolled(workload);
        let is_waiting = workload.is_observed() && !workload.has_all_pods();
        Self {
            template: LocalHash::of(workload.template),
            has_rolled,
            high: workload.pods().new_and_available(),
            waiting_since: last_progress(workload, has_rolled).filter(|_| is_waiting),
            is_suspect: is_waiting,
            rolls_by_itself: workload.rolls_by_itself(),
        }
    }

    /// Takes in the workload as it is now.
    pub fn observe(&mut self, workload: Workload<'_>, now: Timestamp) -> Wait {
        let template = LocalHash::of(workload.template);
        if template != self.template {
            *self = Self { template, has_rolled: false, high: 0, waiting_since: None, is_suspect: false, ..*self };
        }
        // The deadline starts afresh when a pause ends.
        if workload.rolls_by_itself() != self.rolls_by_itself {
            self.rolls_by_itself = workload.rolls_by_itself();
            self.waiting_since = None;
        }
        if workload.is_observed() {
            self.has_rolled = workload.has_all_pods() || deployment_has_rolled(workload).unwrap_or(self.has_rolled);
            let available = workload.pods().new_and_available();
            if available > self.high || self.waiting_since.is_none() {
                self.high = available;
                self.waiting_since = Some(now);
            }
        }
        let since = *self.waiting_since.get_or_insert(now);
        Wait { length: times::between(since, now), has_rolled: self.has_rolled }
    }

    /// Whether its pods are worth a request.
    pub fn wants_pods(&self, workload: Workload<'_>, wait: Wait) -> bool {
        let has_waited = wait.length >= FIRST_LOOK && !workload.has_all_pods();
        workload.is_observed() && (self.is_suspect || has_waited)
    }

    /// Whether the status may name a fault of its pods, which a look without them would take back.
    pub fn is_suspect(&self) -> bool {
        self.is_suspect
    }

    /// Takes in the judgement, and says when to judge again. No watch tells of pods or of a deadline.
    pub fn conclude(&mut self, workload: Workload<'_>, wait: Wait, state: &WorkloadState) -> Option<Duration> {
        let Some(trouble) = state.trouble() else {
            self.waiting_since = None;
            self.high = workload.pods().new_and_available();
            self.is_suspect = false;
            return None;
        };
        self.is_suspect |= trouble.cause.reason.is_pod_fault();
        let until_deadline = times::deadline(workload).checked_sub(wait.length).filter(|left| !left.is_zero());
        if !workload.is_observed() {
            return until_deadline;
        }
        let pause = if workload.has_all_pods() {
            // A pod that crashed is ready again, and has only to last.
            SHORTEST_PAUSE
        } else {
            (wait.length / 4).clamp(SHORTEST_PAUSE, LONGEST_PAUSE).max(FIRST_LOOK.saturating_sub(wait.length))
        };
        Some(until_deadline.map_or(pause, |left| left.min(pause)))
    }
}

/// Whether the workload alone shows that the roll to its present template has finished.
pub(crate) fn has_rolled(workload: Workload<'_>) -> bool {
    let says_so = deployment_has_rolled(workload).unwrap_or_else(|| stateful_set_has_rolled(workload));
    workload.is_observed() && (workload.has_all_pods() || says_so)
}

/// `None` if the workload has no such condition.
fn deployment_has_rolled(workload: Workload<'_>) -> Option<bool> {
    let progressing = workload.object.condition("Progressing")?;
    Some(workload.pods().old() == 0 && progressing["reason"] == "NewReplicaSetAvailable")
}

/// This holds from the start for a StatefulSet's first template, so it serves only where nothing else is known.
fn stateful_set_has_rolled(workload: Workload<'_>) -> bool {
    let status = workload.object.status();
    let wanted = &status["updateRevision"];
    workload.pods().old() == 0 && wanted.is_string() && status["currentRevision"] == *wanted
}

/// A time that is no earlier than the last progress, so that a restart never brings a deadline forward.
fn last_progress(workload: Workload<'_>, has_rolled: bool) -> Option<Timestamp> {
    if workload.pods().new_and_available() > 0 {
        return times::last_written(workload);
    }
    if !has_rolled {
        // This turns true when a pause ends.
        let progressing = workload.object.true_condition("Progressing");
        let resumed = progressing.and_then(|progressing| times::read(&progressing["lastTransitionTime"]));
        return times::template_written(workload).max(resumed);
    }
    match workload.object.condition("Available").filter(|available| available["status"] == "False") {
        Some(lost) => times::read(&lost["lastTransitionTime"]).max(times::template_written(workload)),
        None => times::last_written(workload),
    }
}
