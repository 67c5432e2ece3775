//! What the rollout's controller sees of the operator and the fleet.

use std::{sync::Arc, time::SystemTime};

use fnsmith_cluster::cache::Purpose;
use fnsmith_object::{Cause, Object, ObjectRef};
use fnsmith_plan::rollout::{Health, explain_unhealthy, is_restarting};
use serde_json::Value;

use super::{placement::Placements, preflight::Preflight, store::Store, takeovers::Takeovers};
use crate::{
    events::Events, metrics::Metrics, plugins::LatestPlugins, queue::Queue, signals::Signals, watches::Watches,
};

/// The time as the saved state has it.
pub(super) fn unix_seconds() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

pub(crate) struct Context {
    pub(crate) watches: Arc<Watches>,
    pub(crate) queue: Arc<Queue>,
    pub(crate) signals: Arc<Signals>,
    pub(crate) placements: Arc<Placements>,
    pub(crate) takeovers: Arc<Takeovers>,
    pub(crate) events: Arc<Events>,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) plugins: LatestPlugins,
    pub(crate) preflight: Preflight,
    pub(crate) store: Store,
}

impl Context {
    pub(super) fn health(&self, function: &ObjectRef) -> Health {
        Health::of(&self.children(function))
    }

    /// A Function that does not have its new children yet counts as unhealthy, unless it is gone or suspended.
    pub(super) fn health_while_pending(&self, function: &ObjectRef) -> Health {
        if self.active(function).is_some() { Health::Unhealthy } else { Health::NotApplicable }
    }

    pub(super) fn is_restarting(&self, function: &ObjectRef) -> bool {
        is_restarting(&self.children(function))
    }

    pub(super) fn explain_unhealthy(&self, function: &ObjectRef) -> Cause {
        explain_unhealthy(&self.children(function))
    }

    /// The Function, unless it is gone, going or suspended.
    fn active(&self, function: &ObjectRef) -> Option<Value> {
        let cached = self.watches.covering(Purpose::Function, function).get(&function.namespace, &function.name)?;
        Some(cached.value()).filter(fnsmith_plan::is_active)
    }

    fn children(&self, function: &ObjectRef) -> Vec<Value> {
        self.active(function).map(|live| self.watches.children_of(live.uid())).unwrap_or_default()
    }
}
