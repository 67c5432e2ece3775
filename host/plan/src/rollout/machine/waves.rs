//! From a canary that has soaked to the last good placement.

use super::turn::Turn;
use crate::rollout::{
    effect::Proof,
    fleet::Fleet,
    groups::Group,
    member::Member,
    pace::Pace,
    placement::{Key, Role},
    state::{Activity, Halt, Trial},
    watching::{is_recovering, is_soaking_afresh},
};

impl Turn<'_> {
    pub(super) fn send_waves(&mut self, trial: Trial, fleet: &Fleet, pace: Pace) {
        if self.halts(&trial, fleet, pace) {
            return;
        }
        self.rescue(fleet);
        if self.lacks_verdicts(fleet) || self.doubts_witnesses(fleet) || self.awaits_children(fleet) || self.is_held() {
            return;
        }
        let failing =
            fleet.members(&[Group::Failed]).filter(|(function, _)| fleet.is_in(function, Group::Ailing)).count();
        let room = self.room(fleet, pace).saturating_sub(failing);
        for (function, member) in fleet.members(&[Group::Fit]).take(room) {
            self.order(function, member, &trial.target, Role::Witness);
        }
        let is_flying = |(function, _): (&Key, &Member)| fleet.is_in(function, Group::Witness);
        if fleet.count(&[Group::Fit]) > 0 || fleet.members(&[Group::Flying]).any(is_flying) {
            self.wait_for("the updated Functions to become healthy");
        } else if let Some((function, _)) = fleet.ripening(self.now).next() {
            self.wait_for(format!(
                "{}, whose pods are new, to stay healthy before its wave",
                function.qualified_name()
            ));
        } else if !self.lacks_pods(fleet) {
            self.rollout.activity = Activity::Soaking(trial);
        }
    }

    pub(super) fn watch_all(&mut self, trial: Trial, fleet: &Fleet, pace: Pace) {
        if self.halts(&trial, fleet, pace) {
            return;
        }
        self.rescue(fleet);
        if self.lacks_verdicts(fleet) || self.doubts_witnesses(fleet) || self.awaits_children(fleet) {
            return;
        }
        let is_unconfirmed = |(function, member): (&Key, &Member)| {
            fleet.is_in(function, Group::Flying) || member.pods.read_at.is_none_or(|time| time < fleet.soak_ends)
        };
        if self.now < fleet.soak_ends || fleet.members(&[Group::Witness]).any(is_unconfirmed) {
            return self.wait_for("every updated Function to stay healthy until a soak after the last");
        }
        if let Some((function, _)) = fleet.members(&[Group::Failed]).find(|(_, member)| is_recovering(member, pace)) {
            return self.wait_for(format!("{}, which has failed once, to stay healthy", function.qualified_name()));
        }
        if let Some((function, _)) =
            fleet.members(&[Group::Witness]).find(|(_, member)| is_soaking_afresh(member, pace))
        {
            return self.wait_for(format!("{}, whose pods were replaced, to stay healthy", function.qualified_name()));
        }
        if !self.rollout.is_paused && !self.awaits_earlier_stages() && !self.lacks_answers(&trial, fleet) {
            self.commit(trial, Proof::Soaked);
        }
    }

    fn doubts_witnesses(&mut self, fleet: &Fleet) -> bool {
        let doubted = fleet.members(&[Group::Ailing]).find(|(_, member)| member.pods.is_outdated);
        if let Some((function, _)) = doubted {
            self.wait_for(format!("the pods of {} to be read", function.qualified_name()));
        }
        doubted.is_some()
    }

    pub(super) fn await_recovery(&mut self, trial: Trial, halt: &Halt, fleet: &Fleet, pace: Pace) {
        let Some(culprit) = halt.culprit.as_ref().filter(|_| self.facts.may_recover) else { return };
        let Some(member) = fleet.member(culprit) else { return };
        let name = culprit.qualified_name();
        if member.has_recovered(pace) {
            self.rollout.withdrawn.clear();
            self.rollout.activity = Activity::Waves(trial);
        } else if member.pods.failures() > 0 {
            self.wait_for(format!("{name} to be corrected, or its failed pods to be deleted"));
        } else {
            self.wait_for(format!("{name} to become healthy and stay so"));
        }
    }
}
