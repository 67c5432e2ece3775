//! The defaults of each kind.

use fnsmith_sdk::{Value, json};

use crate::{
    fill::{UID, each, fill, items, text},
    pod, pod_spec,
};

/// The stand-ins for what the server allocates.
const CLUSTER_IP: &str = "192.0.2.1";
const FIRST_NODE_PORT: u32 = 30000;

pub(crate) fn fill_defaults(object: &mut Value) {
    let kind = text(&object["kind"]).to_owned();
    let name = text(&object["metadata"]["name"]).to_owned();
    if kind == "Pod" {
        pod::fill_defaults(object);
    }
    if !matches!(
        &*kind,
        "ConfigMap" | "HorizontalPodAutoscaler" | "PersistentVolumeClaim" | "Service" | "ServiceAccount"
    ) {
        fill(object, json!({"metadata": {"generation": 1}}));
    }
    let Some(spec) = object.get_mut("spec") else { return };
    match &*kind {
        "CronJob" => cron_job(spec),
        "DaemonSet" => daemon_set(spec),
        "Deployment" => deployment(spec),
        "HorizontalPodAutoscaler" => autoscaler(spec),
        "Job" => job(spec, &name),
        "NetworkPolicy" => network_policy(spec),
        "PersistentVolumeClaim" => fill(spec, json!({"volumeMode": "Filesystem"})),
        "Service" => service(spec),
        "StatefulSet" => stateful_set(spec),
        _ => {}
    }
    for pointer in ["/template", "/jobTemplate/spec/template"] {
        let Some(template) = spec.pointer_mut(pointer) else { continue };
        fill(template, json!({"metadata": {}}));
        template.get_mut("spec").into_iter().for_each(pod_spec::fill_defaults);
    }
    for pointer in ["/podFailurePolicy/rules", "/jobTemplate/spec/podFailurePolicy/rules"] {
        let conditions = each(spec, pointer).flat_map(|rule| each(rule, "/onPodConditions"));
        conditions.for_each(|condition| fill(condition, json!({"status": "True"})));
    }
    if kind == "DaemonSet" {
        fill(object, json!({"metadata": {"annotations": {"deprecated.daemonset.template.generation": "1"}}}));
    }
    if kind == "Job" && object["metadata"].get("labels").is_none() {
        let labels = object["spec"]["template"]["metadata"]["labels"].clone();
        fill(object, json!({"metadata": {"labels": labels}}));
    }
}

/// Fills in a strategy, which has `rolling` as its settings unless it is of another type.
fn roll(spec: &mut Value, key: &str, rolling: Value) {
    fill(spec, json!({key: {"type": "RollingUpdate"}, "revisionHistoryLimit": 10}));
    if spec[key]["type"] == "RollingUpdate" {
        fill(spec, json!({key: {"rollingUpdate": rolling}}));
    }
}

fn deployment(spec: &mut Value) {
    roll(spec, "strategy", json!({"maxSurge": "25%", "maxUnavailable": "25%"}));
    fill(spec, json!({"progressDeadlineSeconds": 600, "replicas": 1}));
}

fn daemon_set(spec: &mut Value) {
    roll(spec, "updateStrategy", json!({"maxSurge": 0, "maxUnavailable": 1}));
    // With another type, the server keeps these settings, and cannot leave one out.
    if let Some(unused) = spec.pointer_mut("/updateStrategy/rollingUpdate") {
        fill(unused, json!({"maxSurge": 0, "maxUnavailable": 0}));
    }
}

fn stateful_set(spec: &mut Value) {
    let strategy = &spec["updateStrategy"];
    let has_only_type = strategy.get("type").is_some() && strategy.get("rollingUpdate").is_none();
    roll(spec, "updateStrategy", if has_only_type { Value::Null } else { json!({"partition": 0}) });
    fill(
        spec,
        json!({
            "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain", "whenScaled": "Retain"},
            "podManagementPolicy": "OrderedReady",
            "replicas": 1,
            "serviceName": "",
        }),
    );
    for claim in each(spec, "/volumeClaimTemplates") {
        fill(claim, json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim"}));
        fill(claim, json!({"spec": {"volumeMode": "Filesystem"}, "status": {"phase": "Pending"}}));
    }
    spec.get_mut("ordinals").into_iter().for_each(|ordinals| fill(ordinals, json!({"start": 0})));
}

