//! One cause for which pods fail.

use fnsmith_object::{Object, Reason};
use serde_json::Value;

pub(super) struct Fault {
    pub(super) reason: Reason,
    /// It follows the workload's name, and is the same for every pod with this fault.
    pub(super) message: String,
    pub(super) detail: Option<String>,
    /// How often in a row a container has ended, counted up to 2.
    pub(super) ends: u8,
}

impl Fault {
    /// `said` is what Kubernetes says of `pod`.
    pub(super) fn of_pod(pod: &Value, reason: Reason, message: &str, said: &str) -> Self {
        let message = message.replace(pod.name(), "POD").replace(pod.uid(), "UID");
        Self { reason, message, detail: Some(format!("the pod {}: {}", pod.name(), said.trim())), ends: 0 }
    }

    pub(super) fn is_crash_loop(&self) -> bool {
        self.ends > 1
    }

    /// The pods that there are work, and a node or a quota has no place for more.
    pub(super) fn is_lack_of_room(&self) -> bool {
        matches!(self.reason, Reason::Unschedulable | Reason::PodsNotCreated)
    }
}
