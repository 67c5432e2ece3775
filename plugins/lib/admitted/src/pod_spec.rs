//! The defaults that a pod and a pod template share.

use fnsmith_container::image::Image;
use fnsmith_sdk::{Value, json};

use crate::fill::{each, fill, for_containers, text};

/// rw-r--r--
pub(crate) const FILE_MODE: u32 = 0o644;

pub(crate) fn fill_defaults(pod: &mut Value) {
    let account = pod.get("serviceAccountName").or(pod.get("serviceAccount")).cloned();
    fill(
        pod,
        json!({
            "dnsPolicy": "ClusterFirst",
            "restartPolicy": "Always",
            "schedulerName": "default-scheduler",
            "securityContext": {},
            "terminationGracePeriodSeconds": 30,
        }),
    );
    if let Some(account) = account {
        fnsmith_sdk::merge(pod, &json!({"serviceAccount": account, "serviceAccountName": account}));
    }
    for_containers(pod, |container| {
        let defaults = json!({
            "imagePullPolicy": pull_policy(text(&container["image"])),
            "resources": {},
            "terminationMessagePath": "/dev/termination-log",
            "terminationMessagePolicy": "File",
        });
        fill(container, defaults);
    });
    for volume in each(pod, "/volumes").filter(|volume| volume.as_object().is_some_and(|keys| keys.len() == 1)) {
        fill(volume, json!({"emptyDir": {}}));
    }
    for (key, field) in pod.as_object_mut().into_iter().flatten() {
        fill_parts(key, field);
    }
}

fn pull_policy(image: &str) -> &'static str {
    let image = Image::split(image);
    if image.is_valid() && image.tag == "latest" { "Always" } else { "IfNotPresent" }
}

/// `key` is that of `value`, or of the list that it is in. The same key has the same defaults all over a pod.
fn fill_parts(key: &str, value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| fill_parts(key, item)),
        Value::Object(fields) => {
            // These have no mode of their own, unlike the volumes of the same names.
            let is_projection = key == "sources";
            for (inner, field) in fields {
                let has_no_mode = is_projection && inner != "serviceAccountToken";
                fill_parts(if has_no_mode { "" } else { inner }, field);
            }
            fill(value, defaults_of(key));
        }
        _ => {}
    }
}

fn defaults_of(key: &str) -> Value {
    match key {
        "ports" => json!({"protocol": "TCP"}),
        "livenessProbe" | "readinessProbe" | "startupProbe" => {
            json!({"failureThreshold": 3, "periodSeconds": 10, "successThreshold": 1, "timeoutSeconds": 1})
        }
        "httpGet" => json!({"path": "/", "scheme": "HTTP"}),
        "grpc" => json!({"service": ""}),
        "fieldRef" => json!({"apiVersion": "v1"}),
        "resourceFieldRef" => json!({"divisor": "0"}),
        "configMap" | "downwardAPI" | "projected" | "secret" => json!({"defaultMode": FILE_MODE}),
        "serviceAccountToken" => json!({"expirationSeconds": 3600}),
        "hostPath" => json!({"type": ""}),
        "volumeClaimTemplate" => json!({"metadata": {}, "spec": {"volumeMode": "Filesystem"}}),
        "azureDisk" => json!({"cachingMode": "ReadWrite", "fsType": "ext4", "kind": "Shared", "readOnly": false}),
        "iscsi" => json!({"iscsiInterface": "default"}),
        "rbd" => json!({"keyring": "/etc/ceph/keyring", "pool": "rbd", "user": "admin"}),
        "scaleIO" => json!({"fsType": "xfs", "storageMode": "ThinProvisioned"}),
        _ => Value::Null,
    }
}
