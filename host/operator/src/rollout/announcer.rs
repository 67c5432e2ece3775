//! Remembers what has been told, so that each fault of the plugins or the stages gets one event.

use std::collections::HashMap;

use fnsmith_object::{Object, Reason};
use fnsmith_plan::{Event, rollout::StageName};
use serde_json::Value;

use super::context::Context;
use crate::plugins::Latest;

#[derive(Default)]
pub(super) struct Announcer {
    /// The plugins that each stage's rollout is about, whose ConfigMaps get its events.
    pub(super) changed_plugins: HashMap<StageName, Vec<String>>,
    stages_fault: String,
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

    /// Each fault of the stages gets one event on their ConfigMap.
    pub(super) async fn announce_stages(&mut self, context: &Context, fault: &str, config_map: Option<&Value>) {
        let is_news = std::mem::replace(&mut self.stages_fault, fault.into()) != fault;
        if let Some(config_map) = config_map.filter(|_| is_news && !fault.is_empty()) {
            let message = format!("{fault}. No Function moves forward until the stages are corrected");
            context.events.record(config_map, &Event::warning(Reason::StagesInvalid, message)).await;
        }
    }
}
