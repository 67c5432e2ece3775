//! A Function becomes a ConfigMap, a Deployment, a Service and perhaps an HPA.

use fnsmith_sdk::{Observed, Result, Step, Value, json};

use crate::{
    Blueprint, Config, autoscaler,
    code::{self, Code},
    defaults, deployment,
    overrides::Overrides,
    runtime::Runtime,
    service,
    settings::Settings,
    spec::Spec,
};

pub(crate) fn render(config: &Config, step: &mut Step) -> Result<()> {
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

pub(crate) fn status(observed: &Observed) -> Value {
    let deployment = observed.child("Deployment").unwrap_or(&Value::Null);
    let available = deployment["status"]["availableReplicas"].as_i64().unwrap_or(0);
    json!({
        "observedGeneration": observed.generation,
        "conditions": observed.conditions(available),
        "replicas": deployment["spec"]["replicas"].as_i64().unwrap_or(0),
        "availableReplicas": available,
    })
}
