//! How the operator's tasks wake each other.

use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::Notify;

#[derive(Default)]
pub(crate) struct Signals {
    pub(crate) plugins_changed: Notify,
    pub(crate) rollout_changed: Notify,
    pub(crate) definitions_changed: Notify,
    is_ready: AtomicBool,
}

impl Signals {
    /// Whether the plugins are loaded and the caches filled.
    pub(crate) fn is_ready(&self) -> bool {
        self.is_ready.load(Ordering::Relaxed)
    }

    pub(crate) fn set_ready(&self) {
        self.is_ready.store(true, Ordering::Relaxed);
    }
}
