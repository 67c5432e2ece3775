//! One cause for which pods fail.

use fnsmith_object::{Object, Reason};
use serde_json::Value;

pub(super) struct Fault {
    pub(super) reason: Reason,
    /// It follows the workload's name, and is the same for every pod with this fault.
    pub(super) message: String,
    pub(super) detail: Option<String>,
    /// Set if the fault is that a container ends.
    pub(super) crash: Option<Crash>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Crash {
    Once,
    Loop,
}

impl Fault {
    /// `said` is what Kubernetes says of `pod`.
    pub(super) fn of_pod(pod: &Value, reason: Reason, message: &str, said: &str) -> Self {
        let message = message.replace(pod.name(), "POD").replace(pod.uid(), "UID");
        Self { reason, message, detail: Some(format!("the pod {}: {}", pod.name(), said.trim())), crash: None }
    }

    pub(super) fn is_crash_loop(&self) -> bool {
        self.crash == Some(Crash::Loop)
    }
}
