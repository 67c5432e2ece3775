//! A new leader's start: it loads the saved revisions, and finds out which one each Function is on.

use std::sync::Arc;

use fnsmith_cluster::ApiError;
use fnsmith_plan::rollout::{FORMAT, Phase, State};

use super::{
    context::Context, controller::Controller, outbox::Outbox, preflight::for_each, revision::Revision, store::LoadError,
};
use crate::{plugins::Latest, queue::Key};

pub(super) async fn recover(context: Arc<Context>, latest: Arc<Latest>) -> Result<Controller, ApiError> {
    // Not from the cache, which may lack the last leader's last write.
    let config_map = match context.store.fetch_state().await {
        Err(error) if error.is(403) => None,
        found => found?,
    };
    context.watches.rollouts().settled().await;
    let saved = config_map.as_ref().map(State::read).transpose().unwrap_or_else(|why| {
        tracing::error!("the saved rollout is unreadable, and starts afresh: {why}");
        None
    });
    let mut state = saved.clone().unwrap_or_else(|| State { format: FORMAT, ..State::default() });
    let stable = match &state.stable {
        Some(id) => load(&context, id, &latest).await?,
        None => None,
    };
    if stable.is_none() {
        state.candidate = None;
        state.candidate_phase = Phase::Complete;
        state.in_use.clear();
        state.clear_progress();
    }
    let stable = stable.unwrap_or_else(|| latest.revision.clone());
    let mut in_use = Vec::new();
    for id in &state.in_use {
        in_use.extend(load(&context, id, &latest).await?);
    }

    place(&context, &state, &stable, &in_use).await;
    for flight in &state.takeover.in_flight {
        context.takeovers.start(&flight.function);
    }
    context.placements.open(stable.clone());
    context.queue.push_all(context.watches.functions());
    let outbox = Outbox { saved, config_map: config_map.unwrap_or_default(), ..Outbox::default() };
    Ok(Controller::new(context, latest, state, stable, outbox))
}

/// `None` if the revision is lost.
async fn load(context: &Context, id: &str, latest: &Latest) -> Result<Option<Arc<Revision>>, ApiError> {
    match context.store.load(id, &latest.revision).await {
        Ok(revision) => Ok(Some(revision)),
        Err(LoadError::Api(error)) => Err(error),
        Err(LoadError::Lost(why)) => {
            tracing::error!(
                revision = State::short(id),
                "a saved revision is lost, so the plugin ConfigMaps count as they are: {why}"
            );
            Ok(None)
        }
    }
}

/// Nothing in a child names its revision, so it is the one that renders what the child was last given.
async fn place(context: &Context, state: &State, stable: &Arc<Revision>, in_use: &[Arc<Revision>]) {
    context.placements.reset(None);
    if in_use.is_empty() {
        return;
    }
    let find = |key: Key| async move {
        for revision in [stable].into_iter().chain(in_use) {
            if context.preflight.is_on(&key, revision).await? {
                return Ok(Some(revision.clone()));
            }
        }
        Ok(None)
    };
    for (key, revision) in for_each(context.watches.functions(), find).await {
        if let Some(revision) = revision {
            context.placements.place(key, revision);
        }
    }
    if let Some(candidate) = in_use.iter().find(|revision| revision.id == state.candidate) {
        for flight in &state.waves.in_flight {
            context.placements.place(flight.function.clone().into(), candidate.clone());
        }
    }
}
