//! The groups that the facts put a Function in.

use super::{
    flight::{Flight, Leg},
    member::Member,
    placement::Role,
    pod_log::Restarts,
    state::Aim,
    verdict::Verdict,
};

/// The machine asks for Functions by group, so that no step looks at the whole fleet. One may be in several.
#[derive(Clone, Copy, Debug, Eq, PartialEq, strum::EnumCount, strum::VariantArray)]
pub(super) enum Group {
    // What must be found out.
    /// It has no verdict.
    Unchecked,
    /// The goal changes it, and its pods have not been read.
    Unread,

    /// The goal changes its children, or may.
    Changed,
    /// It is not on the goal.
    Behind,

    // Behind. One with a verdict is in just one of these.
    /// The goal gives it no new children.
    Unaffected,
    /// It is healthy, and can prove the goal.
    Fit,
    /// It is healthy, but scales up, restarts now and then, or is fresh. It is the canary only
    /// if no Function is fit.
    Spare,
    /// It serves, but is in a roll of its own or another machine's, or its pods fail.
    Troubled,
    /// It has no available pod.
    Dormant,
    /// It serves, and the goal gives it the children of the last good placement back.
    Reverting,
    /// Nobody can tell what the goal does to it.
    Unknown,

    /// It is spare only because it is fresh.
    Ripening,

    // What preflight reports.
    Breaking,
    Denied,
    /// The server has yet to answer for it.
    Unanswered,
    /// It is breaking, and has yet to get the goal.
    Vetoing,

    /// It is on neither the goal nor the base, and is not well there. So it has nothing to lose by going back.
    Endangered,

    // Moved.
    /// No worker has seen to it yet.
    Ordered,
    /// It uses the budget.
    Flying,
    /// It has had all its pods on the goal of a trial, and serves.
    Landed,
    /// It is on the goal of a trial, as evidence.
    Witness,
    /// It is a latecomer on the goal of a trial.
    Starting,
    /// A witness that has landed, and lacks a pod or has lost one.
    Ailing,
    /// A witness or latecomer whose pods have failed.
    Failed,
    /// A witness with a child that reports failure, and did not before.
    Reporting,
    /// It is on the goal of a trial, and no evidence.
    Excused,
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub(super) struct Groups(u32);

impl Groups {
    pub(super) fn has(self, group: Group) -> bool {
        self.0 & 1 << group as u32 != 0
    }

    fn add(&mut self, group: Group, belongs: bool) {
        self.0 |= u32::from(belongs) << group as u32;
    }
}

impl Member {
    pub(super) fn groups(&self, aim: &Aim) -> Groups {
        let mut groups = Groups::default();
        let workloads = &self.sighting.workloads;
        let is_on_goal = self.is_on(&aim.goal);
        let is_at_home = is_on_goal || self.on == aim.base;
        groups.add(Group::Unchecked, self.verdict.is_none() && (!is_on_goal || aim.trial_began.is_some()));
        groups.add(
            Group::Changed,
            matches!(self.verdict, Some(Verdict::Changes { .. } | Verdict::Unknown(_) | Verdict::Unanswered(_))),
        );
        groups.add(Group::Behind, !is_on_goal);
        groups.add(Group::Breaking, matches!(self.verdict, Some(Verdict::Breaks(_))));
        groups.add(Group::Unanswered, matches!(self.verdict, Some(Verdict::Unanswered(_))));
        groups.add(Group::Vetoing, groups.has(Group::Breaking) && !is_on_goal);
        groups.add(Group::Denied, matches!(self.verdict, Some(Verdict::Denied(_))));
        if let Some(verdict) = self.verdict.as_ref().filter(|_| !is_on_goal) {
            let group = self.waiting_group(verdict);
            groups.add(group, true);
            groups.add(Group::Ripening, group == Group::Spare && self.is_fresh && self.is_sound());
            let is_to_restart = self.is_changed() || *verdict == Verdict::Reverts;
            groups.add(
                Group::Unread,
                is_to_restart && !workloads.is_idle() && !self.pods.is_current() && !self.is_awaited(),
            );
        }

        let is_flying = self.flight.as_ref().is_some_and(Flight::uses_budget);
        let is_unwell = !workloads.is_serving() || workloads.has_old_pods || is_flying || self.is_restarting();
        groups.add(Group::Endangered, !is_at_home && self.on.is_some() && aim.base.is_some() && is_unwell);

        let Some(flight) = &self.flight else { return groups };
        groups.add(Group::Ordered, flight.leg == Leg::Ordered);
        groups.add(Group::Flying, is_flying && (is_at_home || aim.base.is_none()));
        if is_on_goal && aim.trial_began.is_some() {
            let has_landed = flight.landed_at().is_some();
            // With no good placement to compare with, that it was moved is all there is to go by.
            let is_unchanged =
                aim.good.is_some() && matches!(self.verdict, Some(Verdict::Unchanged | Verdict::Reverts));
            let is_witness = flight.role == Role::Witness && !is_unchanged;
            groups.add(Group::Landed, has_landed && workloads.is_serving() && (is_witness || self.is_changed()));
            groups.add(Group::Witness, is_witness);
            groups.add(Group::Ailing, is_witness && has_landed && (!workloads.is_whole() || self.pods.is_outdated));
            let is_starting = flight.role == Role::Latecomer && flight.is_written() && !is_unchanged;
            groups.add(Group::Starting, is_starting);
            groups.add(Group::Failed, (is_witness || is_starting) && self.pods.failures() > 0);
            groups.add(Group::Reporting, is_witness && self.new_failure().is_some());
            groups.add(Group::Excused, flight.role == Role::Excused);
        }
        groups
    }

    fn is_sound(&self) -> bool {
        self.sighting.workloads.is_whole() && self.pods.restarts == Restarts::None
    }

    fn waiting_group(&self, verdict: &Verdict) -> Group {
        let workloads = &self.sighting.workloads;
        let is_moving = self.is_reserved || self.is_awaited() || self.flight.as_ref().is_some_and(Flight::uses_budget);
        let is_steady = workloads.has_rolled && !is_moving && self.pods.is_current() && !self.is_restarting();
        match verdict {
            Verdict::Unchanged | Verdict::Breaks(_) | Verdict::Denied(_) => Group::Unaffected,
            Verdict::Unknown(_) | Verdict::Unanswered(_) => Group::Unknown,
            _ if !workloads.is_serving() => Group::Dormant,
            Verdict::Reverts => Group::Reverting,
            Verdict::Changes { .. } if !is_steady => Group::Troubled,
            Verdict::Changes { .. } if self.is_sound() && !self.is_fresh && !self.sighting.has_pending_edit => {
                Group::Fit
            }
            Verdict::Changes { .. } => Group::Spare,
        }
    }
}
