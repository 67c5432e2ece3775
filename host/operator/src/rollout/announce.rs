//! The rollout's events.

use fnsmith_object::{Object, Reason};
use fnsmith_plan::{
    Event, Level,
    rollout::{LookupRollout, Note, Phase, Rollout, State},
};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{context::Context, controller::Controller};

/// An event holds 1024 bytes.
const NOTES_IN_EVENT: usize = 3;

impl Controller {
    /// Tells what has happened in each stage since the state was `earlier`.
    pub(super) async fn announce(&mut self, earlier: &State) {
        for (name, stage) in self.state.by_stage() {
            let [candidate, good] = [&stage.candidate, &stage.stable].map(|id| self.loaded.get(id.as_ref()?));
            if let (Some(candidate), Some(good)) = (candidate, good) {
                self.announcer.changed_plugins.insert(name.into(), candidate.changed_since(good));
            }
        }
        for (name, stage) in self.state.by_stage() {
            self.announce_phase(name, earlier.stage(name), stage).await;
        }
    }

    /// Events go on the ConfigMaps of the plugins that changed, or else on the state's own.
    async fn announce_phase(&self, name: &str, earlier: &State, state: &State) {
        let has_no_revision = |state: &State| matches!(state.candidate_phase, Phase::Complete | Phase::Waiting);
        let had_takeover = earlier.phase != earlier.candidate_phase && has_no_revision(earlier);
        let is_takeover = has_no_revision(state) && (had_takeover || state.phase != state.candidate_phase);
        let subject = match state.candidate.as_ref().or(state.stable.as_ref()) {
            Some(revision) if !is_takeover => in_stage(format!("revision {revision}"), name, &self.state),
            _ => "the takeover".into(),
        };
        let events = events(earlier, state, &subject, is_takeover);
        let changed = self.announcer.changed_plugins.get(name).filter(|_| !is_takeover);
        let is_changed = |config_map: &&Value| changed.into_iter().flatten().any(|name| name == config_map.name());
        let mut objects: Vec<_> = self.latest.config_maps.iter().filter(is_changed).collect();
        if objects.is_empty() && self.publisher.config_map().is_object() {
            objects.push(self.publisher.config_map());
        }
        for object in objects {
            for event in &events {
                self.context.events.record(object, event).await;
            }
        }
        let rollout = if is_takeover { self.takeovers.rollout.clone() } else { state.rollout(Timestamp::now()) };
        announce_culprit(&self.context, earlier, state, &rollout, &subject).await;
    }
}

fn in_stage(subject: String, stage: &str, whole: &State) -> String {
    if whole.stages.is_empty() { subject } else { format!("{subject} in the stage {stage}") }
}

/// The way back removes the pods that failed, and the Function's owner may not read the operator's events.
async fn announce_culprit(context: &Context, earlier: &State, state: &State, rollout: &Rollout, subject: &str) {
    let is_news = state.phase == Phase::Halted && earlier.phase != Phase::Halted;
    let Some(culprit) = rollout.culprit().filter(|_| is_news) else { return };
    let note = state.stuck.iter().find(|note| note.subject == culprit.qualified_name());
    if let Some((function, Note { reason, message, .. })) = context.watches.function(culprit).zip(note) {
        let message = format!("{subject} has halted, since this Function failed on it ({reason}): {message}");
        context.events.record(&function, &Event::warning(Reason::CanaryFailed, message)).await;
    }
}

/// Events go on the ConfigMap that holds the rollout. A warning goes on the object too, where its owner can see it.
pub(super) async fn announce_lookup(context: &Context, earlier: &LookupRollout, rollout: &LookupRollout, own: &Value) {
    let object = &rollout.object;
    let mut all = Vec::new();
    for (name, state) in rollout.state.by_stage() {
        let (earlier, subject) =
            (earlier.state.stage(name), in_stage(format!("the change to {object}"), name, &rollout.state));
        // Most changes reach no child, or one.
        let is_news = |event: &Event| event.cause.reason != Reason::RolloutComplete || state.waves.healthy > 0;
        all.extend(events(earlier, state, &subject, false).into_iter().filter(is_news));
        announce_culprit(context, earlier, state, &state.rollout(Timestamp::now()), &subject).await;
    }
    let metadata = json!({"namespace": object.namespace, "name": object.name});
    let looked_up = json!({"apiVersion": object.api_version, "kind": object.kind, "metadata": metadata});
    for event in &all {
        if own.is_object() {
            context.events.record(own, event).await;
        }
        if event.level == Level::Warning && context.watches.config.serves(&object.namespace) {
            context.events.record(&looked_up, event).await;
        }
    }
}

fn events(earlier: &State, state: &State, subject: &str, is_takeover: bool) -> Vec<Event> {
    let mut events = Vec::new();
    let has_new_candidate = state.candidate.is_some() && earlier.candidate != state.candidate;
    // A stage that has only waited has completed nothing.
    let has_only_waited = earlier.phase == Phase::Waiting && state.phase == Phase::Complete;
    if earlier.phase != state.phase && !has_only_waited || has_new_candidate {
        events.extend(phase_event(state, subject, is_takeover));
    }
    let has_passed_preflight =
        earlier.candidate_phase == Phase::Preflight && state.candidate_phase == Phase::Progressing;
    if has_passed_preflight && !state.denied.is_empty() {
        let message =
            format!("{subject} denies Functions, whose workloads stay as they are{}", sentences(&state.denied));
        events.push(Event::warning(Reason::RolloutDenies, message));
    }
    if let Some(children) = state.describe_prunes().filter(|_| earlier.prunes != state.prunes) {
        events.push(Event::warning(Reason::RolloutPrunes, format!("{subject} deletes {children}")));
    }
    if state.unproven && !earlier.unproven {
        let message =
            format!("{subject} is applied without proof, since no Function that it changes has a running pod");
        events.push(Event::normal(Reason::RolloutUnproven, message));
    }
    events
}

fn phase_event(state: &State, subject: &str, is_takeover: bool) -> Option<Event> {
    let trouble = format!("{}{}", state.message, sentences(&state.stuck));
    Some(match state.phase {
        Phase::Preflight | Phase::Waiting => return None,
        // A plugin that does not load has an event of its own.
        Phase::Blocked if state.candidate.is_none() => return None,
        Phase::Progressing if is_takeover => {
            Event::normal(Reason::RolloutStarted, "the takeover is rolling out in waves")
        }
        Phase::Progressing if state.candidate.is_none() => return None,
        Phase::Progressing => {
            let count = state.waves.total();
            Event::normal(
                Reason::RolloutStarted,
                format!("{subject} is rolling out; Functions that change in waves: {count}"),
            )
        }
        Phase::Paused => Event::normal(Reason::RolloutPaused, format!("{subject} is paused")),
        Phase::Complete => Event::normal(Reason::RolloutComplete, format!("{subject} has reached every Function")),
        Phase::Blocked => Event::warning(Reason::RolloutBlocked, format!("{subject} is blocked: {trouble}")),
        Phase::Halted => Event::warning(Reason::RolloutHalted, format!("{subject} is halted: {trouble}")),
        Phase::Aborted => Event::warning(Reason::RolloutAborted, format!("{subject} was aborted")),
    })
}

fn sentences(notes: &[Note]) -> String {
    notes.iter().take(NOTES_IN_EVENT).map(|note| format!(". {note}")).collect()
}
