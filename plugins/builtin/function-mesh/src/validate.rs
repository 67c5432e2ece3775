//! What the upstream webhook refuses, and the rare fields that are not rendered. All faults are told at once.

use fnsmith_sdk::{Diagnostic, Function, field, names};

use crate::{
    autoscaler,
    faults::Faults,
    golang, ignored,
    spec::{Guarantee, Language, Package, Spec},
};

/// Leaves room for `-function` and a StatefulSet's revision hash in a label.
const MAX_NAME: usize = 43;

pub(crate) fn all(spec: &Spec, function: &Function) -> Vec<Diagnostic> {
    let (mut faults, name) = (Faults::default(), function.name());
    if name.len() > MAX_NAME || names::service_name(name).is_err() {
        let error =
            Diagnostic::error(format!("`{name}` cannot name the StatefulSet and the Service")).at("metadata.name");
        faults.0.push(
            error.help(format!("use at most {MAX_NAME} lower-case letters, digits and `-`, starting with a letter")),
        );
    }
    rare_fields(spec, &mut faults);
    match spec.package() {
        Some(package) => runtime(spec, &package, &mut faults),
        None => faults.refuse_if(
            spec.generic_runtime.is_none(),
            "java",
            "there must be exactly one runtime",
            "set one of `java`, `python` and `golang`",
        ),
    }
    scale(spec, &mut faults);
    delivery(spec, &mut faults);
    topics(spec, &mut faults);
    faults.refuse_if(
        spec.pulsar.pulsar_config.is_empty(),
        "pulsar.pulsarConfig",
        "it is missing",
        "name the ConfigMap with `webServiceURL` and `brokerServiceURL`",
    );
    let store = spec.stateful_config.pulsar.as_ref();
    faults.refuse_if(
        store.is_some_and(|store| store.service_url.is_empty()),
        "statefulConfig.pulsar.serviceUrl",
        "it is missing",
        "give the state store's URL",
    );

    faults.warn_if(
        spec.cleanup_subscription,
        "spec.cleanupSubscription",
        "no Job removes the subscription when the Function is deleted",
        "remove it with pulsar-admin then",
    );
    let pause = "compute.functionmesh.io/pause-rollout";
    let is_paused = function["metadata"]["annotations"][pause] == "true";
    faults.warn_if(
        is_paused,
        &field("metadata.annotations", pause),
        "this annotation has no effect",
        "use `fnsmith.dev/suspend`",
    );
    ignored::warn(spec, function, &mut faults);
    faults.0
}

fn rare_fields(spec: &Spec, faults: &mut Faults) {
    let producer = spec.output.producer_conf.as_ref();
    for (value, at) in [
        (spec.generic_runtime, "genericRuntime"),
        (spec.window_config, "windowConfig"),
        (spec.source_config, "sourceConfig"),
        (spec.sink_config, "sinkConfig"),
        (spec.pulsar_package_service, "pulsarPackageService"),
        (spec.filebeat_image, "filebeatImage"),
        (spec.cleanup_image, "cleanupImage"),
        (spec.volume_claim_templates, "volumeClaimTemplates"),
        (spec.persistent_volume_claim_retention_policy, "persistentVolumeClaimRetentionPolicy"),
        (spec.output.custom_schema_sinks, "output.customSchemaSinks"),
        (producer.and_then(|producer| producer.crypto_config), "output.producerConf.cryptoConfig"),
        (spec.pulsar.cleanup_auth_config, "pulsar.cleanupAuthConfig"),
        (spec.pod.vpa, "pod.vpa"),
        (
            spec.stateful_config.pulsar.as_ref().and_then(|store| store.java_provider.config),
            "statefulConfig.pulsar.javaProvider.config",
        ),
    ] {
        faults.rare(value.is_some(), at);
    }
    for (topic, source) in &spec.input.source_specs {
        let at = field("input.sourceSpecs", topic);
        faults.rare(source.crypto_config.is_some(), &format!("{at}.cryptoConfig"));
        faults.refuse_if(
            source.receiver_queue_size.unwrap_or(0) < 0,
            &format!("{at}.receiverQueueSize"),
            "it is negative",
            "write 0 or more",
        );
    }
    faults.rare(spec.log_topic_agent == "sidecar", "logTopicAgent");
    faults.one_of(&spec.log_topic_agent, "logTopicAgent", &["runtime", "sidecar"]);
    let compression = producer.map_or("", |producer| &producer.compression_type);
    faults.one_of(compression, "output.producerConf.compressionType", &["NONE", "LZ4", "ZLIB", "ZSTD", "SNAPPY"]);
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
    faults.rare(log.rotate_policy.is_some(), &format!("{runtime}.log.rotatePolicy"));
    faults.rare(log.format == "json", &format!("{runtime}.log.format"));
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
        _ => faults.refuse_if(spec.class_name.is_empty(), "className", "it is missing", "name the function's class"),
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
    faults.refuse_if(spec.timeout < 0, "timeout", "it is negative", "write milliseconds");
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

fn is_topic(name: &str) -> bool {
    let path = ["persistent://", "non-persistent://"].iter().find_map(|scheme| name.strip_prefix(scheme));
    let is_word =
        |word: &str| !word.is_empty() && word.bytes().all(|b| b.is_ascii_alphanumeric() || b"-=:._".contains(&b));
    match path.unwrap_or(name).splitn(3, '/').collect::<Vec<_>>()[..] {
        [topic] => path.is_none() && !topic.is_empty(),
        [tenant, namespace, topic] => is_word(tenant) && is_word(namespace) && !topic.is_empty(),
        _ => false,
    }
}

fn topics(spec: &Spec, faults: &mut Faults) {
    let inputs = spec.input_topics();
    faults.refuse_if(inputs.is_empty(), "input", "there is no input topic", "set `topics` or `topicPattern`");
    faults.refuse_if(inputs.contains(&&spec.output.topic), "output.topic", "it is an input too", "use another topic");
    let others = [
        ("output.topic", &spec.output.topic),
        ("logTopic", &spec.log_topic),
        ("deadLetterTopic", &spec.dead_letter_topic),
    ];
    for (at, name) in
        inputs.into_iter().map(|name| ("input", name)).chain(others.into_iter().filter(|(_, name)| !name.is_empty()))
    {
        faults.refuse_if(
            !is_topic(name),
            at,
            &format!("`{name}` is no topic name"),
            "write `topic` or `persistent://tenant/namespace/topic`",
        );
    }
}
