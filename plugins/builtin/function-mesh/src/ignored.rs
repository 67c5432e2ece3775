//! Warnings about values in the spec that do not reach the pods.

use fnsmith_container::env::refers_to_itself;
use fnsmith_sdk::{Function, field, json};

use crate::{
    autoscaler,
    component::labels,
    faults::Faults,
    is_empty,
    spec::{Language, Spec},
};

pub(crate) fn warn(spec: &Spec, function: &Function, faults: &mut Faults) {
    clean_up(spec, faults);
    let pause = "compute.functionmesh.io/pause-rollout";
    faults.warn_if(
        function["metadata"]["annotations"][pause] == "true",
        &field("metadata.annotations", pause),
        "this annotation has no effect",
        "use `fnsmith.dev/suspend`",
    );
    cancelled(spec, function, faults);
    unread(spec, faults);
}

/// Upstream's Job runs under a finalizer, and fnsmith sets none.
fn clean_up(spec: &Spec, faults: &mut Faults) {
    for (is_set, at) in [
        (spec.cleanup_subscription, "spec.cleanupSubscription"),
        (!spec.cleanup_image.is_empty(), "spec.cleanupImage"),
        (!is_empty(&spec.pulsar.cleanup_auth_config), "spec.pulsar.cleanupAuthConfig"),
    ] {
        let cause = format!("no Job removes the subscription when the {} is deleted", spec.component.kind());
        faults.warn_if(is_set, at, &cause, "remove it with pulsar-admin then");
    }
}

/// What the runtime has no use for.
fn unread(spec: &Spec, faults: &mut Faults) {
    let Some(package) = spec.package() else { return };
    let (runtime, log) = (package.keys.0, package.log);
    let why = match package.language {
        Language::Go => Some("a Go function writes its logs itself"),
        _ => log.log_config.is_some().then_some("`logConfig` is set"),
    };
    for (is_set, key) in [(log.format == "json", "format"), (!log.rotate_policy.is_empty(), "rotatePolicy")] {
        faults.ignored_if(is_set && why.is_some(), &format!("{runtime}.log.{key}"), why.unwrap_or_default());
    }
    let is_generic = matches!(package.language, Language::Generic(_));
    faults.ignored_if(spec.generic_runtime.is_some() && !is_generic, "genericRuntime", &format!("`{runtime}` is set"));
    faults.ignored_if(
        spec.stateful_config.pulsar.as_ref().is_some_and(|store| !is_empty(&store.java_provider.config)),
        "statefulConfig.pulsar.javaProvider.config",
        "the runtime has no flag for it",
    );
    faults.ignored_if(
        spec.pulsar_package_service.as_ref().is_some_and(|service| !is_empty(&service.cleanup_auth_config)),
        "pulsarPackageService.cleanupAuthConfig",
        "that service is only downloaded from",
    );
    for (at, builtin) in [("sourceType", &spec.source_type), ("sinkType", &spec.sink_type)] {
        let is_needed = !builtin.is_empty() && (package.file.is_empty() || spec.class_name.is_empty());
        faults.ignored_if(is_needed, at, "`java.jar` and `className` say which connector runs");
    }
}

/// What gives way to another setting, or lacks one.
fn cancelled(spec: &Spec, function: &Function, faults: &mut Faults) {
    for (key, fixed) in labels(function) {
        faults.warn_if(
            spec.pod.labels.get(&key).is_some_and(|own| *own != fixed),
            &field("spec.pod.labels", &key),
            "this label selects the pods, so it keeps its own value",
            "use another key",
        );
    }
    let mut ignored_if = |applies: bool, at: &str, why: &str| {
        faults.warn_if(applies, &format!("spec.{at}"), &format!("it is ignored, since {why}"), "remove one of the two");
    };
    let go_has_level = spec.package().is_some_and(|package| {
        matches!(package.language, Language::Go) && package.log.log_config.is_none() && !package.log.level.is_empty()
    });
    for (index, variable) in spec.pod.env.iter().map(|variable| json!(variable)).enumerate() {
        let name = variable["name"].as_str().unwrap_or_default();
        let hides_secret = spec.secrets_map.contains_key(name) && !refers_to_itself(&variable);
        ignored_if(hides_secret, &field("secretsMap", name), "`pod.env` sets a variable of that name");
        let is_level = go_has_level && name == "LOGGING_LEVEL";
        ignored_if(is_level, &format!("pod.env[{index}]"), "`golang.log.level` sets that variable");
    }

    let is_level = go_has_level && spec.secrets_map.contains_key("LOGGING_LEVEL");
    ignored_if(is_level, "secretsMap.LOGGING_LEVEL", "`golang.log.level` sets that variable");
    let python_log =
        spec.package().filter(|package| matches!(package.language, Language::Python)).map(|package| package.log);
    ignored_if(
        python_log.is_some_and(|log| log.log_config.is_some() && !log.level.is_empty()),
        "python.log.level",
        "`logConfig` is set",
    );

    let (pod, auth) = (&spec.pod, &spec.pulsar.auth_config);
    ignored_if(
        auth.generic_auth.is_some() && auth.oauth2_config.is_some(),
        "pulsar.authConfig.genericAuth",
        "`oauth2Config` is set",
    );
    let has_rules = autoscaler::uses_rules(spec);
    ignored_if(
        has_rules && !pod.auto_scaling_metrics.is_empty(),
        "pod.autoScalingMetrics",
        "`builtinAutoscaler` is set",
    );
    ignored_if(
        has_rules && pod.auto_scaling_behavior.is_some(),
        "pod.autoScalingBehavior",
        "`builtinAutoscaler` is set",
    );

    let has_metrics = !pod.builtin_autoscaler.is_empty() || !pod.auto_scaling_metrics.is_empty();
    faults.warn_if(
        has_metrics && spec.max_replicas.is_none(),
        "spec.pod",
        "there is no autoscaler without `maxReplicas`",
        "set that too",
    );
    let Some(liveness) = &pod.liveness else { return };
    let others = [liveness.initial_delay_seconds, liveness.success_threshold, liveness.failure_threshold];
    faults.warn_if(
        liveness.period_seconds <= 0 && others.iter().any(|number| *number > 0),
        "spec.pod.liveness",
        "there is no liveness probe without `periodSeconds`",
        "set that too",
    );
}
