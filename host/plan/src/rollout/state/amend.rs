//! What changes a machine between two steps: what a new leader finds, and news from other stages and shards.

use jiff::Timestamp;

use super::{Activity, Halt, Rollout, Trial};
use crate::rollout::placement::Placement;

impl Rollout {
    /// For when no Function has children that `placement` would change. At a first start, that makes it good.
    pub fn start_on(&mut self, placement: &Placement) {
        if self.base().is_none() && self.is_resting() {
            self.good = Some(placement.clone());
        }
    }

    /// For when some Functions are on no known placement, so that it cannot be at rest.
    pub fn expect_strays(&mut self) {
        if self.is_resting() && self.good.is_some() {
            self.activity = Activity::Finishing { at_once: false };
        }
    }

    /// For when a saved placement cannot be loaded any more. If it was the way back, the trial starts again.
    pub fn lose(&mut self, placement: &Placement) {
        let was_base = self.base() == Some(placement);
        self.good.take_if(|good| good == placement);
        self.unproven.take_if(|unproven| unproven == placement);
        if was_base && !matches!(self.activity, Activity::Withdrawn(..)) {
            self.activity = if self.good.is_some() { Activity::Returning } else { Activity::Resting };
        }
    }

    pub fn set_paused(&mut self, is_paused: bool, now: Timestamp) {
        self.is_paused = is_paused;
        // No deadline counts the time of a pause.
        if let Activity::Seeking(_, since) = &mut self.activity {
            *since = now;
        }
    }

    /// For when Functions have come that are on another placement.
    pub(in crate::rollout) fn expect_newcomers(&mut self, now: Timestamp) {
        if self.is_resting() && self.good.is_some() {
            self.activity = Activity::Joining;
            self.moves_since = now;
        }
    }

    /// For other Functions than a trial was about. Those of them that have its target count as its canary.
    pub(in crate::rollout) fn begin_again(&mut self, now: Timestamp) {
        self.activity = match self.activity.clone() {
            Activity::Seeking(trial, _)
            | Activity::Canary(trial, _)
            | Activity::Waves(trial)
            | Activity::Soaking(trial) => Activity::Checking(Trial { began: now, ..trial }),
            // A person has said that of other Functions.
            Activity::Finishing { at_once: true } => Activity::Finishing { at_once: false },
            other => other,
        };
    }

    /// Puts the last good placement on trial again, with `earlier` as the way back.
    pub(in crate::rollout) fn doubt_good(&mut self, earlier: &Placement, now: Timestamp) {
        let Some(doubted) = self.good.replace(earlier.clone()) else { return };
        if self.is_resting() {
            self.moves_since = now;
        }
        self.activity = Activity::Checking(Trial::new(doubted, now));
    }

    pub(in crate::rollout) fn has_overruled(&self, halt: &Halt) -> bool {
        self.overruled_at.is_some() && self.overruled_at >= halt.at
    }

    /// Withdraws what is on trial, for what it has done to Functions that are not this machine's.
    pub(in crate::rollout) fn halt_from_outside(&mut self, halt: Halt) {
        let Some(trial) = self.activity.trial().cloned() else { return };
        self.unproven = None;
        self.withdrawn.insert(trial.target.clone(), halt.how);
        self.activity = Activity::Withdrawn(trial, halt);
    }
}
