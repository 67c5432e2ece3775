//! What all pipelines of one process share.

use std::time::{Duration, Instant};

use fnsmith_sandbox::{Called, Sandbox};
use jiff::Timestamp;

use crate::{allowed::AllowedKinds, catalogue::Catalogue, supply::Trust};

/// Hears of every call: the plugin's name, how long the call took, and whether it failed.
pub type CallObserver = Box<dyn Fn(&str, Duration, bool) + Send + Sync>;

pub struct Host {
    pub sandbox: Sandbox,
    pub catalogue: &'static Catalogue,
    pub allowed: AllowedKinds,
    pub trust: Trust,
    pub observer: Option<CallObserver>,
    /// Tells policies the time.
    pub clock: Box<dyn Fn() -> Timestamp + Send + Sync>,
}

impl Host {
    pub(crate) fn timed<T>(&self, plugin: &str, call: impl FnOnce() -> Called<T>) -> Called<T> {
        let Some(observer) = &self.observer else { return call() };
        let start = Instant::now();
        let called = call();
        observer(plugin, start.elapsed(), called.result.is_err());
        called
    }
}
