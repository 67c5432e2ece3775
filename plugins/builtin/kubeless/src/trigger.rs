//! What all triggers share: their status, and the refusal of those that need a broker.

mod call;
pub(crate) mod cron_job;
mod fields;
mod gateway;
pub(crate) mod ingress;
mod schedule;
mod target;

use fnsmith_sdk::{Diagnostic, Observed, Value, json};

pub(crate) fn unsupported(kind: &str) -> Diagnostic {
    let broker = kind.trim_end_matches("Trigger");
    let error = Diagnostic::error(format!("a {kind} is not supported, since fnsmith runs no {broker} consumer"));
    let remedy = format!("keep Kubeless's {broker} controller running, or run a consumer that calls the function");
    error.at("kind").help(remedy).reason("KindUnsupported")
}

/// `Healthy` is left out, since it tells of pods that serve and a trigger has none.
pub(crate) fn status(observed: &Observed) -> Value {
    let mut conditions = observed.conditions(0);
    conditions.retain(|condition| condition["type"] != "Healthy");
    json!({"observedGeneration": observed.generation, "conditions": conditions})
}
