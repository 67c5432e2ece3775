//! A Service.

use std::collections::HashSet;

use fnsmith_sdk::names::{self, Check};

use super::{
    field::{Field, check},
    labels, network,
};
use crate::json::items;

const POLICIES: &[&str] = &["Cluster", "Local"];

pub(super) fn service(service: &Field<'_>) {
    service.get("metadata").get("name").fits(names::service_name);
    let spec = service.get("spec");
    spec.get("type").among(&["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"]);
    spec.with("selector", labels::labels);
    ports(&spec);
    addresses(&spec);
    by_type(&spec);
    spec.get("sessionAffinity").among(&["None", "ClientIP"]);
    if spec.value["sessionAffinity"] == "ClientIP" {
        spec.get("sessionAffinityConfig").get("clientIP").get("timeoutSeconds").within(1..=86400);
    }
    spec.get("externalTrafficPolicy").among(POLICIES);
    spec.get("trafficDistribution").among_even_if_empty(&["PreferClose", "PreferSameZone", "PreferSameNode"]);
    spec.get("internalTrafficPolicy").among_even_if_empty(POLICIES);
}

fn ports(spec: &Field<'_>) {
    let is_headless = spec.value["clusterIP"] == "None" || spec.value["clusterIPs"][0] == "None";
    if !is_headless && spec.value["type"] != "ExternalName" {
        spec.requires(&["ports"]);
    }
    let has_several = items(&spec.value["ports"]).len() > 1;
    let mut port_names = HashSet::new();
    spec.each("ports", |port| {
        let name = port.get("name");
        if has_several && !name.is_set() {
            name.refuse_beside(spec.get("ports").path(), "it is required in a Service with several ports", "name each");
        }
        name.fits(names::dns_label);
        name.unique(&mut port_names);
        network::port_number(&port.get("port"));
        port.get("protocol").among(network::PROTOCOLS);
        port.get("appProtocol").fits_even_if_empty(names::label_key);
        // 0 stands for the default.
        port.get("targetPort").within(0..=65535);
        port.get("targetPort").fits(network::port_name);
        let node_port = port.get("nodePort");
        if ["", "ClusterIP"].contains(&spec.get("type").text()) && *node_port.value != 0 {
            node_port.forbidden_by(&spec.get("type"), "with the type `ClusterIP`");
        }
    });
}

fn external_address(text: &str) -> Check {
    let is_local = |address: std::net::IpAddr| address.is_loopback() || address.is_unspecified();
    check(network::parse_address(text).is_some_and(|address| !is_local(address)), "give an IP address of another host")
}

fn addresses(spec: &Field<'_>) {
    let cluster_address = |text: &str| if text == "None" { Ok(()) } else { network::address(text) };
    spec.get("clusterIP").fits(cluster_address);
    spec.each("clusterIPs", |address| address.fits_even_if_empty(cluster_address));
    if spec.has("clusterIPs") && spec.value["clusterIPs"][0] != spec.value["clusterIP"] {
        spec.get("clusterIPs").refuse_beside(
            spec.get("clusterIP").path(),
            "it must start with `clusterIP`",
            "remove it",
        );
    }
    let given = items(&spec.value["clusterIPs"]);
    if given.len() > 1 && given.iter().any(|address| address == "None") {
        spec.get("clusterIPs").refuse("`None` goes with no address", "keep one");
    }
    spec.each("externalIPs", |address| address.fits_even_if_empty(external_address));
    spec.each("loadBalancerSourceRanges", |range| range.fits_even_if_empty(network::address_range));
    spec.get("ipFamilyPolicy").among_even_if_empty(&["SingleStack", "PreferDualStack", "RequireDualStack"]);
    let mut families = HashSet::new();
    spec.each("ipFamilies", |family| {
        family.among_even_if_empty(&["IPv4", "IPv6"]);
        family.unique(&mut families);
    });
    let policy = spec.get("ipFamilyPolicy");
    let is_single = policy.text() == "SingleStack" || !policy.is_set() && spec.value["clusterIP"] != "None";
    for list in ["ipFamilies", "clusterIPs"].into_iter().filter(|list| is_single && items(&spec.value[list]).len() > 1)
    {
        spec.get(list).refuse_beside(policy.path(), "a single stack has only one", "keep one, or set `ipFamilyPolicy`");
    }
    let mut parsed = given.iter().filter_map(|address| network::parse_address(address.as_str()?));
    let mut versions = HashSet::new();
    if !parsed.all(|address| versions.insert(address.is_ipv4())) {
        spec.get("clusterIPs").refuse("it has two addresses of one family", "keep one");
    }
    let address = network::parse_address(spec.get("clusterIP").text());
    if address.is_some_and(|address| spec.value["ipFamilies"][0] == if address.is_ipv4() { "IPv6" } else { "IPv4" }) {
        spec.get("clusterIP").refuse_beside(
            spec.get("ipFamilies").path(),
            "it is not of the first of `ipFamilies`",
            "remove it",
        );
    }
}

fn by_type(spec: &Field<'_>) {
    let service_type = spec.get("type").text();
    let is_on_nodes = ["NodePort", "LoadBalancer"].contains(&service_type);
    if is_on_nodes && spec.value["clusterIP"] == "None" {
        spec.get("clusterIP").refuse_beside(
            spec.get("type").path(),
            "a Service of this type cannot be headless",
            "remove it",
        );
    }
    let has_external_addresses = spec.has("externalIPs") && service_type != "ExternalName";
    if !is_on_nodes && !has_external_addresses {
        spec.get("externalTrafficPolicy")
            .forbidden_by(&spec.get("type"), "in a Service that cannot be reached from outside");
    }
    let checks_nodes = service_type == "LoadBalancer" && spec.value["externalTrafficPolicy"] == "Local";
    if !checks_nodes && spec.value["healthCheckNodePort"] != 0 {
        spec.get("healthCheckNodePort")
            .forbidden_by(&spec.get("type"), "but in a LoadBalancer with `externalTrafficPolicy: Local`");
    }
    if service_type == "LoadBalancer" {
        spec.get("loadBalancerClass").fits_even_if_empty(names::label_key);
    } else {
        let when = "unless the type is `LoadBalancer`";
        spec.get("loadBalancerSourceRanges").forbidden_by(&spec.get("type"), when);
        for key in ["loadBalancerClass", "allocateLoadBalancerNodePorts"] {
            spec.with(key, |field| field.refuse(format!("it is not allowed {when}"), "remove it"));
        }
    }
    if service_type == "ExternalName" {
        spec.get("externalName").required().fits(|name| names::object_name(name.strip_suffix('.').unwrap_or(name)));
        for key in ["clusterIP", "ipFamilies", "ipFamilyPolicy"] {
            spec.get(key).forbidden_by(&spec.get("type"), "with the type `ExternalName`");
        }
    }
}
