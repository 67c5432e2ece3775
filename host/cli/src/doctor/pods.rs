//! For one Function: whether its pods run, and if not, why.

use fnsmith_pipeline::{
    identity::{ObjectRef, items, text},
    selector::Selector,
};
use serde_json::Value;

use super::{Patient, Report};

/// The cause and the remedy, for a pod that is not ready.
fn trouble(pod: &Value) -> Option<(String, String)> {
    let status = &pod["status"];
    let condition = |wanted: &str| items(&status["conditions"]).iter().find(|condition| condition["type"] == wanted);
    if condition("Ready").is_some_and(|ready| ready["status"] == "True") {
        return None;
    }
    let id = ObjectRef::of(pod);
    let kubectl = |verb: &str| format!("see `kubectl -n {} {verb} {}`", id.namespace, id.name);
    let containers = items(&status["initContainerStatuses"]).iter().chain(items(&status["containerStatuses"]));
    for container in containers {
        let (name, waiting) = (text(&container["name"]), &container["state"]["waiting"]);
        let remedy = match text(&waiting["reason"]) {
            "" | "PodInitializing" => continue,
            "ErrImagePull" | "ImagePullBackOff" | "InvalidImageName" => {
                "check the image's name and its pull Secret".into()
            }
            "CrashLoopBackOff" => kubectl(&format!("logs --previous -c {name}")),
            _ => kubectl("describe pod"),
        };
        return Some((
            format!("waits in the container {name}: {} {}", text(&waiting["reason"]), text(&waiting["message"])),
            remedy,
        ));
    }
    Some(match condition("PodScheduled").filter(|scheduled| scheduled["status"] == "False") {
        Some(refusal) => (
            format!("is not scheduled: {}", text(&refusal["message"])),
            "change its constraints, tolerations or requests, or add a node".into(),
        ),
        None if status["phase"] == "Running" => ("runs, and fails its readiness probe".into(), kubectl("logs")),
        None => (format!("is {}", text(&status["phase"])), kubectl("describe pod")),
    })
}

pub(super) fn check(patient: &Patient<'_>, report: &mut Report) -> anyhow::Result<()> {
    let remote = patient.remote;
    let resources =
        patient.rendered.iter().filter(|_| !patient.is_whole_fleet).flat_map(|rendered| &rendered.resources);
    for id in resources.filter(|resource| resource["spec"]["template"].is_object()).map(ObjectRef::of) {
        let Some(workload) = remote.wait(remote.api.object(&id))? else {
            report.fail(format!("{id} does not exist"), "see the findings above");
            continue;
        };
        let selector: Selector = serde_json::from_value(workload["spec"]["selector"].clone())?;
        let mut pods = remote.list("v1", "Pod", &id.namespace, Some(&selector.to_string()))?;
        pods.retain(|pod| pod["metadata"]["deletionTimestamp"].is_null());
        if workload["spec"]["replicas"] == 0 {
            report.warn(format!("{id} is scaled to zero"), "fnsmith leaves that to its scaler; scale it up to run it");
        } else if pods.is_empty() {
            let describe = format!("kubectl -n {} describe {} {}", id.namespace, id.kind.to_lowercase(), id.name);
            report.fail(format!("{id} has no pods"), format!("see `{describe}`"));
        }
        for pod in &pods {
            if let Some((cause, remedy)) = trouble(pod) {
                report.fail(format!("the pod {} {cause}", text(&pod["metadata"]["name"])), remedy);
            }
        }
        report.else_ok(format!("ready: {}", pods.len()));
    }
    Ok(())
}
