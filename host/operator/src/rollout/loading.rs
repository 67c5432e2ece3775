//! Loads the saved revisions that a running leader comes to need: for an undo, a pin, a later stage or a way back.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use fnsmith_cluster::ApiError;
use fnsmith_object::printable;
use fnsmith_plan::rollout::{Note, Placement, State, Wanted};
use jiff::Timestamp;

use super::{controller::Controller, revision::Revision, store::LoadError};

/// A try may pull and compile modules.
const RETRY: Duration = Duration::from_secs(30);

impl Controller {
    pub(super) async fn load(&mut self, id: &Placement) -> Result<Arc<Revision>, LoadError> {
        if !self.loaded.contains_key(id) {
            let revision = self.context.store.load(id, &self.latest.revision).await?;
            self.loaded.insert(id.clone(), revision);
        }
        Ok(self.loaded[id].clone())
    }

    /// Those that have come with the news of another shard. A stage goes on without one that cannot run.
    pub(super) async fn load_placements(&mut self) -> Result<(), ApiError> {
        for id in Vec::from_iter(self.state.placements().into_iter().cloned()) {
            match self.load(&id).await {
                Ok(_) => {}
                Err(LoadError::Later(why)) => return Err(ApiError::Unanswered(why)),
                Err(error) => {
                    tracing::error!(revision = %id, "a saved revision cannot run: {}", printable(error.cause()));
                    self.state.lose(&id, Timestamp::now());
                }
            }
        }
        Ok(())
    }

    pub(super) async fn load_undos(&mut self, next: &mut State) -> Result<(), ApiError> {
        for name in next.stage_list.names() {
            let Some(id) = next.stage(&name).undo.as_ref().map(|undo| undo.to.clone()) else { continue };
            let error = match self.load(&id).await {
                Ok(_) => continue,
                Err(LoadError::Later(why)) => {
                    tracing::warn!(revision = %id, "a saved revision has not loaded, and is tried again: {}", printable(&why));
                    return Err(ApiError::Unanswered(why));
                }
                // The rollout must not stand still for a registry. A person can ask again.
                Err(error) => error,
            };
            tracing::error!(revision = %id, "cannot go back to a revision that does not load: {}", printable(error.cause()));
            let stage = next.stage_mut(&name);
            stage.undo.clone_from(&self.state.stage(&name).undo);
            stage.undo.take_if(|undo| undo.to == id);
            stage.history.retain(|entry| entry.revision != id || !matches!(error, LoadError::Lost(_)));
        }
        Ok(())
    }

    /// A stage whose revision does not load stays on its last good one, and says why.
    pub(super) async fn load_wanted(&mut self, state: &State, wanted: &mut [Option<Wanted>]) {
        let is_wanted = |id: &Placement| wanted.iter().flatten().any(|one| one.placement == *id);
        self.unloaded.retain(|id, (time, _)| is_wanted(id) && time.elapsed() < RETRY);
        for ((_, stage), wanted) in state.by_stage().zip(wanted) {
            let Some(id) = wanted.as_ref().map(|wanted| wanted.placement.clone()) else { continue };
            if !self.unloaded.contains_key(&id)
                && let Err(error) = self.load(&id).await
            {
                tracing::error!(revision = %id, "a revision that a stage wants does not load: {}", printable(error.cause()));
                self.unloaded.insert(id.clone(), (Instant::now(), Note::text(error.cause())));
            }
            if let Some((_, why)) = self.unloaded.get(&id) {
                let waits_for = Some(format!("the revision {id} to load: {why}"));
                *wanted = stage.stable.clone().map(|good| Wanted { waits_for, keeps_halts: true, ..Wanted::new(good) });
            }
        }
    }
}
