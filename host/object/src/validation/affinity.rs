//! Where a pod may run.

use fnsmith_sdk::names;
use serde_json::Value;

use super::{
    field::{Field, INT32},
    labels,
};
use crate::json::items;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

/// `own` are the pod's labels.
pub(super) fn placement(pod: &Field<'_>, own: &Value) {
    pod.with("nodeSelector", labels::labels);
    pod.each("topologySpreadConstraints", |constraint| spread(constraint, own));
    let affinity = pod.get("affinity");
    affinity.with("nodeAffinity", to_nodes);
    for key in ["podAffinity", "podAntiAffinity"] {
        affinity.with(key, |affinity| to_pods(affinity, own));
    }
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

fn to_pods(affinity: &Field<'_>, own: &Value) {
    affinity.each(REQUIRED, |term| pod_term(term, own));
    affinity.each(PREFERRED, |preferred| {
        preferred.get("weight").required().within(1..=100);
        pod_term(&preferred.get("podAffinityTerm"), own);
    });
}

fn pod_term(term: &Field<'_>, own: &Value) {
    term.get("topologyKey").required().fits(names::label_key);
    term.with("labelSelector", labels::selector);
    term.with("namespaceSelector", labels::selector);
    term.each("namespaces", |namespace| namespace.fits_even_if_empty(names::dns_label));
    label_keys(term, "matchLabelKeys");
    label_keys(term, "mismatchLabelKeys");
    selects_each_key_once(term, own);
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

fn spread(constraint: &Field<'_>, own: &Value) {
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
    selects_each_key_once(constraint, own);
}

/// For each of `matchLabelKeys` that the pod has as a label, the server adds a requirement to the selector.
fn selects_each_key_once(parent: &Field<'_>, own: &Value) {
    let selector = &parent.value["labelSelector"];
    parent.each("matchLabelKeys", |key| {
        let written = items(&selector["matchExpressions"]).iter().filter(|one| one["key"] == *key.value).count()
            + usize::from(selector["matchLabels"].get(key.text()).is_some());
        let listed = items(&parent.value["matchLabelKeys"]).iter().filter(|other| *other == key.value).count();
        let added = if own.get(key.text()).is_some() { listed } else { 0 };
        if written + added > 1 {
            key.refuse(format!("{} is listed twice, or in `labelSelector` too", key.shown()), "keep one");
        }
    });
}
