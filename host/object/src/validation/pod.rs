//! A pod template, but for the parts that have a file of their own.

use std::collections::HashSet;

use fnsmith_sdk::names::{self, Check};
use serde_json::Value;

use super::{
    affinity, container,
    field::{Field, INT32, check},
    labels, network, resources, security, volume,
};
use crate::json::items;

/// `claims` are a StatefulSet's templates, which count as volumes.
pub(super) fn template(template: &Field<'_>, claims: &[Value]) {
    labels::metadata(&template.get("metadata"));
    let pod = template.get("spec");
    volume::volumes(&pod, claims);
    container::all(&pod, claims);
    pod.get("ephemeralContainers").forbidden("in a pod template");
    pod.with("securityContext", security::of_pod);
    security::of_whole_pod(&pod, &template.get("metadata").get("annotations"));
    resources::of_pod(&pod);
    affinity::placement(&pod, &template.value["metadata"]["labels"]);
    names_in(&pod);
    dns(&pod);
    pod.each("tolerations", toleration);
    pod.get("activeDeadlineSeconds").within(1..=INT32);
    pod.get("preemptionPolicy").among_even_if_empty(&["PreemptLowerPriority", "Never"]);
    pod.with("os", |os| os.get("name").required().among(&["linux", "windows"]));
    pod.each("readinessGates", |gate| gate.get("conditionType").required().fits(names::label_key));
    let mut gates = HashSet::new();
    pod.each("schedulingGates", |gate| {
        gate.get("name").required().fits(names::label_key);
        gate.get("name").unique(&mut gates);
    });
    if pod.has("schedulingGates") {
        pod.get("nodeName").forbidden_by(&pod.get("schedulingGates"), "beside `schedulingGates`");
    }
    pod.each("resourceClaims", |claim| {
        claim.get("name").required().fits(names::dns_label);
        if claim.value["resourceClaimName"].is_null() == claim.value["resourceClaimTemplateName"].is_null() {
            claim.refuse("it needs just one source", "set `resourceClaimName` or `resourceClaimTemplateName`");
        }
        claim.get("resourceClaimName").fits_even_if_empty(names::object_name);
        claim.get("resourceClaimTemplateName").fits_even_if_empty(names::object_name);
    });
}

fn names_in(pod: &Field<'_>) {
    let account = if pod.has("serviceAccountName") { "serviceAccountName" } else { "serviceAccount" };
    for key in [account, "nodeName", "priorityClassName"] {
        pod.get(key).fits(names::object_name);
    }
    pod.get("runtimeClassName").fits_even_if_empty(names::object_name);
    pod.get("hostname").fits(names::dns_label);
    pod.get("subdomain").fits(names::dns_label);
    pod.each("hostAliases", |alias| {
        alias.get("ip").required().fits(network::address);
        alias.each("hostnames", |name| name.fits_even_if_empty(names::object_name));
    });
}

fn dns(pod: &Field<'_>) {
    pod.get("dnsPolicy").among(&["ClusterFirstWithHostNet", "ClusterFirst", "Default", "None"]);
    let config = pod.get("dnsConfig");
    let servers = config.get("nameservers");
    if pod.value["dnsPolicy"] == "None" && !servers.is_set() {
        servers.refuse_beside(
            pod.get("dnsPolicy").path(),
            "it is required with the `dnsPolicy` `None`",
            "name a server",
        );
    }
    for (key, most) in [("nameservers", 3), ("searches", 32)] {
        if items(&config.value[key]).len() > most {
            config.get(key).refuse(format!("it has more than {most} items"), "remove some");
        }
    }
    config.each("nameservers", |server| server.fits_even_if_empty(network::address));
    config.each("searches", |domain| domain.fits_even_if_empty(search_domain));
    config.each("options", |option| option.requires(&["name"]));
}

fn search_domain(domain: &str) -> Check {
    // An underscore counts as a letter, but at the end.
    let name = domain.strip_suffix('.').unwrap_or(domain).replace('_', "a");
    check(domain == "." || names::object_name(&name).is_ok(), "give a domain in lower case")
}

fn toleration(toleration: &Field<'_>) {
    let [key, operator, value, effect] = ["key", "operator", "value", "effect"].map(|key| toleration.get(key));
    key.fits(names::label_key);
    operator.among(&["Equal", "Exists"]);
    effect.among(&["NoSchedule", "PreferNoSchedule", "NoExecute"]);
    if operator.text() == "Exists" {
        value.forbidden_by(&operator, "with the operator `Exists`");
    } else if key.is_set() {
        value.fits(names::label_value);
    } else {
        key.refuse("it is required, unless the operator is `Exists`", "set it");
    }
    if effect.text() != "NoExecute" {
        toleration.get("tolerationSeconds").forbidden_by(&effect, "unless the effect is `NoExecute`");
    }
}
