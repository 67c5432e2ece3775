//! The Function's `autoscaling/v2beta1` HPA, as `autoscaling/v2`.

use fnsmith_sdk::{Diagnostic, Step, Value, json, list, merge};

use crate::text;

/// A v2beta1 field, and the v2 target's type and field.
const TARGETS: [(&str, &str, &str); 4] = [
    ("targetValue", "Value", "value"),
    ("targetAverageUtilization", "Utilization", "averageUtilization"),
    ("targetAverageValue", "AverageValue", "averageValue"),
    ("averageValue", "AverageValue", "averageValue"),
];

pub(crate) fn render(written: &Value, step: &mut Step) -> Option<Value> {
    let (metadata, mut spec) = (&written["metadata"], written["spec"].clone());
    if text(&metadata["name"]).is_empty() || text(&spec["scaleTargetRef"]["name"]).is_empty() {
        if spec["maxReplicas"].as_i64().unwrap_or(0) > 0 {
            let warning = Diagnostic::warning("no autoscaler is made").at("spec.horizontalPodAutoscaler");
            step.report(warning.help("give it `metadata.name` and `spec.scaleTargetRef.name`"));
        }
        return None;
    }
    if !["", step.function.namespace()].contains(&text(&metadata["namespace"])) {
        let warning = Diagnostic::warning("this namespace is ignored, since the autoscaler is in the Function's");
        step.report(warning.at("spec.horizontalPodAutoscaler.metadata.namespace").help("remove it"));
    }
    // The versions that Kubeless's CLI writes are served no longer.
    let group = text(&spec["scaleTargetRef"]["apiVersion"]).split_once('/').map_or("apps", |(group, _)| group);
    if spec["scaleTargetRef"]["kind"] == "Deployment" && ["apps", "extensions"].contains(&group) {
        spec["scaleTargetRef"]["apiVersion"] = json!("apps/v1");
    }
    for (index, metric) in spec.get_mut("metrics").map(list).into_iter().flatten().enumerate() {
        if metric["type"] == "Object" {
            let warning = Diagnostic::warning("no ServiceMonitor is made for this metric");
            let at = format!("spec.horizontalPodAutoscaler.spec.metrics[{index}]");
            step.report(warning.at(at).help("have Prometheus scrape the function yourself"));
        }
        for (kind, source) in metric.as_object_mut().into_iter().flatten().filter(|(_, source)| source.is_object()) {
            convert(kind, source);
        }
    }
    Some(json!({
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": metadata["name"], "labels": metadata["labels"], "annotations": metadata["annotations"]},
        "spec": spec,
    }))
}

/// A source that is written as v2 already stays as it is.
fn convert(kind: &str, source: &mut Value) {
    let mut take = |key: &str| source.as_object_mut()?.remove(key);
    let mut converted = json!({});
    if let Some(name) = take("metricName") {
        converted["metric"] = json!({"name": name, "selector": take("metricSelector").or_else(|| take("selector"))});
        if kind == "object" {
            converted["describedObject"] = json!(take("target"));
        }
    }
    for (old, target_type, new) in TARGETS {
        if let Some(amount) = take(old) {
            converted["target"] = json!({"type": target_type, new: amount});
        }
    }
    merge(source, &converted);
}
