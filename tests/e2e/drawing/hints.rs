//! Values that the server is likely to take, where a schema says only `string` or `integer`.
//!
//! They choose no fields. Without a hint a field is still drawn, and is only refused more often.

use serde_json::{Value, json};

/// `slot` sets apart the addresses and node ports of draws that are in the cluster together.
pub(super) fn values(parent: &str, name: &str, slot: u64) -> Option<Value> {
    let images = ["a", "a:1", "a:latest", &format!("a@sha256:{}", "0".repeat(64))].map(String::from);
    Some(match (parent, name) {
        (_, "image" | "reference") => json!(images),
        (_, "clusterIP" | "clusterIPs") => {
            json!(["None", format!("10.96.0.{}", 20 + slot), format!("fd00::{}", 20 + slot)])
        }
        (_, "nodePort") => json!([30000 + slot * 2, 30001 + slot * 2]),
        (_, "healthCheckNodePort") => json!([30001 + slot * 2]),
        (_, "ip" | "nameservers" | "externalIPs" | "loadBalancerIP") => json!(["192.0.2.1", "192.0.2.2"]),
        (_, "cidr" | "loadBalancerSourceRanges") => json!(["192.0.2.0/24", "192.0.0.0/16"]),
        (_, "except") => json!(["192.0.2.0/28"]),
        (_, "mountPath" | "devicePath") | ("nfs" | "paths", "path") => json!(["/a", "/b", "/c"]),
        (_, "fieldPath") => json!(["metadata.name", "metadata.namespace"]),
        ("fieldRef", "apiVersion") => json!(["v1"]),
        ("resourceFieldRef", "resource") => json!(["limits.cpu", "requests.memory"]),
        ("resizePolicy", "resourceName") | ("resource" | "containerResource", "name") => json!(["cpu", "memory"]),
        ("resizePolicy", "restartPolicy") => json!(["NotRequired", "RestartContainer"]),
        ("containers" | "initContainers", "restartPolicy") => json!(["Always"]),
        ("matchExpressions" | "matchFields" | "exitCodes" | "onExitCodes", "operator") => json!(["In", "NotIn"]),
        ("matchFields", "key") => json!(["metadata.name"]),
        ("metrics", "type") => json!(["ContainerResource", "External", "Object", "Pods", "Resource"]),
        ("target", "type") => json!(["AverageValue", "Utilization", "Value"]),
        ("policies", "type") => json!(["Percent", "Pods"]),
        // The server takes an empty key here, and then no apply ever again.
        ("secrets", "name") => json!(["a", "b"]),
        ("volumes", "name") => json!(["a", "b", "c", "d", "e", "f", "g", "h"]),
        (_, "registry") => json!(["a:1"]),
        ("os", "name") => json!(["linux"]),
        (_, "apiVersion") => json!(["apps/v1"]),
        (_, "selectPolicy") => json!(["Disabled", "Max", "Min"]),
        (_, "whenDeleted" | "whenScaled") => json!(["Delete", "Retain"]),
        (_, "fsGroupChangePolicy") => json!(["Always", "OnRootMismatch"]),
        (_, "seLinuxChangePolicy") => json!(["Recursive"]),
        (_, "recursiveReadOnly") => json!(["Disabled", "IfPossible"]),
        (_, "trafficDistribution") => json!(["PreferClose"]),
        (_, "schedule") => json!(["0 0 1 1 *", "0 0 2 1 *"]),
        (_, "timeZone") => json!(["UTC"]),
        (_, "managedBy" | "signerName") => json!(["example.com/a"]),
        (_, "iqn") => json!(["iqn.2001-04.com.example:a"]),
        (_, "diskURI") => json!(["https://a"]),
        (_, "expirationSeconds" | "progressDeadlineSeconds") => json!([600, 1200]),
        (_, "successThreshold") => json!([1]),
        (_, "maxSurge" | "maxUnavailable" | "minAvailable") => json!([0, 1, "50%"]),
        ("httpGet" | "tcpSocket", "port") | (_, "targetPort") => json!([1, 2, "a"]),
        _ => return None,
    })
}

/// The keys of a map.
pub(super) fn keys(name: &str) -> &'static [&'static str] {
    match name {
        "limits" | "requests" | "overhead" => &["cpu", "memory", "storage"],
        _ => &["a", "b", "c"],
    }
}
