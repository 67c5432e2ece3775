//! Why one pod is not placed, set up or started.

use std::time::Duration;

use fnsmith_object::{Object, Reason, items, text};
use jiff::Timestamp;
use serde_json::Value;

use super::{
    container,
    fault::Fault,
    times::{self, Look},
};

/// A pod that was evicted stays around for good, long after it was replaced.
const FAILED_POD_COUNTS_FOR: Duration = Duration::from_secs(600);
/// Most pods have their volumes and their sandbox within this.
const TIME_TO_SET_UP: Duration = Duration::from_secs(10);

/// Orders pods by how much they are likely to tell, the most first.
pub(super) fn rank(pod: &Value, look: Look) -> u8 {
    match fault(pod, &[], look) {
        Some(fault) if fault.is_crash_loop() => 0,
        Some(fault) if fault.reason.is_lack_of_room() || fault.reason == Reason::PodFailed => 3,
        Some(_) => 1,
        None if is_starting(pod) => 2,
        None => 4,
    }
}

/// Only events tell of a volume that does not mount, and of a probe's answers.
pub(super) fn events_may_explain(pod: &Value, look: Look) -> bool {
    match fault(pod, &[], look) {
        Some(fault) => matches!(fault.reason, Reason::ContainerCrashed | Reason::ProbeFailed),
        None => is_starting(pod) && is_slow_to_set_up(pod, look.now),
    }
}

fn is_slow_to_set_up(pod: &Value, now: Timestamp) -> bool {
    let statuses = ["initContainerStatuses", "containerStatuses"].map(|key| items(&pod.status()[key]));
    let none_has_run = statuses.into_iter().flatten().all(|status| status["state"]["waiting"].is_object());
    let created = times::read(&pod.metadata()["creationTimestamp"]).unwrap_or_default();
    none_has_run && times::between(created, now) >= TIME_TO_SET_UP
}

fn is_starting(pod: &Value) -> bool {
    pod.spec()["nodeName"].is_string() && pod.status()["phase"] != "Failed" && pod.true_condition("Ready").is_none()
}

pub(super) fn fault(pod: &Value, events: &[&Value], look: Look) -> Option<Fault> {
    if pod.status()["phase"] == "Failed" {
        return failure(pod, look.now);
    }
    container::fault(pod, events, look).or_else(|| unscheduled(pod)).or_else(|| setup_failure(pod, events))
}

/// The kubelet has evicted the pod for its own limits, or would not admit it.
fn failure(pod: &Value, now: Timestamp) -> Option<Fault> {
    let unready = pod.condition("Ready").and_then(|ready| times::read(&ready["lastTransitionTime"]));
    let ended = unready.or_else(|| times::read(&pod.metadata()["creationTimestamp"]))?;
    let reason = pod.status()["reason"].as_str()?;
    let message = format!("has a pod that its node ended as {reason}; see `kubectl describe pod`");
    let fault = Fault::of_pod(pod, Reason::PodFailed, &message, text(&pod.status()["message"]));
    (times::between(ended, now) < FAILED_POD_COUNTS_FOR).then_some(fault)
}

fn unscheduled(pod: &Value) -> Option<Fault> {
    let refusal = pod.condition("PodScheduled").filter(|scheduled| scheduled["reason"] == "Unschedulable")?;
    let said = text(&refusal["message"]);
    let objections = without_node_counts(said);
    // The scheduler, not the kubelet, is the one to miss a claim.
    if said.to_lowercase().contains("persistentvolumeclaim") {
        let message = format!("cannot mount a volume: {objections}; create or correct the claim");
        return Some(Fault::of_pod(pod, Reason::MountFailed, &message, said));
    }
    let remedy = "change its constraints, tolerations or requests, or add a node";
    Some(Fault::of_pod(
        pod,
        Reason::Unschedulable,
        &format!("has a pod that no node fits: {objections}; {remedy}"),
        said,
    ))
}

/// The scheduler writes `0/3 nodes are available: 1 Insufficient cpu, 2 node(s) were unschedulable. preemption: ...`.
fn without_node_counts(said: &str) -> String {
    let list = said.split_once("available: ").map_or(said, |(_, list)| list);
    let list = list.split(". ").next().unwrap_or_default().trim_end_matches('.');
    let mut objections: Vec<_> =
        list.split(", ").map(|one| one.trim_start_matches(|c: char| c.is_ascii_digit()).trim_start()).collect();
    objections.sort_unstable();
    objections.join(", ")
}

/// What keeps the kubelet from even pulling the images.
fn setup_failure(pod: &Value, events: &[&Value]) -> Option<Fault> {
    let said = |reasons: &[&str]| {
        let matching = events.iter().filter(|event| reasons.contains(&text(&event["reason"])));
        // The least and not the newest, since several volumes may take turns.
        matching.map(|event| text(&event["message"])).min()
    };
    // An early failure that has passed leaves its event behind.
    if pod.status()["phase"] != "Pending" || said(&["Pulling", "Pulled"]).is_some() {
        return None;
    }
    if let Some(said) = said(&["FailedCreatePodSandBox"]) {
        let message = "has a pod whose sandbox or network cannot be set up; see `kubectl describe pod`";
        return Some(Fault::of_pod(pod, Reason::ContainerNotStarted, message, said));
    }
    let said = said(&["FailedMount", "FailedAttachVolume"])?;
    let message = format!("cannot mount a volume: {said}; create or correct what it names");
    Some(Fault::of_pod(pod, Reason::MountFailed, &message, said))
}
