//! Warnings about values in the spec that do not reach the pods.

use fnsmith_container::env::refers_to_itself;
use fnsmith_sdk::{Function, field, json};

use crate::{
    autoscaler,
    faults::Faults,
    spec::{Language, Spec},
};

pub(crate) fn warn(spec: &Spec, function: &Function, faults: &mut Faults) {
    for (key, fixed) in crate::labels(function) {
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
    let liveness = &pod.liveness;
    let others = [liveness.initial_delay_seconds, liveness.success_threshold, liveness.failure_threshold];
    faults.warn_if(
        liveness.period_seconds <= 0 && others.iter().any(|number| *number > 0),
        "spec.pod.liveness",
        "there is no liveness probe without `periodSeconds`",
        "set that too",
    );
}
