//! Fills the gaps in a Function's Deployment from the configured one.

use fnsmith_sdk::{Value, json, merge_key};

use crate::items;

/// The Deployment's labels, annotations and spec.
pub(crate) fn fill(own: &Value, configured: &Value) -> Value {
    let whole = merged(own, configured, "", false);
    let metadata = &whole["metadata"];
    json!({"metadata": {"labels": metadata["labels"], "annotations": metadata["annotations"]}, "spec": whole["spec"]})
}

fn merged(own: &Value, configured: &Value, name: &str, in_container: bool) -> Value {
    match (own, configured) {
        (Value::Null, _) => configured.clone(),
        (Value::Object(fields), Value::Object(others)) => {
            let keys = fields.keys().chain(others.keys());
            keys.map(|key| (key.clone(), merged(&own[key], &configured[key], key, in_container))).collect()
        }
        (Value::Array(list), Value::Array(others)) => match name {
            "containers" => {
                let indexes = 0..list.len().max(others.len());
                indexes.map(|index| merged(&own[index], &configured[index], name, true)).collect()
            }
            // A variable's later value wins, as it did when both were passed on.
            "env" | "envFrom" if in_container => list.iter().chain(others).cloned().collect(),
            "volumes" | "volumeMounts" | "ports" => {
                let is_new = |item: &&Value| {
                    merge_key(name, item).is_none_or(|key| items(own).iter().all(|other| other[key] != item[key]))
                };
                list.iter().chain(others.iter().filter(is_new)).cloned().collect()
            }
            _ if list.is_empty() => configured.clone(),
            _ => own.clone(),
        },
        _ => own.clone(),
    }
}
