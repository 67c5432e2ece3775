//! Finds what the standards do not admit in a pod template.

use fnsmith_sdk::{Value, field};

const APPARMOR_ANNOTATION_PREFIX: &str = "container.apparmor.security.beta.kubernetes.io/";
const VOLUME_TYPES: [&str; 10] = [
    "name",
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];
const SELINUX_TYPES: [&str; 5] = ["", "container_t", "container_init_t", "container_kvm_t", "container_engine_t"];
const SAFE_SYSCTLS: [&str; 12] = [
    "kernel.shm_rmid_forced",
    "net.ipv4.ip_local_port_range",
    "net.ipv4.ip_local_reserved_ports",
    "net.ipv4.ip_unprivileged_port_start",
    "net.ipv4.ping_group_range",
    "net.ipv4.tcp_syncookies",
    "net.ipv4.tcp_fin_timeout",
    "net.ipv4.tcp_keepalive_intvl",
    "net.ipv4.tcp_keepalive_probes",
    "net.ipv4.tcp_keepalive_time",
    "net.ipv4.tcp_rmem",
    "net.ipv4.tcp_wmem",
];

const HOOKS: [&str; 5] =
    ["livenessProbe", "readinessProbe", "startupProbe", "lifecycle.postStart", "lifecycle.preStop"];

pub(crate) struct Breach {
    /// In words.
    pub(crate) what: String,
    /// In the template.
    pub(crate) path: String,
}

impl Breach {
    fn new(what: impl Into<String>, path: impl Into<String>) -> Self {
        Self { what: what.into(), path: path.into() }
    }

    fn under(self, parent: &str) -> Self {
        Self { path: format!("{parent}.{}", self.path), ..self }
    }
}

fn items(value: &Value) -> impl Iterator<Item = (usize, &Value)> {
    value.as_array().into_iter().flatten().enumerate()
}

fn is_set(value: &Value) -> bool {
    value.as_str().is_some_and(|text| !text.is_empty())
}

/// What a pod asks for, and would break without.
pub(crate) fn forbidden(template: &Value) -> Vec<Breach> {
    let mut found = in_annotations(template);
    found.extend(in_pod(&template["spec"]).into_iter().map(|breach| breach.under("spec")));
    found.extend(of_containers(&template["spec"], in_container));
    found
}

/// What could be tightened, and is not.
pub(crate) fn loose(template: &Value) -> Vec<Breach> {
    let of_pod = &template["spec"]["securityContext"];
    let inherited = |container: &Value, key: &str| container["securityContext"].get(key).is_none();
    let mut found = of_containers(&template["spec"], |container| {
        let context = &container["securityContext"];
        let drops_all = items(&context["capabilities"]["drop"]).any(|(_, capability)| capability == "ALL");
        breaches_of_context([
            (context["allowPrivilegeEscalation"] != false, "privilege escalation", "allowPrivilegeEscalation"),
            (!drops_all, "the default capabilities", "capabilities.drop"),
            (context["runAsNonRoot"] == false, "`runAsNonRoot: false`", "runAsNonRoot"),
            (context["seccompProfile"]["type"] == "Unconfined", "an unconfined seccomp profile", "seccompProfile.type"),
        ])
    });
    let containers = || ["containers", "initContainers"].into_iter().flat_map(|list| items(&template["spec"][list]));
    let counts = |key: &str| containers().any(|(_, container)| inherited(container, key));
    let (non_root, profile) = (&of_pod["runAsNonRoot"], &of_pod["seccompProfile"]["type"]);
    let of_pod = breaches_of_context([
        (
            *non_root == false || non_root.is_null() && counts("runAsNonRoot"),
            "a pod that may run as root",
            "runAsNonRoot",
        ),
        (
            profile == "Unconfined" || profile.is_null() && counts("seccompProfile"),
            "a pod with no seccomp profile",
            "seccompProfile.type",
        ),
    ]);
    found.extend(of_pod.into_iter().map(|breach| breach.under("spec")));
    found
}

fn of_containers(pod: &Value, find: impl Fn(&Value) -> Vec<Breach>) -> Vec<Breach> {
    let mut found = Vec::new();
    for list in ["containers", "initContainers"] {
        for (index, container) in items(&pod[list]) {
            let name = container["name"].as_str().unwrap_or_default();
            for Breach { what, path } in find(container) {
                found.push(Breach::new(
                    format!("{what} in the container `{name}`"),
                    format!("spec.{list}[{index}].{path}"),
                ));
            }
        }
    }
    found
}

