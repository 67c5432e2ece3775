//! Renders Kubeless's Functions, and the triggers that call them.
//!
//! A Function becomes a Deployment behind a Service. A trigger looks its Function up, and becomes an Ingress or a
//! CronJob that leads to that Service.

mod autoscaler;
mod code;
mod defaults;
mod deployment;
mod env;
mod function;
mod init;
mod overrides;
mod runtime;
mod service;
mod settings;
mod shape;
mod spec;
mod trigger;

use fnsmith_runtime as _;
use fnsmith_sdk::{Description, LookupRule, Observed, Plugin, Result, Step, Value, json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{code::Code, runtime::Runtime, settings::Settings, spec::Spec};

const API_VERSION: &str = "kubeless.io/v1beta1";

/// Where the controller's ConfigMap is.
#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
struct Config {
    namespace: String,
    name: String,
}

impl Default for Config {
    fn default() -> Self {
        Self { namespace: "kubeless".into(), name: "kubeless-config".into() }
    }
}

/// All that the objects are made from.
struct Blueprint {
    name: String,
    namespace: String,
    /// The Function's, with those of the selector.
    labels: Value,
    annotations: Value,
    spec: Spec,
    settings: Settings,
    runtime: Runtime,
    /// `None` without a handler.
    code: Option<Code>,
}

impl Blueprint {
    fn selector(&self) -> Value {
        selector(&self.name)
    }
}

/// The labels that select the pods of the Function `name`.
fn selector(name: &str) -> Value {
    json!({"created-by": "kubeless", "function": name})
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn is_trigger(kind: &str) -> bool {
    kind.ends_with("Trigger")
}

struct Kubeless;

impl Plugin for Kubeless {
    type Config = Config;

    fn describe() -> Description {
        Description::render("kubeless", env!("CARGO_PKG_VERSION"))
            .for_kind(API_VERSION, "Function")
            .for_kind(API_VERSION, "HTTPTrigger")
            .for_kind(API_VERSION, "CronJobTrigger")
            // These three are described so that they are refused by name, and not passed over.
            .for_kind(API_VERSION, "KafkaTrigger")
            .for_kind(API_VERSION, "NATSTrigger")
            .for_kind(API_VERSION, "KinesisTrigger")
            .wants(LookupRule::new("v1", "ConfigMap").in_namespace("*"))
            .wants(LookupRule::new(API_VERSION, "Function"))
            .clears_finalizer("kubeless.io/function")
            .clears_finalizer("kubeless.io/httptrigger")
            .clears_finalizer("kubeless.io/cronjobtrigger")
            .with_predecessor("kubeless/function-controller", None)
            // These were published under both `kubeless/` and `bitnami/`.
            .with_predecessor("http-trigger-controller", None)
            .with_predecessor("cronjob-trigger-controller", None)
    }

    fn run(config: &Config, step: &mut Step) -> Result<()> {
        match text(&step.function["kind"]) {
            "HTTPTrigger" => trigger::ingress::render(step),
            "CronJobTrigger" => trigger::cron_job::render(config, step),
            kind if is_trigger(kind) => Err(trigger::unsupported(kind)),
            _ => function::render(config, step),
        }
    }

    fn status(_: &Config, observed: &Observed) -> Result<Value> {
        let kind = text(&observed.function["kind"]);
        Ok(if is_trigger(kind) { trigger::status(observed) } else { function::status(observed) })
    }
}

fnsmith_sdk::export!(Kubeless);

#[cfg(test)]
mod tests;
