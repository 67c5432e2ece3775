//! For one Function: whether its pods run, and if not, why.

use fnsmith_object::{Object, Workload, items, selector::Selector, text};
use serde_json::Value;

use super::{report::Report, subject::Subject};

/// The cause and the remedy, for a pod that is not ready.
fn trouble(pod: &Value) -> Option<(String, String)> {
    let status = pod.status();
    if pod.true_condition("Ready").is_some() {
        return None;
    }
    let id = pod.id();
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
    Some(match pod.condition("PodScheduled").filter(|scheduled| scheduled["status"] == "False") {
        Some(refusal) => (
            format!("is not scheduled: {}", text(&refusal["message"])),
            "change its constraints, tolerations or requests, or add a node".into(),
        ),
        None if status["phase"] == "Running" => ("runs, and fails its readiness probe".into(), kubectl("logs")),
        None => (format!("is {}", text(&status["phase"])), kubectl("describe pod")),
    })
}

pub(super) fn check(subject: &Subject<'_>, report: &mut Report) -> anyhow::Result<()> {
    let remote = subject.remote;
    let resources =
        subject.rendered.iter().filter(|_| !subject.is_whole_fleet).flat_map(|rendered| &rendered.resources);
    for id in resources.filter_map(Workload::of).map(|workload| workload.object.id()) {
        let Some(workload) = remote.wait(remote.api.object(&id))? else {
            report.fail(format!("{id} does not exist"), "see the findings above");
            continue;
        };
        let selector: Selector = serde_json::from_value(workload.spec()["selector"].clone())?;
        let mut pods = remote.list("v1", "Pod", &id.namespace, Some(&selector.to_string()))?;
        pods.retain(|pod| !pod.is_being_deleted());
        if workload.replicas() == Some(0) {
            report.warn(format!("{id} is scaled to zero"), "fnsmith leaves that to its scaler; scale it up to run it");
        } else if pods.is_empty() {
            let describe = format!("kubectl -n {} describe {} {}", id.namespace, id.kind.to_lowercase(), id.name);
            report.fail(format!("{id} has no pods"), format!("see `{describe}`"));
        }
        for pod in &pods {
            if let Some((cause, remedy)) = trouble(pod) {
                report.fail(format!("the pod {} {cause}", pod.name()), remedy);
            }
        }
        report.else_ok(format!("ready: {}", pods.len()));
    }
    Ok(())
}
