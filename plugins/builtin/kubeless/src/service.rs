//! The Service, and the port that the function listens on.

use fnsmith_sdk::{Diagnostic, Result, Value, json, list};

use crate::{Blueprint, items, selector};

const DEFAULT_PORT: i64 = 8080;

pub(crate) fn render(blueprint: &Blueprint, deployment: &Value) -> Result<(Value, i64)> {
    let spec = complete(&blueprint.spec.service, &blueprint.name);
    let port = container_port(&spec, deployment)?;
    let metadata = json!({"name": blueprint.name, "labels": blueprint.labels});
    Ok((json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec}), port))
}

/// The `spec.service` of the Function `name`, with its gaps filled. It has at least one port.
pub(crate) fn complete(written: &Value, name: &str) -> Value {
    let mut spec = written.clone();
    if spec["selector"].as_object().is_none_or(|labels| labels.is_empty()) {
        spec["selector"] = selector(name);
    }
    if spec["type"].as_str().is_none_or(str::is_empty) {
        spec["type"] = json!("ClusterIP");
    }
    let ports = list(&mut spec["ports"]);
    if ports.is_empty() {
        ports.push(json!({"name": "http-function-port", "protocol": "TCP", "port": DEFAULT_PORT}));
    }
    for port in ports.iter_mut().filter(|port| port["targetPort"].is_null() || port["targetPort"] == 0) {
        port["targetPort"] = port["port"].clone();
    }
    spec
}

/// The number of the first port's target.
pub(crate) fn container_port(spec: &Value, deployment: &Value) -> Result<i64> {
    let target = &spec["ports"][0]["targetPort"];
    let declared = items(&deployment["spec"]["template"]["spec"]["containers"][0]["ports"]);
    let named = declared.iter().find(|port| target.is_string() && port["name"] == *target);
    let port = named.map_or(target, |port| &port["containerPort"]).as_i64().filter(|port| (1..65536).contains(port));
    port.ok_or_else(|| {
        let error = Diagnostic::error(format!("`{target}` is no port of the function's container"));
        error.at("spec.service.ports[0].targetPort").help("give a number, or the name of one of the container's ports")
    })
}
