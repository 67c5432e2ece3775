//! The kinds that run pods, and the budget for their disruption.

use fnsmith_sdk::names;
use serde_json::Value;

use super::{
    field::{Field, INT32, check},
    labels, pod, storage,
};
use crate::{json::items, selector::Selector};

const DEFAULT_PROGRESS_DEADLINE: i64 = 600;

pub(super) fn deployment(deployment: &Field<'_>) {
    let spec = deployment.get("spec");
    long_running(&spec, &[]);
    spec.get("revisionHistoryLimit").within(0..=INT32);
    let deadline = spec.get("progressDeadlineSeconds");
    let ready_after = spec.get("minReadySeconds");
    deadline.within(0..=INT32);
    if deadline.value.as_i64().unwrap_or(DEFAULT_PROGRESS_DEADLINE) <= ready_after.value.as_i64().unwrap_or(0) {
        deadline.refuse_beside(
            ready_after.path(),
            "it must be above `minReadySeconds`",
            "raise it; its default is 600",
        );
    }
    let strategy = spec.get("strategy");
    strategy.get("type").among(&["RollingUpdate", "Recreate"]);
    if strategy.value["type"] == "Recreate" {
        strategy.get("rollingUpdate").forbidden_by(&strategy.get("type"), "with the type `Recreate`");
    }
    let update = strategy.get("rollingUpdate");
    let (surge, unavailable) = (update.get("maxSurge"), update.get("maxUnavailable"));
    count_or_percent(&surge);
    share(&unavailable);
    if size(surge.value) == Some(0) && size(unavailable.value) == Some(0) {
        unavailable.refuse_beside(surge.path(), "it cannot be 0 while `maxSurge` is", "raise one");
    }
}

pub(super) fn stateful_set(set: &Field<'_>) {
    set.get("metadata").get("name").fits(names::dns_label);
    let spec = set.get("spec");
    long_running(&spec, items(&spec.value["volumeClaimTemplates"]));
    spec.get("serviceName").fits(names::dns_label);
    spec.get("podManagementPolicy").among(&["OrderedReady", "Parallel"]);
    spec.get("ordinals").get("start").within(0..=INT32);
    spec.each("volumeClaimTemplates", |claim| {
        claim.get("metadata").get("name").required().fits(names::dns_label);
        storage::claim_template(&claim.get("spec"));
    });
    for key in ["whenDeleted", "whenScaled"] {
        spec.get("persistentVolumeClaimRetentionPolicy").get(key).among(&["Retain", "Delete"]);
    }
    let strategy = spec.get("updateStrategy");
    strategy.get("type").among(&["RollingUpdate", "OnDelete"]);
    strategy.get("rollingUpdate").get("partition").within(0..=INT32);
    if strategy.value["type"] == "OnDelete" {
        strategy.get("rollingUpdate").forbidden_by(&strategy.get("type"), "with the type `OnDelete`");
    }
}

pub(super) fn daemon_set(set: &Field<'_>) {
    let spec = set.get("spec");
    long_running(&spec, &[]);
    spec.get("revisionHistoryLimit").within(0..=INT32);
    spec.get("updateStrategy").get("type").among(&["RollingUpdate", "OnDelete"]);
}

fn long_running(spec: &Field<'_>, claims: &[Value]) {
    spec.get("replicas").within(0..=INT32);
    spec.get("minReadySeconds").within(0..=INT32);
    let template = spec.get("template");
    pod::template(&template, claims);
    let pod = template.get("spec");
    pod.get("restartPolicy").among(&["Always"]);
    pod.get("activeDeadlineSeconds").forbidden("in a workload that keeps running");

    let selector = spec.get("selector");
    labels::selector(&selector);
    let has_labels = selector.value["matchLabels"].as_object().is_some_and(|labels| !labels.is_empty());
    if !has_labels && !selector.has("matchExpressions") {
        selector.refuse("it is missing or empty", "select the pods by their labels");
    }
    selects_its_pods(&selector, &template.get("metadata").get("labels"));
}

fn selects_its_pods(selector: &Field<'_>, labels: &Field<'_>) {
    let help = "give the pods the labels that `spec.selector` asks for";
    let wanted = selector.get("matchLabels");
    for (key, wanted) in wanted.entries().filter(|(key, wanted)| labels.value[*key] != *wanted.value) {
        labels.get(key).refuse_beside(wanted.path(), format!("the selector wants {} here", wanted.shown()), help);
    }
    let expressions = selector.get("matchExpressions");
    let only_expressions = || serde_json::from_value(serde_json::json!({"matchExpressions": expressions.value}));
    if expressions.is_set() && only_expressions().is_ok_and(|selector: Selector| !selector.matches(labels.value)) {
        labels.refuse_beside(expressions.path(), "they do not match the selector", help);
    }
}

pub(super) fn job(spec: &Field<'_>) {
    for key in ["parallelism", "completions", "backoffLimit", "ttlSecondsAfterFinished"] {
        spec.get(key).within(0..=INT32);
    }
    spec.get("activeDeadlineSeconds").not_negative();
    spec.get("completionMode").among(&["NonIndexed", "Indexed"]);
    let template = spec.get("template");
    pod::template(&template, &[]);
    template.get("spec").get("restartPolicy").required().among(&["OnFailure", "Never"]);
}

pub(super) fn cron_job(cron_job: &Field<'_>) {
    cron_job.get("metadata").get("name").fits(|name| check(name.len() <= 52, "use at most 52 characters"));
    let spec = cron_job.get("spec");
    spec.requires(&["schedule"]);
    spec.get("concurrencyPolicy").among(&["Allow", "Forbid", "Replace"]);
    for key in ["startingDeadlineSeconds", "successfulJobsHistoryLimit", "failedJobsHistoryLimit"] {
        spec.get(key).not_negative();
    }
    job(&spec.get("jobTemplate").get("spec"));
}

pub(super) fn disruption_budget(spec: &Field<'_>) {
    spec.at_most_one_of(&["minAvailable", "maxUnavailable"]);
    spec.with("minAvailable", share);
    spec.with("maxUnavailable", share);
    spec.with("selector", labels::selector);
    spec.get("unhealthyPodEvictionPolicy").among_even_if_empty(&["IfHealthyBudget", "AlwaysAllow"]);
}

fn percent(text: &str) -> Option<i64> {
    text.strip_suffix('%').filter(|digits| digits.bytes().all(|b| b.is_ascii_digit()))?.parse().ok()
}

fn size(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| percent(value.as_str()?))
}

fn count_or_percent(field: &Field<'_>) {
    field.within(0..=INT32);
    field.fits_even_if_empty(|text| {
        check(percent(text).is_some(), "give a number without quotes, or a share such as `25%`")
    });
}

/// The same, of at most all pods.
fn share(field: &Field<'_>) {
    count_or_percent(field);
    field.fits(|text| check(percent(text).is_none_or(|percent| percent <= 100), "give at most `100%`"));
}
