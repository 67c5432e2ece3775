//! Pulsar's `FunctionDetails`, as proto3 JSON: zero values are left out, and 64-bit integers are strings.

use fnsmith_sdk::{Value, json};

use crate::spec::{Guarantee, Position, Spec};

/// A message, less its zero values.
fn message(mut fields: Value) -> Value {
    if let Some(fields) = fields.as_object_mut() {
        fields.retain(|_, value| !(value.is_null() || *value == "" || *value == 0 || *value == false));
    }
    fields
}

fn long(number: u64) -> Option<String> {
    (number > 0).then(|| number.to_string())
}

/// Pulsar's number for it, and its name, which is left out for `SHARED`.
pub(crate) fn subscription_type(spec: &Spec) -> (u8, &'static str) {
    if spec.retain_ordering || spec.processing_guarantee == Guarantee::EffectivelyOnce {
        (1, "FAILOVER")
    } else if spec.retain_key_ordering {
        (2, "KEY_SHARED")
    } else {
        (0, "")
    }
}

pub(crate) fn parallelism(spec: &Spec) -> i32 {
    if spec.show_precise_parallelism { spec.replica_count() } else { 1 }
}

pub(crate) fn user_config(spec: &Spec) -> String {
    spec.func_config.as_ref().map(|config| json!(config).to_string()).unwrap_or_default()
}

/// Left empty, Pulsar names it after the subscription, which fails if that name holds a `/`.
pub(crate) fn dead_letter_topic(spec: &Spec) -> String {
    let needs_name = spec.subscription_name.is_empty() || spec.subscription_name.contains('/');
    if spec.max_message_retry > 0 && spec.dead_letter_topic.is_empty() && needs_name {
        format!("{}-{}-{}-DLQ", spec.tenant, spec.namespace, spec.name)
    } else {
        spec.dead_letter_topic.clone()
    }
}

fn input_specs(spec: &Spec) -> Value {
    let (input, mut specs) = (&spec.input, json!({}));
    input.topics.iter().for_each(|topic| specs[topic] = json!({}));
    if !input.topic_pattern.is_empty() {
        specs[&input.topic_pattern] = json!({"isRegexPattern": true});
    }
    for (key, sources) in
        [("serdeClassName", &input.custom_serde_sources), ("schemaType", &input.custom_schema_sources)]
    {
        sources.iter().for_each(|(topic, value)| specs[topic] = message(json!({key: value})));
    }
    for (topic, source) in &input.source_specs {
        specs[topic] = message(json!({
            "schemaType": source.schema_type,
            "serdeClassName": source.serde_classname,
            "isRegexPattern": source.is_regex_pattern,
            "receiverQueueSize": source.receiver_queue_size.map(|size| message(json!({"value": size}))),
            "schemaProperties": Some(&source.schema_properties).filter(|map| !map.is_empty()),
            "consumerProperties": Some(&source.consumer_properties).filter(|map| !map.is_empty()),
        }));
    }
    specs
}

fn sink(spec: &Spec) -> Value {
    let output = &spec.output;
    let producer = output.producer_conf.as_ref().map(|producer| {
        message(json!({
            "maxPendingMessages": producer.max_pending_messages,
            "maxPendingMessagesAcrossPartitions": producer.max_pending_messages_across_partitions,
            "useThreadLocalProducers": producer.use_thread_local_producers,
            "batchBuilder": producer.batch_builder,
            "compressionType": Some(&producer.compression_type).filter(|name| *name != "LZ4"),
        }))
    });
    message(json!({
        "typeClassName": output.type_class_name,
        "topic": output.topic,
        "serDeClassName": output.sink_serde_class_name,
        "schemaType": output.sink_schema_type,
        "forwardSourceMessageProperty": spec.forward_source_message_property.unwrap_or(true),
        "producerSpec": producer,
    }))
}

pub(crate) fn of(spec: &Spec) -> Value {
    let timeout = long(spec.timeout.unsigned_abs().into());
    let source = message(json!({
        "typeClassName": spec.input.type_class_name,
        "inputSpecs": input_specs(spec),
        "subscriptionName": spec.subscription_name,
        "cleanupSubscription": spec.cleanup_subscription,
        "skipToLatest": spec.skip_to_latest,
        "timeoutMs": timeout,
        "negativeAckRedeliveryDelayMs": timeout,
        "subscriptionPosition": (spec.subscription_position == Position::Earliest).then_some("EARLIEST"),
        "subscriptionType": subscription_type(spec).1,
    }));
    let millicores = spec.amount("requests", "cpu").unwrap_or(0);
    let resources = message(json!({
        "cpu": if millicores % 1000 == 0 { json!(spec.whole("requests", "cpu")) } else { json!(millicores as f64 / 1000.0) },
        "ram": long(spec.whole("requests", "memory")),
        "disk": long(spec.whole("requests", "storage")),
    }));
    let retries = json!({"maxMessageRetries": spec.max_message_retry, "deadLetterTopic": dead_letter_topic(spec)});
    let guarantee = ["", "ATMOST_ONCE", "EFFECTIVELY_ONCE", "MANUAL"][spec.processing_guarantee as usize];
    message(json!({
        "tenant": spec.tenant,
        "namespace": spec.namespace,
        "name": spec.name,
        "className": spec.class_name,
        "logTopic": spec.log_topic,
        "autoAck": spec.auto_ack.unwrap_or(true),
        "runtimeFlags": spec.runtime_flags,
        "retainOrdering": spec.retain_ordering,
        "retainKeyOrdering": spec.retain_key_ordering,
        "processingGuarantees": guarantee,
        "userConfig": user_config(spec),
        "secretsMap": (!spec.secrets_map.is_empty()).then(|| json!(spec.secrets_map).to_string()),
        "runtime": spec.python.is_some().then_some("PYTHON"),
        "componentType": "FUNCTION",
        "parallelism": parallelism(spec),
        "resources": resources,
        "retryDetails": (spec.max_message_retry > 0).then(|| message(retries)),
        "source": source,
        "sink": sink(spec),
    }))
}
