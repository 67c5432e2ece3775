//! Why a workload's pods are not made, placed or started.

use std::time::Duration;

use fnsmith_object::{Object, Reason, Workload, text};
use jiff::Timestamp;
use serde_json::Value;

use super::{container, pods::Pods, times};

/// A pod that was evicted stays around for good, long after it was replaced.
const FAILED_POD_COUNTS_FOR: Duration = Duration::from_secs(600);

pub(super) struct Fault {
    pub(super) reason: Reason,
    /// It follows the workload's name, and is the same for every pod with this fault.
    pub(super) message: String,
    pub(super) detail: Option<String>,
    /// How often in a row a container has ended, counted up to 2.
    pub(super) ends: u8,
}

impl Fault {
    /// `said` is what Kubernetes says of `pod`.
    pub(super) fn of_pod(pod: &Value, reason: Reason, message: &str, said: &str) -> Self {
        let message = message.replace(pod.name(), "POD").replace(pod.uid(), "UID");
        Self { reason, message, detail: Some(format!("the pod {}: {}", pod.name(), said.trim())), ends: 0 }
    }

    pub(super) fn is_crash_loop(&self) -> bool {
        self.ends > 1
    }

    /// The pods that there are work, and a node or a quota has no place for more.
    pub(super) fn is_lack_of_room(&self) -> bool {
        matches!(self.reason, Reason::Unschedulable | Reason::PodsNotCreated)
    }
}

/// The fault that best explains what the workload lacks. Once it `is_overdue`, a slow start is one too.
pub(super) fn find(workload: Workload<'_>, pods: &Pods, is_overdue: bool) -> Option<Fault> {
    let mut faults = pods.telling.iter().filter_map(|pod| of_pod(pod, &pods.events_of(pod), pods.read_at, is_overdue));
    faults.next().or_else(|| refusal(workload, pods))
}

/// Orders pods by how much they are likely to tell, the most first.
pub(super) fn rank(pod: &Value, now: Timestamp) -> u8 {
    match of_pod(pod, &[], now, false) {
        Some(fault) if fault.is_crash_loop() => 0,
        Some(fault) if fault.is_lack_of_room() || fault.reason == Reason::PodFailed => 3,
        Some(_) => 1,
        None if is_starting(pod) => 2,
        None => 4,
    }
}

/// Only events tell of a volume that does not mount, and of a probe's answers.
pub(super) fn events_may_explain(pod: &Value, now: Timestamp) -> bool {
    match of_pod(pod, &[], now, false) {
        Some(fault) => matches!(fault.reason, Reason::ContainerCrashed | Reason::ProbeFailed),
        None => is_starting(pod),
    }
}

fn is_starting(pod: &Value) -> bool {
    pod.spec()["nodeName"].is_string() && pod.status()["phase"] != "Failed" && pod.true_condition("Ready").is_none()
}

/// Why the workload's controller cannot create pods, as under a quota or Pod Security.
fn refusal(workload: Workload<'_>, pods: &Pods) -> Option<Fault> {
    let object = workload.object;
    let progressing = object.condition("Progressing");
    let said = object
        .true_condition("ReplicaFailure")
        .or(progressing.filter(|condition| condition["reason"] == "ReplicaSetCreateError"))
        .or_else(|| pods.events_of(object).into_iter().find(|event| event["reason"] == "FailedCreate"))
        .filter(|_| workload.is_observed())?;
    let message = format!("cannot create pods: {}", text(&said["message"]));
    Some(Fault { reason: Reason::PodsNotCreated, message, detail: None, ends: 0 })
}

fn of_pod(pod: &Value, events: &[&Value], now: Timestamp, is_overdue: bool) -> Option<Fault> {
    if pod.status()["phase"] == "Failed" {
        return failure(pod, now);
    }
    container::fault(pod, events, now, is_overdue).or_else(|| unscheduled(pod)).or_else(|| setup_failure(pod, events))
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
