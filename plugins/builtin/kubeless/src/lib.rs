//! Renders a Kubeless Function as a ConfigMap, a Deployment, a Service and perhaps an HPA.

mod autoscaler;
mod code;
mod defaults;
mod deployment;
mod env;
mod init;
mod overrides;
mod runtime;
mod service;
mod settings;
mod shape;
mod spec;

use fnsmith_sdk::{Description, LookupRule, Observed, Plugin, Result, Step, Value, json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{code::Code, overrides::Overrides, runtime::Runtime, settings::Settings, spec::Spec};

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
        json!({"created-by": "kubeless", "function": self.name})
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

struct Kubeless;

impl Plugin for Kubeless {
    type Config = Config;

    fn describe() -> Description {
        Description::render("kubeless", env!("CARGO_PKG_VERSION"))
            .for_kind("kubeless.io/v1beta1", "Function")
            .wants(LookupRule::new("v1", "ConfigMap").in_namespace("*"))
            .clears_finalizer("kubeless.io/function")
            .with_predecessor("kubeless/function-controller", None)
    }

    fn run(config: &Config, step: &mut Step) -> Result<()> {
        let spec = Spec::read(step)?;
        let settings = Settings::look_up(config, step)?;
        let runtime = Runtime::find(&settings.runtimes, &spec.runtime);
        let code = (!spec.handler.is_empty()).then(|| Code::new(step.function.name(), &spec, &runtime)).transpose()?;
        let metadata = &step.function["metadata"];
        let mut blueprint = Blueprint {
            name: step.function.name().into(),
            namespace: step.function.namespace().into(),
            labels: metadata["labels"].clone(),
            annotations: metadata["annotations"].clone(),
            spec,
            settings,
            runtime,
            code,
        };
        let (start, warnings) = defaults::fill(&blueprint.spec.deployment, &blueprint.settings.deployment);
        let mut overrides = Overrides(warnings);
        let selector = blueprint.selector();
        overrides.force_each(&mut blueprint.labels, &selector, "metadata.labels", deployment::SELECTS_PODS);

        let (service, port) = service::render(&blueprint, &start)?;
        let autoscaler = autoscaler::render(&blueprint.spec.autoscaler, step);
        let is_scaled =
            autoscaler.as_ref().is_some_and(|scaler| scaler["spec"]["scaleTargetRef"]["name"] == blueprint.name);
        let deployment = deployment::render(&blueprint, start, port, is_scaled, &mut overrides)?;
        overrides.0.into_iter().for_each(|warning| step.report(warning));
        // The code comes first, so that new pods find it.
        let config_maps = code::config_maps(&blueprint, &deployment["spec"]["template"]["spec"]);
        for resource in config_maps.into_iter().chain([deployment, service]).chain(autoscaler) {
            step.add(resource);
        }
        Ok(())
    }

    fn status(_: &Config, observed: &Observed) -> Result<Value> {
        let deployment = observed.child("Deployment").unwrap_or(&Value::Null);
        let available = deployment["status"]["availableReplicas"].as_i64().unwrap_or(0);
        Ok(json!({
            "observedGeneration": observed.generation,
            "conditions": observed.conditions(available),
            "replicas": deployment["spec"]["replicas"].as_i64().unwrap_or(0),
            "availableReplicas": available,
        }))
    }
}

fnsmith_sdk::export!(Kubeless);

#[cfg(test)]
mod tests;
