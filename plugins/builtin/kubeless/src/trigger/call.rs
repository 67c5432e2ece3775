//! The pod that calls a function once.

use fnsmith_container::shell::quote;
use fnsmith_sdk::{Value, json};

use super::fields::Fields;
use crate::settings::Settings;

/// Linux starts no program with a longer argument.
const MAX_ARGUMENT_BYTES: usize = 128 * 1024 - 1;
/// The provision image declares no user. This is the one that functions run as.
const USER: u32 = 1000;
/// The shell fills in the first two. The time is written as GNU's `date --rfc-3339=seconds` does, which busybox lacks.
const HEADERS: [&str; 5] = [
    "Event-Id: $POD_UID",
    "Event-Time: `date -u '+%Y-%m-%d %H:%M:%S+00:00'`",
    "Event-Namespace: cronjobtrigger.kubeless.io",
    "Event-Type: application/json",
    "Content-Type: application/json",
];

/// A POST of the trigger's payload, or a GET if it has none.
pub(super) fn command(url: &str, timeout: u32, fields: &mut Fields) -> String {
    // As a container's first process, curl would not heed the signal at the Job's deadline.
    let mut words = vec![format!("curl --fail --location --silent --show-error --max-time {timeout}")];
    words.extend(HEADERS.map(|header| format!("--header \"{header}\"")));
    let payload = fields.value("payload");
    if !payload.is_null() {
        // No JSON text starts with `@`, which curl would take for a file's name.
        words.push(format!("--data-binary {}", quote(&payload.to_string())));
    }
    words.push(format!("--url {}", quote(url)));
    let command = words.join(" ");
    if command.len() > MAX_ARGUMENT_BYTES {
        let cause = format!("it makes a command of {} bytes, and Linux takes {MAX_ARGUMENT_BYTES}", command.len());
        fields.refuse("payload", cause, "send less, and let the function fetch the rest");
    }
    command
}

/// It passes Pod Security `restricted`.
pub(super) fn pod_spec(command: &str, settings: &Settings) -> Value {
    let container = json!({
        "name": "trigger",
        "image": settings.provision_image,
        "imagePullPolicy": "IfNotPresent",
        "command": ["/bin/sh", "-c"],
        "args": [command],
        "env": [{"name": "POD_UID", "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.uid"}}}],
        "resources": {"limits": {"cpu": "100m", "memory": "64Mi"}, "requests": {"cpu": "10m", "memory": "16Mi"}},
        "securityContext": {
            "allowPrivilegeEscalation": false,
            "capabilities": {"drop": ["ALL"]},
            "readOnlyRootFilesystem": true,
        },
    });
    let mut pod = json!({
        "restartPolicy": "Never",
        "automountServiceAccountToken": false,
        "securityContext": {"runAsNonRoot": true, "runAsUser": USER, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [container],
    });
    for secret in &settings.pull_secrets {
        // A merge names a secret once, also if both keys of the configuration give it.
        fnsmith_sdk::merge(&mut pod, &json!({"imagePullSecrets": [{"name": secret}]}));
    }
    pod
}
