//! The status that the upstream CRD takes: conditions as a map, and what the scale subresource reads.

use fnsmith_sdk::{Observed, Value, json};

pub(crate) fn of(observed: &Observed) -> Value {
    let workload = observed.child("StatefulSet").unwrap_or(&Value::Null);
    let count = |key: &str| workload["status"][key].as_i64().unwrap_or(0);
    let mut conditions = json!({});
    for (kind, condition) in
        [("StatefulSet", "StatefulSetReady"), ("Service", "ServiceReady"), ("HorizontalPodAutoscaler", "HPAReady")]
    {
        let (status, action) = match observed.child(kind) {
            None if condition == "HPAReady" => continue,
            None => ("False", "Create"),
            Some(_) if kind == "StatefulSet" && workload["spec"]["replicas"] != count("readyReplicas") => {
                ("False", "Wait")
            }
            Some(_) => ("True", "NoAction"),
        };
        conditions[kind] = json!({"condition": condition, "status": status, "action": action});
    }
    // An entry has room for three strings, so fnsmith's reason and message take the places that there are.
    for standard in observed.conditions(count("availableReplicas")) {
        if let Some(name) = standard["type"].as_str().filter(|name| *name == "Ready" || standard["status"] == "True") {
            conditions[name] =
                json!({"condition": standard["reason"], "status": standard["status"], "action": standard["message"]});
        }
    }
    let selector: Vec<_> =
        crate::labels(&observed.function).iter().map(|(key, value)| format!("{key}={value}")).collect();
    json!({"observedGeneration": observed.generation, "conditions": conditions, "replicas": count("replicas"), "selector": selector.join(",")})
}
