//! A new leader's start: it loads the saved revisions, and finds out which one each Function is on.

use std::sync::Arc;

use tokio::time::Instant;

use super::{Controller, Phase, Revision, State, preflight, publish::Outbox, state::FORMAT, store::Store};
use crate::{ApiError, operator::Operator, plugins::Latest, queue::Key};

async fn load(operator: &Arc<Operator>, id: &str, latest: &Latest) -> Result<Option<Arc<Revision>>, ApiError> {
    match Store(operator).load(id, &latest.revision).await? {
        Ok(revision) => Ok(Some(revision)),
        Err(why) => {
            tracing::error!(
                revision = State::short(id),
                "a saved revision is lost, so the plugin ConfigMaps count as they are: {why}"
            );
            Ok(None)
        }
    }
}

impl Controller {
    pub(super) async fn recover(operator: Arc<Operator>, latest: Arc<Latest>) -> Result<Self, ApiError> {
        // Not from the cache, which may lack the last leader's last write.
        let found = match operator.api.get(&Store(&operator).path(&operator.config.rollout_name())).await {
            Err(error) if error.is(403) => None,
            found => found?,
        };
        operator.rollouts().settled().await;
        let read = found.as_ref().map(State::read).transpose();
        let saved = read
            .inspect_err(|why| tracing::error!("the saved rollout is unreadable, and starts afresh: {why}"))
            .unwrap_or_default();
        let stable = match saved.as_ref().and_then(|saved| saved.stable.as_ref()) {
            Some(id) => load(&operator, id, &latest).await?,
            None => None,
        };
        let mut state = saved.clone().unwrap_or_else(|| State { format: FORMAT, ..State::default() });
        let mut in_use = Vec::new();
        if stable.is_none() {
            (state.candidate, state.candidate_phase, state.waves, state.stuck, state.message) =
                (None, Phase::Complete, Default::default(), Vec::new(), String::new());
            state.in_use.clear();
        }
        for id in &state.in_use {
            in_use.extend(load(&operator, id, &latest).await?);
        }
        let stable = stable.unwrap_or_else(|| latest.revision.clone());
        place(&operator, &state, &stable, &in_use).await;
        state.takeover.in_flight.iter().for_each(|flight| operator.start_takeover(&flight.function));
        operator.placements.open(stable.clone());
        operator.enqueue_all();
        let outbox = Outbox::after(saved, found);
        let (queue, harmless, recovering, blockers, passed_over, has_caught_up) = Default::default();
        let due = Instant::now();
        Ok(Self {
            operator,
            latest,
            state,
            stable,
            outbox,
            queue,
            harmless,
            recovering,
            blockers,
            passed_over,
            has_caught_up,
            due,
        })
    }
}

/// Nothing in a child names its revision, so it is the one that renders what the child was last given.
async fn place(operator: &Arc<Operator>, state: &State, stable: &Arc<Revision>, in_use: &[Arc<Revision>]) {
    operator.placements.reset(None);
    let find = |key: Key| async move {
        for revision in [stable].into_iter().chain(in_use) {
            if preflight::is_on(operator, &key, revision).await? {
                return Ok(Some(revision.clone()));
            }
        }
        Ok(None)
    };
    let functions = if in_use.is_empty() { Vec::new() } else { operator.functions() };
    for (key, revision) in preflight::for_each(functions, find).await {
        revision.into_iter().for_each(|revision| operator.placements.place(key.clone(), revision));
    }
    if let Some(candidate) = in_use.iter().find(|revision| revision.id == state.candidate) {
        for flight in &state.waves.in_flight {
            operator.placements.place(flight.function.clone().into(), candidate.clone());
        }
    }
}
