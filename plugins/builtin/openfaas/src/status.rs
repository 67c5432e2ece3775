//! The status that OpenFaaS's CRD columns and Argo CD's health check read.

use fnsmith_openfaas_common::API_VERSION;
use fnsmith_sdk::{Observed, Value, json, list};

pub(crate) fn of(observed: &Observed) -> Value {
    let deployment = observed.child("Deployment").unwrap_or(&Value::Null);
    // Argo CD reads 0 as Suspended, so this is the wanted count and not the pods made so far.
    let replicas = deployment["spec"]["replicas"].as_i64().unwrap_or(0);
    let available = deployment["status"]["availableReplicas"].as_i64().unwrap_or(0);
    let unavailable = deployment["status"]["unavailableReplicas"].as_i64();
    let mut status = json!({
        "observedGeneration": observed.generation,
        "conditions": observed.conditions(available),
        "replicas": replicas,
        "availableReplicas": available,
        "unavailableReplicas": unavailable.unwrap_or((replicas - available).max(0)),
    });
    for profile in observed.lookups.iter().filter(|found| found.api_version == API_VERSION && found.kind == "Profile") {
        list(&mut status["profiles"]).push(json!({
            "profileRef": {"name": profile.name, "namespace": profile.namespace},
            "observedGeneration": profile.generation.unwrap_or(0),
        }));
    }
    status
}
