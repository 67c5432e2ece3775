//! The Function's spec, less the zero values that the Kubeless CLI stores.

use std::collections::BTreeMap;

use fnsmith_sdk::{Diagnostic, Result, Step, Value, field, names, parse};
use serde::Deserialize;

pub(crate) type Object = serde_json::Map<String, Value>;

const KEYS: [&str; 10] = [
    "runtime",
    "handler",
    "function",
    "function-content-type",
    "checksum",
    "deps",
    "timeout",
    "deployment",
    "service",
    "horizontalPodAutoscaler",
];

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Spec {
    pub(crate) runtime: String,
    pub(crate) handler: String,
    pub(crate) function: String,
    #[serde(rename = "function-content-type")]
    pub(crate) content_type: String,
    pub(crate) checksum: String,
    pub(crate) deps: String,
    pub(crate) timeout: String,
    pub(crate) deployment: Value,
    pub(crate) service: Value,
    #[serde(rename = "horizontalPodAutoscaler")]
    pub(crate) autoscaler: Value,
}

/// The parts of a Deployment that are written into, so that a wrong type is an error and no crash.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Outline {
    metadata: Option<Box<Outline>>,
    spec: Option<Box<Outline>>,
    template: Option<Box<Outline>>,
    strategy: Option<Box<Outline>>,
    rolling_update: Object,
    labels: BTreeMap<String, String>,
    annotations: BTreeMap<String, String>,
    containers: Vec<Outline>,
    init_containers: Vec<Outline>,
    env: Vec<Object>,
    ports: Vec<Object>,
    volumes: Vec<Object>,
    volume_mounts: Vec<Object>,
    image_pull_secrets: Vec<Object>,
    metrics: Vec<Object>,
    scale_target_ref: Object,
}

pub(crate) fn check_outline(value: &Value, at: &str) -> Result<()> {
    match value {
        Value::Null => Ok(()),
        Value::Object(_) => parse::<Outline>(value, at).map(drop).map_err(|error| error.help("correct the field")),
        _ => Err(Diagnostic::error("expected a map").at(at).help("correct the field")),
    }
}

/// The keys of a partial Deployment that no Deployment has.
pub(crate) fn unknown_deployment_keys(deployment: &Value) -> impl Iterator<Item = &String> {
    let keys = deployment.as_object().into_iter().flat_map(|fields| fields.keys());
    keys.filter(|key| !["apiVersion", "kind", "metadata", "spec", "status"].contains(&key.as_str()))
}

pub(crate) fn drop_zero_values(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|key, value| {
            // In these, an empty value is the user's own.
            if !["labels", "annotations", "nodeSelector", "matchLabels", "selector"].contains(&key.as_str()) {
                drop_zero_values(value);
            }
            let is_empty = *value == "" || value.as_object().is_some_and(Object::is_empty);
            !(value.is_null() || is_empty && ["name", "image", "resources", "strategy"].contains(&key.as_str()))
        }),
        Value::Array(items) => items.iter_mut().for_each(drop_zero_values),
        _ => {}
    }
}

/// A warning for each field of `spec` that is not among the `known` ones.
pub(crate) fn unknown_fields(spec: &Object, known: &[&str]) -> Vec<Diagnostic> {
    let warn = |key: &String| {
        let warning = Diagnostic::warning(format!("unknown field `{key}` is ignored")).at(field("spec", key));
        warning.help(format!("use one of {}", known.join(", ")))
    };
    spec.keys().filter(|key| !known.contains(&key.as_str())).map(warn).collect()
}

impl Spec {
    pub(crate) fn read(step: &mut Step) -> Result<Self> {
        let name = step.function.name();
        let invalid = Diagnostic::error(format!("`{name}` cannot be the name of a Service")).at("metadata.name");
        names::service_name(name).map_err(|rule| invalid.help(rule))?;
        let written = step.function.spec::<Object>()?;
        unknown_fields(&written, &KEYS).into_iter().for_each(|warning| step.report(warning));
        Self::parse(written)
    }

    pub(crate) fn parse(written: Object) -> Result<Self> {
        let mut written = Value::Object(written);
        drop_zero_values(&mut written);
        for key in ["deployment", "service", "horizontalPodAutoscaler"] {
            check_outline(&written[key], &field("spec", key))?;
        }
        parse(&written, "spec").map_err(|error| error.help("correct or remove the field"))
    }
}
