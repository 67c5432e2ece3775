//! Where a pod may run.

use fnsmith_sdk::names;

use super::{
    field::{Field, INT32},
    labels,
};
use crate::json::items;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub(super) fn placement(pod: &Field<'_>) {
    pod.with("nodeSelector", labels::labels);
    pod.each("topologySpreadConstraints", spread);
    let affinity = pod.get("affinity");
    affinity.with("nodeAffinity", to_nodes);
    affinity.with("podAffinity", to_pods);
    affinity.with("podAntiAffinity", to_pods);
}

fn to_nodes(affinity: &Field<'_>) {
    affinity.with(REQUIRED, |required| {
        required.requires(&["nodeSelectorTerms"]);
        required.each("nodeSelectorTerms", |term| {
            node_term(term);
            term.each("matchExpressions", |one| one.each("values", |value| value.fits(names::label_value)));
        });
    });
    affinity.each(PREFERRED, |preferred| {
        preferred.get("weight").required().within(1..=100);
        preferred.with("preference", node_term);
    });
}

fn node_term(term: &Field<'_>) {
    let has_one_value = |requirement: &Field<'_>| {
        if items(&requirement.value["values"]).len() != 1 {
            requirement.get("values").refuse("it must have just one item here", "give one");
        }
    };
    term.each("matchExpressions", |requirement| {
        let operator = requirement.get("operator");
        operator.required().among(&["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]);
        labels::requirement_without_operator(requirement);
        if ["Gt", "Lt"].contains(&operator.text()) {
            has_one_value(requirement);
        }
    });
    term.each("matchFields", |requirement| {
        requirement.get("key").required().among(&["metadata.name"]);
        requirement.get("operator").required().among(&["In", "NotIn"]);
        has_one_value(requirement);
        requirement.each("values", |name| name.fits_even_if_empty(names::object_name));
    });
}

fn to_pods(affinity: &Field<'_>) {
    affinity.each(REQUIRED, pod_term);
    affinity.each(PREFERRED, |preferred| {
        preferred.get("weight").required().within(1..=100);
        pod_term(&preferred.get("podAffinityTerm"));
    });
}

fn pod_term(term: &Field<'_>) {
    term.get("topologyKey").required().fits(names::label_key);
    term.with("labelSelector", labels::selector);
    term.with("namespaceSelector", labels::selector);
    term.each("namespaces", |namespace| namespace.fits_even_if_empty(names::dns_label));
    label_keys(term, "matchLabelKeys");
    label_keys(term, "mismatchLabelKeys");
    term.each("matchLabelKeys", |key| {
        if items(&term.value["mismatchLabelKeys"]).contains(key.value) {
            key.refuse(format!("{} is in `mismatchLabelKeys` too", key.shown()), "keep one");
        }
    });
}

fn label_keys(parent: &Field<'_>, list: &str) {
    if !parent.has("labelSelector") {
        parent.get(list).forbidden_by(&parent.get("labelSelector"), "without a `labelSelector`");
    }
    parent.each(list, |key| key.fits_even_if_empty(names::label_key));
}

fn spread(constraint: &Field<'_>) {
    constraint.requires(&["topologyKey"]);
    constraint.get("maxSkew").required().within(1..=INT32);
    constraint.get("whenUnsatisfiable").required().among(&["DoNotSchedule", "ScheduleAnyway"]);
    constraint.get("minDomains").within(1..=INT32);
    if constraint.value["whenUnsatisfiable"] != "DoNotSchedule" {
        constraint
            .get("minDomains")
            .forbidden_by(&constraint.get("whenUnsatisfiable"), "unless `whenUnsatisfiable` is `DoNotSchedule`");
    }
    for key in ["nodeAffinityPolicy", "nodeTaintsPolicy"] {
        constraint.get(key).among_even_if_empty(&["Honor", "Ignore"]);
    }
    constraint.with("labelSelector", labels::selector);
    label_keys(constraint, "matchLabelKeys");
    let selector = &constraint.value["labelSelector"];
    constraint.each("matchLabelKeys", |key| {
        // The server adds a requirement for each of these to the pod's selector, if the pod has that label.
        let mut requirements = items(&selector["matchExpressions"]).iter().filter(|one| one["key"] == *key.value);
        let is_in_labels = !selector["matchLabels"][key.text()].is_null();
        if requirements.nth(usize::from(!is_in_labels)).is_some() {
            key.refuse(format!("{} is in `labelSelector` too", key.shown()), "keep one");
        }
    });
}
