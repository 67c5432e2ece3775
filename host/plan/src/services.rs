//! Services that lead nowhere. Their pods stay healthy, so no canary would show it.

use fnsmith_object::{Cause, Object, Reason, Workload, items};
use serde_json::Value;

/// The first Service among `new` that reaches none of the Function's pods, unless it is as bad among `old`.
pub fn newly_unreachable(old: &[Value], new: &[Value]) -> Option<Cause> {
    let known = faults(old, old);
    let message = faults(new, old).into_iter().find(|fault| !known.contains(fault))?;
    Some(Cause::new(Reason::ServiceUnreachable, message))
}

/// Whether `object` is a Service that sends requests to the workload's pods.
pub(crate) fn selects(object: &Value, workload: Workload<'_>) -> bool {
    let Some(selector) = object.spec()["selector"].as_object().filter(|_| is_service(object)) else { return false };
    !selector.is_empty() && selector.iter().all(|(key, value)| workload.template.labels()[key] == *value)
}

fn is_service(object: &Value) -> bool {
    object.api_version() == "v1" && object.kind() == "Service" && object.spec()["type"] != "ExternalName"
}

fn faults(children: &[Value], earlier: &[Value]) -> Vec<String> {
    let workloads: Vec<_> = children.iter().filter_map(Workload::of).collect();
    let mut faults = Vec::new();
    // A new alias for an outside name is meant to reach no pod, but one that replaces a Service takes its requests.
    let is_for_pods =
        |child: &&Value| is_service(child) || earlier.iter().any(|old| is_service(old) && old.id() == child.id());
    for service in children.iter().filter(is_for_pods).filter(|_| !workloads.is_empty()) {
        let name = service.name();
        let selected: Vec<_> = workloads.iter().filter(|workload| selects(service, **workload)).collect();
        if selected.is_empty() {
            faults.push(format!("the Service `{name}` would select none of the Function's pods; correct its selector"));
            continue;
        }
        let containers =
            selected.iter().flat_map(|one| ["containers", "initContainers"].map(|key| &one.pod_spec()[key]));
        let declared: Vec<_> = containers.flat_map(items).flat_map(|container| items(&container["ports"])).collect();
        for port in items(&service.spec()["ports"]).iter().filter(|port| !is_among(port, &declared)) {
            let (target, protocol) = (target_of(port), protocol_of(port));
            faults.push(format!(
                "the Service `{name}` would send {protocol} to the port {target}, which none of its pods declares; correct it, or add it to the container's `ports`"
            ));
        }
    }
    faults
}

fn target_of(port: &Value) -> &Value {
    let target = &port["targetPort"];
    if target.is_null() || *target == 0 { &port["port"] } else { target }
}

fn protocol_of(port: &Value) -> &str {
    port["protocol"].as_str().unwrap_or("TCP")
}

/// A pod that declares no port may listen on any number.
fn is_among(port: &Value, declared: &[&Value]) -> bool {
    let target = target_of(port);
    let key = if target.is_string() { "name" } else { "containerPort" };
    let fits = |own: &&Value| own[key] == *target && protocol_of(own) == protocol_of(port);
    declared.iter().any(fits) || !target.is_string() && declared.is_empty()
}

#[cfg(test)]
mod tests {
    use fnsmith_sdk::merge;
    use serde_json::json;

    use super::*;
    use crate::samples::{deployment, service};

    fn children(service_spec: Value, pod_ports: Value) -> [Value; 2] {
        let (mut workload, mut service) = (deployment("f", "a"), service("f"));
        workload["spec"]["template"]["metadata"] = json!({"labels": {"app": "f", "tier": "x"}});
        workload["spec"]["template"]["spec"]["containers"][0]["ports"] = pod_ports;
        merge(&mut service["spec"], &json!({"selector": {"app": "f"}, "ports": [{"port": 8080}]}));
        merge(&mut service["spec"], &service_spec);
        [workload, service]
    }

    #[test]
    fn a_service_must_select_the_pods_and_name_their_ports() {
        let http = json!([{"name": "http", "containerPort": 8080}]);
        let to = |target: Value| json!({"ports": [{"port": 80, "targetPort": target}]});
        for (spec, ports, fault) in [
            (json!({"selector": {"tier": "x"}}), &http, None),
            (json!({"selector": {"tier": "y"}}), &http, Some("select none")),
            (json!({"selector": null}), &http, Some("select none")),
            (json!({"selector": null, "type": "ExternalName"}), &http, Some("select none")),
            (json!({"ports": [{"port": 8080, "protocol": "UDP"}]}), &http, Some("UDP to the port 8080")),
            (to(json!("http")), &http, None),
            (to(json!(8080)), &http, None),
            (to(json!("web")), &http, Some("the port \"web\"")),
            (to(json!(9090)), &http, Some("the port 9090")),
            (to(Value::Null), &http, Some("the port 80,")),
            (to(json!(9090)), &Value::Null, None),
            (to(json!("http")), &Value::Null, Some("the port \"http\"")),
        ] {
            let new = children(spec.clone(), ports.clone());
            let found = newly_unreachable(&children(json!({}), http.clone()), &new).map(|cause| cause.message);
            assert_eq!(found.is_some(), fault.is_some(), "{spec}: {found:?}");
            assert!(found.unwrap_or_default().contains(fault.unwrap_or_default()), "{spec}");
            assert_eq!(newly_unreachable(&new, &new), None);
        }
    }
}
