//! Finds an autoscaler that cannot work, since it measures a share of a request that some container lacks.

use fnsmith_object::{Object, Workload, items, text};
use fnsmith_sdk::Diagnostic;
use serde_json::{Value, json};

/// `resource` is one of `all`, which are the children of a Function of the kind `function_kind`.
pub(crate) fn warnings(resource: &Value, all: &[Value], function_kind: &str) -> Vec<Diagnostic> {
    if resource.kind() != "HorizontalPodAutoscaler" || !resource.api_version().starts_with("autoscaling/") {
        return Vec::new();
    }
    let target = &resource.spec()["scaleTargetRef"];
    // One that scales the Function measures the pods of its workload.
    let is_scaled = |other: &&Value| {
        target["kind"] == function_kind || other["kind"] == target["kind"] && target["name"] == other.name()
    };
    let Some(pod) = all.iter().filter(is_scaled).find_map(Workload::of).map(Workload::pod_spec) else {
        return Vec::new();
    };
    // With no metric, Kubernetes measures CPU.
    let default = [json!({"resource": {"name": "cpu", "target": {"averageUtilization": 80}}})];
    let given = items(&resource.spec()["metrics"]);
    let metrics = if given.is_empty() { &default } else { given };
    let warning = |(measured, container): (&str, &str)| {
        let cause = format!(
            "the HorizontalPodAutoscaler `{}` cannot work: it measures a share of the {measured} request, and the container `{container}` has none",
            resource.name()
        );
        Diagnostic::warning(cause).help(format!("give every container a {measured} request"))
    };
    metrics.iter().filter_map(|metric| lacking_request(metric, pod)).map(warning).collect()
}

/// What `metric` measures, and a container that does not request it.
fn lacking_request<'a>(metric: &'a Value, pod: &'a Value) -> Option<(&'a str, &'a str)> {
    let source = metric.get("resource").or(metric.get("containerResource"))?;
    source["target"].get("averageUtilization")?;
    let (measured, only) = (text(&source["name"]), source.get("container"));
    // A pod takes its limit for a request that is left out.
    let requests =
        |owner: &Value| ["requests", "limits"].iter().any(|side| owner["resources"][side].get(measured).is_some());
    if only.is_none() && requests(pod) {
        return None;
    }
    let sidecars = items(&pod["initContainers"]).iter().filter(|container| container["restartPolicy"] == "Always");
    let mut running = items(&pod["containers"]).iter().chain(sidecars);
    let lacking =
        running.find(|container| only.is_none_or(|name| container["name"] == *name) && !requests(container))?;
    let name = if measured == "cpu" { "CPU" } else { measured };
    Some((name, text(&lacking["name"])))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    fn is_warned(pod: Value, metrics: Value) -> bool {
        let workload = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "f"}, "spec": {"template": {"spec": pod}}});
        let spec = json!({"scaleTargetRef": {"kind": "Deployment", "name": "f"}, "metrics": metrics});
        let autoscaler = json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "spec": spec});
        !super::warnings(&autoscaler, &[workload], "Function").is_empty()
    }

    #[test]
    fn every_container_that_keeps_running_needs_the_request() {
        let (sized, bare) = (json!({"name": "a", "resources": {"limits": {"cpu": "1"}}}), json!({"name": "b"}));
        let sidecar = json!({"name": "b", "restartPolicy": "Always"});
        let share = json!({"averageUtilization": 50});
        let of_one = |name: &str| json!([{"containerResource": {"name": "cpu", "container": name, "target": share}}]);
        for (pod, metrics, expected) in [
            (json!({"containers": [sized]}), json!(null), false),
            (json!({"containers": [sized, bare]}), json!(null), true),
            (json!({"containers": [sized], "initContainers": [bare]}), json!(null), false),
            (json!({"containers": [sized], "initContainers": [sidecar]}), json!(null), true),
            (json!({"containers": [bare], "resources": {"requests": {"cpu": "1"}}}), json!(null), false),
            (json!({"containers": [sized]}), json!([{"resource": {"name": "memory", "target": share}}]), true),
            (
                json!({"containers": [bare]}),
                json!([{"resource": {"name": "cpu", "target": {"averageValue": "1"}}}]),
                false,
            ),
            (json!({"containers": [sized, bare]}), of_one("a"), false),
            (json!({"containers": [sized, bare]}), of_one("b"), true),
        ] {
            assert_eq!(is_warned(pod.clone(), metrics.clone()), expected, "{pod} {metrics}");
        }
    }
}
