//! What the way through Kubernetes's Go types does to an object.

use fnsmith_sdk::Value;

use crate::quantity::respell;

/// Their keys are the user's own, and their values stay as they are.
const FREE_MAPS: [&str; 8] =
    ["annotations", "binaryData", "data", "labels", "matchLabels", "nodeSelector", "options", "volumeAttributes"];
const QUANTITY_MAPS: [&str; 3] = ["limits", "overhead", "requests"];

/// Null means the same as a key that is not there.
pub fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

pub(crate) fn decode(object: &mut Value) {
    let is_service = object["kind"] == "Service";
    decode_under("", object, &|key| FREE_MAPS.contains(&key) || is_service && key == "selector");
}

/// `parent` is the key of `value`, or of the list that it is in.
fn decode_under(parent: &str, value: &mut Value, is_free: &dyn Fn(&str) -> bool) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| decode_under(parent, item, is_free)),
        Value::Object(fields) if QUANTITY_MAPS.contains(&parent) => fields.values_mut().for_each(respell),
        Value::Object(fields) if !is_free(parent) => fields.retain(|key, field| {
            if is_quantity(parent, key) {
                respell(field);
            }
            decode_under(key, field, is_free);
            match field {
                Value::Object(entries) if is_free(key) || QUANTITY_MAPS.contains(&key.as_str()) => !entries.is_empty(),
                other => !is_dropped(parent, key, other),
            }
        }),
        _ => {}
    }
}

fn is_quantity(parent: &str, key: &str) -> bool {
    matches!((parent, key), (_, "sizeLimit" | "divisor" | "tolerance") | ("target", "value" | "averageValue"))
}

/// Go cannot tell a zero from a missing value, unless the field is a pointer.
fn is_dropped(parent: &str, key: &str, value: &Value) -> bool {
    match value {
        Value::Array(items) => items.is_empty(),
        Value::Bool(flag) => !flag && is_plain_flag(parent, key),
        Value::Number(number) => number.as_i64() == Some(0) && is_plain_number(parent, key),
        Value::String(text) => text.is_empty() && !keeps_empty_text(parent, key),
        _ => false,
    }
}

fn is_plain_flag(parent: &str, key: &str) -> bool {
    match key {
        "readOnly" => !matches!(parent, "azureDisk" | "csi"),
        "hostIPC" | "hostNetwork" | "hostPID" | "stdin" | "stdinOnce" | "tty" => true,
        "chapAuthDiscovery" | "chapAuthSession" | "paused" | "publishNotReadyAddresses" | "sslEnabled" => true,
        _ => false,
    }
}

fn is_plain_number(parent: &str, key: &str) -> bool {
    match key {
        "healthCheckNodePort" | "hostPort" | "minReadySeconds" | "nodePort" | "targetPort" => true,
        "partition" => parent != "rollingUpdate",
        "terminationGracePeriodSeconds" => false,
        _ => parent.ends_with("Probe"),
    }
}

fn keeps_empty_text(parent: &str, key: &str) -> bool {
    matches!(
        (parent, key),
        (_, "localhostProfile" | "serviceName" | "storageClassName" | "volumeAttributesClassName" | "ingressClassName")
            | ("hostPath", "type")
            | ("grpc", "service")
            | ("httpHeaders" | "sysctls", "value")
            | ("azureDisk" | "csi", "fsType")
            | ("dataSource" | "dataSourceRef", "apiGroup")
    )
}
