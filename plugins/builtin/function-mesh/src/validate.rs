//! What the upstream webhooks refuse. All faults are told at once.

use fnsmith_sdk::{Diagnostic, Function, Result, names};

use crate::{
    autoscaler,
    component::Component,
    connector, crypto,
    faults::Faults,
    golang, ignored, log_sidecar, logging,
    spec::{Guarantee, Language, Package, Spec},
    topics, window,
};

/// Leaves room for `-function` and a StatefulSet's revision hash in a label.
const MAX_NAME: usize = 43;

pub(crate) fn name(name: &str) -> Result<()> {
    if name.len() <= MAX_NAME && names::service_name(name).is_ok() {
        return Ok(());
    }
    let error = Diagnostic::error(format!("`{name}` cannot name the StatefulSet and the Service"));
    Err(error.help(format!("use at most {MAX_NAME} lower-case letters, digits and `-`, starting with a letter")))
}

pub(crate) fn all(spec: &Spec, function: &Function) -> Vec<Diagnostic> {
    let mut faults = Faults::default();
    faults.0.extend(name(function.name()).err().map(|error| error.at("metadata.name")));
    match spec.package() {
        _ if spec.component != Component::Function && (spec.java.is_none() || spec.package().is_none()) => {
            let cause = format!("a {} runs on Java alone", spec.component.kind());
            faults.refuse_if(true, "java", &cause, "set `java`, and no other runtime");
        }
        Some(package) => runtime(spec, &package, &mut faults),
        None => faults.refuse_if(
            true,
            "java",
            "there must be exactly one runtime",
            "set one of `java`, `python`, `golang` and `genericRuntime`",
        ),
    }
    let checks = [
        scale,
        delivery,
        topics::check,
        connections,
        window::check,
        crypto::check,
        connector::check,
        log_sidecar::check,
    ];
    checks.into_iter().for_each(|check| check(spec, &mut faults));
    ignored::warn(spec, function, &mut faults);
    faults.0
}

fn connections(spec: &Spec, faults: &mut Faults) {
    for (at, pulsar) in [("pulsar", Some(&spec.pulsar)), ("pulsarPackageService", spec.pulsar_package_service.as_ref())]
    {
        faults.refuse_if(
            pulsar.is_some_and(|pulsar| pulsar.pulsar_config.is_empty()),
            &format!("{at}.pulsarConfig"),
            "it is missing",
            "name the ConfigMap with `webServiceURL` and `brokerServiceURL`",
        );
    }
    faults.refuse_if(
        spec.stateful_config.pulsar.as_ref().is_some_and(|store| store.service_url.is_empty()),
        "statefulConfig.pulsar.serviceUrl",
        "it is missing",
        "give the state store's URL",
    );
}

fn runtime(spec: &Spec, package: &Package<'_>, faults: &mut Faults) {
    let Package { keys: (runtime, file), location, log, .. } = package;
    faults.refuse_if(package.file.is_empty(), &format!("{runtime}.{file}"), "it is empty", "name the function's file");
    let path = ["function://", "source://", "sink://"]
        .iter()
        .find_map(|scheme| location.strip_prefix(scheme))
        .unwrap_or(location);
    let is_package = path.split('/').count() == 3 && path.split('/').all(|part| !part.is_empty());
    faults.refuse_if(
        !(location.is_empty() || crate::download::is_http(location) || is_package),
        &format!("{runtime}.{file}Location"),
        &format!("`{location}` is no location"),
        "write an http(s) URL, or `function://tenant/namespace/name`",
    );
    faults.one_of(
        &log.rotate_policy,
        &format!("{runtime}.log.rotatePolicy"),
        &logging::ROTATIONS.map(|(name, _)| name),
    );
    faults.one_of(&log.format, &format!("{runtime}.log.format"), &["text", "json"]);
    faults.one_of(&log.file_type, &format!("{runtime}.log.javaLog4JConfigFileType"), &["xml", "yaml", "ini"]);
    faults.one_of(
        &log.level,
        &format!("{runtime}.log.level"),
        &["off", "trace", "debug", "info", "warn", "error", "fatal", "all", "panic"],
    );
    match package.language {
        Language::Go => {
            golang::check(spec, faults);
            faults.warn_if(
                log.log_config.is_some(),
                "spec.golang.log.logConfig",
                "the Go runtime reads no log config",
                "set `level` instead",
            );
        }
        Language::Generic(language) => faults.refuse_if(
            language.is_empty(),
            "genericRuntime.language",
            "it is missing",
            "write nodejs, python, executable or wasm",
        ),
        Language::Java(_) | Language::Python => {
            let help = format!("name the {}'s class", spec.component.word());
            faults.refuse_if(spec.class_name.is_empty(), "className", "it is missing", &help);
        }
    }
}

