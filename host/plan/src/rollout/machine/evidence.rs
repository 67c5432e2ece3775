//! What counts against a placement.

use fnsmith_object::{Cause, Reason};
use jiff::Timestamp;

use super::turn::Turn;
use crate::{
    health::times::between,
    rollout::{
        counts::notes_on,
        fleet::Fleet,
        flight::Leg,
        groups::Group,
        member::Member,
        pace::Pace,
        placement::{Key, Role},
        report::{MAX_LISTED, Note},
        state::{Activity, Halt, Trial, Withdrawal},
        watching::starters,
    },
};

impl Turn<'_> {
    /// Halts the trial if something speaks against it, and says whether it did.
    pub(super) fn halts(&mut self, trial: &Trial, fleet: &Fleet, pace: Pace) -> bool {
        if self.hears_veto(trial, fleet) {
            return true;
        }
        let failed = fleet.members(&[Group::Failed]).filter(|(function, member)| self.has_failed(function, member));
        let mut causes: Vec<_> = failed.map(|(function, member)| (function, member.pods.why_failed())).collect();
        let mut finding = "the pods of an updated Function failed".to_owned();
        if causes.is_empty() {
            let watched = fleet.members(&[Group::Flying, Group::Ailing]);
            let witnesses =
                watched.filter(|(function, _)| fleet.is_in(function, Group::Witness)).chain(starters(fleet));
            causes =
                witnesses.filter_map(|(function, member)| Some((function, self.why_late(member, pace)?))).collect();
            finding = format!("an updated Function was not healthy within {:?}", pace.deadline);
        }
        if causes.is_empty() {
            let reporting = fleet.members(&[Group::Reporting]);
            causes = reporting
                .filter_map(|(function, member)| Some((function, self.lasting_failure(member, pace)?)))
                .collect();
            finding = format!("a child of an updated Function has reported failure for {:?}", pace.deadline);
        }
        if causes.is_empty() {
            return self.recalls_halt(trial, fleet);
        }
        let notes = causes.iter().take(MAX_LISTED).map(|(function, cause)| Note::on(function, cause)).collect();
        self.halt(trial.clone(), &finding, notes, causes.first().map(|(function, _)| Key::clone(function)));
        true
    }

    /// Halts the trial if an answer that came after preflight is against it, and says whether it did.
    pub(super) fn hears_veto(&mut self, trial: &Trial, fleet: &Fleet) -> bool {
        let is_vetoed = trial.is_ahead_of_preflight && fleet.count(&[Group::Vetoing]) > 0 && !trial.is_promoted;
        if is_vetoed {
            let finding = "it would break a Function that preflight could not check before";
            self.halt(trial.clone(), finding, notes_on(fleet, Group::Vetoing), None);
        }
        is_vetoed
    }

    /// A halt that was never saved, or whose state was lost, still shows in the marks of the way back.
    pub(super) fn recalls_halt(&mut self, trial: &Trial, fleet: &Fleet) -> bool {
        let has_lost_state = self.rollout.good.is_none() && !trial.is_resumed;
        let was_halted = fleet.withdrawals.get(&trial.target).is_some_and(|left| *left > trial.began || has_lost_state);
        if was_halted {
            self.halt(trial.clone(), "a Function has gone back from it before", Vec::new(), None);
        }
        was_halted
    }

    pub(super) fn halt(&mut self, trial: Trial, finding: &str, notes: Vec<Note>, culprit: Option<Key>) {
        let message =
            format!("{finding}, {}; correct the cause, or run `fnsmith rollout resume`", self.fate_of_moved());
        self.withdraw(trial, Halt { how: Withdrawal::Halted, message, notes, culprit, at: Some(self.now) });
    }

    /// In a large fleet some pod is always restarting, so after the canary one failure is not enough.
    fn has_failed(&self, function: &Key, member: &Member) -> bool {
        let is_first_to_run = match &self.rollout.activity {
            Activity::Canary(_, canary) => canary == function,
            Activity::Unproven(_) => true,
            _ => false,
        };
        is_first_to_run || member.pods.failures() > 1
    }

    /// Many children are not ready at first, such as a certificate that is being issued. So they get the deadline.
    fn lasting_failure(&self, member: &Member, pace: Pace) -> Option<Cause> {
        let since = member.failing_since?.max(self.facts.sighted_since);
        member.new_failure().filter(|_| between(since, self.now) > pace.deadline).cloned()
    }

    /// No further Function is moved, and nothing is proved, while a child's failure may be the placement's doing.
    pub(super) fn awaits_children(&mut self, fleet: &Fleet) -> bool {
        let failure = fleet.members(&[Group::Reporting]).find_map(|(_, member)| member.new_failure());
        failure.inspect(|cause| self.wait_for(format!("a child to recover: {}", cause.message))).is_some()
    }

    pub(super) fn is_past_deadline(&self, member: &Member, pace: Pace) -> bool {
        member.flight.as_ref().is_some_and(|flight| flight.wait(self.facts.sighted_since, self.now) > pace.deadline)
    }

    /// Why a witness is past its deadline, if it is and its pods have been read since.
    pub(super) fn why_late(&self, member: &Member, pace: Pace) -> Option<Cause> {
        let flight =
            member.flight.as_ref().filter(|flight| flight.role.must_recover() || flight.role == Role::Latecomer)?;
        if !self.is_past_deadline(member, pace) {
            return None;
        }
        let pods = &member.pods;
        let is_long_after =
            |time: Timestamp| pods.read_at.is_some_and(|read_at| between(time, read_at) > pace.deadline);
        let is_late = match &flight.leg {
            Leg::Refused(cause) => return Some(cause.clone()),
            Leg::Ordered => {
                return Some(Cause::new(Reason::NotHealthy, "it was not reconciled; see the operator's log"));
            }
            _ if flight.role == Role::Latecomer => pods.stuck_since.is_some_and(is_long_after),
            // Once it has had all its pods, a lack of room or of a node is not the placement's doing.
            Leg::Landed(_) if !pods.is_forbidden => pods.stuck_since.is_some_and(is_long_after),
            _ => is_long_after(flight.waiting_since),
        };
        let lack = member.sighting.workloads.shortfall.as_ref().filter(|_| is_late)?;
        let why = pods.fault.as_ref().map_or("the Function's events say why", |fault| &fault.message);
        Some(Cause::new(Reason::NotHealthy, format!("{lack}; {why}")))
    }
}
