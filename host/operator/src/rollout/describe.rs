//! Writes what the machines have come to into the state that is saved.

use fnsmith_cluster::ApiError;
use fnsmith_object::{Cause, Reason, printable};
use fnsmith_pipeline::Fault;
use fnsmith_plan::rollout::{Fleet, MAX_LISTED, Note, Phase, Placement, Proof, StageStep, State};
use jiff::Timestamp;

use super::controller::{Controller, Steps};

impl Controller {
    /// `next` is the state that the steps were made from, and `unanswered` has left some question open.
    pub(super) fn describe(&self, mut next: State, steps: &Steps, unanswered: Option<&ApiError>) -> State {
        let now = Timestamp::now();
        for one in &steps.stages {
            let earlier = next.stage(&one.name).stable.clone();
            next.record_stage(one, self.revisions.fleet(&one.name), now);
            self.add_to_history(&mut next, one, earlier.as_ref(), now);
            let stage = next.stage_mut(&one.name);
            if self.latest.revision.id.is_none() && one.lacks_wanted {
                stage.stuck = self.latest.faults.iter().take(MAX_LISTED).map(note_on).collect();
                stage.message = "a plugin does not load; correct or delete its ConfigMap".into();
            }
        }
        if let Some(takeovers) = &steps.takeovers {
            next.record_takeovers(takeovers, self.takeovers.fleet.as_ref());
        }
        if let Some(error) = unanswered {
            tracing::debug!(error = printable(&error.to_string()), "the rollout lacks an answer, and asks again");
            self.explain_wait(&mut next, error);
        }
        next
    }

    /// `earlier` was the stage's last good revision before the step.
    fn add_to_history(&self, next: &mut State, one: &StageStep, earlier: Option<&Placement>, now: Timestamp) {
        let StageStep { name, step, .. } = one;
        let Some((id, good)) = step.rollout.good().and_then(|id| self.loaded.get_key_value(id)) else { return };
        let stage = next.stage(name);
        // `undo` keeps the order, so that a second one goes further back.
        if stage.history.get(id).is_some() && (step.proof.is_none() || stage.undo.is_some()) {
            return;
        }
        let earlier = earlier.and_then(|id| self.loaded.get(id)).filter(|_| step.proof.is_some());
        if let Some(entry) = good.as_good(earlier.map(|earlier| &**earlier), step.proof.unwrap_or(Proof::Found), now) {
            let stages = next.stage_list.clone();
            next.stage_mut(name).history.record(entry, &stages);
        }
    }

    /// The first stage that is under way says it, or else the last.
    fn explain_wait(&self, next: &mut State, error: &ApiError) {
        let names = next.stage_list.names();
        let asking = names.iter().find(|name| self.revisions.fleet(name).is_some());
        let Some(name) = asking.or(names.last()) else { return };
        let stage = next.stage_mut(name);
        stage.waits_for = format!("the API server, which has answered: {}", Note::text(&error.to_string()));
        // Or else it would seem that the command was lost.
        let has_any_answer = self.revisions.fleet(name).is_some_and(Fleet::has_checked_change);
        if stage.promoted && stage.candidate_phase == Phase::Preflight && !has_any_answer {
            stage.waits_for += "; only `fnsmith rollout promote --all` goes on without an answer";
        }
    }
}

fn note_on(fault: &Fault) -> Note {
    Note::new(fault.plugin.clone(), &Cause::new(Reason::PluginInvalid, fault.to_string()))
}
