//! A HorizontalPodAutoscaler.

use fnsmith_sdk::names;

use super::{
    field::{Field, INT32, check},
    storage::above_zero,
};

/// Each type of metric, with the field that describes it.
const SOURCES: [(&str, &str); 5] = [
    ("ContainerResource", "containerResource"),
    ("External", "external"),
    ("Object", "object"),
    ("Pods", "pods"),
    ("Resource", "resource"),
];

pub(super) fn spec(spec: &Field<'_>) {
    let target = spec.get("scaleTargetRef");
    reference(&target);
    let has_group = target.get("apiVersion").text().split_once('/').is_some_and(|(group, _)| !group.is_empty());
    if !has_group && target.value["kind"] != "ReplicationController" {
        target.get("apiVersion").refuse("it names no API group", "write it like `apps/v1`");
    }
    let (least, most) = (spec.get("minReplicas"), spec.get("maxReplicas"));
    least.within(1..=INT32);
    most.required().within(1..=INT32);
    if most.is_set() && most.value.as_i64() < least.value.as_i64() {
        let cause = format!("{} is below `minReplicas`, which is {}", most.shown(), least.shown());
        most.refuse_beside(least.path(), cause, "raise it");
    }
    spec.each("metrics", metric);
    spec.get("behavior").with("scaleUp", scaling_rules);
    spec.get("behavior").with("scaleDown", scaling_rules);
}

fn path_segment(name: &Field<'_>) {
    let is_segment = |name: &str| !name.contains(['/', '%']) && name != "." && name != "..";
    name.required().fits(|name| check(is_segment(name), "leave out `/` and `%`"));
}

fn reference(reference: &Field<'_>) {
    path_segment(&reference.get("kind"));
    path_segment(&reference.get("name"));
}

fn metric(metric: &Field<'_>) {
    metric.get("type").required().among(&SOURCES.map(|(name, _)| name));
    for (name, key) in SOURCES {
        let source = metric.get(key);
        if metric.value["type"] != name {
            source.forbidden(&format!("unless the type is `{name}`"));
        } else if source.required().is_set() {
            metric_source(&source, key);
        }
    }
}

fn metric_source(source: &Field<'_>, key: &str) {
    let target = source.get("target");
    target.get("type").required().among(&["Utilization", "Value", "AverageValue"]);
    target.with("value", above_zero);
    target.with("averageValue", above_zero);
    target.get("averageUtilization").within(1..=INT32);
    match key {
        "resource" | "containerResource" => {
            source.requires(&["name"]);
            target.exactly_one_of(&["averageUtilization", "averageValue"]);
        }
        "external" => target.exactly_one_of(&["value", "averageValue"]),
        "object" if target.has("value") => {}
        _ => target.requires(&["averageValue"]),
    }
    match key {
        "resource" => {}
        "containerResource" => {
            source.get("container").required().fits(names::dns_label);
            let is_known = |name: &str| {
                ["cpu", "memory", "ephemeral-storage"].contains(&name)
                    || name.contains('/')
                    || name.starts_with("hugepages-")
            };
            source.get("name").fits(|name| check(is_known(name), "name a resource, such as `cpu`"));
        }
        _ => path_segment(&source.get("metric").get("name")),
    }
    if key == "object" {
        reference(&source.get("describedObject"));
    }
}

fn scaling_rules(rules: &Field<'_>) {
    rules.get("stabilizationWindowSeconds").within(0..=3600);
    rules.get("selectPolicy").among_even_if_empty(&["Max", "Min", "Disabled"]);
    if rules.value["policies"].is_array() {
        rules.requires(&["policies"]);
    }
    rules.each("policies", |policy| {
        policy.get("type").required().among(&["Pods", "Percent"]);
        policy.get("value").required().within(1..=INT32);
        policy.get("periodSeconds").required().within(1..=1800);
    });
}
