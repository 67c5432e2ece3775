//! Saves what the controller decided, then acts on it, then tells of it.

use std::sync::Arc;

use fnsmith_sdk::Cause;
use http::Method;
use serde_json::{Value, json};

use super::{Controller, Phase, Revision, STATE_LABEL, State, state::STATE_KEY, store::Store};
use crate::{
    ApiError,
    api::APPLY,
    apply::apply_path,
    events::Level,
    plugins::report_faults,
    queue::{Key, Priority},
};

/// An event holds 1024 bytes.
const NOTES_IN_EVENT: usize = 3;

#[derive(Default)]
pub(super) struct Outbox {
    /// Every Function is to go on the stable revision.
    pub(super) reset: bool,
    pub(super) moves: Vec<(Key, Arc<Revision>)>,
    /// The plugins that the rollout is about, whose ConfigMaps get its events.
    pub(super) changed: Vec<String>,
    saved: Option<State>,
    saved_revisions: Vec<String>,
    /// The blobs are then tried again with the next change of the state.
    was_refused: bool,
    /// The state's own ConfigMap.
    object: Value,
    told_faults: Vec<String>,
}

impl Outbox {
    pub(super) fn after(saved: Option<State>, object: Option<Value>) -> Self {
        Self { saved, object: object.unwrap_or_default(), ..Self::default() }
    }
}

impl Controller {
    pub(super) async fn publish(&mut self) -> Result<(), ApiError> {
        let operator = self.operator.clone();
        report_faults(&operator, &self.latest, &mut self.outbox.told_faults).await;
        if self.outbox.reset {
            self.outbox.moves.clear();
        }
        let revisions = self.revisions();
        self.state.stable.clone_from(&self.stable.id);
        self.state.in_use =
            revisions.iter().filter(|other| other.id != self.stable.id).filter_map(|other| other.id.clone()).collect();
        self.state.phase = self.phase();
        match self.save(&revisions).await {
            // Without the right or the room to save, it still stages for as long as this leader lives.
            Err(error) if [403, 404, 413, 422].into_iter().any(|code| error.is(code)) => {
                tracing::error!(%error, "the rollout is not saved, so a restart loses the last good revision; check RBAC and quota");
                self.outbox.was_refused = true;
            }
            saved => saved?,
        }
        self.outbox.saved_revisions = revisions.iter().filter_map(|revision| revision.id.clone()).collect();
        let earlier = self.outbox.saved.replace(self.state.clone());

        if std::mem::take(&mut self.outbox.reset) {
            operator.placements.reset(Some(self.stable.clone()));
            operator.enqueue_all();
        }
        let in_flight = &self.state.waves.in_flight;
        for (key, revision) in self.outbox.moves.drain(..) {
            let is_timed = in_flight.iter().any(|flight| flight.function == *key);
            operator.placements.place(key.clone(), revision);
            operator.queue.push(key, if is_timed { Priority::Paced } else { Priority::Background });
        }
        for flight in &self.state.takeover.in_flight {
            operator.start_takeover(&flight.function);
        }
        operator.metrics.show_rollout(Some(&self.state));
        if let Some(earlier) =
            earlier.filter(|earlier| (earlier.phase, &earlier.candidate) != (self.state.phase, &self.state.candidate))
        {
            self.announce(&earlier).await;
        }
        Ok(())
    }

    /// Those that Functions are on, or are about to be, the stable one first.
    fn revisions(&self) -> Vec<Arc<Revision>> {
        let placed = if self.outbox.reset { Vec::new() } else { self.operator.placements.revisions() };
        let mut revisions = vec![self.stable.clone()];
        for revision in placed.iter().chain(self.outbox.moves.iter().map(|(_, revision)| revision)) {
            if revisions.iter().all(|known| known.id != revision.id) {
                revisions.push(revision.clone());
            }
        }
        revisions[1..].sort_by(|a, b| a.id.cmp(&b.id));
        revisions.retain(|revision| revision.id.is_some());
        revisions
    }

    fn phase(&self) -> Phase {
        let state = &self.state;
        match state.candidate_phase {
            Phase::Complete if state.takeover.is_over() => Phase::Complete,
            Phase::Complete if !state.stuck.is_empty() => Phase::Halted,
            Phase::Progressing if state.candidate.is_none() => Phase::Progressing,
            Phase::Complete | Phase::Progressing if state.paused => Phase::Paused,
            Phase::Complete => Phase::Progressing,
            phase => phase,
        }
    }

