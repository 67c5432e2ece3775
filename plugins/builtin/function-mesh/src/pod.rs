//! The pod template.

use fnsmith_container::{env::once_each, shell::script};
use fnsmith_sdk::{Function, Result, Value, json, list, merge};

use crate::{
    CONTAINER, Config, METRICS_PORT, PORTS, Strings,
    connection::Connection,
    download::{self, Tools},
    logging::{LogFile, go_level},
    or,
    spec::{Language, Package, Spec},
    start,
};

const DOWNLOADS: &str = "downloader-volume";

pub(crate) fn template(
    spec: &Spec,
    package: &Package<'_>,
    connection: &Connection,
    config: &Config,
    function: &Function,
) -> Result<Value> {
    let own = &spec.pod;
    let labels: Strings =
        config.resource_labels.clone().into_iter().chain(own.labels.clone()).chain(crate::labels(function)).collect();
    let mut annotations = Strings::from([
        ("prometheus.io/scrape".into(), "true".into()),
        ("prometheus.io/port".into(), METRICS_PORT.to_string()),
    ]);
    annotations.extend(config.resource_annotations.clone().into_iter().chain(own.annotations.clone()));

    let mut volumes = [&own.volumes[..], &connection.volumes].concat();
    let mut mounts = [&spec.volume_mounts[..], &connection.mounts].concat();
    if let Some((volume, mount)) = LogFile::of(package).and_then(|file| file.mounted()) {
        volumes.push(volume);
        mounts.push(mount);
    }
    let (mut init_containers, mut file, mut steps) = (own.init_containers.clone(), package.file.to_owned(), Vec::new());
    if !package.location.is_empty() && config.enable_init_containers {
        file = format!(
            "/pulsar/{}",
            file.strip_prefix("/pulsar/").unwrap_or(&file).trim_start_matches("./").trim_start_matches('/')
        );
        let (dir, base) = file.rsplit_once('/').unwrap_or_default();
        init_containers.push(downloader(spec, package, connection, base)?);
        volumes.push(json!({"name": DOWNLOADS, "emptyDir": {}}));
        mounts.push(match dir {
            "/pulsar" => json!({"name": DOWNLOADS, "mountPath": file, "subPath": base}),
            _ => json!({"name": DOWNLOADS, "mountPath": dir}),
        });
    } else if !package.location.is_empty() {
        steps = download::steps(spec, connection, Tools::of_image(spec), package.location, &file);
    }
    steps.extend(start::steps(spec, package, connection, &file, function));
    let mut container = container(spec, package, connection, config);
    container["command"] = json!(["bash", "-c", script(&steps)?]);
    container["volumeMounts"] = mounts.into();

    let default_context = json!({"runAsUser": 10000, "runAsGroup": 10001, "fsGroup": 10001, "runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}});
    let containers = [own.sidecars.clone(), vec![without_empty(container)]].concat();
    let mut pod = json!({
        "containers": containers,
        "initContainers": init_containers,
        "volumes": volumes,
        "affinity": affinity(spec, config, &labels),
        "nodeSelector": own.node_selector,
        "tolerations": own.tolerations,
        "serviceAccountName": own.service_account_name,
        "terminationGracePeriodSeconds": own.termination_grace_period_seconds,
        "imagePullSecrets": own.image_pull_secrets,
    });
    merge(&mut pod, &json!({"imagePullSecrets": config.runner_image_pull_secrets}));
    pod = without_empty(pod);
    pod["securityContext"] = own.security_context.as_ref().map_or(default_context, |context| json!(context));
    Ok(json!({"metadata": {"labels": labels, "annotations": annotations}, "spec": pod}))
}

fn without_empty(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| ![Value::Null, json!(""), json!([]), json!({})].contains(value));
    }
    object
}

fn restricted() -> Value {
    json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}})
}

