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
    /// Why it is not deployed as written, or its pods have not come within their deadline.
    pub failure: Option<Cause>,
    /// What the operator waits for: its pods, or something that it needs before it can be deployed.
    pub waiting: Option<Cause>,
    /// Why it is not ready, although nothing has failed and nothing is waited for.
    pub unready: Option<Cause>,
    /// Set while all its workloads are scaled to zero.
    pub idle: Option<Cause>,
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
        self.condition_with_status(condition_type, if holds { "True" } else { "False" }, cause)
    }

    fn condition_with_status(&self, condition_type: &str, status: &str, cause: &Cause) -> Value {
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

    /// A whole status: `observedGeneration`, and the [`conditions`](Self::conditions) for all its workloads' pods.
    pub fn usual_status(&self) -> Value {
        let available = self.children.iter().filter_map(|child| {
            let status = &child["status"];
            status["availableReplicas"].as_i64().or(status["numberAvailable"].as_i64())
        });
        let conditions = self.conditions(available.fold(0, i64::saturating_add));
        json!({"observedGeneration": self.generation, "conditions": conditions})
    }

    /// The conditions that `kubectl wait`, Argo CD and Flux understand: `Ready`, `Healthy`,
    /// `Stalled` and `Reconciling`, and `Suspended`, `Drifted` and `Warned` while they hold.
    /// `available` is the number of pods that serve.
    pub fn conditions(&self, available: i64) -> Vec<Value> {
        let applied = Cause::new("Applied", "The workload is as rendered");
        let (status, ready) = match (self.failure.as_ref().or(self.unready.as_ref()), &self.waiting) {
            (Some(cause), _) => ("False", cause),
            (None, Some(cause)) => ("Unknown", cause),
            (None, None) => {
                let remark = self.suspended.as_ref().or(self.drift.as_ref()).or(self.idle.as_ref());
                ("True", remark.unwrap_or(&applied))
            }
        };
        let health = match available {
            0 => self.idle.clone().unwrap_or_else(|| Cause::new("NoReplicaAvailable", "No replica is available")),
            _ => Cause::new("ReplicaAvailable", "At least one replica is available"),
        };
        // A condition that does not hold still needs a reason.
        let otherwise = Cause::new(&ready.reason, "");
        let mut conditions = vec![
            self.condition_with_status("Ready", status, ready),
            self.condition("Healthy", available > 0, &health),
            self.condition("Stalled", self.failure.is_some(), self.failure.as_ref().unwrap_or(&otherwise)),
            self.condition("Reconciling", self.waiting.is_some(), self.waiting.as_ref().unwrap_or(&otherwise)),
        ];
        let warned = (!self.warnings.is_empty()).then(|| Cause::new("Warning", self.warnings.join("\n")));
        for (condition_type, cause) in [("Suspended", &self.suspended), ("Drifted", &self.drift), ("Warned", &warned)] {
            conditions.extend(cause.iter().map(|cause| self.condition(condition_type, true, cause)));
        }
        conditions
    }
}