/// Each check is whether it is found, its words, and its path in a `securityContext`.
fn breaches_of_context<const N: usize>(checks: [(bool, &str, &str); N]) -> Vec<Breach> {
    let found = checks.into_iter().filter(|(is_found, ..)| *is_found);
    found.map(|(_, what, path)| Breach::new(what, path).under("securityContext")).collect()
}

/// The older way to choose an AppArmor profile, which the kubelet still follows.
fn in_annotations(template: &Value) -> Vec<Breach> {
    let is_confined = |profile: &str| ["", "runtime/default"].contains(&profile) || profile.starts_with("localhost/");
    let mut found = Vec::new();
    for (key, profile) in template["metadata"]["annotations"].as_object().into_iter().flatten() {
        if key.starts_with(APPARMOR_ANNOTATION_PREFIX) && !is_confined(profile.as_str().unwrap_or_default()) {
            let what = format!("the AppArmor profile {profile} in the annotation `{key}`");
            found.push(Breach::new(what, field("metadata.annotations", key)));
        }
    }
    found
}

/// Of a pod or a container.
fn in_context(holder: &Value) -> Vec<Breach> {
    let context = &holder["securityContext"];
    let selinux = &context["seLinuxOptions"];
    let has_own_type = !SELINUX_TYPES.contains(&selinux["type"].as_str().unwrap_or_default());
    breaches_of_context([
        (context["runAsUser"] == 0, "`runAsUser: 0`", "runAsUser"),
        (context["privileged"] == true, "`privileged`", "privileged"),
        (context["procMount"] == "Unmasked", "`procMount: Unmasked`", "procMount"),
        (context["appArmorProfile"]["type"] == "Unconfined", "an unconfined AppArmor profile", "appArmorProfile"),
        (context["windowsOptions"]["hostProcess"] == true, "`hostProcess`", "windowsOptions"),
        (
            is_set(&selinux["user"]) || is_set(&selinux["role"]) || has_own_type,
            "these `seLinuxOptions`",
            "seLinuxOptions",
        ),
    ])
}

fn in_pod(pod: &Value) -> Vec<Breach> {
    let mut found = in_context(pod);
    let shared = ["hostNetwork", "hostPID", "hostIPC"].into_iter().filter(|key| pod[key] == true);
    found.extend(shared.map(|key| Breach::new(format!("`{key}`"), key)));
    for (index, volume) in items(&pod["volumes"]) {
        let keys = volume.as_object().into_iter().flat_map(|volume| volume.keys());
        let types = keys.filter(|key| !VOLUME_TYPES.contains(&key.as_str()));
        found.extend(
            types.map(|key| Breach::new(format!("a `{key}` volume"), field(&format!("volumes[{index}]"), key))),
        );
    }
    for (index, sysctl) in items(&pod["securityContext"]["sysctls"]) {
        let name = sysctl["name"].as_str().filter(|name| !SAFE_SYSCTLS.contains(name));
        found.extend(
            name.map(|name| Breach::new(format!("the sysctl `{name}`"), format!("securityContext.sysctls[{index}]"))),
        );
    }
    found
}

fn in_container(container: &Value) -> Vec<Breach> {
    let mut found = in_context(container);
    let added = items(&container["securityContext"]["capabilities"]["add"]);
    for (_, capability) in added.filter(|(_, capability)| *capability != "NET_BIND_SERVICE") {
        found.push(Breach::new(format!("the capability {capability}"), "securityContext.capabilities.add"));
    }
    let on_host = items(&container["ports"]).filter(|(_, port)| port["hostPort"].as_i64().unwrap_or(0) != 0);
    found.extend(on_host.map(|(index, _)| Breach::new("a `hostPort`", format!("ports[{index}].hostPort"))));
    let has_host = |hook: &&str| {
        let hook = hook.split('.').fold(container, |value, key| &value[key]);
        is_set(&hook["httpGet"]["host"]) || is_set(&hook["tcpSocket"]["host"])
    };
    found.extend(HOOKS.into_iter().find(has_host).map(|hook| Breach::new("a `host` in a probe or hook", hook)));
    found
}
