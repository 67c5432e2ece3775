//! Carries out what the machines have decided.

use fnsmith_plan::{
    Motive,
    rollout::{Effect, Mark, StageStep, State},
};
use jiff::Timestamp;

use super::{
    controller::{Controller, Steps},
    machine::priority_of,
    machines::is_resting,
    placement::{Defaults, StageDefaults},
};
use crate::queue::{Key, Priority};

impl Controller {
    pub(super) async fn act(&mut self, steps: Steps) {
        if let Some(takeovers) = steps.takeovers {
            self.takeovers.rollout = takeovers.rollout;
            for effect in takeovers.effects {
                if let Effect::Move(function, mark) = effect {
                    self.admit(function, mark);
                }
            }
        }
        self.takeovers.fleet.take_if(|_| self.takeovers.rollout.is_resting());
        let mut proved = Vec::new();
        for StageStep { name, step, .. } in steps.stages {
            for effect in step.effects {
                match effect {
                    Effect::Move(function, mark) => self.move_function(&name, function, mark),
                    Effect::DeletePod(function, pod) => self.pod_deletions.delete(&self.context, &function, pod).await,
                }
            }
            proved.extend(step.proof.map(|_| name));
        }
        self.revisions.follow(&self.state);
        // More Functions may be about to come from the shard whose revisions were loaded.
        if self.context.placements.has_visited_all() {
            let (state, latest) = (&self.state, self.latest.revision.id.as_ref());
            let candidates = state.by_stage().filter_map(|(_, stage)| stage.candidate.as_ref());
            let named: Vec<_> = state.placements().into_iter().chain(candidates).chain(latest).collect();
            self.loaded.retain(|id, _| named.contains(&id));
        }
        self.tell_workers();
        for stage in proved {
            // Claims that the revision has dropped may go now.
            self.context.queue.push_all(self.context.placements.functions_in(&stage));
        }
    }

    pub(super) fn tell_workers(&self) {
        let left_behind = self.context.placements.set_defaults(self.defaults());
        self.context.queue.push_all(left_behind);
    }

    pub(super) fn defaults(&self) -> Defaults {
        Defaults {
            stage_list: self.state.stage_list.clone(),
            stages: self.state.by_stage().map(|(name, stage)| (name.into(), self.stage_defaults(stage))).collect(),
            loaded: self.loaded.values().cloned().collect(),
            wants_news: !is_resting(&self.state) || !self.takeovers.rollout.is_resting(),
        }
    }

    fn stage_defaults(&self, stage: &State) -> StageDefaults {
        let rollout = stage.rollout(Timestamp::now());
        // With no revision to stay on, a step that does not load refuses the Functions that it matches.
        let base = rollout.base().and_then(|base| self.loaded.get(base)).unwrap_or(&self.latest.revision);
        StageDefaults {
            base: base.clone(),
            freezes_new: rollout.holds_new_functions(),
            good: rollout.good().cloned(),
            is_rolling_out: !rollout.is_resting(),
        }
    }

    fn move_function(&mut self, stage: &str, function: Key, mark: Mark) {
        let (Some(fleet), Some(revision)) = (self.revisions.fleet_mut(stage), self.loaded.get(&mark.to)) else {
            return;
        };
        fleet.moved(&function, &mark);
        let priority = priority_of(&mark);
        let stage = self.state.stage(stage);
        let goes_back = stage.undo.is_some() || stage.rollout(Timestamp::now()).is_retreating();
        let motive = if goes_back || mark.withdrawn.is_some() { Motive::WayBack } else { Motive::Rollout };
        let mark = self.context.watches.config.pace.map(|_| mark);
        self.context.placements.move_to(&function, revision.clone(), mark, motive);
        self.context.queue.push(function, priority);
    }

    fn admit(&mut self, function: Key, mark: Mark) {
        let Some(fleet) = &mut self.takeovers.fleet else { return };
        fleet.moved(&function, &mark);
        self.context.takeovers.admit(&function, mark);
        self.context.queue.push(function, Priority::Paced);
    }
}
