//! One step of a rollout: from its state, the facts and the time to its next state and what to do.

mod canary;
mod evidence;
mod orders;
mod preflight;
mod settle;
mod unproven;
mod waves;

use std::collections::HashSet;

use jiff::Timestamp;

pub(super) use self::{
    evidence::is_recovering,
    unproven::{provers, starters},
};
use super::{
    command::Command,
    fleet::Fleet,
    member::Member,
    pace::Pace,
    placement::{Key, Mark, Placement, Role},
    pod_record::PodName,
    report::{Phase, Report},
    state::{Rollout, Stage, Withdrawal},
};

/// The placement that every Function should have.
#[derive(Clone, Debug)]
pub struct Wanted {
    pub placement: Placement,
    /// It needs no new proof, so it goes on in waves if no Function can be its canary.
    pub is_trusted: bool,
    /// It is a way back that a person has chosen. What was withdrawn stays so meanwhile.
    pub is_retreat: bool,
}

/// What a person has asked for.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub command: Command,
    /// It was meant for the present candidate. If not, it can only begin or end a pause.
    pub is_current: bool,
}

pub struct Facts<'a> {
    /// `None` if it does not load.
    pub wanted: Option<Wanted>,
    pub request: Option<Request>,
    /// `None` at rest.
    pub fleet: Option<&'a Fleet>,
    /// What the fleet's facts lack, if they cannot be trusted. It reads on from "waits for".
    pub blindness: Option<&'a str>,
    /// When blindness last ended. No deadline counts the time before.
    pub sighted_since: Timestamp,
    /// `None` turns staging off.
    pub pace: Option<Pace>,
    /// Another machine is using the budget.
    pub must_yield: bool,
    /// With no way back, a halt ends when the Function that caused it has soaked after all.
    pub may_recover: bool,
    pub may_delete_pods: bool,
}

/// What must be done once the new state is saved.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Move(Key, Mark),
    /// A pod of this Function holds its StatefulSet up.
    DeletePod(Key, PodName),
}

/// Why a placement has become the last good one.
#[derive(Clone, Copy, Debug, Eq, PartialEq, serde::Deserialize, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Proof {
    Soaked,
    ChangesNoChild,
    /// It had been good before, and no Function could be its canary.
    Trusted,
    Promoted,
    /// Staging is off.
    Unstaged,
    /// It was in use when the history began.
    Found,
}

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

/// A step in the making.
struct Turn<'a> {
    rollout: Rollout,
    facts: &'a Facts<'a>,
    now: Timestamp,
    effects: Vec<Effect>,
    moved: HashSet<Key>,
    report: Report,
    proof: Option<Proof>,
}

impl Turn<'_> {
    fn advance(&mut self, fleet: &Fleet) {
        let Some(pace) = self.facts.pace else { return self.advance_unstaged(fleet) };
        self.unblock_stateful_sets(fleet);
        match self.rollout.stage.clone() {
            Stage::Resting => {}
            Stage::Broken { recalls_all: false } => self.rescue(fleet),
            Stage::Checking(trial) => self.check(trial, fleet, pace),
            Stage::Blocked(trial) => self.recheck(trial, fleet),
            Stage::Seeking(trial, since) => self.seek(trial, since, fleet, pace),
            Stage::Canary(trial, canary) => self.watch_canary(trial, &canary, fleet, pace),
            Stage::Waves(trial) => self.send_waves(trial, fleet, pace),
            Stage::Soaking(trial) => self.watch_all(trial, fleet, pace),
            Stage::Unproven(trial) => self.await_proof(trial, fleet, pace),
            Stage::Finishing { at_once: true } => self.move_all(fleet),
            Stage::Finishing { at_once: false } | Stage::Returning => self.settle_and_rest(fleet, pace),
            Stage::Withdrawn(trial, halt) if self.rollout.base().is_none() => {
                self.await_recovery(trial, &halt, fleet, pace)
            }
            Stage::Withdrawn(..) | Stage::Broken { recalls_all: true } => drop(self.settle(fleet, pace)),
        }
    }

    fn wait_for(&mut self, what: impl Into<String>) {
        if self.report.waits_for.is_empty() {
            self.report.waits_for = what.into();
        }
    }

    /// Whether no Function may move forward now.
    fn is_held(&mut self) -> bool {
        if self.facts.must_yield {
            self.wait_for("another rollout, which is using the budget");
        }
        self.rollout.is_paused || self.facts.must_yield
    }

    fn order(&mut self, function: &Key, member: &Member, to: &Placement, role: Role) {
        if !self.moved.insert(function.clone()) {
            return;
        }
        let withdrawn = member.on.clone().filter(|left| self.rollout.withdrawn.contains_key(left));
        let mark = Mark { to: to.clone(), at: self.now, generation: member.sighting.generation, role, withdrawn };
        self.effects.push(Effect::Move(function.clone(), mark));
    }

    fn finish(mut self) -> Step {
        let report = &mut self.report;
        report.phase = match &self.rollout.stage {
            _ if self.facts.wanted.is_none() => Phase::Blocked,
            Stage::Resting => Phase::Complete,
            Stage::Checking(_) if report.phase != Phase::Progressing => Phase::Preflight,
            Stage::Broken { .. } | Stage::Blocked(_) => Phase::Blocked,
            Stage::Unproven(_) if self.facts.fleet.is_some_and(unproven::has_applied_all) => Phase::Complete,
            Stage::Finishing { .. } | Stage::Returning if !report.stuck.is_empty() => Phase::Halted,
            Stage::Withdrawn(_, halt) => {
                report.message.clone_from(&halt.message);
                report.stuck.clone_from(&halt.notes);
                if halt.how == Withdrawal::Halted { Phase::Halted } else { Phase::Aborted }
            }
            _ => Phase::Progressing,
        };
        Step { rollout: self.rollout, effects: self.effects, report: self.report, proof: self.proof }
    }
}
