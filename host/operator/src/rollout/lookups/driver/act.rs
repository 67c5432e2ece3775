//! Saves a step of a looked-up object's machines, and then carries it out.

use std::{collections::HashSet, sync::Arc};

use fnsmith_cluster::ApiError;
use fnsmith_plan::{
    reload,
    rollout::{Effect, Mark, Note, StageStep, State},
};

use super::Driver;
use crate::{
    answers::{StageVersions, Version},
    queue::Key,
    rollout::{announce::announce_lookup, context::Context, machine::priority_of},
};

impl Driver {
    /// `asked` is the state that the steps were made from. Says whether the next one was saved.
    pub(super) async fn save_and_act(
        &mut self,
        context: &Context,
        asked: State,
        mut steps: Vec<StageStep>,
        unanswered: Option<&ApiError>,
    ) -> bool {
        let mut next = self.describe(asked.clone(), &steps, unanswered);
        let pinned = context.answers.pinned(&self.object);
        let state = &next.state;
        let mut named: Vec<_> = state.stable.iter().chain(state.placements()).chain(state.coming()).cloned().collect();
        named.extend(pinned);
        let mut seen = HashSet::new();
        named.retain(|id| seen.insert(id.clone()));
        let versions: Vec<_> = named.iter().filter_map(|id| self.versions.get(id)).map(|version| &**version).collect();

        let saved = self.record.save(context, &next, &versions).await;
        if let Err(error) = &saved {
            // Only the way back is safe without a save.
            steps.retain(|one| one.step.rollout.is_retreating());
            if steps.is_empty() {
                self.saved.state.waits_for =
                    format!("its state to be saved; check RBAC and quota: {}", Note::text(&error.to_string()));
                return false;
            }
            next = self.describe(asked, &steps, unanswered);
        } else {
            self.versions.retain(|id, _| seen.contains(id));
        }
        let earlier = std::mem::replace(&mut self.saved, next);
        self.act(context, steps).await;
        announce_lookup(context, &earlier, &self.saved, &self.record.config_map).await;
        saved.is_ok()
    }

    async fn act(&mut self, context: &Context, steps: Vec<StageStep>) {
        self.tell_workers(context);
        let has_proof = steps.iter().any(|one| one.step.proof.is_some());
        for StageStep { name, step, .. } in steps {
            for effect in step.effects {
                match effect {
                    Effect::Move(function, mark) => self.move_function(context, &name, function, mark).await,
                    Effect::DeletePod(function, pod) => self.pod_deletions.delete(context, &function, pod).await,
                }
            }
        }
        self.machines.follow(&self.saved.state);
        if let Some(base) = self.base_of(&self.saved.state).filter(|_| self.is_at_rest()) {
            self.restarted.clear();
            context.queue.push_all(context.answers.rest(&self.object, base));
        }
        if has_proof {
            // Claims that the version has dropped may go now.
            context.queue.push_all(context.answers.readers(&self.object));
        }
    }

    pub(super) fn tell_workers(&self, context: &Context) {
        let versions = |(name, stage): (&str, &State)| {
            Some((name.into(), StageVersions { base: self.base_of(stage)?, good: stage.stable.clone()? }))
        };
        if !self.is_at_rest() {
            context.answers.set_stages(&self.object, self.saved.state.by_stage().filter_map(versions).collect());
        }
    }

    async fn move_function(&mut self, context: &Context, stage: &str, function: Key, mark: Mark) {
        let Some(version) = self.versions.get(&mark.to).cloned() else { return };
        let is_withdrawn = self.saved.state.stage(stage).rollout(mark.at).is_withdrawn();
        let stays = is_withdrawn && self.was_only_restarted(context, &function, &version).await;
        let Some(fleet) = self.machines.fleet_mut(stage) else { return };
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
