//! Carries out what the machines have decided.

use fnsmith_plan::rollout::{Effect, Mark, Step};

use super::{controller::Controller, machine::priority_of, placement::Defaults};
use crate::queue::{Key, Priority};

impl Controller {
    pub(super) async fn act(&mut self, revisions: Step, takeovers: Option<Step>) {
        self.revisions.rollout = revisions.rollout;
        if let Some(takeovers) = takeovers {
            self.takeovers.rollout = takeovers.rollout;
            for effect in takeovers.effects {
                if let Effect::Move(function, mark) = effect {
                    self.admit(function, mark);
                }
            }
        }
        for effect in revisions.effects {
            match effect {
                Effect::Move(function, mark) => self.move_function(function, mark),
                Effect::DeletePod(function, pod) => self.pod_deletions.delete(&self.context, &function, pod).await,
            }
        }
        for machine in [&mut self.revisions, &mut self.takeovers] {
            machine.fleet.take_if(|_| machine.rollout.is_resting());
        }

        let state = &self.state;
        let named = [&state.stable, &state.candidate, &self.latest.revision.id];
        self.loaded.retain(|id, _| state.in_use.contains(id) || named.iter().any(|named| named.as_ref() == Some(id)));
        let left_behind = self.context.placements.set_defaults(self.defaults());
        self.context.queue.push_all(left_behind);
        if revisions.proof.is_some() {
            // Claims that the revision has dropped may go now.
            self.context.queue.push_all(self.context.watches.functions());
        }
    }

    pub(super) fn defaults(&self) -> Defaults {
        let rollout = &self.revisions.rollout;
        // With no revision to stay on, a step that does not load refuses the Functions that it matches.
        let base = rollout.base().and_then(|base| self.loaded.get(base)).unwrap_or(&self.latest.revision);
        Defaults {
            base: base.clone(),
            freezes_new: rollout.holds_new_functions(),
            good: rollout.good().cloned(),
            loaded: self.loaded.values().cloned().collect(),
            is_rolling_out: !rollout.is_resting(),
            wants_news: !rollout.is_resting() || !self.takeovers.rollout.is_resting(),
        }
    }

    fn move_function(&mut self, function: Key, mark: Mark) {
        let (Some(fleet), Some(revision)) = (&mut self.revisions.fleet, self.loaded.get(&mark.to)) else { return };
        fleet.moved(&function, &mark);
        let priority = priority_of(&mark);
        let mark = self.context.watches.config.pace.map(|_| mark);
        self.context.placements.move_to(&function, revision.clone(), mark);
        self.context.queue.push(function, priority);
    }

    fn admit(&mut self, function: Key, mark: Mark) {
        let Some(fleet) = &mut self.takeovers.fleet else { return };
        fleet.moved(&function, &mark);
        self.context.takeovers.admit(&function, mark);
        self.context.queue.push(function, Priority::Paced);
    }
}
