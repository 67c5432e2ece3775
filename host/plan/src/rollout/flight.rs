//! One Function's way from being moved to being healthy.

use std::time::Duration;

use fnsmith_object::{Cause, Reason};
use jiff::Timestamp;

use super::{
    placement::{Mark, Placement, Role},
    sighting::Workloads,
};
use crate::{health::times::between, outcome::Outcome};

/// Pods that are replaced again and again must not put a halt off for ever.
const MOST_ALLOWANCES: u32 = 2;

/// What a reconcile made of a move.
#[derive(Clone, Debug, PartialEq)]
pub enum Delivery {
    Written,
    Refused(Cause),
    /// The Function is suspended or another operator's, so nothing was written.
    LeftAlone,
}

impl Delivery {
    pub fn of(outcome: &Outcome) -> Self {
        match outcome {
            Outcome::Applied | Outcome::Drifted(_) => Self::Written,
            // Something else is amiss, but the write went through.
            Outcome::Waiting(cause) if cause.reason == Reason::CorrectionPending => Self::Written,
            Outcome::Failed(cause) if cause.reason == Reason::RivalController => Self::Written,
            Outcome::Failed(cause) | Outcome::Waiting(cause) => Self::Refused(cause.clone()),
            Outcome::Suspended(_) | Outcome::SuspendedWithChanges(_) | Outcome::OtherOperator(_) | Outcome::Gone => {
                Self::LeftAlone
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Leg {
    /// No worker has seen to it yet.
    Ordered,
    Refused(Cause),
    LeftAlone,
    /// The children are written, but the caches have not been looked at since.
    Written,
    Rolling,
    Landed(Timestamp),
}

#[derive(Clone, Debug)]
pub(super) struct Flight {
    pub(super) role: Role,
    pub(super) leg: Leg,
    /// Its pods' failures count from here.
    pub(super) since: Timestamp,
    /// The Function's, when it was moved.
    pub(super) generation: i64,
    /// What its children have until they are written.
    pub(super) from: Option<Placement>,
    /// The deadline counts from here.
    pub(super) waiting_since: Timestamp,
    /// The most new, available pods since then. A pod that comes and goes is no progress.
    high: i64,
    /// How often the deadline has started again for a pod that was deleted or drained.
    allowances: u32,
    /// So many new pods are enough, even if a scaler has asked for more since.
    enough: Option<i64>,
    /// Its pods were at rest when it was moved, or may have been.
    pub(super) was_settled: bool,
    /// When it first lacked a pod, after it had landed.
    pub(super) first_gap: Option<Timestamp>,
    /// See [`Mark::failing`].
    pub(super) failing: Vec<String>,
}

impl Flight {
    pub(super) fn new(mark: &Mark, from: Option<Placement>, enough: Option<i64>) -> Self {
        let Mark { role, at, generation, .. } = *mark;
        Self {
            role,
            leg: Leg::Ordered,
            since: at,
            generation,
            from,
            waiting_since: at,
            high: 0,
            allowances: 0,
            enough,
            was_settled: enough.is_some(),
            first_gap: None,
            failing: mark.failing.clone(),
        }
    }

    /// A move that was written before this leader knew of the Function. No restart brings its deadline forward.
    pub(super) fn recall(mark: &Mark, workloads: &Workloads, now: Timestamp) -> Self {
        let has_landed = mark.role.is_paced() && workloads.has_rolled && !workloads.is_idle();
        let has_progressed = workloads.new_and_available > 0 || workloads.has_rolled;
        Self {
            leg: Leg::Written,
            was_settled: true,
            waiting_since: if has_progressed { now } else { mark.at },
            high: workloads.new_and_available,
            ..Self::new(mark, None, has_landed.then_some(0))
        }
    }

    pub(super) fn deliver(&mut self, delivery: Delivery, now: Timestamp) {
        match delivery {
            Delivery::LeftAlone => {
                if self.role != Role::Sleeper {
                    self.role = Role::Excused;
                }
                self.leg = Leg::LeftAlone;
            }
            // An edit that is refused later leaves the children as they are.
            _ if self.is_written() => {}
            Delivery::Refused(cause) => self.leg = Leg::Refused(cause),
            Delivery::Written => {
                self.leg = Leg::Written;
                self.waiting_since = now;
            }
        }
    }

    pub(super) fn is_written(&self) -> bool {
        matches!(self.leg, Leg::Written | Leg::Rolling | Leg::Landed(_))
    }

    pub(super) fn landed_at(&self) -> Option<Timestamp> {
        if let Leg::Landed(time) = self.leg { Some(time) } else { None }
    }

    pub(super) fn uses_budget(&self) -> bool {
        let is_untouched = self.role == Role::Bystander && matches!(self.leg, Leg::Refused(_));
        self.role.is_paced() && self.landed_at().is_none() && !is_untouched
    }

    /// Its pods start afresh, as after an edit or a sleep.
    pub(super) fn restart(&mut self, role: Role, now: Timestamp) {
        self.role = role;
        if self.is_written() {
            self.leg = Leg::Rolling;
            self.waiting_since = now;
            self.high = 0;
            self.enough = None;
            self.first_gap = None;
        }
    }

    /// Takes in the workloads of a Function whose children are written.
    pub(super) fn follow(&mut self, workloads: &Workloads, was_whole: bool, now: Timestamp) {
        let pods = workloads.new_and_available;
        let has_begun_to_lack = self.landed_at().is_some() && was_whole;
        if pods > self.high || has_begun_to_lack {
            self.high = pods;
            self.waiting_since = now;
        }
        if self.landed_at().is_none() {
            let has_enough =
                !workloads.has_old_pods && workloads.has_rolled && self.enough.is_some_and(|few| pods >= few);
            self.leg = if workloads.is_whole() || has_enough { Leg::Landed(now) } else { Leg::Rolling };
        }
        if self.landed_at().is_some() && !workloads.is_whole() {
            self.first_gap.get_or_insert(now);
        }
    }

    /// A drain is not the placement's doing, so a pod that starts late because of one gets a whole deadline.
    pub(super) fn allow_for_setback(&mut self, now: Timestamp) {
        if self.leg == Leg::Rolling && self.allowances < MOST_ALLOWANCES {
            self.allowances += 1;
            self.waiting_since = now;
        }
    }

    /// How long it has gone without progress. The time before `sighted_since` does not count.
    pub(super) fn wait(&self, sighted_since: Timestamp, now: Timestamp) -> Duration {
        between(self.waiting_since.max(sighted_since), now)
    }
}
