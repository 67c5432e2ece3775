//! What the API server of Kubernetes 1.34 would refuse in an object, or in the pods that it makes.
//!
//! Kubernetes publishes these rules in no schema, so they are written out here, and a test compares them with a
//! real server. A rule that is missing only delays a refusal, while one too many blocks what works. So fields
//! behind a feature gate are left alone, and so is all that depends on the cluster.

mod affinity;
mod autoscaler;
mod container;
mod driver;
mod env;
mod field;
mod labels;
mod network;
mod pod;
mod probe;
mod repeats;
mod resources;
mod security;
mod service;
mod storage;
mod volume;
mod workload;

use serde_json::Value;

use self::field::Field;
pub use self::{field::Violation, repeats::repeated_item};
use crate::accessors::Object;

/// `object` must [fit its shape](crate::shape::Shape::fit).
pub fn violations(object: &Value) -> Vec<Violation> {
    let found = Default::default();
    let root = Field::root(object, &found);
    labels::metadata(&root.get("metadata"));
    match (object.api_version(), object.kind()) {
        ("apps/v1", "Deployment") => workload::deployment(&root),
        ("apps/v1", "StatefulSet") => workload::stateful_set(&root),
        ("apps/v1", "DaemonSet") => workload::daemon_set(&root),
        ("batch/v1", "Job") => workload::job(&root.get("spec")),
        ("batch/v1", "CronJob") => workload::cron_job(&root),
        ("autoscaling/v2", "HorizontalPodAutoscaler") => autoscaler::spec(&root.get("spec")),
        ("policy/v1", "PodDisruptionBudget") => workload::disruption_budget(&root.get("spec")),
        ("v1", "ConfigMap") => storage::config_map(&root),
        ("v1", "PersistentVolumeClaim") => storage::claim(&root.get("spec")),
        ("v1", "Service") => service::service(&root),
        _ => {}
    }
    found.into_inner()
}
