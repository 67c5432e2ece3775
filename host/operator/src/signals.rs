//! How the operator's tasks wake each other.

use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::Notify;

#[derive(Default)]
pub(crate) struct Signals {
    pub(crate) plugins_changed: Notify,
    pub(crate) rollout_changed: Notify,
    pub(crate) definitions_changed: Notify,
    is_ready: AtomicBool,
    has_lost_blob: AtomicBool,
    has_record_changed: AtomicBool,
}

impl Signals {
    /// Whether the plugins are loaded and the caches filled.
    pub(crate) fn is_ready(&self) -> bool {
        self.is_ready.load(Ordering::Relaxed)
    }

    /// Has the leader look whether the saved revisions are still whole.
    pub(crate) fn note_blob_deletion(&self) {
        self.has_lost_blob.store(true, Ordering::Relaxed);
        self.rollout_changed.notify_one();
    }

    pub(crate) fn take_blob_deletion(&self) -> bool {
        self.has_lost_blob.swap(false, Ordering::Relaxed)
    }

    /// Has the leader look whether the saved versions of looked-up objects are still as it wrote them.
    pub(crate) fn note_record_change(&self) {
        self.has_record_changed.store(true, Ordering::Relaxed);
        self.rollout_changed.notify_one();
    }

    pub(crate) fn take_record_change(&self) -> bool {
        self.has_record_changed.swap(false, Ordering::Relaxed)
    }

    pub(crate) fn set_ready(&self) {
        self.is_ready.store(true, Ordering::Relaxed);
    }
}
