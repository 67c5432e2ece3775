//! Carries out what the machines have decided.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use fnsmith_cluster::Resource;
use fnsmith_object::Reason;
use fnsmith_plan::{
    Event,
    rollout::{Effect, Mark, PodName, Step},
};
use serde_json::json;

use super::{context::Context, controller::Controller, placement::Defaults};
use crate::{
    function::Function,
    queue::{Key, Priority},
    writer::Operation,
};

/// The machine asks again until a reading shows the pod gone.
const DELETION_RETRY: Duration = Duration::from_secs(15);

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
        let priority = if mark.role.is_paced() { Priority::Paced } else { Priority::Background };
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

/// The deletions of pods that hold a StatefulSet up.
#[derive(Default)]
pub(super) struct PodDeletions {
    /// By uid.
    tried: HashMap<String, Instant>,
    are_forbidden: bool,
}

impl PodDeletions {
    pub(super) fn are_forbidden(&self) -> bool {
        self.are_forbidden
    }

    async fn delete(&mut self, context: &Context, function: &Key, PodName { name, uid }: PodName) {
        if self.tried.get(&uid).is_some_and(|time| time.elapsed() < DELETION_RETRY) {
            return;
        }
        self.tried.retain(|_, time| time.elapsed() < DELETION_RETRY);
        self.tried.insert(uid.clone(), Instant::now());
        // Its replacement has the same name.
        let pod = json!({"metadata": {"name": name, "uid": uid}});
        let request = Resource::assumed("v1", "Pod").within(&function.namespace).delete_unchanged(&pod);
        let deleted = context.writer.write(Operation::Delete, request).await;
        self.are_forbidden = deleted.as_ref().is_err_and(|error| error.is(403));
        match deleted {
            Ok(_) => {
                let Some(function) = Function::read(&context.watches, function).await else { return };
                let message =
                    format!("deleted the pod {name}, which was not ready and kept its StatefulSet from going back");
                context.events.record(&function.object, &Event::normal(Reason::PodDeleted, message)).await;
            }
            Err(error) if error.is(404) || error.is(409) => {}
            Err(error) => tracing::warn!(namespace = function.namespace, pod = name, %error, "cannot delete a pod"),
        }
    }
}
