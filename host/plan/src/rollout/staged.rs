//! One step of every stage's machine, over the saved state that holds them all.

use jiff::Timestamp;

use super::{
    command::Order,
    facts::{Facts, Wanted},
    fleet::Fleet,
    machine::{Step, step},
    report::Phase,
    saved::State,
    stages::StageName,
};

/// What the machine of one stage is told, besides what all are.
pub struct StageFacts<'a> {
    pub name: StageName,
    pub wanted: Option<Wanted>,
    pub fleet: Option<&'a Fleet>,
    /// See [`Facts::is_alone`].
    pub is_alone: bool,
}

pub struct StageStep {
    pub name: StageName,
    pub step: Step,
    /// What the stage is to bring about does not load.
    pub lacks_wanted: bool,
}

impl State {
    /// `shared` has the facts that are the same for every stage.
    pub fn step_stages(
        &self,
        stages: Vec<StageFacts<'_>>,
        order: Option<&Order>,
        shared: &Facts<'_>,
        now: Timestamp,
    ) -> Vec<StageStep> {
        let step_one = |StageFacts { name, wanted, fleet, is_alone }: StageFacts<'_>| {
            let request = order.and_then(|order| order.request_for(&name, self));
            let facts = Facts { wanted, request, fleet, is_alone, ..*shared };
            StageStep {
                step: step(&self.stage(&name).rollout(now), &facts, now),
                name,
                lacks_wanted: facts.wanted.is_none(),
            }
        };
        stages.into_iter().map(step_one).collect()
    }

    /// Records the step of one stage. `fleet` holds the facts that it was made from.
    pub fn record_stage(&mut self, StageStep { name, step, .. }: &StageStep, fleet: Option<&Fleet>, now: Timestamp) {
        let is_pinned = self.stage_list.pin(name).is_some();
        let stage = self.stage_mut(name);
        let was_withdrawn = |placement: &&_| stage.withdrawn.contains_key(*placement);
        let is_tried = |placement: &&_| !step.rollout.withdrawn.contains_key(*placement);
        let overruled = step.rollout.candidate().or(step.rollout.good()).filter(was_withdrawn).filter(is_tried);
        stage.record(step, fleet);
        if let Some(good) = step.rollout.good() {
            stage.tenures.note(good, step.proof, now);
        }
        // A pinned stage holds up no later one.
        let how = Some(stage.candidate_phase).filter(|phase| matches!(phase, Phase::Halted | Phase::Aborted));
        if let Some(candidate) = step.rollout.candidate().filter(|_| step.rollout.is_withdrawn() && !is_pinned) {
            self.sequence.set_withdrawn(candidate, how);
        }
        if let Some(overruled) = overruled {
            self.sequence.set_withdrawn(overruled, None);
        }
    }
}
