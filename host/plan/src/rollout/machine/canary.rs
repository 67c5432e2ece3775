//! The one Function that has a placement before it is proved.

use std::time::Duration;

use jiff::Timestamp;

use super::turn::Turn;
use crate::{
    health::times::between,
    rollout::{
        counts::notes_on,
        effect::Proof,
        fleet::Fleet,
        groups::Group,
        member::Member,
        pace::Pace,
        placement::{Key, Role},
        state::{Activity, Trial},
    },
};

/// Something then keeps changing whichever Function is chosen, and more tries would only restart more pods.
const MOST_LOST_CANARIES: u32 = 10;
pub(super) const HEALTHY: &[Group] = &[Group::Fit, Group::Spare];

/// How long to wait for the only Function that could be the canary to end a roll of its own.
const PATIENCE_FOR_ONE: Duration = Duration::from_secs(30);

/// How long to wait for a healthy Function, before one that is unwell is the canary. The placement may be its cure.
fn patience_for_health(fleet: &Fleet, pace: Pace) -> Duration {
    if fleet.members(&[Group::Troubled]).all(|(_, member)| member.is_restarting()) {
        Duration::ZERO
    } else if fleet.count(&[Group::Troubled]) == 1 {
        PATIENCE_FOR_ONE.min(pace.deadline)
    } else {
        pace.deadline
    }
}

impl Turn<'_> {
    pub(super) fn seek(&mut self, trial: Trial, since: Timestamp, fleet: &Fleet, pace: Pace) {
        self.rollout.activity = Activity::Seeking(trial.clone(), since);
        if self.hears_veto(&trial, fleet) {
            return;
        }
        self.rescue(fleet);
        if self.recalls_halt(&trial, fleet) || self.lacks_verdicts(fleet) || self.recalls_excused(fleet) {
            return;
        }
        if let Some((function, _)) = fleet.members(&[Group::Witness]).next() {
            self.rollout.activity = Activity::Canary(trial, function.clone());
            return;
        }
        if self.rollout.unproven.as_ref() == Some(&trial.target) {
            self.rollout.activity = Activity::Unproven(trial);
            return;
        }
        if self.is_held() || self.lacks_pods(fleet) || self.takes_canary(&trial, HEALTHY, fleet, pace) {
            return;
        }
        if self.is_trusted() {
            return self.commit(trial, Proof::Trusted);
        }
        let waited = between(since.max(self.facts.sighted_since), self.now);
        if waited >= patience_for_health(fleet, pace) && self.takes_canary(&trial, &[Group::Troubled], fleet, pace) {
            return;
        }
        if waited <= pace.deadline {
            let placement = self.facts.subject.placement();
            return self.wait_for(format!("a healthy Function that the {placement} changes, to be its canary"));
        }
        let finding = format!(
            "no Function that it changes had a pod to prove it with for {:?} (`fnsmith rollout promote` applies it without proof)",
            pace.deadline
        );
        self.halt(trial, &finding, notes_on(fleet, Group::Unknown), None);
    }

    /// A canary that is no evidence any more goes back before the next one goes out.
    fn recalls_excused(&mut self, fleet: &Fleet) -> bool {
        if let Some(base) = self.rollout.base().filter(|base| **base != fleet.aim().goal).cloned() {
            // Those that had the placement before this trial are no canaries, and going back would only restart them.
            let began = fleet.aim().trial_began;
            let was_canary = |(_, member): &(&Key, &Member)| member.flight.as_ref().map(|flight| flight.since) >= began;
            for (function, member) in fleet.members(&[Group::Excused]).filter(was_canary) {
                self.order(function, member, &base, Role::Excused);
            }
        }
        let is_under_way = !self.moved.is_empty() || fleet.count(&[Group::Ordered]) > 0;
        if is_under_way {
            self.wait_for("the last canary to go back");
        }
        is_under_way
    }

    /// Says whether there is one. It goes out as soon as earlier moves leave it room.
    pub(super) fn takes_canary(&mut self, trial: &Trial, among: &[Group], fleet: &Fleet, pace: Pace) -> bool {
        let Some((function, member)) = fleet.members(among).next() else { return false };
        if self.room(fleet, pace) == 0 {
            self.wait_for("Functions that an earlier revision has moved, which use the budget");
            return true;
        }
        self.order(function, member, &trial.target, Role::Witness);
        self.rollout.activity = Activity::Canary(trial.clone(), function.clone());
        self.wait_for(format!("the canary {} to become healthy", function.qualified_name()));
        true
    }

    pub(super) fn watch_canary(&mut self, trial: Trial, canary: &Key, fleet: &Fleet, pace: Pace) {
        if self.halts(&trial, fleet, pace) {
            return;
        }
        self.rescue(fleet);
        let Some(member) = fleet.member(canary).filter(|_| fleet.is_in(canary, Group::Witness)) else {
            return self.replace_canary(trial, fleet);
        };
        if self.awaits_children(fleet) {
            return;
        }
        let name = canary.qualified_name();
        if member.has_soaked(pace) {
            self.rollout.activity = Activity::Waves(trial);
        } else if fleet.is_in(canary, Group::Landed) {
            self.wait_for(format!("the canary {name} to stay healthy for {}", member.soak(pace)));
        } else if let Some(base) = self.rollout.base().filter(|_| self.is_stranded(member, pace)).cloned() {
            self.order(canary, member, &base, Role::Excused);
            self.replace_canary(trial, fleet);
        } else {
            self.wait_for(format!("the canary {name} to become healthy"));
        }
    }

    fn replace_canary(&mut self, mut trial: Trial, fleet: &Fleet) {
        trial.lost_canaries += 1;
        if trial.lost_canaries >= MOST_LOST_CANARIES {
            let finding =
                format!("{MOST_LOST_CANARIES} canaries in a row were changed or removed before they had soaked");
            return self.halt(trial, &finding, Vec::new(), None);
        }
        self.rollout.activity = Activity::Seeking(trial, self.now);
        self.recalls_excused(fleet);
    }

    /// Whether a canary that had landed has had no pod since the deadline, through no fault of the placement's.
    fn is_stranded(&self, member: &Member, pace: Pace) -> bool {
        let is_displaced = member.pods.is_current() && !member.pods.is_forbidden && member.pods.stuck_since.is_none();
        member.has_landed() && is_displaced && self.is_past_deadline(member, pace)
    }
}
