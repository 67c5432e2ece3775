//! Fits pods to OpenShift's `restricted-v2`, and gives Services a Route on request.

use fnsmith_runtime as _;
use fnsmith_sdk::{Description, Diagnostic, Plugin, Result, Step, Value, field, json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const STANDARD: &str = "OpenShift's `restricted-v2`";
const ROUTE_ANNOTATION: &str = "openshift.fnsmith.dev/route";
/// OpenShift fills these in from the namespace, and refuses other values.
const ASSIGNED: [&str; 3] = ["runAsUser", "fsGroup", "seLinuxOptions"];

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
struct Config {
    /// A Route for every Function, unless its annotation `openshift.fnsmith.dev/route` says "false".
    route: bool,
    /// The router ends TLS, and redirects plain HTTP.
    tls: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self { route: false, tls: true }
    }
}

struct OpenShift;

impl Plugin for OpenShift {
    type Config = Config;

    fn describe() -> Description {
        Description::transform("openshift", env!("CARGO_PKG_VERSION"))
    }

    fn run(config: &Config, step: &mut Step) -> Result<()> {
        let mut errors = Vec::new();
        for mut workload in step.workloads() {
            errors.extend(release_ids(workload.pod_spec()));
            errors.extend(workload.containers().filter_map(release_ids));
            errors.extend(fnsmith_pod_security::restrict(&mut workload, STANDARD));
        }
        errors.into_iter().for_each(|error| step.report(error));
        if wants_route(step)?.unwrap_or(config.route) {
            let service = step.resources.iter().find(|resource| resource.kind() == "Service");
            let missing = Diagnostic::error("there is no Service to route to").help("do not ask for a Route");
            let route = route(service.ok_or(missing)?, config);
            step.add(route);
        }
        Ok(())
    }
}

/// Of a pod or a container. Root is left for `restrict` to refuse.
fn release_ids(holder: &mut Value) -> Option<Diagnostic> {
    let context = holder.get_mut("securityContext")?.as_object_mut()?;
    context.retain(|key, value| !ASSIGNED.contains(&key.as_str()) || key == "runAsUser" && *value == 0);
    (context.get("seccompProfile")?["type"] == "Localhost").then(|| {
        let error = Diagnostic::error(format!("{STANDARD} does not admit a `Localhost` seccomp profile"));
        error.help("remove it, or exempt the Function with this plugin's `match`").reason("PodSecurity")
    })
}

fn wants_route(step: &Step) -> Result<Option<bool>> {
    let mut places = ["metadata", "spec"].into_iter();
    let found = places.find_map(|place| Some((place, step.function[place]["annotations"][ROUTE_ANNOTATION].as_str()?)));
    let parse = |(place, text): (&str, &str)| {
        let error =
            Diagnostic::error(format!("`{text}` is neither true nor false")).help("write \"true\" or \"false\"");
        text.parse().map_err(|_| error.at(field(&format!("{place}.annotations"), ROUTE_ANNOTATION)))
    };
    found.map(parse).transpose()
}

fn route(service: &Value, config: &Config) -> Value {
    let name = &service["metadata"]["name"];
    let mut route = json!({
        "apiVersion": "route.openshift.io/v1",
        "kind": "Route",
        "metadata": {"name": name, "labels": service["metadata"]["labels"]},
        "spec": {"to": {"kind": "Service", "name": name}},
    });
    let ports = service["spec"]["ports"].as_array().into_iter().flatten();
    if let Some(port) = ports.min_by_key(|port| !port["name"].as_str().is_some_and(|name| name.starts_with("http"))) {
        route["spec"]["port"]["targetPort"] =
            json!(["name", "targetPort", "port"].iter().find_map(|key| port.get(key)));
    }
    if config.tls {
        route["spec"]["tls"] = json!({"termination": "edge", "insecureEdgeTerminationPolicy": "Redirect"});
    }
    route
}

fnsmith_sdk::export!(OpenShift);

#[cfg(test)]
mod tests {
    use fnsmith_sdk::{Value, json, testing::Test};

    use super::{OpenShift, ROUTE_ANNOTATION};

    #[test]
    fn ids_are_left_to_openshift_and_root_is_refused() {
        let with = |user: u32| {
            let pod = json!({"securityContext": {"runAsUser": user, "runAsGroup": 7, "fsGroup": 7}, "containers": [{"name": "c"}]});
            Test::new(json!({})).resource(json!({"spec": {"template": {"spec": pod}}})).run::<OpenShift>()
        };
        assert_eq!(
            with(5).pod_spec()["securityContext"],
            json!({"runAsGroup": 7, "runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}})
        );
        assert!(with(0).errors()[0].contains("`runAsUser: 0`"));
    }

    #[test]
    fn the_annotation_overrides_the_config() {
        let service = json!({"kind": "Service", "metadata": {"name": "s"}, "spec": {"ports": [{"port": 80, "targetPort": 8080}]}});
        let port = |route: bool, annotation: Value| {
            let function = json!({"metadata": {"annotations": {ROUTE_ANNOTATION: annotation}}});
            let output =
                Test::new(function).config(json!({"route": route})).resource(service.clone()).run::<OpenShift>();
            output.resources.get(1).map(|route| route["spec"]["port"]["targetPort"].clone())
        };
        let routed = Some(json!(8080));
        assert_eq!([port(true, Value::Null), port(false, json!("true"))], [routed.clone(), routed]);
        assert_eq!([port(false, Value::Null), port(true, json!("false"))], [None, None]);
    }
}