fn container(spec: &Spec, package: &Package<'_>, connection: &Connection, config: &Config) -> Value {
    let images = &config.runner_images;
    let (language, configured) = match package.language {
        Language::Java(_) => ("java", &images.java),
        Language::Python => ("python", &images.python),
        Language::Go => ("go", &images.go),
    };
    let stock = format!("streamnative/pulsar-functions-{language}-runner:2.10.0.0-rc10");
    let mut env = vec![json!({"name": "POD_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}})];
    for (name, secret) in &spec.secrets_map {
        env.push(json!({"name": name, "valueFrom": {"secretKeyRef": {"name": secret.path, "key": secret.key}}}));
    }
    env.extend(spec.pod.env.iter().map(|variable| json!(variable)));
    let is_set = env.iter().any(|variable| variable["name"] == "LOGGING_LEVEL") && package.log.level.is_empty();
    if language == "go" && package.log.log_config.is_none() && !is_set {
        env.push(json!({"name": "LOGGING_LEVEL", "value": go_level(package.log)}));
    }
    json!({
        "name": CONTAINER,
        "image": or(&spec.image, or(configured, &stock)),
        "imagePullPolicy": or(&spec.image_pull_policy, &config.image_pull_policy),
        "resources": spec.resources,
        "ports": PORTS.map(|(name, port)| json!({"name": name, "containerPort": port, "protocol": "TCP"})),
        "env": once_each(env),
        "envFrom": connection.env_from,
        "securityContext": restricted(),
        "livenessProbe": liveness(spec),
        "readinessProbe": readiness(&package.language),
        "startupProbe": spec.pod.startup_probe,
    })
}

/// An instance serves its metrics only while it runs. Without this, one that has failed counts as ready until it exits.
fn readiness(language: &Language<'_>) -> Value {
    // A Go function brings its own SDK, so it is asked where Prometheus asks.
    let path = if matches!(language, Language::Go) { "/metrics" } else { "/" };
    let request = json!({"path": path, "port": METRICS_PORT, "scheme": "HTTP"});
    // A JVM with a small share of a CPU is slow to answer. One that has failed refuses at once.
    json!({"httpGet": request, "periodSeconds": 5, "timeoutSeconds": 30, "failureThreshold": 3})
}

fn liveness(spec: &Spec) -> Option<Value> {
    let own = Some(&spec.pod.liveness).filter(|liveness| liveness.period_seconds > 0)?;
    let mut probe = json!({"httpGet": {"path": "/", "port": METRICS_PORT, "scheme": "HTTP"}});
    for (key, number) in [
        ("periodSeconds", own.period_seconds),
        ("timeoutSeconds", own.period_seconds),
        ("initialDelaySeconds", own.initial_delay_seconds),
        ("successThreshold", own.success_threshold),
        ("failureThreshold", own.failure_threshold),
    ] {
        if number > 0 {
            probe[key] = json!(number);
        }
    }
    Some(probe)
}

fn downloader(spec: &Spec, package: &Package<'_>, connection: &Connection, base: &str) -> Result<Value> {
    let tools = Tools { pulsarctl: true, wget: true };
    let steps = download::steps(spec, connection, tools, package.location, &format!("/pulsar/download/{base}"));
    let credentials = if download::is_http(package.location) { &[][..] } else { &connection.mounts };
    let mounts =
        [&[json!({"name": DOWNLOADS, "mountPath": "/pulsar/download"})], credentials, &spec.volume_mounts].concat();
    Ok(json!({
        "name": "downloader",
        "image": or(&spec.downloader_image, "streamnative/pulsarctl:2.10.2.3"),
        "imagePullPolicy": "IfNotPresent",
        "command": ["sh", "-c", script(&steps)?],
        "env": [{"name": "HOME", "value": "/tmp"}],
        "envFrom": connection.env_from,
        "volumeMounts": mounts,
        "securityContext": restricted(),
    }))
}

fn affinity(spec: &Spec, config: &Config, labels: &Strings) -> Value {
    let mut affinity = json!(spec.pod.affinity);
    if config.add_default_affinity && !spec.pod.disable_default_affinity {
        merge(&mut affinity, &json!({"podAntiAffinity": {}}));
        let term = json!({"labelSelector": {"matchLabels": labels}, "topologyKey": "kubernetes.io/hostname"});
        list(&mut affinity["podAntiAffinity"]["preferredDuringSchedulingIgnoredDuringExecution"])
            .push(json!({"weight": 100, "podAffinityTerm": term}));
    }
    affinity
}
