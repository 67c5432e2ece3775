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
    pub length: Duration,
    /// Its controller has seen its present template, if not yet a later change such as a scale.
    pub(super) is_template_seen: bool,
    /// The roll to that template has finished, so what it lacks now it has lost, or gained by scaling.
    pub(super) has_rolled: bool,
    pub(super) was_stalled: bool,
    /// This process saw the template replace another, so `length` misses no part of the wait.
    pub(super) saw_roll_begin: bool,
}

/// What the operator remembers of one workload with one template.
#[derive(Clone, Debug)]
pub struct Progress {
    template: LocalHash,
    rolls_by_itself: bool,
    /// As of the last look.
    wait: Wait,
    /// `None` while it lacks nothing.
    waiting_since: Option<Timestamp>,
    /// The most new, available pods since the wait began. A pod that comes and goes is no progress.
    high: i64,
    /// It has lost a pod, its pods were seen to fail, or they may have been before this process started.
    is_suspect: bool,
}

impl Progress {
    fn new(workload: Workload<'_>) -> Self {
        Self {
            template: LocalHash::of(workload.template),
            rolls_by_itself: workload.rolls_by_itself(),
            wait: Wait::default(),
            waiting_since: None,
            high: 0,
            is_suspect: false,
        }
    }

    /// For a workload that this process has not seen before. Its managed fields tell how long it has waited, and
    /// its Function's status whether it `was_stalled`.
    pub fn recall(workload: Workload<'_>, was_stalled: bool) -> Self {
        let mut progress = Self::new(workload);
        if !workload.is_observed() {
            return progress;
        }
        let has_rolled = has_rolled(workload);
        progress.wait = Wait { has_rolled, was_stalled, ..Wait::default() };
        progress.high = workload.pods().new_and_available();
        progress.is_suspect = was_stalled || !workload.has_all_pods();
        progress.waiting_since = last_progress(workload, has_rolled).filter(|_| !workload.has_all_pods());
        progress
    }

    /// Takes in the workload as it is now.
    pub fn observe(&mut self, workload: Workload<'_>, now: Timestamp) -> Wait {
        if LocalHash::of(workload.template) != self.template {
            *self = Self::new(workload);
            self.wait.saw_roll_begin = true;
        }
        // The deadline starts afresh when a pause ends.
        if workload.rolls_by_itself() != self.rolls_by_itself {
            self.rolls_by_itself = workload.rolls_by_itself();
            self.waiting_since = None;
        }
        if workload.is_observed() {
            self.count_pods(workload, now);
        }
        self.wait.length = times::between(*self.waiting_since.get_or_insert(now), now);
        self.wait
    }

    fn count_pods(&mut self, workload: Workload<'_>, now: Timestamp) {
        let has_all_pods = workload.has_all_pods();
        self.wait.is_template_seen = true;
        self.wait.has_rolled = has_all_pods || deployment_has_rolled(workload).unwrap_or(self.wait.has_rolled);
        let available = workload.pods().new_and_available();
        // A container that crashes may be back before the first look.
        self.is_suspect |= available < self.high && !has_all_pods;
        if available > self.high || self.waiting_since.is_none() {
            self.high = available;
            self.waiting_since = Some(now);
        }
    }

    /// Whether its pods are worth a request.
    pub fn wants_pods(&self, workload: Workload<'_>) -> bool {
        let has_waited = self.wait.length >= FIRST_LOOK && !workload.has_all_pods();
        self.wait.is_template_seen && (self.is_suspect || has_waited)
    }

    /// Whether the status may name a fault of its pods, which a look without them would take back.
    pub fn is_suspect(&self) -> bool {
        self.is_suspect
    }

    /// Takes in the judgement, and says when to judge again. No watch tells of pods or of a deadline.
    pub fn conclude(&mut self, workload: Workload<'_>, state: &WorkloadState) -> Option<Duration> {
        self.wait.was_stalled = matches!(state, WorkloadState::Stalled(_));
        let Some(trouble) = state.trouble() else {
            self.waiting_since = None;
            self.high = workload.pods().new_and_available();
            self.is_suspect = false;
            return None;
        };
        self.is_suspect |= trouble.cause.reason.is_pod_fault();
        let waited = self.wait.length;
        let until_deadline = times::deadline(workload).checked_sub(waited).filter(|left| !left.is_zero());
        if !self.wait.is_template_seen {
            return until_deadline;
        }
        let pause = if workload.has_all_pods() {
            // A pod that crashed is ready again, and has only to last.
            SHORTEST_PAUSE
        } else {
            (waited / 4).clamp(SHORTEST_PAUSE, LONGEST_PAUSE).max(FIRST_LOOK.saturating_sub(waited))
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
