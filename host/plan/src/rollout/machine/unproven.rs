//! A placement that no Function could prove, since none that it changes had a pod.

use super::{Proof, Turn, canary::HEALTHY};
use crate::rollout::{
    fleet::Fleet,
    groups::Group,
    member::Member,
    pace::Pace,
    placement::{Key, Role},
    report::notes_on,
    state::Trial,
};

/// How many Functions have their pods read for the proof, and how many for the first failure.
const PROVERS_WATCHED: usize = 10;

/// The Functions that may prove it.
pub(in crate::rollout) fn provers(fleet: &Fleet) -> impl Iterator<Item = (&Key, &Member)> {
    let sound = fleet.members(&[Group::Landed]).filter(|(_, member)| member.pods.failures() == 0);
    sound.take(PROVERS_WATCHED)
}

/// The Functions that had no pod, and are watched for one that fails.
pub(in crate::rollout) fn starters(fleet: &Fleet) -> impl Iterator<Item = (&Key, &Member)> {
    fleet.members(&[Group::Starting]).take(PROVERS_WATCHED)
}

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
                return self.commit(trial, Proof::Soaked);
            }
            // One that has started pods on the earlier placement has something to lose after all.
            if self.takes_canary(&trial, HEALTHY, fleet, pace) {
                return;
            }
            self.apply_unproven(&trial, fleet, pace);
        }
        self.report.stuck = notes_on(fleet, Group::Unknown);
        self.wait_for("a Function to run pods on the revision, and stay healthy");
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
