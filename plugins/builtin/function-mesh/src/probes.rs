//! The probes of the container that runs the instance.

use fnsmith_sdk::{Value, json};

use crate::{
    METRICS_PORT,
    spec::{Language, Liveness},
};

/// An instance serves its metrics only while it runs. Without this, one that has failed counts as ready until it exits.
pub(crate) fn readiness(language: &Language<'_>) -> Value {
    // Nothing says which paths the generic runtime serves, so an open port has to do.
    if matches!(language, Language::Generic(_)) {
        return json!({"tcpSocket": {"port": METRICS_PORT}, "periodSeconds": 5, "failureThreshold": 3});
    }
    // A Go function brings its own SDK, so it is asked where Prometheus asks.
    let path = if matches!(language, Language::Go) { "/metrics" } else { "/" };
    let request = json!({"path": path, "port": METRICS_PORT, "scheme": "HTTP"});
    // A JVM with a small share of a CPU is slow to answer. One that has failed refuses at once.
    json!({"httpGet": request, "periodSeconds": 5, "timeoutSeconds": 30, "failureThreshold": 3})
}

pub(crate) fn liveness(written: Option<&Liveness>) -> Option<Value> {
    let own = written.filter(|liveness| liveness.period_seconds > 0)?;
    let mut probe = json!({"httpGet": {"path": "/", "port": METRICS_PORT, "scheme": "HTTP"}});
    for (key, number) in [
        ("periodSeconds", own.period_seconds),
        ("timeoutSeconds", own.period_seconds),
        ("initialDelaySeconds", own.initial_delay_seconds),
        ("successThreshold", own.success_threshold),
        ("failureThreshold", own.failure_threshold),
    ] {
        if number > 0 {
            probe[key] = json!(number);
        }
    }
    Some(probe)
}
