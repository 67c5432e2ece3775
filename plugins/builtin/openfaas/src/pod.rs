//! The pod spec and the function's container.

use fnsmith_container::expansion::expandable;
use fnsmith_openfaas_common::{annotation_field, seconds};
use fnsmith_sdk::{Diagnostic, Result, Step, Value, field, json, list, names};

use crate::{Config, PORT, resources, secrets, spec::Spec};

const SERVICE_ACCOUNT: &str = "com.openfaas.serviceaccount";
const NON_ROOT_USER: u32 = 12000;
const DEFAULT_WRITE_TIMEOUT_SECONDS: i32 = 30;
/// Lets the watchdog finish its longest call before the kubelet kills it.
const GRACE_MARGIN_SECONDS: i64 = 2;

pub(crate) fn spec(spec: &Spec, config: &Config, step: &mut Step) -> Result<Value> {
    let mut pod = json!({"terminationGracePeriodSeconds": grace_period(spec, step)});
    let mut container = json!({
        "name": spec.name,
        "image": spec.image,
        "imagePullPolicy": config.image_pull_policy,
        "ports": [{"containerPort": PORT, "protocol": "TCP"}],
        "securityContext": {"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": spec.read_only_root_filesystem},
    });
    if config.set_non_root_user {
        container["securityContext"]["runAsUser"] = json!(NON_ROOT_USER);
    }
    let env = env(spec, step);
    if !env.is_empty() {
        container["env"] = env.into();
    }
    resources::set(&mut container, spec, step);
    if spec.read_only_root_filesystem {
        list(&mut pod["volumes"]).push(json!({"name": "temp", "emptyDir": {}}));
        list(&mut container["volumeMounts"]).push(json!({"name": "temp", "mountPath": "/tmp"}));
    }
    secrets::mount(&mut pod, &mut container, spec, step)?;
    if let Some(account) = spec.annotations.get(SERVICE_ACCOUNT).filter(|account| !account.is_empty()) {
        if let Err(rule) = names::object_name(account) {
            let error = Diagnostic::error(format!("`{account}` cannot be the name of a service account"));
            step.report(error.at(annotation_field(SERVICE_ACCOUNT)).help(rule));
        }
        pod["serviceAccountName"] = json!(account);
    }
    list(&mut pod["containers"]).push(container);
    Ok(pod)
}

/// Sorted by name: any change of order would restart the pods.
fn env(spec: &Spec, step: &mut Step) -> Vec<Value> {
    let mut env = spec.environment.clone();
    if !spec.handler.is_empty() {
        let process = env.entry("fprocess".into()).or_insert_with(|| spec.handler.clone());
        if *process != spec.handler {
            let warning =
                Diagnostic::warning(format!("`{}` is ignored, as `environment` sets `fprocess` too", spec.handler));
            step.report(warning.at("spec.handler").help("remove one of them"));
        }
    }
    for name in env.keys() {
        if name.is_empty() || !name.bytes().all(|b| (b' '..=b'~').contains(&b) && b != b'=') {
            let error = Diagnostic::error(format!("`{name}` cannot be the name of an environment variable"));
            step.report(error.at(field("spec.environment", name)).help("use printable ASCII other than `=`"));
        }
    }
    env.into_iter().map(|(name, value)| json!({"name": name, "value": expandable(&value)})).collect()
}

fn grace_period(spec: &Spec, step: &mut Step) -> i64 {
    let timeout = spec.environment.get("write_timeout").filter(|text| !text.is_empty()).and_then(|text| {
        let timeout = seconds(text);
        if timeout.is_none() {
            let warning =
                Diagnostic::warning(format!("`{text}` is no duration, so the grace period keeps its default"));
            step.report(warning.at("spec.environment.write_timeout").help("write it like `60s` or `2m`"));
        }
        timeout
    });
    i64::from(timeout.unwrap_or(DEFAULT_WRITE_TIMEOUT_SECONDS)) + GRACE_MARGIN_SECONDS
}
