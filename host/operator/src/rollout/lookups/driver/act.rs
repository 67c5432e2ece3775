//! Saves a step of a looked-up object's machine, and then carries it out.

use std::{collections::HashSet, sync::Arc};

use fnsmith_plan::{
    reload,
    rollout::{Effect, LookupRollout, Mark, Note, Step},
};

use super::Driver;
use crate::{
    answers::Version,
    queue::Key,
    rollout::{announce::announce_lookup, context::Context, machine::priority_of},
};

impl Driver {
    /// Says whether the state was saved.
    pub(super) async fn save_and_act(&mut self, context: &Context, next: LookupRollout, step: Step) -> bool {
        let pinned = context.answers.pinned(&self.object);
        let state = &next.state;
        let mut named: Vec<_> =
            state.stable.iter().chain(step.rollout.base()).chain(&state.candidate).chain(&state.in_use).collect();
        named.extend(&pinned);
        let mut seen = HashSet::new();
        named.retain(|id| seen.insert(*id));
        let versions: Vec<_> = named.iter().filter_map(|id| self.versions.get(id)).map(|version| &**version).collect();

        let saved = self.record.save(context, &next, &versions).await;
        if let Err(error) = &saved
            && !step.rollout.is_retreating()
        {
            self.saved.state.waits_for =
                format!("its state to be saved; check RBAC and quota: {}", Note::text(&error.to_string()));
            return false;
        }
        self.versions.retain(|id, _| seen.contains(id));
        let earlier = std::mem::replace(&mut self.saved, next);
        self.act(context, step).await;
        announce_lookup(context, &earlier, &self.saved, &self.record.config_map).await;
        saved.is_ok()
    }

    async fn act(&mut self, context: &Context, step: Step) {
        let was_resting = self.machine.rollout.is_resting();
        self.machine.rollout = step.rollout;
        self.tell_workers(context);
        for effect in step.effects {
            match effect {
                Effect::Move(function, mark) => self.move_function(context, function, mark).await,
                Effect::DeletePod(function, pod) => self.pod_deletions.delete(context, &function, pod).await,
            }
        }
        if let Some(base) = self.base().filter(|_| self.machine.rollout.is_resting() && !was_resting) {
            self.machine.fleet = None;
            self.restarted.clear();
            context.queue.push_all(context.answers.rest(&self.object, base));
        }
        if step.proof.is_some() {
            // Claims that the version has dropped may go now.
            context.queue.push_all(context.answers.readers(&self.object));
        }
    }

    pub(super) fn tell_workers(&self, context: &Context) {
        let rollout = &self.machine.rollout;
        if let Some((base, good)) = self.base().zip(rollout.good()).filter(|_| !rollout.is_resting()) {
            context.answers.set_base(&self.object, base, good);
        }
    }

    async fn move_function(&mut self, context: &Context, function: Key, mark: Mark) {
        let Some(version) = self.versions.get(&mark.to).cloned() else { return };
        let stays = self.machine.rollout.is_withdrawn() && self.was_only_restarted(context, &function, &version).await;
        let Some(fleet) = &mut self.machine.fleet else { return };
        if stays {
            fleet.forget(&function);
            self.restarted.insert(function);
            return;
        }
        fleet.moved(&function, &mark);
        let priority = priority_of(&mark);
        context.answers.pin(&self.object, &function, version, Some(mark));
        context.queue.push(function, priority);
    }

    /// Whether the Function's version differs from `good` in nothing but that it has restarted the pods.
    async fn was_only_restarted(&self, context: &Context, key: &Key, good: &Arc<Version>) -> bool {
        let Some(case) = context.preflight.case(key).await else { return false };
        let render = |choices| context.preflight.render_with(&case, choices);
        let (Ok(present), Ok(back)) =
            (render(Vec::new()).await, render(vec![(self.object.clone(), good.clone())]).await)
        else {
            return false;
        };
        reload::is_only_restart(present.rendered.resources, back.rendered.resources, &self.object)
    }
}
