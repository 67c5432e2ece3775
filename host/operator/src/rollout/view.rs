//! One Function with its children, as a rollout sees them.

use fnsmith_object::LocalHash;
use fnsmith_plan::rollout::{PodOwner, Sighting, showing_health};
use serde_json::Value;

#[derive(Clone)]
pub(super) struct View {
    pub(super) sighting: Sighting,
    pub(super) workloads: Vec<PodOwner>,
}

impl View {
    pub(super) fn new(function: &Value, content: LocalHash, children: &[Value]) -> Self {
        Self {
            sighting: Sighting::new(function, content, children),
            workloads: showing_health(children).map(PodOwner::of).collect(),
        }
    }

    /// See [`Sighting::with_parts`].
    pub(super) fn with_parts(self, parts: &[Value], children: &[Value]) -> Self {
        let workloads = showing_health(children).map(PodOwner::of).collect();
        Self { sighting: self.sighting.with_parts(parts, children), workloads }
    }
}
