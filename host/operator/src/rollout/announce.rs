//! The rollout's events.

use fnsmith_object::{Object, Reason};
use fnsmith_plan::{
    Event, Level,
    rollout::{LookupRollout, Note, Phase, State},
};
use serde_json::{Value, json};

use super::context::Context;
use crate::plugins::Latest;

/// An event holds 1024 bytes.
const NOTES_IN_EVENT: usize = 3;

#[derive(Default)]
pub(super) struct Announcer {
    /// The plugins that the rollout is about, whose ConfigMaps get its events.
    pub(super) changed_plugins: Vec<String>,
    /// The messages about plugins that have had their event.
    reported_faults: Vec<String>,
}

impl Announcer {
    /// Each fault of a plugin, and each warning about one, gets one event on its ConfigMap.
    pub(super) async fn announce_faults(&mut self, context: &Context, latest: &Latest) {
        let faults = latest.faults.iter().map(|fault| {
            let message = format!("{fault}. No workload changes until it is corrected or deleted");
            (&fault.plugin, Event::warning(Reason::PluginInvalid, message))
        });
        let doubts = latest
            .doubts
            .iter()
            .map(|doubt| (&doubt.0.plugin, Event::warning(Reason::PluginWarning, doubt.to_string())));
        let events: Vec<_> = faults.chain(doubts).collect();
        for (plugin, event) in events.iter().filter(|(_, event)| !self.reported_faults.contains(&event.cause.message)) {
            match latest.config_maps.iter().find(|config_map| config_map.name() == *plugin) {
                Some(config_map) => context.events.record(config_map, event).await,
                None => tracing::error!("{}", event.cause.message),
            }
        }
        self.reported_faults = events.into_iter().map(|(_, event)| event.cause.message).collect();
    }

    /// Events go on the ConfigMaps of the plugins that changed, or else on the state's own.
    pub(super) async fn announce_phase(
        &self,
        context: &Context,
        latest: &Latest,
        earlier: &State,
        state: &State,
        own: &Value,
    ) {
        let has_just_ended = earlier.candidate_phase != Phase::Complete && state.phase == Phase::Complete;
        let is_takeover = state.candidate_phase == Phase::Complete && !has_just_ended;
        let subject = match state.candidate.as_ref().or(state.stable.as_ref()) {
            Some(revision) if !is_takeover => format!("revision {revision}"),
            _ => "the takeover".into(),
        };
        let events = events(earlier, state, &subject, is_takeover);
        let is_changed =
            |config_map: &&Value| !is_takeover && self.changed_plugins.iter().any(|name| name == config_map.name());
        let mut objects: Vec<_> = latest.config_maps.iter().filter(is_changed).collect();
        if objects.is_empty() && own.is_object() {
            objects.push(own);
        }
        for object in objects {
            for event in &events {
                context.events.record(object, event).await;
            }
        }
    }
}

/// Events go on the ConfigMap that holds the rollout. A warning goes on the object too, where its owner can see it.
pub(super) async fn announce_lookup(context: &Context, earlier: &LookupRollout, rollout: &LookupRollout, own: &Value) {
    let (object, state) = (&rollout.object, &rollout.state);
    let mut events = events(&earlier.state, state, &format!("the change to {object}"), false);
    // Most changes reach no child, or one.
    events.retain(|event| event.cause.reason != Reason::RolloutComplete || state.waves.healthy > 0);
    let metadata = json!({"namespace": object.namespace, "name": object.name});
    let looked_up = json!({"apiVersion": object.api_version, "kind": object.kind, "metadata": metadata});
    for event in &events {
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
    if earlier.phase != state.phase || has_new_candidate {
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
        Phase::Preflight => return None,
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