fn scale(spec: &Spec, faults: &mut Faults) {
    let least = spec.min_replicas.unwrap_or(1);
    faults.refuse_if(spec.replicas.is_some_and(|count| count < 0), "replicas", "it is negative", "write 0 or more");
    faults.refuse_if(least < 1, "minReplicas", &format!("`{least}` is below 1"), "write 1 or more");
    faults.refuse_if(
        spec.max_replicas.is_some_and(|most| most < least),
        "maxReplicas",
        &format!("it is below `minReplicas`, {least}"),
        "raise it",
    );
    for side in ["requests", "limits"] {
        let at = |resource: &str| format!("resources.{side}.{resource}");
        faults.refuse_if(
            spec.amount(side, "memory").unwrap_or(0) <= 0,
            &at("memory"),
            "it must be an amount above zero",
            "write it like `1G`",
        );
        for resource in ["cpu", "storage"] {
            faults.refuse_if(
                spec.amount(side, resource).unwrap_or(0) < 0,
                &at(resource),
                "it is negative",
                "write 0 or more",
            );
        }
    }
    for resource in ["cpu", "memory"] {
        let is_above =
            spec.amount("limits", resource).is_some_and(|limit| spec.amount("requests", resource) > Some(limit));
        faults.refuse_if(
            is_above,
            &format!("resources.requests.{resource}"),
            "the request is above the limit",
            "lower it, or raise the limit",
        );
    }
    vertical_scale(spec, faults);
    let mut seen = Vec::new();
    for (index, name) in spec.pod.builtin_autoscaler.iter().enumerate() {
        let (at, resource) =
            (format!("pod.builtinAutoscaler[{index}]"), autoscaler::rule(name).map(|(resource, _)| resource));
        faults.refuse_if(
            resource.is_none(),
            &at,
            &format!("`{name}` is no rule"),
            "write AverageUtilization, CPU or Memory, and Percent20, 50 or 80",
        );
        faults.refuse_if(
            resource.is_some() && seen.contains(&resource),
            &at,
            "this resource has a rule already",
            "keep one",
        );
        seen.push(resource);
    }
}

fn vertical_scale(spec: &Spec, faults: &mut Faults) {
    let Some(vpa) = &spec.pod.vpa else { return };
    faults.warn_if(
        spec.max_replicas.is_some(),
        "spec.pod.vpa",
        "two autoscalers may work against each other, which Function Mesh's webhook would refuse",
        "remove this, or `maxReplicas`",
    );
    for (index, policy) in vpa.resource_policy["containerPolicies"].as_array().into_iter().flatten().enumerate() {
        faults.refuse_if(
            policy["containerName"].as_str().is_none_or(str::is_empty),
            &format!("pod.vpa.resourcePolicy.containerPolicies[{index}].containerName"),
            "it is missing",
            &format!("write `{}`, or `*` for all containers", spec.component.container()),
        );
    }
}

fn delivery(spec: &Spec, faults: &mut Faults) {
    if spec.processing_guarantee == Guarantee::EffectivelyOnce {
        for (is_set, at) in [
            (spec.timeout != 0, "timeout"),
            (spec.max_message_retry > 0, "maxMessageRetry"),
            (spec.retain_key_ordering, "retainKeyOrdering"),
        ] {
            faults.refuse_if(is_set, at, "it does not go with `effectively_once`", "remove one of the two");
        }
    }
    for (at, time) in
        [("timeout", spec.timeout), ("negativeAckRedeliveryDelayMs", spec.negative_ack_redelivery_delay_ms)]
    {
        faults.refuse_if(time < 0, at, "it is negative", "write milliseconds");
    }
    faults.refuse_if(
        spec.retain_ordering && spec.retain_key_ordering,
        "retainKeyOrdering",
        "it does not go with `retainOrdering`",
        "remove one of the two",
    );
    faults.refuse_if(
        !spec.dead_letter_topic.is_empty() && spec.max_message_retry <= 0,
        "deadLetterTopic",
        "it needs `maxMessageRetry`",
        "set that above 0",
    );
}