fn cron_job(spec: &mut Value) {
    fill(
        spec,
        json!({
            "concurrencyPolicy": "Allow",
            "failedJobsHistoryLimit": 1,
            "jobTemplate": {"metadata": {}},
            "successfulJobsHistoryLimit": 3,
            "suspend": false,
        }),
    );
}

fn job(spec: &mut Value, name: &str) {
    let has = |key: &str| spec.get(key).is_some();
    let defaults = json!({
        "backoffLimit": if has("backoffLimitPerIndex") { i32::MAX } else { 6 },
        "completionMode": "NonIndexed",
        "completions": (!has("parallelism")).then_some(1),
        "manualSelector": false,
        "parallelism": 1,
        "podReplacementPolicy": if has("podFailurePolicy") { "Failed" } else { "TerminatingOrFailed" },
        "suspend": false,
    });
    fill(spec, defaults);
    if spec["manualSelector"] == false {
        let labels = json!({
            "batch.kubernetes.io/controller-uid": UID,
            "batch.kubernetes.io/job-name": name,
            "controller-uid": UID,
            "job-name": name,
        });
        let selector = json!({"matchLabels": {"batch.kubernetes.io/controller-uid": UID}});
        fill(spec, json!({"selector": selector, "template": {"metadata": {"labels": labels}}}));
    }
}

fn service(spec: &mut Value) {
    fill(spec, json!({"sessionAffinity": "None", "type": "ClusterIP"}));
    let service_type = text(&spec["type"]).to_owned();
    if service_type == "LoadBalancer" {
        fill(spec, json!({"allocateLoadBalancerNodePorts": true}));
    }
    let has_node_ports = service_type == "NodePort" || spec["allocateLoadBalancerNodePorts"] == true;
    for (node_port, port) in (FIRST_NODE_PORT..).zip(each(spec, "/ports")) {
        let node_port = has_node_ports.then_some(node_port);
        let defaults = json!({"nodePort": node_port, "protocol": "TCP", "targetPort": port["port"]});
        fill(port, defaults);
    }
    if spec["sessionAffinity"] == "ClientIP" {
        fill(spec, json!({"sessionAffinityConfig": {"clientIP": {"timeoutSeconds": 10800}}}));
    } else {
        fnsmith_sdk::merge(spec, &json!({"sessionAffinityConfig": null}));
    }
    if service_type == "ExternalName" {
        return;
    }
    if service_type != "ClusterIP" || spec.get("externalIPs").is_some() {
        fill(spec, json!({"externalTrafficPolicy": "Cluster"}));
    }
    let address = spec.get("clusterIP").cloned().unwrap_or(CLUSTER_IP.into());
    let addresses = json!({"clusterIP": address, "clusterIPs": [address], "ipFamilies": ["IPv4"]});
    fill(spec, addresses);
    let has_no_endpoints = spec["clusterIP"] == "None" && spec.get("selector").is_none();
    let families = if has_no_endpoints { "RequireDualStack" } else { "SingleStack" };
    fill(spec, json!({"internalTrafficPolicy": "Cluster", "ipFamilyPolicy": families}));
}

fn autoscaler(spec: &mut Value) {
    let cpu = json!({"resource": {"name": "cpu", "target": {"averageUtilization": 80, "type": "Utilization"}}, "type": "Resource"});
    fill(spec, json!({"metrics": [cpu], "minReplicas": 1}));
    let Some(behavior) = spec.get_mut("behavior") else { return };
    let [percent, pods] =
        [("Percent", 100), ("Pods", 4)].map(|(of, value)| json!({"periodSeconds": 15, "type": of, "value": value}));
    let up = json!({"policies": [pods, percent], "selectPolicy": "Max", "stabilizationWindowSeconds": 0});
    fill(behavior, json!({"scaleDown": {"policies": [percent], "selectPolicy": "Max"}, "scaleUp": up}));
}

fn network_policy(spec: &mut Value) {
    let types = if items(&spec["egress"]).is_empty() { json!(["Ingress"]) } else { json!(["Ingress", "Egress"]) };
    fill(spec, json!({"podSelector": {}, "policyTypes": types}));
    for direction in ["/egress", "/ingress"] {
        let ports = each(spec, direction).flat_map(|rule| each(rule, "/ports"));
        ports.for_each(|port| fill(port, json!({"protocol": "TCP"})));
    }
}
