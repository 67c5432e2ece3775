//! Renders a Function Mesh Function as a StatefulSet, a headless Service and perhaps an HPA.

mod autoscaler;
mod connection;
mod details;
mod download;
mod faults;
mod golang;
mod ignored;
mod logging;
mod pod;
mod spec;
mod start;
mod status;
mod validate;

use std::collections::BTreeMap;

use fnsmith_sdk::{
    CONTAINER_ANNOTATION, Description, Function, Observed, Plugin, REPLICAS_ANNOTATION, Result, Step, Value, json,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{connection::Connection, spec::Spec};

type Strings = BTreeMap<String, String>;

const API_VERSION: &str = "compute.functionmesh.io/v1alpha1";
const MANAGED_ANNOTATION: &str = "compute.functionmesh.io/managed";
const CONTAINER: &str = "pulsar-function";
const GRPC_PORT: u16 = 9093;
const METRICS_PORT: u16 = 9094;
const PORTS: [(&str, u16); 2] = [("tcp-grpc", GRPC_PORT), ("http-metrics", METRICS_PORT)];

/// The old operator's settings.
#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Config {
    /// For Functions that name no image.
    runner_images: RunnerImages,
    runner_image_pull_secrets: Vec<Named>,
    image_pull_policy: String,
    /// For pods.
    resource_labels: Strings,
    resource_annotations: Strings,
    /// Download in an init container.
    enable_init_containers: bool,
    add_default_affinity: bool,
}

#[derive(Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
struct RunnerImages {
    java: String,
    python: String,
    go: String,
}

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
struct Named {
    name: String,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            runner_images: RunnerImages::default(),
            runner_image_pull_secrets: Vec::new(),
            image_pull_policy: "IfNotPresent".into(),
            resource_labels: Strings::new(),
            resource_annotations: Strings::new(),
            enable_init_containers: false,
            add_default_affinity: true,
        }
    }
}

fn workload_name(function: &Function) -> String {
    format!("{}-function", function.name())
}

/// On every object, and both selectors.
fn labels(function: &Function) -> Strings {
    let short = [
        ("app", "function-mesh"),
        ("component", "function"),
        ("name", function.name()),
        ("namespace", function.namespace()),
    ];
    let own = short
        .into_iter()
        .flat_map(|(key, value)| [key.into(), format!("compute.functionmesh.io/{key}")].map(|key| (key, value.into())));
    own.chain(["name", "instance"].map(|key| (format!("app.kubernetes.io/{key}"), workload_name(function)))).collect()
}

fn or<'a>(given: &'a str, default: &'a str) -> &'a str {
    if given.is_empty() { default } else { given }
}

struct FunctionMesh;

impl Plugin for FunctionMesh {
    type Config = Config;

    fn describe() -> Description {
        Description::render("function-mesh", env!("CARGO_PKG_VERSION"))
            .for_kind(API_VERSION, "Function")
            .clears_finalizer("cleanup.subscription.finalizer")
            .with_condition_keys("condition", "action")
            .with_predecessor("streamnative/function-mesh", None)
    }

    fn run(config: &Config, step: &mut Step) -> Result<()> {
        if step.function["metadata"]["annotations"][MANAGED_ANNOTATION] == "false" {
            step.suspend(format!("{MANAGED_ANNOTATION} is \"false\", so nothing is applied or repaired"));
        }
        let spec = Spec::read(&step.function)?;
        validate::all(&spec, &step.function).into_iter().for_each(|finding| step.report(finding));
        let Some(package) = spec.package() else { return Ok(()) };
        let (name, labels) = (workload_name(&step.function), labels(&step.function));
        let service = format!("{name}-headless");
        let template = pod::template(&spec, &package, &Connection::new(&spec.pulsar), config, &step.function)?;
        let mode = if autoscaler::scales_workload(&spec) { "floor" } else { "exact" };
        step.add(json!({
            "apiVersion": "apps/v1",
            "kind": "StatefulSet",
            "metadata": {"name": name, "labels": labels, "annotations": {CONTAINER_ANNOTATION: CONTAINER, REPLICAS_ANNOTATION: mode}},
            "spec": {
                "replicas": spec.replica_count(),
                "serviceName": service,
                "podManagementPolicy": "Parallel",
                "updateStrategy": {"type": "RollingUpdate"},
                "selector": {"matchLabels": labels},
                "template": template,
            },
        }));
        let ports =
            PORTS.map(|(name, port)| json!({"name": name, "port": port, "targetPort": port, "protocol": "TCP"}));
        step.add(json!({
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": {"name": service, "labels": labels},
            "spec": {"clusterIP": "None", "selector": labels, "ports": ports},
        }));
        if let Some(autoscaler) = autoscaler::render(&spec, &step.function) {
            step.add(autoscaler);
        }
        Ok(())
    }

    fn status(_: &Config, observed: &Observed) -> Result<Value> {
        Ok(status::of(observed))
    }
}

fnsmith_sdk::export!(FunctionMesh);

#[cfg(test)]
mod tests;
