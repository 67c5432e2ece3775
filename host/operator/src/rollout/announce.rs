//! The rollout's events.

use fnsmith_object::{Object, Reason};
use fnsmith_plan::{
    Event,
    rollout::{Note, Phase, State},
};
use serde_json::Value;

use super::controller::Controller;

/// An event holds 1024 bytes.
const NOTES_IN_EVENT: usize = 3;

impl Controller {
    /// Each fault of a plugin gets one event, on its ConfigMap.
    pub(super) async fn announce_faults(&mut self) {
        let latest = &self.latest;
        for fault in &latest.faults {
            if self.outbox.reported_faults.contains(&fault.to_string()) {
                continue;
            }
            let message = format!("{fault}. No workload changes until it is corrected or deleted");
            match latest.config_maps.iter().find(|config_map| config_map.name() == fault.plugin) {
                Some(config_map) => {
                    self.context.events.record(config_map, &Event::warning(Reason::PluginInvalid, message)).await
                }
                None => tracing::error!("{fault}"),
            }
        }
        self.outbox.reported_faults = latest.faults.iter().map(ToString::to_string).collect();
    }

    /// A new phase gets events on the ConfigMaps of the plugins that changed, or else on the state's own.
    pub(super) async fn announce_phase(&mut self, earlier: &State) {
        if earlier.phase == self.state.phase && earlier.candidate == self.state.candidate {
            return;
        }
        if let Some(candidate) = self.candidate() {
            self.outbox.changed_plugins = candidate.changed_since(&self.stable);
        }
        let is_takeover = self.state.candidate_phase == Phase::Complete && earlier.candidate_phase == Phase::Complete;
        let is_changed = |config_map: &&Value| {
            !is_takeover && self.outbox.changed_plugins.iter().any(|name| name == config_map.name())
        };
        let mut objects: Vec<_> = self.latest.config_maps.iter().filter(is_changed).collect();
        if objects.is_empty() && self.outbox.config_map.is_object() {
            objects.push(&self.outbox.config_map);
        }
        let events = phase_events(&self.state, is_takeover);
        for object in objects {
            for event in &events {
                self.context.events.record(object, event).await;
            }
        }
    }
}

fn phase_events(state: &State, is_takeover: bool) -> Vec<Event> {
    let revision = State::short(state.candidate.as_deref().or(state.stable.as_deref()).unwrap_or_default());
    let subject = if is_takeover { "the takeover".into() } else { format!("revision {revision}") };
    let trouble = format!("{}{}", state.message, sentences(&state.stuck));
    let event = match state.phase {
        Phase::Preflight => return Vec::new(),
        // A plugin that does not load has an event of its own.
        Phase::Blocked if state.candidate.is_none() => return Vec::new(),
        Phase::Progressing if state.candidate.is_none() && !is_takeover => return Vec::new(),
        Phase::Progressing => {
            let count = state.waves.total().max(state.takeover.total());
            Event::normal(
                Reason::RolloutStarted,
                format!("{subject} is rolling out; Functions that restart in waves: {count}"),
            )
        }
        Phase::Paused => Event::normal(Reason::RolloutPaused, format!("{subject} is paused")),
        Phase::Complete => Event::normal(Reason::RolloutComplete, format!("{subject} has reached every Function")),
        Phase::Blocked => Event::warning(Reason::RolloutBlocked, format!("{subject} is blocked: {trouble}")),
        Phase::Halted => Event::warning(Reason::RolloutHalted, format!("{subject} is halted: {trouble}")),
        Phase::Aborted => Event::warning(Reason::RolloutAborted, format!("{subject} was aborted")),
    };
    let mut events = vec![event];
    if state.phase == Phase::Progressing && !state.denied.is_empty() {
        let message =
            format!("{subject} denies Functions, whose workloads stay as they are{}", sentences(&state.denied));
        events.push(Event::warning(Reason::RolloutDenies, message));
    }
    events
}

fn sentences(notes: &[Note]) -> String {
    notes.iter().take(NOTES_IN_EVENT).map(|note| format!(". {note}")).collect()
}
