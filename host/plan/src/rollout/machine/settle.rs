//! Brings Functions to a placement that needs no proof: the way back, and the end of a trial that went well.

use super::turn::Turn;
use crate::rollout::{
    counts::notes_on,
    effect::{Effect, Proof},
    fleet::Fleet,
    groups::Group,
    member::Member,
    pace::Pace,
    placement::Role,
    report::{MAX_LISTED, Note},
    state::Activity,
};

/// The healthy ones go first, so that a placement that fails after all is stopped by their deadline.
const IN_WAVES: &[Group] = &[Group::Fit, Group::Spare, Group::Reverting, Group::Troubled, Group::Unknown];

impl Turn<'_> {
    pub(super) fn advance_unstaged(&mut self, fleet: &Fleet) {
        match self.rollout.activity.trial().cloned() {
            Some(trial) if self.awaits_earlier_stages() => self.rollout.activity = Activity::Waiting(trial),
            Some(_) if self.facts.hold.is_some() && self.is_held() => {}
            Some(trial) => self.commit(trial, Proof::Unstaged),
            None => self.move_all(fleet),
        }
    }

    pub(super) fn move_all(&mut self, fleet: &Fleet) {
        for (function, member) in fleet.members(&[Group::Behind]) {
            self.order(function, member, &fleet.aim().goal, Role::Excused);
        }
        if fleet.count(&[Group::Behind, Group::Ordered]) > 0 {
            self.wait_for("the last Functions to be written");
        } else if !matches!(self.rollout.activity, Activity::Broken { .. }) {
            self.rollout.activity = Activity::Resting;
        }
    }

    /// Sends those back at once that are not well on a placement which is no longer wanted.
    pub(super) fn rescue(&mut self, fleet: &Fleet) {
        let Some(base) = self.rollout.base().cloned() else { return };
        for (function, member) in fleet.members(&[Group::Endangered]) {
            self.order(function, member, &base, role_on_way_back(member));
        }
    }

    pub(super) fn settle_and_rest(&mut self, fleet: &Fleet, pace: Pace) {
        if self.settle(fleet, pace) {
            self.rollout.activity = Activity::Resting;
        } else if self.heeds_vetoes() && fleet.count(&[Group::Vetoing]) > 0 {
            self.report.stuck = notes_on(fleet, Group::Vetoing);
            self.report.message = format!(
                "the last good {} would break Functions that have come from another stage or shard, so they keep what they have; correct them, or run `fnsmith rollout promote --all`",
                self.facts.subject.placement()
            );
        } else if !self.report.stuck.is_empty() {
            self.report.message = format!(
                "Functions were not healthy within {:?} of their update; correct them, or go on with `fnsmith rollout resume`",
                pace.deadline
            );
        }
    }

    /// Moves what the budget allows, and says whether all have arrived.
    pub(super) fn settle(&mut self, fleet: &Fleet, pace: Pace) -> bool {
        let is_retreat = self.rollout.is_retreating();
        if is_retreat {
            self.rescue(fleet);
        }
        if is_retreat || !self.is_held() {
            self.move_in_waves(fleet, pace);
        }
        let late =
            fleet.members(&[Group::Flying]).filter_map(|(key, member)| Some((key, self.why_late(member, pace)?)));
        self.report.stuck = late.take(MAX_LISTED).map(|(function, cause)| Note::on(function, &cause)).collect();

        // On the way forward, nobody waits for one that was failing or rolling anyway.
        let is_awaited = |member: &Member| {
            let is_worth_a_wait = is_retreat || member.flight.as_ref().is_some_and(|flight| flight.was_settled);
            member.role().is_some_and(Role::must_recover) || is_worth_a_wait && !self.is_past_deadline(member, pace)
        };
        let is_flying = fleet.members(&[Group::Flying]).any(|(_, member)| is_awaited(member));
        let has_arrived = !is_flying && fleet.count(&[Group::Behind, Group::Ordered]) == 0;
        if !has_arrived {
            self.wait_for(if is_retreat {
                "the Functions on their way back to be healthy"
            } else {
                "the remaining Functions to be updated"
            });
        }
        has_arrived
    }

    fn move_in_waves(&mut self, fleet: &Fleet, pace: Pace) {
        let goal = &fleet.aim().goal;
        // Those that were just rescued use the budget from now on.
        let room = self.room(fleet, pace).saturating_sub(self.moved.len());
        for (function, member) in fleet.members(&[Group::Unaffected, Group::Dormant]) {
            if !(self.heeds_vetoes() && fleet.is_in(function, Group::Vetoing)) {
                self.order(function, member, goal, Role::Excused);
            }
        }
        if fleet.count(&[Group::Unread]) > 0 {
            return;
        }
        for (function, member) in fleet.members(IN_WAVES).take(room) {
            let is_healthy = fleet.is_in(function, Group::Fit);
            self.order(function, member, goal, if is_healthy { Role::Witness } else { Role::Bystander });
        }
    }

    /// No preflight has asked the Functions that have joined, and nobody has overruled them.
    fn heeds_vetoes(&self) -> bool {
        self.rollout.activity == Activity::Joining
    }

    /// How many more Functions the budget allows.
    pub(super) fn room(&self, fleet: &Fleet, pace: Pace) -> usize {
        // One that was not healthy before, or is stuck on another placement, must not keep its place for good.
        let is_witness = |member: &Member| member.role() == Some(Role::Witness) && member.is_on(&fleet.aim().goal);
        let has_place = |member: &Member| is_witness(member) || !self.is_past_deadline(member, pace);
        let taken = fleet.members(&[Group::Flying]).filter(|(_, member)| has_place(member)).count();
        pace.budget.of(fleet.size).saturating_sub(taken)
    }

    /// Whether a Function that was healthy is past its deadline.
    pub(super) fn is_held_up(&self) -> bool {
        let (Some(fleet), Some(pace)) = (self.facts.fleet, self.facts.pace) else { return false };
        fleet.members(&[Group::Flying]).any(|(_, member)| self.why_late(member, pace).is_some())
    }

    /// A StatefulSet replaces no pod that is not ready, so on the way back it may keep a broken one for ever.
    pub(super) fn unblock_stateful_sets(&mut self, fleet: &Fleet) {
        let Some(good) = self.rollout.good.clone() else { return };
        for (function, member) in fleet.members(&[Group::Flying]).filter(|(_, member)| member.is_on(&good)) {
            for pod in &member.pods.blockers {
                self.effects.push(Effect::DeletePod(function.clone(), pod.clone()));
                if !self.facts.may_delete_pods {
                    let command = format!("kubectl delete pod -n {} {}", function.namespace, pod.name);
                    self.wait_for(format!("somebody to run `{command}`, since fnsmith may not delete pods"));
                }
            }
        }
    }
}

fn role_on_way_back(member: &Member) -> Role {
    let workloads = &member.sighting.workloads;
    match member.role() {
        _ if workloads.is_idle() => Role::Excused,
        Some(Role::Witness | Role::Casualty) => Role::Casualty,
        // It is followed, so that a pod which blocks it is found.
        _ if workloads.is_stateful => Role::Bystander,
        _ => Role::Excused,
    }
}
