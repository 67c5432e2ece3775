//! Brings the facts of a looked-up object's machines up to date.

use std::{collections::HashSet, sync::Arc};

use fnsmith_cluster::ApiError;
use fnsmith_plan::rollout::{Origins, Placement};
use jiff::Timestamp;
use tokio::task::coop::consume_budget;

use super::{Driver, Shared};
use crate::{
    queue::Key,
    rollout::{context::Context, machines::Seen, preflight::Basis, stages::stage_of},
};

impl Driver {
    /// Gives the rollout the stages that there are now. It needs none while it rests on the `present` version.
    pub(super) fn follow_stages(&mut self, context: &Context, shared: &Shared<'_>, present: &Placement) {
        let has_nothing_to_do = self.is_at_rest() && self.saved.state.stable.as_ref() == Some(present);
        let state = &mut self.saved.state;
        if has_nothing_to_do {
            return state.join_stages();
        }
        if state.stage_list == *shared.stages {
            return;
        }
        let (mut origins, readers) = (Origins::new(), context.answers.readers(&self.object));
        for reader in &readers {
            let [from, to] = [&state.stage_list, shared.stages].map(|stages| stage_of(context, reader, stages));
            origins.entry(to).or_default().insert(from);
        }
        state.restage(shared.stages.clone(), &origins, Timestamp::now());
        context.answers.touch(readers.iter());
    }

    pub(super) async fn gather(
        &mut self,
        context: &Arc<Context>,
        present: &Placement,
        sighted_since: Timestamp,
        reserved: &HashSet<Key>,
    ) -> Result<(), ApiError> {
        let mut news = context.answers.take_news(&self.object);
        let state = &mut self.saved.state;
        let is_new = self.machines.take_aim(context, state, sighted_since);
        // After a revert, the step that ends the halt must see them. Or else it would rest, and they all restart at once.
        let stays_withdrawn = |function: &Key| {
            let stage = state.stage(&context.placements.stage(function));
            stage.is_withdrawn() && stage.candidate.as_ref() == Some(present)
        };
        let mut unseen: Vec<_> = self.restarted.extract_if(|function| !stays_withdrawn(function)).collect();
        if is_new {
            unseen.extend(context.answers.readers(&self.object));
        }
        for function in unseen {
            news.entry(function).or_default();
        }
        news.retain(|function, _| !self.restarted.contains(function));
        for (function, delivery) in news {
            // The readers may be a whole fleet, and reconciles must start meanwhile.
            consume_budget().await;
            match (context.answers.version_for(&self.object, &function), context.view(&function)) {
                (Some(version), Some(view)) => {
                    let stage = context.placements.stage(&function);
                    let sighting = match self.machines.fleet(&stage) {
                        Some(fleet) => fleet.aim().without_earlier_trial(view.sighting),
                        None => view.sighting,
                    };
                    self.machines.see(
                        state,
                        &function,
                        delivery,
                        Seen { stage: &stage, on: Some(&version.id), sighting },
                    );
                }
                // The watch may have failed since the turn began.
                (Some(_), None) if !context.watches.knows_functions(&function) => context.placements.touch(&function),
                _ => self.machines.forget(&function),
            }
        }
        self.machines.reserve(reserved);

        let basis = |id: &_| Some(Basis::Answer(self.object.clone(), self.versions.get(id)?.clone()));
        self.machines.ask(context, basis).await
    }
}
