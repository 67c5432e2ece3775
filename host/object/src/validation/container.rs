//! A pod's containers.

use std::collections::HashSet;

use fnsmith_sdk::names;
use serde_json::{Value, json};

use super::{
    env,
    field::{Field, check, relative_path, without_steps_up},
    network, probe, resources, security,
};
use crate::{accessors::Object, json::items, path::Segment, wording::suggestion};

const PROBES: [&str; 3] = ["livenessProbe", "readinessProbe", "startupProbe"];

pub(super) fn all(pod: &Field<'_>, claims: &[Value]) {
    pod.requires(&["containers"]);
    let (mut container_names, mut host_ports) = (HashSet::new(), HashSet::new());
    pod.each("containers", |container| {
        common(container, pod, claims, &mut container_names);
        ports(container, pod, &mut host_ports);
    });
    pod.each("initContainers", |container| {
        common(container, pod, claims, &mut container_names);
        // They run one after the other.
        ports(container, pod, &mut HashSet::new());
        if container.value["restartPolicy"] != "Always" {
            // While its feature gate is off, the server drops a lifecycle that has only this.
            let has_only_signal = container.get("lifecycle").entries().map(|(key, _)| key).eq(["stopSignal"]);
            for key in PROBES.into_iter().chain((!has_only_signal).then_some("lifecycle")) {
                container.get(key).forbidden_by(
                    &container.get("restartPolicy"),
                    "in an init container without `restartPolicy: Always`",
                );
            }
        }
    });
}

fn common(container: &Field<'_>, pod: &Field<'_>, claims: &[Value], taken: &mut HashSet<String>) {
    container.get("name").required().fits(names::dns_label);
    container.get("name").unique(taken);
    container.get("image").required().fits(|image| check(image.trim() == image, "remove the space around it"));
    container.get("imagePullPolicy").among(&["Always", "IfNotPresent", "Never"]);
    container.get("terminationMessagePolicy").among(&["File", "FallbackToLogsOnError"]);
    container.each("env", env::variable);
    container.each("envFrom", env::source);
    container.with("resources", |given| resources::requirements(given, pod));
    container.with("securityContext", security::of_container);
    container.with("lifecycle", |lifecycle| probe::hooks(lifecycle, pod));
    for key in PROBES {
        container.with(key, |given| probe::probe(given, key == "readinessProbe"));
    }
    let mut resized = HashSet::new();
    container.each("resizePolicy", |policy| {
        policy.get("resourceName").required().among(&["cpu", "memory"]);
        policy.get("resourceName").unique(&mut resized);
        policy.get("restartPolicy").required().among(&["NotRequired", "RestartContainer"]);
    });
    container.each("volumeMounts", |one| {
        // While their feature gate is off, the server drops the mounts of volumes from images.
        if volume_of(one, pod, claims).is_none_or(|volume| volume["image"].is_null()) {
            mount(one, container);
        }
    });
    devices(container, pod, claims);
}

fn ports(container: &Field<'_>, pod: &Field<'_>, host_ports: &mut HashSet<Value>) {
    let mut port_names = HashSet::new();
    container.each("ports", |port| {
        port.get("name").fits(network::port_name);
        port.get("name").unique(&mut port_names);
        port.get("protocol").among(network::PROTOCOLS);
        let (own, given) = (port.get("containerPort"), port.get("hostPort"));
        network::port_number(&own);
        given.within(0..=65535);
        let given_number = given.value.as_i64().filter(|number| *number != 0);
        let is_on_host = pod.value["hostNetwork"] == true;
        let is_in_init = container.path().last_key() == "initContainers";
        if is_on_host && !is_in_init && given_number.is_some() && given.value != own.value {
            let cause = "with `hostNetwork`, it must be the `containerPort`";
            given.refuse_beside(pod.get("hostNetwork").path(), cause, "remove it");
        }
        let Some(number) = given_number.or(own.value.as_i64().filter(|_| is_on_host)) else { return };
        let protocol = Some(port.get("protocol").text()).filter(|text| !text.is_empty()).unwrap_or("TCP");
        if !host_ports.insert(json!([number, protocol, port.get("hostIP").text()])) {
            given.refuse(format!("the host's port {number} is taken twice"), "change one");
        }
    });
}

fn mount(mount: &Field<'_>, container: &Field<'_>) {
    mount.requires(&["mountPath"]);
    mount.at_most_one_of(&["subPath", "subPathExpr"]);
    mount.get("subPath").fits(relative_path);
    mount.get("subPathExpr").fits(relative_path);
    let propagation = mount.get("mountPropagation");
    propagation.among_even_if_empty(&["None", "HostToContainer", "Bidirectional"]);
    if propagation.text() == "Bidirectional" && container.value["securityContext"]["privileged"] != true {
        propagation.refuse("`Bidirectional` is only for a privileged container", "choose another");
    }
    let recursive = mount.get("recursiveReadOnly");
    recursive.among_even_if_empty(&["Disabled", "IfPossible", "Enabled"]);
    let may_be_recursive = mount.value["readOnly"] == true && ["", "None"].contains(&propagation.text());
    if recursive.text() != "Disabled" && !may_be_recursive {
        recursive.forbidden("unless the mount is `readOnly`, without propagation");
    }
}

/// Refuses a mount or device that names no volume.
fn volume_of<'a>(user: &Field<'_>, pod: &Field<'a>, claims: &[Value]) -> Option<&'a Value> {
    let name = user.get("name");
    name.required();
    let volumes = items(&pod.value["volumes"]);
    if !name.is_set() || claims.iter().any(|claim| claim.name() == name.text()) {
        return None;
    }
    let found = volumes.iter().find(|volume| volume["name"] == *name.value);
    if found.is_none() {
        let keys = vec![("name".into(), name.text().into())];
        let missing = pod.get("volumes").path().join(Segment::Item { index: None, keys });
        let known = volumes.iter().filter_map(|volume| volume["name"].as_str());
        let help =
            if volumes.is_empty() { "add it to the pod's `volumes`".into() } else { suggestion(name.text(), known) };
        name.refuse_beside(missing, format!("the pod has no volume {}", name.shown()), help);
    }
    found
}

fn devices(container: &Field<'_>, pod: &Field<'_>, claims: &[Value]) {
    let mut volume_names = HashSet::new();
    container.each("volumeDevices", |device| {
        let (name, path) = (device.get("name"), device.get("devicePath"));
        name.unique(&mut volume_names);
        path.required().fits(without_steps_up);
        let is_claim = |volume: &Value| volume["persistentVolumeClaim"].is_object() || volume["ephemeral"].is_object();
        if volume_of(device, pod, claims).is_some_and(|volume| !is_claim(volume)) {
            name.refuse("only a claim can be a block device", "name another volume");
        }
        let clashes = |mount: &Value| mount["name"] == *name.value || mount["mountPath"] == *path.value;
        if items(&container.value["volumeMounts"]).iter().any(clashes) {
            device.refuse("a mount has the same volume or path", "keep one");
        }
    });
}
