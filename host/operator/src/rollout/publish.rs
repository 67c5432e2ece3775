//! Keeps the saved state and revisions as the leader has them, whoever deletes or changes them.

use std::{collections::HashMap, sync::Arc, time::Instant};

use fnsmith_cluster::ApiError;
use fnsmith_object::printable;
use fnsmith_plan::{
    PUBLISHED_KEY,
    rollout::{Note, Placement, STATE_KEY, State},
    server::Trouble,
};
use serde_json::Value;

use super::{context::Context, revision::Revision};

/// The answers of a server that has no right or no room for us to save.
pub(super) const CANNOT_SAVE: [u16; 4] = [403, 404, 413, 422];

#[derive(Default)]
pub(super) struct Publisher {
    saved: Option<State>,
    /// The state's own ConfigMap as it was last saved or read, or null.
    config_map: Value,
    /// The revisions whose blobs were last found whole, or made so.
    checked_revisions: Option<Vec<Placement>>,
    /// The saves that have failed in a row.
    trouble: Trouble,
}

impl Publisher {
    pub(super) fn new(saved: Option<State>, config_map: Option<Value>) -> Self {
        Self { saved, config_map: config_map.unwrap_or_default(), ..Self::default() }
    }

    pub(super) fn config_map(&self) -> &Value {
        &self.config_map
    }

    pub(super) fn has_saved(&self) -> bool {
        self.saved.is_some()
    }

    pub(super) fn is_behind(&self) -> bool {
        self.trouble.has_begun()
    }

    /// Revisions whose blobs are gone leave the history of `state`.
    pub(super) async fn save(
        &mut self,
        context: &Context,
        state: &mut State,
        loaded: &HashMap<Placement, Arc<Revision>>,
    ) -> Result<(), ApiError> {
        let Err(error) = self.save_all(context, state, loaded).await else {
            self.trouble.end();
            return Ok(());
        };
        // With nothing saved, a new leader trusts nothing. So only an old state could mislead it.
        let goes_on = self.saved.is_none() && CANNOT_SAVE.into_iter().any(|code| error.is(code));
        let refusal = printable(&error.to_string());
        let is_news = self.trouble.is_news(&refusal, error.is_passing(), Instant::now());
        if is_news && error.is_passing() {
            tracing::warn!(error = refusal, "the rollout is not saved yet, so it waits");
        } else if is_news {
            let effect = if goes_on { "a restart loses the last good revision" } else { "it waits" };
            tracing::error!(error = refusal, "the rollout is not saved, so {effect}; check RBAC and quota");
        }
        if goes_on { Ok(()) } else { Err(error) }
    }

    /// Blobs come before the state that names them, and go after it.
    async fn save_all(
        &mut self,
        context: &Context,
        state: &mut State,
        loaded: &HashMap<Placement, Arc<Revision>>,
    ) -> Result<(), ApiError> {
        let in_use: Vec<_> = state.placements().into_iter().cloned().collect();
        let entries = state.by_stage().flat_map(|(_, stage)| stage.history.entries());
        let listed = entries.map(|entry| entry.revision.clone());
        let named: Vec<_> = in_use.iter().cloned().chain(listed).collect();
        if context.signals.take_blob_deletion() {
            self.checked_revisions = None;
        }
        let mut unneeded = Vec::new();
        if self.checked_revisions.as_ref() != Some(&named) {
            let revisions: Vec<_> = in_use.iter().filter_map(|id| loaded.get(id)).collect();
            unneeded = context.store.save_revisions(&revisions, state).await?;
        }
        if self.saved.as_ref() != Some(state) || self.is_outdated(context) {
            self.save_state(context, state).await?;
        }
        self.checked_revisions = Some(named);
        // A pin that has not been taken up may need them.
        let knows_pins = state.stages_fault.is_empty() && context.watches.stages().is_ready();
        for name in unneeded.into_iter().filter(|_| knows_pins) {
            // It costs room and nothing else, so the rollout does not wait for it.
            if let Err(error) = context.store.delete(&name).await {
                tracing::warn!(name, %error, "a saved module that nothing needs was not deleted");
            }
        }
        Ok(())
    }

    /// Whether somebody has deleted or edited the state, or it was saved by an operator with other flags.
    fn is_outdated(&self, context: &Context) -> bool {
        let live = context.watches.own_rollout().map(|cached| cached.value()).unwrap_or_default();
        let has_state = live["data"][STATE_KEY] == self.config_map["data"][STATE_KEY];
        let has_settings = live["data"][PUBLISHED_KEY] == context.store.published;
        context.watches.rollouts().is_current() && !(has_state && has_settings)
    }

    async fn save_state(&mut self, context: &Context, state: &State) -> Result<(), ApiError> {
        let reply = context.store.save_state(state).await?;
        context.watches.rollouts().write_through(&reply.body);
        self.config_map = reply.json()?;
        self.saved = Some(state.clone());
        Ok(())
    }

    /// A quota may refuse new blobs and still allow the state, which can then say why nothing happens.
    pub(super) async fn explain_wait(&mut self, context: &Context, error: &ApiError) {
        let Some(saved) = &self.saved else { return };
        let waits_for = format!("its state to be saved; check RBAC and quota: {}", Note::text(&error.to_string()));
        if saved.waits_for != waits_for && CANNOT_SAVE.into_iter().any(|code| error.is(code)) {
            let explained = saved.waiting_for(waits_for);
            // The log has the cause already.
            let _ = self.save_state(context, &explained).await;
        }
    }
}
