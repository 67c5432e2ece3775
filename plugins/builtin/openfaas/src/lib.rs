//! Renders an OpenFaaS Function as a Deployment and a Service.

mod metadata;
mod pod;
mod resources;
mod secrets;
mod spec;
mod status;

use fnsmith_openfaas_common::for_functions;
use fnsmith_runtime as _;
use fnsmith_sdk::{CONTAINER_ANNOTATION, Description, LookupRule, Observed, Plugin, Result, Step, Value, json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{metadata::Metadata, spec::Spec};

/// The watchdog's port. The provider calls pods on it directly, so it cannot be configured.
const PORT: u16 = 8080;

#[derive(Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Config {
    image_pull_policy: PullPolicy,
    /// Run the function's container as user 12000.
    set_non_root_user: bool,
}

#[derive(Default, Deserialize, JsonSchema, Serialize)]
enum PullPolicy {
    #[default]
    Always,
    IfNotPresent,
    Never,
}

struct OpenFaas;

impl Plugin for OpenFaas {
    type Config = Config;

    fn describe() -> Description {
        for_functions(Description::render("openfaas", env!("CARGO_PKG_VERSION")))
            .wants(LookupRule::new("v1", "Secret"))
            .with_default_namespace("openfaas-fn")
            .with_pod_labels("spec.labels")
            .with_predecessor("faas-netes", Some("-operator"))
            .with_predecessor("openfaas-operator", None)
    }

    fn run(config: &Config, step: &mut Step) -> Result<()> {
        let spec = Spec::read(step)?;
        let Metadata { selector, labels, pod_labels, annotations, floor } = Metadata::new(&spec, step);
        let mut deployment = json!({
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": spec.name, "labels": labels, "annotations": annotations},
            "spec": {
                "replicas": floor,
                "revisionHistoryLimit": 5,
                "selector": {"matchLabels": selector},
                "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}},
                "template": {"metadata": {"labels": pod_labels, "annotations": annotations}},
            },
        });
        deployment["metadata"]["annotations"][CONTAINER_ANNOTATION] = json!(spec.name);
        deployment["spec"]["template"]["spec"] = pod::spec(&spec, config, step)?;
        step.add(deployment);
        step.add(json!({
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": {"name": spec.name, "labels": labels, "annotations": annotations},
            "spec": {
                "type": "ClusterIP",
                "selector": {metadata::FUNCTION_LABEL: spec.name},
                "ports": [{"name": "http", "protocol": "TCP", "port": PORT, "targetPort": PORT}],
            },
        }));
        Ok(())
    }

    fn status(_: &Config, observed: &Observed) -> Result<Value> {
        Ok(status::of(observed))
    }
}

fnsmith_sdk::export!(OpenFaas);

#[cfg(test)]
mod tests;
