//! Constraints that no node satisfies.

use fnsmith_object::{Object, Workload, items, text};
use serde_json::Value;

use super::{report::Report, subject::Subject};

fn required_terms(pod: &Value) -> &[Value] {
    items(&pod["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"])
}

fn meets(actual: &Value, requirement: &Value) -> bool {
    let values = items(&requirement["values"]);
    let numbers = || Some((text(actual).parse::<i64>().ok()?, text(values.first()?).parse::<i64>().ok()?));
    match text(&requirement["operator"]) {
        "In" => values.contains(actual),
        "NotIn" => !values.contains(actual),
        "Exists" => !actual.is_null(),
        "DoesNotExist" => actual.is_null(),
        "Gt" => numbers().is_some_and(|(actual, bound)| actual > bound),
        _ => numbers().is_some_and(|(actual, bound)| actual < bound),
    }
}

fn fits(pod: &Value, node: &Value) -> bool {
    let (metadata, terms) = (node.metadata(), required_terms(pod));
    let fits_term = |term: &Value| {
        items(&term["matchExpressions"]).iter().all(|wanted| meets(&node.labels()[text(&wanted["key"])], wanted))
            && items(&term["matchFields"]).iter().all(|wanted| meets(&metadata["name"], wanted))
    };
    pod["nodeSelector"].as_object().into_iter().flatten().all(|(key, value)| node.labels()[key] == *value)
        && (terms.is_empty() || terms.iter().any(fits_term))
}

fn constraints(pod: &Value) -> Vec<String> {
    let labels =
        pod["nodeSelector"].as_object().into_iter().flatten().map(|(key, value)| format!("{key}={}", text(value)));
    let requirements = required_terms(pod)
        .iter()
        .flat_map(|term| items(&term["matchExpressions"]).iter().chain(items(&term["matchFields"])));
    let requirements = requirements.map(|wanted| {
        let values: Vec<_> = items(&wanted["values"]).iter().map(text).collect();
        format!("{} {} ({})", text(&wanted["key"]), text(&wanted["operator"]), values.join(","))
    });
    labels.chain(requirements).collect()
}

pub(super) fn check(subject: &Subject<'_>, report: &mut Report) -> anyhow::Result<()> {
    let nodes = subject.remote.list("v1", "Node", "", None)?;
    let unrendered = subject.unrendered_workloads()?;
    for (function, rendered) in subject.renders() {
        let live = unrendered.get(function.uid()).into_iter().flatten();
        for pod in rendered.resources.iter().chain(live).filter_map(Workload::of).map(Workload::pod_spec) {
            let constraints = constraints(pod);
            if !constraints.is_empty() && !nodes.iter().any(|node| fits(pod, node)) {
                report.fail(
                    format!(
                        "no node satisfies the constraints of {}: {}",
                        function.id().qualified_name(),
                        constraints.join(", ")
                    ),
                    "correct them, or label a node; `kubectl get nodes --show-labels` shows what there is",
                );
            }
        }
    }
    report.else_ok("every constraint is met by some node");
    Ok(())
}
