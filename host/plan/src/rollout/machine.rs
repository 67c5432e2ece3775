//! One step of a rollout: from its state, the facts and the time to its next state and what to do.

mod canary;
mod evidence;
mod orders;
mod preflight;
mod settle;
mod turn;
mod unproven;
mod waves;

use std::collections::HashSet;

use jiff::Timestamp;

use self::turn::Turn;
use super::{
    effect::{Effect, Proof},
    facts::Facts,
    fleet::Fleet,
    groups::Group,
    report::{Phase, Report},
    state::{Activity, Rollout, Withdrawal},
};

pub struct Step {
    pub rollout: Rollout,
    pub effects: Vec<Effect>,
    pub report: Report,
    /// Set if the last good placement is a new one.
    pub proof: Option<Proof>,
}

impl Step {
    /// For a machine that has nothing to do.
    pub fn staying(rollout: &Rollout) -> Self {
        Self { rollout: rollout.clone(), effects: Vec::new(), report: Report::default(), proof: None }
    }
}

pub fn step(rollout: &Rollout, facts: &Facts<'_>, now: Timestamp) -> Step {
    let mut turn = Turn {
        rollout: rollout.clone(),
        facts,
        now,
        effects: Vec::new(),
        moved: HashSet::new(),
        report: Report::default(),
        proof: None,
    };
    turn.follow_wanted();
    // A request names the candidate that the last step had.
    let is_same_candidate = turn.rollout.candidate() == rollout.candidate();
    if let Some(request) = facts.request {
        turn.obey(request.command, request.is_current && is_same_candidate);
    }
    // Facts that were sorted for another aim say nothing about this one.
    let fleet = facts.fleet.filter(|fleet| turn.rollout.aim().as_ref() == Some(fleet.aim()));
    match (facts.blindness, fleet) {
        (Some(lack), _) if !turn.rollout.is_resting() => turn.wait_for(lack),
        (None, Some(fleet)) => turn.advance(fleet),
        _ => {}
    }
    turn.finish()
}

impl Turn<'_> {
    fn advance(&mut self, fleet: &Fleet) {
        let Some(pace) = self.facts.pace else { return self.advance_unstaged(fleet) };
        self.unblock_stateful_sets(fleet);
        if let Some(trial) = self.rollout.activity.running_trial() {
            trial.is_ahead_of_preflight |= fleet.count(&[Group::Unanswered]) > 0;
        }
        match self.rollout.activity.clone() {
            Activity::Resting => {}
            Activity::Broken { recalls_all: false } => self.rescue(fleet),
            Activity::Checking(trial) => self.check(trial, fleet, pace),
            Activity::Blocked(trial) => self.recheck(trial, fleet),
            Activity::Waiting(trial) => self.await_turn(trial, fleet),
            Activity::Seeking(trial, since) => self.seek(trial, since, fleet, pace),
            Activity::Canary(trial, canary) => self.watch_canary(trial, &canary, fleet, pace),
            Activity::Waves(trial) => self.send_waves(trial, fleet, pace),
            Activity::Soaking(trial) => self.watch_all(trial, fleet, pace),
            Activity::Unproven(trial) => self.await_proof(trial, fleet, pace),
            Activity::Finishing { at_once: true } => self.move_all(fleet),
            Activity::Finishing { at_once: false } | Activity::Returning | Activity::Joining => {
                self.settle_and_rest(fleet, pace)
            }
            Activity::Withdrawn(trial, halt) if self.rollout.base().is_none() => {
                self.await_recovery(trial, &halt, fleet, pace)
            }
            Activity::Withdrawn(..) | Activity::Broken { recalls_all: true } => drop(self.settle(fleet, pace)),
        }
    }

    fn finish(mut self) -> Step {
        let may_wait = matches!(self.rollout.activity, Activity::Resting | Activity::Waiting(_));
        let is_waiting = may_wait && self.awaits_earlier_stages();
        let report = &mut self.report;
        report.phase = match &self.rollout.activity {
            _ if self.facts.wanted.is_none() => Phase::Blocked,
            _ if is_waiting => Phase::Waiting,
            Activity::Resting => Phase::Complete,
            Activity::Checking(_) if report.phase != Phase::Progressing => Phase::Preflight,
            Activity::Broken { .. } | Activity::Blocked(_) => Phase::Blocked,
            Activity::Unproven(_) if self.facts.fleet.is_some_and(unproven::has_applied_all) => Phase::Complete,
            activity if activity.is_settling() && !report.stuck.is_empty() => Phase::Halted,
            Activity::Withdrawn(_, halt) => {
                report.message.clone_from(&halt.message);
                report.stuck.clone_from(&halt.notes);
                if halt.how == Withdrawal::Halted { Phase::Halted } else { Phase::Aborted }
            }
            _ => Phase::Progressing,
        };
        Step { rollout: self.rollout, effects: self.effects, report: self.report, proof: self.proof }
    }
}
