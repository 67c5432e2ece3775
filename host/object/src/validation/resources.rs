//! Requests and limits.

use fnsmith_sdk::{names, quantity};

use super::field::Field;
use crate::json::items;

const HUGE_PAGES: &str = "hugepages-";
const OF_CONTAINERS: &[&str] = &["cpu", "memory", "ephemeral-storage"];
const SIDES: [&str; 2] = ["limits", "requests"];

/// Such as `nvidia.com/gpu`.
fn is_extended(name: &str) -> bool {
    name.contains('/') && !name.contains("kubernetes.io/")
}

pub(super) fn requirements(resources: &Field<'_>, pod: &Field<'_>) {
    amounts(resources, OF_CONTAINERS);
    resources.each("claims", |claim| {
        let name = claim.get("name");
        if items(&pod.value["resourceClaims"]).iter().all(|known| known["name"] != *name.value) {
            name.refuse(format!("the pod has no claim {}", name.shown()), "add it to the pod's `resourceClaims`");
        }
        claim.get("request").fits(names::dns_label);
    });
}

pub(super) fn of_pod(pod: &Field<'_>) {
    for (name, amount) in pod.get("overhead").entries() {
        one_amount(name, &amount, OF_CONTAINERS);
    }
    let own = pod.get("resources");
    if !own.is_set() {
        return;
    }
    own.with("claims", |claims| claims.refuse("it is not allowed for a whole pod", "remove it"));
    amounts(&own, &["cpu", "memory"]);
    for side in SIDES {
        for (_, amount) in own.get(side).entries().filter(|(name, _)| name.contains('/')) {
            amount.forbidden("for a whole pod");
        }
    }
    let (limits, requests) = (own.get("limits"), own.get("requests"));
    // Without a request of its own, the pod's is that of its containers, which must fit its limit.
    for (name, most) in requests.entries().chain(limits.entries().filter(|(name, _)| !requests.has(name))) {
        if most.amount().is_some_and(|amount| amount < requested_together(pod, name)) {
            most.refuse(format!("{} is less than its containers request together", most.shown()), "raise it");
        }
    }
    pod.each("containers", |container| {
        for (name, limit) in container.get("resources").get("limits").entries() {
            let most = limits.get(name);
            if most.amount().is_some() && limit.amount() > most.amount() {
                limit.refuse_beside(
                    most.path(),
                    format!("{} is above the pod's limit {}", limit.shown(), most.shown()),
                    "lower it",
                );
            }
        }
    });
}

/// The most of `name` that the containers request at one time.
fn requested_together(pod: &Field<'_>, name: &str) -> i128 {
    let (mut running, mut peak) = (0_i128, 0);
    for list in ["initContainers", "containers"] {
        pod.each(list, |container| {
            let resources = container.get("resources");
            let own = ["requests", "limits"].into_iter().find_map(|side| resources.get(side).get(name).amount());
            let with_it = running.saturating_add(own.unwrap_or(0));
            peak = peak.max(with_it);
            if list == "containers" || container.value["restartPolicy"] == "Always" {
                running = with_it;
            }
        });
    }
    peak
}

fn amounts(resources: &Field<'_>, standard: &[&str]) {
    let [limits, requests] = SIDES.map(|side| resources.get(side));
    for (name, amount) in limits.entries().chain(requests.entries()) {
        one_amount(name, &amount, standard);
        let has = |name: &str| limits.has(name) || requests.has(name);
        if name.starts_with(HUGE_PAGES) && !has("cpu") && !has("memory") {
            amount.forbidden("without CPU or memory");
        }
    }
    for (name, request) in requests.entries() {
        let limit = limits.get(name);
        let is_exact = is_extended(name) || name.starts_with(HUGE_PAGES);
        if is_exact && request.amount() != limit.amount() {
            request.refuse_beside(
                limit.path(),
                "this resource needs a limit equal to its request",
                "set only the limit",
            );
        } else if limit.amount().is_some() && request.amount() > limit.amount() {
            let cause = format!("the request {} is above the limit {}", request.shown(), limit.shown());
            request.refuse_beside(limit.path(), cause, "lower the request or raise the limit");
        }
    }
}

fn one_amount(name: &str, amount: &Field<'_>, standard: &[&str]) {
    amount.not_negative();
    let is_known = standard.contains(&name) || name.starts_with(HUGE_PAGES) || name.contains('/');
    if !is_known || names::label_key(name).is_err() || is_extended(name) && name.starts_with("requests.") {
        amount.refuse(
            "there is no such resource",
            format!("use {}, or a name such as `example.com/gpu`", standard.join(", ")),
        );
    }
    let unit = match name.strip_prefix(HUGE_PAGES) {
        Some(size) => quantity::millis(size).filter(|size| *size > 0),
        None => is_extended(name).then_some(1000),
    };
    if amount.amount().zip(unit).is_some_and(|(amount, unit)| amount % unit != 0) {
        amount.refuse(format!("{} is no whole number of these", amount.shown()), "round it");
    }
}
