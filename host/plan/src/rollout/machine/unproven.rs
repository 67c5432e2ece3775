//! A placement that no Function could prove, since none that it changes had a pod.

use super::{canary::HEALTHY, turn::Turn};
use crate::rollout::{
    counts::notes_on, effect::Proof, fleet::Fleet, groups::Group, member::Member, pace::Pace, placement::Role,
    state::Trial, watching::provers,
};

/// Whether an unproven placement has reached all the Functions that have nothing to lose.
pub(super) fn has_applied_all(fleet: &Fleet) -> bool {
    let staying = fleet.count(&[Group::Troubled, Group::Unknown]);
    fleet.count(&[Group::Ordered]) == 0 && fleet.count(&[Group::Behind]) == staying
}

impl Turn<'_> {
    pub(super) fn await_proof(&mut self, trial: Trial, fleet: &Fleet, pace: Pace) {
        if self.halts(&trial, fleet, pace) {
            return;
        }
        if !self.is_held() {
            if provers(fleet).any(|(_, member)| member.has_soaked(pace)) {
                if !self.lacks_verdicts(fleet) && !self.lacks_answers(&trial, fleet) {
                    self.commit(trial, Proof::Soaked);
                }
                return;
            }
            // One that has started pods on the earlier placement has something to lose after all.
            if self.takes_canary(&trial, HEALTHY, fleet, pace) {
                return;
            }
            self.apply_unproven(&trial, fleet, pace);
        }
        self.report.stuck = notes_on(fleet, Group::Unknown);
        self.wait_for(format!("a Function to run pods on the {}, and stay healthy", self.facts.subject.placement()));
    }

    fn apply_unproven(&mut self, trial: &Trial, fleet: &Fleet, pace: Pace) {
        for (function, member) in fleet.members(&[Group::Unaffected, Group::Dormant]) {
            if !fleet.is_in(function, Group::Unread) {
                self.order(function, member, &trial.target, role_without_pods(member));
            }
        }
        for (function, member) in fleet.members(&[Group::Reverting]).take(self.room(fleet, pace)) {
            self.order(function, member, &trial.target, Role::Bystander);
        }
    }
}

fn role_without_pods(member: &Member) -> Role {
    if !member.is_changed() || member.is_restarting() || member.pods.stuck_since.is_some() {
        Role::Excused
    } else if member.sighting.workloads.is_idle() {
        Role::Sleeper
    } else {
        Role::Latecomer
    }
}
