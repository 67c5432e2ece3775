use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Function;

/// Why a Function is in some state.
#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Cause {
    /// One CamelCase word.
    pub reason: String,
    /// For people.
    pub message: String,
}

impl Cause {
    /// Makes a cause.
    pub fn new(reason: &str, message: impl Into<String>) -> Self {
        Self { reason: reason.into(), message: message.into() }
    }
}

/// An object that some step looked up and found.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct LookedUp {
    /// Its API version.
    pub api_version: String,
    /// Its kind.
    pub kind: String,
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// Its `metadata.generation`, for kinds that have one.
    pub generation: Option<i64>,
}

/// What the operator saw and did. A render plugin turns this into the Function's status.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Observed {
    /// The Function.
    pub function: Function,
    /// Its `metadata.generation`.
    pub generation: i64,
    /// Its status so far.
    pub previous: Value,
    /// The time, in RFC 3339. Use it only for what has changed, or the status never settles.
    pub now: String,
    /// Its live children, with their status.
    pub children: Vec<Value>,
    /// What its steps looked up.
    pub lookups: Vec<LookedUp>,
    /// Why it is not deployed as written.
    pub failure: Option<Cause>,
    /// What the operator waits for before it can deploy it.
    pub waiting: Option<Cause>,
    /// Why the operator leaves its children alone.
    pub suspended: Option<Cause>,
    /// Drift that is reported and not repaired.
    pub drift: Option<Cause>,
    /// Its warnings.
    pub warnings: Vec<String>,
}

impl Observed {
    /// The first live child of this kind.
    pub fn child(&self, kind: &str) -> Option<&Value> {
        self.children.iter().find(|child| child["kind"] == kind)
    }

    /// A standard condition, whose `lastTransitionTime` moves only when its status does.
    pub fn condition(&self, condition_type: &str, holds: bool, cause: &Cause) -> Value {
        let status = if holds { "True" } else { "False" };
        let earlier = self.previous["conditions"].as_array().into_iter().flatten();
        let since = earlier
            .filter(|condition| condition["type"] == condition_type && condition["status"] == status)
            .find_map(|condition| condition["lastTransitionTime"].as_str());
        json!({
            "type": condition_type,
            "status": status,
            "reason": cause.reason,
            "message": cause.message,
            "observedGeneration": self.generation,
            "lastTransitionTime": since.unwrap_or(&self.now),
        })
    }

    /// The conditions that `kubectl wait`, Argo CD and Flux understand: `Ready`, `Healthy`,
    /// `Stalled` and `Reconciling`, and `Suspended`, `Drifted` and `Warned` while they hold.
    /// `available` is the number of pods that serve.
    pub fn conditions(&self, available: i64) -> Vec<Value> {
        let applied = Cause::new("Applied", "The workload is as rendered");
        let obstacle = self.failure.as_ref().or(self.waiting.as_ref());
        let ready = obstacle.or(self.suspended.as_ref()).or(self.drift.as_ref());
        let health = match available {
            0 => Cause::new("NoReplicaAvailable", "No replica is available"),
            _ => Cause::new("ReplicaAvailable", "At least one replica is available"),
        };
        let idle = Cause::new(&ready.unwrap_or(&applied).reason, "");
        let mut conditions = vec![
            self.condition("Ready", obstacle.is_none(), ready.unwrap_or(&applied)),
            self.condition("Healthy", available > 0, &health),
            self.condition("Stalled", self.failure.is_some(), self.failure.as_ref().unwrap_or(&idle)),
            self.condition("Reconciling", self.waiting.is_some(), self.waiting.as_ref().unwrap_or(&idle)),
        ];
        let warned = (!self.warnings.is_empty()).then(|| Cause::new("Warning", self.warnings.join("\n")));
        for (condition_type, cause) in [("Suspended", &self.suspended), ("Drifted", &self.drift), ("Warned", &warned)] {
            conditions.extend(cause.iter().map(|cause| self.condition(condition_type, true, cause)));
        }
        conditions
    }
}
