//! The objects that run pods.

use serde_json::Value;

use crate::accessors::Object;

/// An object that runs pods from a template, so that changing or deleting it ends them.
#[derive(Clone, Copy, Debug)]
pub struct Workload<'a> {
    pub object: &'a Value,
    pub template: &'a Value,
}

/// What a workload's status says of its pods.
#[derive(Clone, Copy, Debug)]
pub struct PodCounts {
    pub all: i64,
    /// Those made from the current template.
    pub updated: i64,
    pub available: i64,
}

impl PodCounts {
    /// Those made from an earlier template.
    pub fn old(self) -> i64 {
        (self.all - self.updated).max(0)
    }

    /// At the least, since old pods count as available too.
    pub fn new_and_available(self) -> i64 {
        (self.available - self.old()).max(0)
    }
}

impl<'a> Workload<'a> {
    /// The SDK says what has a pod template, so the host and the plugins agree on that.
    pub fn of(object: &'a Value) -> Option<Self> {
        let template = fnsmith_sdk::pod_template(object)?;
        // A CronJob's template is for later Jobs, so no pod runs on it now.
        (object.kind() != "CronJob").then_some(Self { object, template })
    }

    /// The workloads among `objects` that [count their pods](Self::counts_pods).
    pub fn counting_pods(objects: impl IntoIterator<Item = &'a Value>) -> impl Iterator<Item = Self> {
        objects.into_iter().filter_map(Self::of).filter(|workload| workload.counts_pods())
    }

    pub fn pod_spec(self) -> &'a Value {
        self.template.spec()
    }

    pub fn selector(self) -> &'a Value {
        &self.object.spec()["selector"]
    }

    pub fn pods(self) -> PodCounts {
        let count = |key: &str| self.object.status()[key].as_i64().unwrap_or(0);
        PodCounts { all: count("replicas"), updated: count("updatedReplicas"), available: count("availableReplicas") }
    }

    pub fn is_scaled_to_zero(self) -> bool {
        self.object.replicas() == Some(0)
    }

    /// The number of pods that it should have.
    pub fn wanted(self) -> i64 {
        self.object.replicas().unwrap_or(1)
    }

    /// Whether its status is about its present spec.
    pub fn is_observed(self) -> bool {
        self.object.observed_generation().unwrap_or(0) >= self.object.generation().unwrap_or(0)
    }

    /// Whether its status shows as many available pods as it wants, and no old ones.
    pub fn has_all_pods(self) -> bool {
        self.pods().old() == 0 && self.pods().available >= self.wanted()
    }

    /// Whether it wants pods, and none is available.
    pub fn lacks_all_pods(self) -> bool {
        self.wanted() > 0 && self.pods().available == 0
    }

    /// Whether its status counts pods as [`pods`](Self::pods) expects.
    pub fn counts_pods(self) -> bool {
        self.object.api_version() == "apps/v1" && matches!(self.object.kind(), "Deployment" | "StatefulSet")
    }

    /// Whether it counts its pods, and its controller replaces every one after a change.
    pub fn rolls_by_itself(self) -> bool {
        let spec = self.object.spec();
        let strategy = &spec["updateStrategy"];
        let is_held_back = spec["paused"] == true
            || strategy["type"] == "OnDelete"
            || strategy["rollingUpdate"]["partition"].as_i64().unwrap_or(0) > 0;
        self.counts_pods() && !is_held_back
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Workload;

    #[test]
    fn only_what_runs_pods_from_a_template_is_a_workload() {
        let pods = json!({"template": {"spec": {"containers": []}}});
        for (object, expected) in [
            (json!({"kind": "Deployment", "spec": pods}), true),
            (json!({"kind": "Rollout", "spec": pods}), true),
            (json!({"kind": "CronJob", "spec": {"jobTemplate": {"spec": pods}}}), false),
            (json!({"kind": "SealedSecret", "spec": {"template": {"type": "Opaque"}}}), false),
            (json!({"kind": "Service", "spec": {}}), false),
        ] {
            assert_eq!(Workload::of(&object).is_some(), expected, "{object}");
        }
    }
}