    fn skeleton(&self) -> Value {
        let config = &self.operator.config;
        let metadata =
            json!({"name": config.rollout_name(), "namespace": config.namespace, "labels": {STATE_LABEL: "true"}});
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
    }

    /// Blobs come before the state that names them, and go after it.
    async fn save(&mut self, revisions: &[Arc<Revision>]) -> Result<(), ApiError> {
        let operator = self.operator.clone();
        let store = Store(&operator);
        let is_known = revisions.iter().filter_map(|revision| revision.id.as_ref()).eq(&self.outbox.saved_revisions);
        let is_changed = self.outbox.saved.as_ref() != Some(&self.state);
        let is_retry = is_changed && std::mem::take(&mut self.outbox.was_refused);
        let unneeded = if is_known && !is_retry { Vec::new() } else { store.save(revisions).await? };
        let is_deleted = self.outbox.object.is_object()
            && operator.rollouts().get(&operator.config.namespace, &operator.config.rollout_name()).is_none();
        if is_changed || is_deleted {
            let mut body = self.skeleton();
            body["data"][STATE_KEY] = format!("{:#}\n", json!(self.state)).into();
            let path = apply_path(&store.path(&operator.config.rollout_name()), false);
            let reply = operator.write("rollout", Method::PATCH, &path, APPLY, &body).await?;
            operator.rollouts().write_through(&reply.body);
            self.outbox.object = reply.json()?;
        }
        for name in unneeded {
            store.delete(&name).await?;
        }
        Ok(())
    }

    async fn announce(&mut self, earlier: &State) {
        if let Some(candidate) = self.candidate() {
            self.outbox.changed = candidate.changed_since(&self.stable).into_iter().map(String::from).collect();
        }
        let state = &self.state;
        let revision = format!(
            "revision {}",
            State::short(state.candidate.as_ref().or(state.stable.as_ref()).map_or("", String::as_str))
        );
        let is_takeover = state.candidate_phase == Phase::Complete && earlier.candidate_phase == Phase::Complete;
        let subject = if is_takeover { "the takeover" } else { &revision };
        let notes = |notes: &[super::Note]| {
            notes.iter().take(NOTES_IN_EVENT).map(|note| format!(". {note}")).collect::<String>()
        };
        let (level, reason, message) = match state.phase {
            Phase::Preflight => return,
            // A plugin that does not load has an event of its own.
            Phase::Blocked if state.candidate.is_none() => return,
            Phase::Progressing if state.candidate.is_none() && !is_takeover => return,
            Phase::Progressing => (
                Level::Normal,
                "RolloutStarted",
                format!(
                    "{subject} is rolling out; Functions that restart in waves: {}",
                    state.waves.total().max(state.takeover.total())
                ),
            ),
            Phase::Paused => (Level::Normal, "RolloutPaused", format!("{subject} is paused")),
            Phase::Complete => (Level::Normal, "RolloutComplete", format!("{subject} has reached every Function")),
            Phase::Blocked => (
                Level::Warning,
                "RolloutBlocked",
                format!("{subject} is blocked: {}{}", state.message, notes(&state.stuck)),
            ),
            Phase::Halted => (
                Level::Warning,
                "RolloutHalted",
                format!("{subject} is halted: {}{}", state.message, notes(&state.stuck)),
            ),
            Phase::Aborted => (Level::Warning, "RolloutAborted", format!("{subject} was aborted")),
        };
        let mut causes = vec![(level, Cause::new(reason, message))];
        if state.phase == Phase::Progressing && !state.denied.is_empty() {
            causes.push((
                Level::Warning,
                Cause::new(
                    "RolloutDenies",
                    format!("{subject} denies Functions, whose workloads stay as they are{}", notes(&state.denied)),
                ),
            ));
        }
        let is_changed = |config_map: &&Value| {
            !is_takeover && self.outbox.changed.iter().any(|name| config_map["metadata"]["name"] == *name)
        };
        let mut objects: Vec<_> = self.latest.config_maps.iter().filter(is_changed).collect();
        objects.extend(Some(&self.outbox.object).filter(|own| objects.is_empty() && own.is_object()));
        for (object, (level, cause)) in
            objects.into_iter().flat_map(|object| causes.iter().map(move |cause| (object, cause))).collect::<Vec<_>>()
        {
            self.operator.event(object, *level, cause).await;
        }
    }
}
