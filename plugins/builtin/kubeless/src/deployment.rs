//! The Deployment, built on what the Function and the configuration give.

use fnsmith_container::env::once_each;
use fnsmith_sdk::{
    CONTAINER_ANNOTATION, Diagnostic, Function, REPLICAS_ANNOTATION, Result, Value, json, list, merge, quantity,
};

use crate::{
    Blueprint,
    code::{Code, sha256},
    init::{self, INSTALL_VOLUME, variable},
    items, runtime, text,
};

/// Changes with the code, so that an edit reaches the pods.
const SOURCE_ANNOTATION: &str = "kubeless.fnsmith.dev/source-hash";
/// Leaves room for `-deps` in a volume's name.
const MAX_SOURCE_NAME: usize = 58;

pub(crate) fn render(
    blueprint: &Blueprint,
    mut deployment: Value,
    port: i64,
    is_scaled: bool,
    function: &Function,
) -> Result<Value> {
    let name = &blueprint.name;
    let annotations = function["metadata"].get("annotations").cloned().unwrap_or_else(|| json!({}));
    let marks = json!({"labels": blueprint.labels, "annotations": annotations});
    merge(&mut deployment, &json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": marks}));
    merge(&mut deployment["metadata"], &json!({"name": name, "annotations": {CONTAINER_ANNOTATION: name}}));
    if is_scaled {
        merge(&mut deployment, &json!({"spec": {"replicas": null}}));
    } else if !deployment["spec"]["replicas"].is_null() {
        deployment["metadata"]["annotations"][REPLICAS_ANNOTATION] = json!("declared");
    }
    let spec = &mut deployment["spec"];
    spec["selector"] = json!({"matchLabels": blueprint.selector()});
    let strategy = &mut spec["strategy"];
    let rolling = &strategy["rollingUpdate"];
    if strategy["type"] != "Recreate" && rolling["maxUnavailable"].is_null() && rolling["maxSurge"] != 0 {
        merge(strategy, &json!({"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": 0}}));
    }
    let template = &mut spec["template"];
    merge(&mut template["metadata"], &marks);
    merge(
        &mut template["metadata"]["annotations"],
        &json!({"prometheus.io/scrape": "true", "prometheus.io/path": "/metrics", "prometheus.io/port": port.to_string()}),
    );
    if fill_pod(blueprint, &mut template["spec"], port)? {
        let source = json!([blueprint.spec.function, blueprint.spec.deps]).to_string();
        template["metadata"]["annotations"][SOURCE_ANNOTATION] = json!(sha256(source.as_bytes()));
    }
    Ok(deployment)
}

/// Whether the pod runs from source.
fn fill_pod(blueprint: &Blueprint, pod: &mut Value, port: i64) -> Result<bool> {
    let containers = list(&mut pod["containers"]);
    if containers.is_empty() {
        containers.push(json!({}));
    }
    let has_image = !text(&containers[0]["image"]).is_empty();
    let code = blueprint.code.as_ref().filter(|_| !blueprint.spec.function.is_empty());
    let mut init_containers = match (code, has_image) {
        (_, true) => Vec::new(),
        (Some(code), false) => from_source(blueprint, code, pod)?,
        (None, false) => {
            let missing = if blueprint.code.is_none() { "spec.handler" } else { "spec.function" };
            let error = Diagnostic::error("there is neither code nor an image to run").at(missing);
            return Err(error.help("set `handler` and `function`, or the first container's image in `deployment`"));
        }
    };
    // An entry without an image only sizes ours.
    init_containers.extend(items(&pod["initContainers"]).iter().filter(|own| own["image"].is_string()).cloned());
    pod["initContainers"] = if init_containers.is_empty() { Value::Null } else { init_containers.into() };
    let global = blueprint.settings.pull_secrets.iter().map(String::as_str).filter(|_| code.is_some());
    for secret in global.chain(blueprint.runtime.pull_secrets().filter(|_| !has_image)) {
        merge(pod, &json!({"imagePullSecrets": [{"name": secret}]}));
    }
    fill_container(blueprint, code, &mut pod["containers"][0], port);
    for sidecar in list(&mut pod["containers"]).iter_mut().skip(1).filter(|sidecar| sidecar["env"].is_array()) {
        sidecar["env"] = once_each(items(&sidecar["env"]).to_vec()).into();
    }
    if pod["securityContext"].is_null() {
        pod["securityContext"] = json!({"runAsUser": 1000, "fsGroup": 1000});
    }
    if pod["affinity"].is_null() {
        let term =
            json!({"labelSelector": {"matchLabels": blueprint.selector()}, "topologyKey": "kubernetes.io/hostname"});
        pod["affinity"]["podAntiAffinity"]["preferredDuringSchedulingIgnoredDuringExecution"] =
            json!([{"weight": 100, "podAffinityTerm": term}]);
    }
    Ok(!has_image)
}

