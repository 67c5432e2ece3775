//! A placement's way from preflight, through the canary and the waves, to being the last good one.

use std::time::Duration;

use jiff::Timestamp;

use super::{PROVERS_WATCHED, Proof, Turn, is_recovering};
use crate::{
    health::times::between,
    rollout::{
        fleet::Fleet,
        member::{Group, Member},
        pace::Pace,
        placement::{Key, Role},
        report::{Phase, notes_on},
        state::{Halt, Stage, Trial},
    },
};

/// How long a new trial waits for Functions on their way back. The last canary then tries the correction too,
/// and no further Function is put at risk.
const PATIENCE_FOR_WAY_BACK: Duration = Duration::from_secs(30);
/// Something then keeps changing whichever Function is chosen, and more tries would only restart more pods.
const MOST_LOST_CANARIES: u32 = 10;
const CANARIES: &[Group] = &[Group::Fit, Group::Spare];

/// Whether an unproven placement has reached all the Functions that have nothing to lose.
pub(super) fn has_applied_all(fleet: &Fleet) -> bool {
    let staying = fleet.count(&[Group::Troubled, Group::Unknown]);
    fleet.count(&[Group::Ordered]) == 0 && fleet.count(&[Group::Behind]) == staying
}

impl Turn<'_> {
    pub(super) fn check(&mut self, trial: Trial, fleet: &Fleet, pace: Pace) {
        self.rescue(fleet);
        if self.lacks_verdicts(fleet) {
            return;
        }
        if fleet.count(&[Group::Breaking]) > 0 && !trial.is_promoted {
            self.rollout.stage = Stage::Blocked(trial);
            return self.report_blockers(fleet);
        }
        let changes_a_child = fleet.count(&[Group::Changed]) > 0;
        if changes_a_child && self.recalls_halt(&trial, fleet) {
            return;
        }
        // With no good placement and nothing to change, a pause would leave new Functions without plugins.
        if (changes_a_child || self.rollout.good.is_some()) && self.is_held() {
            self.report.phase = Phase::Progressing;
            return;
        }
        if !changes_a_child {
            return self.commit(trial, Proof::ChangesNoChild);
        }
        if self.lacks_pods(fleet) || self.awaits_way_back(&trial, fleet, pace) {
            return;
        }
        let has_something_to_lose = fleet.count(&[Group::Fit, Group::Spare, Group::Troubled, Group::Witness]) > 0;
        if has_something_to_lose || self.is_trusted() {
            self.seek(trial, self.now, fleet, pace);
        } else {
            self.rollout.unproven = Some(trial.target.clone());
            self.rollout.stage = Stage::Unproven(trial);
        }
    }

    fn is_trusted(&self) -> bool {
        self.facts.wanted.as_ref().is_some_and(|wanted| wanted.is_trusted)
    }

    fn lacks_verdicts(&mut self, fleet: &Fleet) -> bool {
        let lacks = fleet.count(&[Group::Unchecked]) > 0;
        if lacks {
            self.wait_for("preflight to check every Function");
        }
        lacks
    }

    fn lacks_pods(&mut self, fleet: &Fleet) -> bool {
        let lacks = fleet.count(&[Group::Unread]) > 0;
        if lacks {
            self.wait_for("the pods of the changed Functions to be read");
        }
        lacks
    }

    fn awaits_way_back(&mut self, trial: &Trial, fleet: &Fleet, pace: Pace) -> bool {
        let is_returning = |(_, member): (&Key, &Member)| {
            !member.is_on(&trial.target) && member.role().is_some_and(Role::must_recover)
        };
        let is_patient = between(trial.began, self.now) < PATIENCE_FOR_WAY_BACK.min(pace.deadline);
        let awaits = !self.moved.is_empty() || is_patient && fleet.members(&[Group::Flying]).any(is_returning);
        if awaits {
            self.wait_for("Functions that are going back from an earlier revision");
        }
        awaits
    }

    pub(super) fn recheck(&mut self, trial: Trial, fleet: &Fleet) {
        self.rescue(fleet);
        if fleet.count(&[Group::Breaking, Group::Unchecked]) > 0 {
            return self.report_blockers(fleet);
        }
        // The other verdicts may be old by now, and a new trial drops them.
        self.rollout.stage = Stage::Checking(Trial { began: self.now, ..trial });
    }

    fn report_blockers(&mut self, fleet: &Fleet) {
        let count = fleet.count(&[Group::Breaking]);
        self.report.stuck = notes_on(fleet, Group::Breaking);
        self.report.message = format!(
            "it would break {count} of the Functions that work now; correct the plugin, or run `fnsmith rollout promote`"
        );
    }

    pub(super) fn seek(&mut self, trial: Trial, since: Timestamp, fleet: &Fleet, pace: Pace) {
        self.rollout.stage = Stage::Seeking(trial.clone(), since);
        self.rescue(fleet);
        if self.recalls_halt(&trial, fleet) || self.lacks_verdicts(fleet) || self.recalls_excused(fleet) {
            return;
        }
        if let Some((function, _)) = fleet.members(&[Group::Witness]).next() {
            self.rollout.stage = Stage::Canary(trial, function.clone());
            return;
        }
        if self.rollout.unproven.as_ref() == Some(&trial.target) {
            self.rollout.stage = Stage::Unproven(trial);
            return;
        }
        if self.is_held() || self.lacks_pods(fleet) || self.takes_canary(&trial, fleet, pace) {
            return;
        }
        if self.is_trusted() {
            return self.commit(trial, Proof::Trusted);
        }
        if between(since.max(self.facts.sighted_since), self.now) <= pace.deadline {
            return self.wait_for("a healthy Function that the revision changes, to be its canary");
        }
        let finding = format!(
            "no Function that it changes was healthy enough to prove it within {:?} (`fnsmith rollout promote` applies it without proof)",
            pace.deadline
        );
        self.halt(trial, &finding, notes_on(fleet, Group::Unknown), None);
    }

    /// A canary that is no evidence any more goes back before the next one goes out.
    fn recalls_excused(&mut self, fleet: &Fleet) -> bool {
        if let Some(base) = self.rollout.base().filter(|base| **base != fleet.aim().goal).cloned() {
            for (function, member) in fleet.members(&[Group::Excused]) {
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
    fn takes_canary(&mut self, trial: &Trial, fleet: &Fleet, pace: Pace) -> bool {
        let Some((function, member)) = fleet.members(CANARIES).next() else { return false };
        if self.room(fleet, pace) == 0 {
            self.wait_for("Functions that an earlier revision has moved, which use the budget");
            return true;
        }
        self.order(function, member, &trial.target, Role::Witness);
        self.rollout.stage = Stage::Canary(trial.clone(), function.clone());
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
        let name = canary.qualified_name();
        if member.has_soaked(pace) {
            self.rollout.stage = Stage::Waves(trial);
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
        self.rollout.stage = Stage::Seeking(trial, self.now);
        self.recalls_excused(fleet);
    }

    /// Whether a canary that had landed has had no pod since the deadline, through no fault of the placement's.
    fn is_stranded(&self, member: &Member, pace: Pace) -> bool {
        let has_landed = member.flight.as_ref().is_some_and(|flight| flight.landed_at().is_some());
        let is_displaced = member.pods.is_current() && !member.pods.is_forbidden && member.pods.stuck_since.is_none();
        has_landed && is_displaced && self.is_past_deadline(member, pace)
    }

    pub(super) fn send_waves(&mut self, trial: Trial, fleet: &Fleet, pace: Pace) {
        if self.halts(&trial, fleet, pace) {
            return;
        }
        self.rescue(fleet);
        if self.lacks_verdicts(fleet) || self.is_held() {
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
        } else if !self.lacks_pods(fleet) {
            self.rollout.stage = Stage::Soaking(trial);
        }
    }

    pub(super) fn watch_all(&mut self, trial: Trial, fleet: &Fleet, pace: Pace) {
        if self.halts(&trial, fleet, pace) {
            return;
        }
        self.rescue(fleet);
        if self.lacks_verdicts(fleet) {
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
        if !self.rollout.is_paused {
            self.commit(trial, Proof::Soaked);
        }
    }

    pub(super) fn await_proof(&mut self, trial: Trial, fleet: &Fleet, pace: Pace) {
        if self.halts(&trial, fleet, pace) {
            return;
        }
        if !self.is_held() {
            let sound = fleet.members(&[Group::Landed]).filter(|(_, member)| member.pods.failures() == 0);
            if sound.take(PROVERS_WATCHED).any(|(_, member)| member.has_soaked(pace)) {
                return self.commit(trial, Proof::Soaked);
            }
            // One that has started pods on the earlier placement has something to lose after all.
            if self.takes_canary(&trial, fleet, pace) {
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

    pub(super) fn await_recovery(&mut self, trial: Trial, halt: &Halt, fleet: &Fleet, pace: Pace) {
        let Some(culprit) = halt.culprit.as_ref().filter(|_| self.facts.may_recover) else { return };
        if fleet.member(culprit).is_some_and(|member| member.has_soaked(pace)) {
            self.rollout.withdrawn.clear();
            self.rollout.stage = Stage::Waves(trial);
        } else {
            self.wait_for(format!("{} to become healthy and stay so", culprit.qualified_name()));
        }
    }
}

fn role_without_pods(member: &Member) -> Role {
    if !member.is_changed() || member.is_restarting() {
        Role::Excused
    } else if member.sighting.workloads.is_idle() {
        Role::Sleeper
    } else {
        Role::Latecomer
    }
}
