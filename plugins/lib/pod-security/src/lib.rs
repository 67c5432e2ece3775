//! What Pod Security `restricted` and OpenShift's `restricted-v2` both demand of a pod.

use fnsmith_sdk::{Diagnostic, Value, Workload, json, merge};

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

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// Tightens what can be tightened. What a pod asks for and would break without is an error.
pub fn restrict(workload: &mut Workload<'_>, standard: &str) -> Vec<Diagnostic> {
    let mut forbidden = forbidden_annotations(workload.template());
    let pod = workload.pod_spec();
    forbidden.extend(forbidden_in_pod(pod));
    let keeps_profile = pod["securityContext"]["seccompProfile"]["type"] == "Localhost";
    merge(&mut pod["securityContext"], &json!({"runAsNonRoot": true}));
    if !keeps_profile {
        pod["securityContext"]["seccompProfile"] = json!({"type": "RuntimeDefault"});
    }
    for container in workload.containers() {
        let name = container["name"].as_str().unwrap_or_default();
        forbidden.extend(
            forbidden_in_container(container).into_iter().map(|what| format!("{what} in the container `{name}`")),
        );
        let context = &mut container["securityContext"];
        merge(context, &json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}));
        if context.get("runAsNonRoot").is_some() {
            context["runAsNonRoot"] = json!(true);
        }
        if context.pointer("/seccompProfile/type").is_some_and(|profile| profile == "Unconfined") {
            merge(context, &json!({"seccompProfile": null}));
        }
    }
    let refusal = |what| {
        Diagnostic::error(format!("{standard} does not admit {what}"))
            .help("remove it, or exempt the Function with this plugin's `match`")
    };
    forbidden.into_iter().map(|what| refusal(what).reason("PodSecurity")).collect()
}

/// The older way to choose an AppArmor profile, which the kubelet still follows.
fn forbidden_annotations(template: &Value) -> Vec<String> {
    let is_confined = |profile: &str| ["", "runtime/default"].contains(&profile) || profile.starts_with("localhost/");
    let mut found = Vec::new();
    for (key, profile) in template["metadata"]["annotations"].as_object().into_iter().flatten() {
        if key.starts_with(APPARMOR_ANNOTATION_PREFIX) && !is_confined(profile.as_str().unwrap_or_default()) {
            found.push(format!("the AppArmor profile {profile} in the annotation `{key}`"));
        }
    }
    found
}

fn forbidden_in_context(context: &Value) -> Vec<String> {
    let selinux = &context["seLinuxOptions"];
    let is_set = |value: &Value| value.as_str().is_some_and(|text| !text.is_empty());
    let checks = [
        (context["runAsUser"] == 0, "`runAsUser: 0`"),
        (context["privileged"] == true, "`privileged`"),
        (context["procMount"] == "Unmasked", "`procMount: Unmasked`"),
        (context["appArmorProfile"]["type"] == "Unconfined", "an unconfined AppArmor profile"),
        (context["windowsOptions"]["hostProcess"] == true, "`hostProcess`"),
        (
            is_set(&selinux["user"])
                || is_set(&selinux["role"])
                || !SELINUX_TYPES.contains(&selinux["type"].as_str().unwrap_or_default()),
            "these `seLinuxOptions`",
        ),
    ];
    checks.into_iter().filter(|(found, _)| *found).map(|(_, what)| what.into()).collect()
}

fn forbidden_in_pod(pod: &Value) -> Vec<String> {
    let mut found = forbidden_in_context(&pod["securityContext"]);
    found.extend(
        ["hostNetwork", "hostPID", "hostIPC"].into_iter().filter(|key| pod[key] == true).map(|key| format!("`{key}`")),
    );
    let types = items(&pod["volumes"]).filter_map(Value::as_object).flat_map(|volume| volume.keys());
    found.extend(types.filter(|key| !VOLUME_TYPES.contains(&key.as_str())).map(|key| format!("a `{key}` volume")));
    let sysctls = items(&pod["securityContext"]["sysctls"]).filter_map(|sysctl| sysctl["name"].as_str());
    let unsafe_sysctls = sysctls.filter(|name| !SAFE_SYSCTLS.contains(name));
    found.extend(unsafe_sysctls.map(|name| format!("the sysctl `{name}`")));
    found
}

fn forbidden_in_container(container: &Value) -> Vec<String> {
    let context = &container["securityContext"];
    let mut found = forbidden_in_context(context);
    let added = items(&context["capabilities"]["add"]).filter(|capability| *capability != "NET_BIND_SERVICE");
    found.extend(added.map(|capability| format!("the capability {capability}")));
    found.extend(
        items(&container["ports"])
            .filter(|port| port["hostPort"].as_i64().unwrap_or(0) != 0)
            .map(|_| "a `hostPort`".into()),
    );
    let hooks = ["/livenessProbe", "/readinessProbe", "/startupProbe", "/lifecycle/postStart", "/lifecycle/preStop"];
    let mut handlers = hooks
        .into_iter()
        .filter_map(|hook| container.pointer(hook))
        .flat_map(|hook| [&hook["httpGet"], &hook["tcpSocket"]]);
    if handlers.any(|handler| handler["host"].as_str().is_some_and(|host| !host.is_empty())) {
        found.push("a `host` in a probe or hook".into());
    }
    found
}