/// Gives the init containers.
fn from_source(blueprint: &Blueprint, code: &Code, pod: &mut Value) -> Result<Vec<Value>> {
    let Blueprint { name, spec, runtime, settings, .. } = blueprint;
    if name.len() > MAX_SOURCE_NAME {
        let error =
            Diagnostic::error(format!("`{name}` is too long to name the volume of its code")).at("metadata.name");
        return Err(error.help(format!("use at most {MAX_SOURCE_NAME} characters")));
    }
    let phase = runtime.phase("runtime").filter(|phase| !phase.image.is_empty()).ok_or_else(|| {
        let known = runtime::names(&settings.runtimes).join(", ");
        let error = Diagnostic::error(format!("the runtime table has no image that runs `{}`", spec.runtime));
        error.at("spec.runtime").help(format!("use one of {known}, or add it to `runtime-images` in kubeless-config"))
    })?;
    merge(
        &mut pod["containers"][0],
        &json!({"image": phase.image, "volumeMounts": [{"name": name, "mountPath": INSTALL_VOLUME}]}),
    );
    init::containers(blueprint, code, pod)
}

fn fill_container(
    Blueprint { name, spec, runtime, .. }: &Blueprint,
    code: Option<&Code>,
    container: &mut Value,
    port: i64,
) {
    merge(container, &json!({"name": name, "ports": [{"containerPort": port}]}));
    let mut env = items(&container["env"]).to_vec();
    if let Some(code) = code {
        let memory = canonical(&container["resources"]["limits"]["memory"]);
        env.extend([
            variable("FUNC_HANDLER", &code.entry),
            variable("MOD_NAME", &code.module),
            variable("FUNC_TIMEOUT", if spec.timeout.is_empty() { "180" } else { &spec.timeout }),
            variable("FUNC_RUNTIME", &spec.runtime),
            variable("FUNC_MEMORY_LIMIT", &memory),
        ]);
    }
    env.push(variable("FUNC_PORT", &port.to_string()));
    if runtime.is_known() {
        env.push(variable("KUBELESS_INSTALL_VOLUME", INSTALL_VOLUME));
        env.extend(runtime.phase("runtime").into_iter().flat_map(|phase| phase.env));
    }
    container["env"] = once_each(env).into();
    if container["livenessProbe"].is_null() {
        container["livenessProbe"] = match &runtime.liveness {
            Value::Null => {
                json!({"httpGet": {"path": "/healthz", "port": port}, "initialDelaySeconds": 3, "periodSeconds": 30})
            }
            probe => probe.clone(),
        };
    }
    if container["readinessProbe"].is_null() {
        container["readinessProbe"] = readiness(&container["livenessProbe"]);
    }
}

/// Without one, a pod gets requests before its runtime listens. It asks what the liveness probe asks, since
/// that is known to work, and has a longer timeout, so that a busy runtime stays in the Service.
fn readiness(liveness: &Value) -> Value {
    let timeout = liveness["timeoutSeconds"].as_i64().unwrap_or(0).max(5);
    let mut probe = json!({"periodSeconds": 2, "timeoutSeconds": timeout});
    for handler in ["exec", "grpc", "httpGet", "tcpSocket"] {
        if let Some(request) = liveness.get(handler) {
            probe[handler] = request.clone();
        }
    }
    probe
}

/// An amount of memory as Kubernetes writes it back: `1024Mi` is `1Gi`.
fn canonical(amount: &Value) -> String {
    let written = amount.as_str().map_or_else(|| amount.to_string(), str::to_owned);
    let Some(millis) = quantity::millis(&written).filter(|millis| *millis > 0) else { return "0".into() };
    let (step, units, mut number) = match written.ends_with('i') && millis % 1000 == 0 {
        true => (1024, &["", "Ki", "Mi", "Gi", "Ti", "Pi"][..], millis / 1000),
        false => (1000, &["m", "", "k", "M", "G", "T", "P"][..], millis),
    };
    let mut unit = 0;
    while number % step == 0 && unit + 1 < units.len() {
        (number, unit) = (number / step, unit + 1);
    }
    format!("{number}{}", units[unit])
}
