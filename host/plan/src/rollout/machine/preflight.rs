//! From the verdicts to a block, a canary, or a placement that needs none.

use std::time::Duration;

use super::turn::Turn;
use crate::{
    health::times::between,
    rollout::{
        counts::notes_on,
        effect::Proof,
        facts::Subject,
        fleet::Fleet,
        groups::Group,
        member::Member,
        pace::Pace,
        placement::{Key, Role},
        report::Phase,
        state::{Activity, Trial},
    },
};

/// How long a new trial waits for Functions on their way back. The last canary then tries the correction too,
/// and no further Function is put at risk.
const PATIENCE_FOR_WAY_BACK: Duration = Duration::from_secs(30);

impl Turn<'_> {
    pub(super) fn check(&mut self, trial: Trial, fleet: &Fleet, pace: Pace) {
        self.rescue(fleet);
        if self.lacks_verdicts(fleet) {
            return;
        }
        let reached = fleet.count(&[Group::Changed, Group::Breaking, Group::Reverting]);
        if self.facts.subject == Subject::Lookup {
            if self.facts.is_alone && reached <= 1 && !self.awaits_earlier_stages() {
                return self.commit(trial, Proof::Unstaged);
            }
            // Not even a pause keeps it from the later stages.
            if reached == 0 {
                return self.commit(trial, Proof::ChangesNoChild);
            }
        }
        if fleet.count(&[Group::Breaking]) > 0 && !trial.is_promoted {
            self.rollout.activity = Activity::Blocked(trial);
            return self.report_blockers(fleet);
        }
        let changes_a_child = fleet.count(&[Group::Changed]) > 0;
        if changes_a_child && self.recalls_halt(&trial, fleet) {
            return;
        }
        if changes_a_child && self.awaits_earlier_stages() {
            self.rollout.activity = Activity::Waiting(trial);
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
            return self.seek(trial, self.now, fleet, pace);
        }
        // An unproven placement goes to all at once, so it goes ahead of no veto.
        if self.lacks_answers(&trial, fleet) {
            return;
        }
        self.rollout.unproven = Some(trial.target.clone());
        self.rollout.activity = Activity::Unproven(trial);
    }

    pub(super) fn is_trusted(&self) -> bool {
        self.facts.wanted.as_ref().is_some_and(|wanted| wanted.is_trusted)
    }

    pub(super) fn lacks_verdicts(&mut self, fleet: &Fleet) -> bool {
        let lacks = fleet.count(&[Group::Unchecked]) > 0;
        if lacks {
            self.wait_for("preflight to check every Function");
        }
        lacks
    }

    /// No placement becomes the last good one while a Function's veto may still come.
    pub(super) fn lacks_answers(&mut self, trial: &Trial, fleet: &Fleet) -> bool {
        let lacks = fleet.count(&[Group::Unanswered]) > 0 && !trial.is_promoted && !self.is_trusted();
        if lacks {
            self.report.stuck = notes_on(fleet, Group::Unanswered);
            self.wait_for("the API server to answer for the last Functions, or for `fnsmith rollout promote`");
        }
        lacks
    }

    pub(super) fn lacks_pods(&mut self, fleet: &Fleet) -> bool {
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
        self.rollout.activity = Activity::Checking(Trial { began: self.now, ..trial });
    }

    pub(super) fn await_turn(&mut self, trial: Trial, fleet: &Fleet) {
        self.rescue(fleet);
        if !self.awaits_earlier_stages() {
            self.rollout.activity = Activity::Checking(Trial { began: self.now, ..trial });
        }
    }

    fn report_blockers(&mut self, fleet: &Fleet) {
        let count = fleet.count(&[Group::Breaking]);
        self.report.stuck = notes_on(fleet, Group::Breaking);
        self.report.message = format!(
            "it would break {count} of the Functions that work now; correct the {}, or run `fnsmith rollout promote`",
            self.facts.subject.source()
        );
    }
}
