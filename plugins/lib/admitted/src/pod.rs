//! What a pod gets that its template does not: further defaults, and the work of the usual admission plugins.

use fnsmith_sdk::{Value, json};

use crate::{
    fill::{each, fill, for_containers, items, push, text},
    pod_spec::{self, FILE_MODE},
};

const TOKEN_VOLUME: &str = "kube-api-access-xxxxx";
const TOKEN_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

pub(crate) fn fill_defaults(pod: &mut Value) {
    let Some(spec) = pod.get_mut("spec") else { return };
    if spec.get("serviceAccount").is_none() {
        fill(spec, json!({"serviceAccountName": "default"}));
    }
    pod_spec::fill_defaults(spec);
    fill(spec, json!({"enableServiceLinks": true, "preemptionPolicy": "PreemptLowerPriority", "priority": 0}));
    let is_on_host = spec["hostNetwork"] == true;
    for_containers(spec, |container| {
        let limits = container["resources"]["limits"].clone();
        fill(container, json!({"resources": {"requests": limits}}));
        for port in each(container, "/ports").filter(|_| is_on_host) {
            let number = port["containerPort"].clone();
            fill(port, json!({"hostPort": number}));
        }
    });
    if spec["automountServiceAccountToken"] != false {
        mount_token(spec);
    }
    tolerate_lost_nodes(spec);
    let class = quality_of_service(spec);
    fill(pod, json!({"status": {"phase": "Pending", "qosClass": class}}));
}

fn mount_token(spec: &mut Value) {
    let mut is_needed = false;
    for_containers(spec, |container| {
        if !items(&container["volumeMounts"]).iter().any(|mount| mount["mountPath"] == TOKEN_PATH) {
            push(container, "volumeMounts", json!({"mountPath": TOKEN_PATH, "name": TOKEN_VOLUME, "readOnly": true}));
            is_needed = true;
        }
    });
    if is_needed {
        let namespace =
            json!({"fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.namespace"}, "path": "namespace"});
        let sources = json!([
            {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
            {"configMap": {"items": [{"key": "ca.crt", "path": "ca.crt"}], "name": "kube-root-ca.crt"}},
            {"downwardAPI": {"items": [namespace]}},
        ]);
        push(
            spec,
            "volumes",
            json!({"name": TOKEN_VOLUME, "projected": {"defaultMode": FILE_MODE, "sources": sources}}),
        );
    }
}

fn tolerate_lost_nodes(spec: &mut Value) {
    for taint in ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"] {
        let covers = |toleration: &Value| {
            [taint, ""].contains(&text(&toleration["key"])) && ["NoExecute", ""].contains(&text(&toleration["effect"]))
        };
        if !items(&spec["tolerations"]).iter().any(covers) {
            let toleration =
                json!({"effect": "NoExecute", "key": taint, "operator": "Exists", "tolerationSeconds": 300});
            push(spec, "tolerations", toleration);
        }
    }
}

fn quality_of_service(spec: &Value) -> &'static str {
    let containers = items(&spec["containers"]).iter().chain(items(&spec["initContainers"]));
    let amounts = containers.flat_map(|container| {
        let amount = |side: &str, name: &str| container["resources"][side].get(name).filter(|amount| *amount != "0");
        ["cpu", "memory"].map(|name| (amount("requests", name), amount("limits", name)))
    });
    let amounts: Vec<_> = amounts.collect();
    let number = |amount: Option<&Value>| fnsmith_sdk::quantity::millis(text(amount?));
    if amounts.iter().all(|pair| *pair == (None, None)) {
        "BestEffort"
    } else if amounts.iter().all(|(request, limit)| limit.is_some() && number(*request) == number(*limit)) {
        "Guaranteed"
    } else {
        "Burstable"
    }
}
