//! Saves what the controller decided, then acts on it, then tells of it.

use std::sync::Arc;

use fnsmith_cluster::ApiError;

use super::{controller::Controller, outbox::Move, revision::Revision};
use crate::queue::Priority;

/// The answers of a server that has no right or no room for us to save.
const CANNOT_SAVE: [u16; 4] = [403, 404, 413, 422];

impl Controller {
    pub(super) async fn publish(&mut self) -> Result<(), ApiError> {
        self.announce_faults().await;
        if self.outbox.reset {
            self.outbox.moves.clear();
        }
        let revisions = self.revisions();
        let ids: Vec<_> = revisions.iter().filter_map(|revision| revision.id.clone()).collect();
        self.state.stable.clone_from(&self.stable.id);
        self.state.in_use = ids.iter().filter(|id| self.stable.id.as_ref() != Some(id)).cloned().collect();
        self.state.phase = self.state.overall_phase();
        match self.save(&revisions, &ids).await {
            // The rollout goes on from memory, for as long as this leader lives.
            Err(error) if CANNOT_SAVE.into_iter().any(|code| error.is(code)) => {
                tracing::error!(%error, "the rollout is not saved, so a restart loses the last good revision; check RBAC and quota");
                self.outbox.was_refused = true;
            }
            saved => saved?,
        }
        self.outbox.saved_revisions = ids;
        let earlier = self.outbox.saved.replace(self.state.clone());

        self.move_functions();
        self.context.metrics.show_rollout(Some(&self.state));
        if let Some(earlier) = earlier {
            self.announce_phase(&earlier).await;
        }
        Ok(())
    }

    fn move_functions(&mut self) {
        let context = &self.context;
        if std::mem::take(&mut self.outbox.reset) {
            context.placements.reset(Some(self.stable.clone()));
            context.queue.push_all(context.watches.functions());
        }
        for Move { function, revision } in self.outbox.moves.drain(..) {
            let priority =
                if self.state.waves.is_in_flight(&function) { Priority::Paced } else { Priority::Background };
            context.placements.place(function.clone(), revision);
            context.queue.push(function, priority);
        }
        for flight in &self.state.takeover.in_flight {
            context.takeovers.start(&flight.function);
        }
    }

    /// The revisions that Functions are on or are about to be on, the stable one first.
    fn revisions(&self) -> Vec<Arc<Revision>> {
        let placed = if self.outbox.reset { Vec::new() } else { self.context.placements.revisions() };
        let mut revisions = vec![self.stable.clone()];
        for revision in placed.iter().chain(self.outbox.moves.iter().map(|moved| &moved.revision)) {
            if revisions.iter().all(|known| known.id != revision.id) {
                revisions.push(revision.clone());
            }
        }
        revisions[1..].sort_by(|a, b| a.id.cmp(&b.id));
        revisions.retain(|revision| revision.id.is_some());
        revisions
    }

    /// Blobs come before the state that names them, and go after it.
    async fn save(&mut self, revisions: &[Arc<Revision>], ids: &[String]) -> Result<(), ApiError> {
        let context = &self.context;
        let has_changed = self.outbox.saved.as_ref() != Some(&self.state);
        let is_retry = has_changed && std::mem::take(&mut self.outbox.was_refused);
        let mut unneeded = Vec::new();
        if ids != self.outbox.saved_revisions || is_retry {
            unneeded = context.store.save_revisions(revisions).await?;
        }
        let was_deleted = self.outbox.config_map.is_object() && context.watches.own_rollout().is_none();
        if has_changed || was_deleted {
            let reply = context.store.save_state(&self.state).await?;
            context.watches.rollouts().write_through(&reply.body);
            self.outbox.config_map = reply.json()?;
        }
        for name in unneeded {
            context.store.delete(&name).await?;
        }
        Ok(())
    }
}
