//! The times that Kubernetes keeps in objects. They outlive the operator, and need no write of ours.

use std::time::Duration;

use fnsmith_object::{Object, Workload};
use jiff::Timestamp;
use serde_json::Value;

/// For a StatefulSet, which has no `progressDeadlineSeconds`.
const DEADLINE_ANNOTATION: &str = "fnsmith.dev/progress-deadline-seconds";
/// A Deployment's default.
const DEFAULT_DEADLINE_SECONDS: u64 = 600;

/// The times against which a pod is judged.
#[derive(Clone, Copy, Default)]
pub(super) struct Look {
    pub(super) now: Timestamp,
    /// No container may take longer than this to become ready, whatever its probes allow.
    pub(super) longest_start: Duration,
}

pub(crate) fn read(time: &Value) -> Option<Timestamp> {
    time.as_str()?.parse().ok()
}

/// Zero if the clocks that gave the two disagree about their order.
pub(crate) fn between(earlier: Timestamp, later: Timestamp) -> Duration {
    later.duration_since(earlier).try_into().unwrap_or_default()
}

/// How long the workload may go without progress.
pub(super) fn deadline(Workload { object, .. }: Workload<'_>) -> Duration {
    let annotated = || object.annotation(DEADLINE_ANNOTATION)?.parse().ok().filter(|seconds| *seconds > 0);
    let seconds = object.spec()["progressDeadlineSeconds"].as_u64().or_else(annotated);
    Duration::from_secs(seconds.unwrap_or(DEFAULT_DEADLINE_SECONDS))
}

/// The last write by a manager of the pod template. The template is no newer than that.
pub(super) fn template_written(workload: Workload<'_>) -> Option<Timestamp> {
    last_write(workload, |entry| !entry["fieldsV1"]["f:spec"]["f:template"].is_null())
}

/// The last write of any part, the status included.
pub(super) fn last_written(workload: Workload<'_>) -> Option<Timestamp> {
    last_write(workload, |_| true)
}

fn last_write(Workload { object, .. }: Workload<'_>, counts: impl Fn(&Value) -> bool) -> Option<Timestamp> {
    object.managed_fields().iter().filter(|entry| counts(entry)).filter_map(|entry| read(&entry["time"])).max()
}
