//! What was read of a workload's pods, and which of them count.

use fnsmith_object::{Object, Reason, Workload, text};
use jiff::Timestamp;
use serde_json::Value;

use super::{
    fault::Fault,
    pod,
    times::{self, Look},
};

/// On a Deployment and its ReplicaSets, it numbers the templates.
pub(crate) const REVISION_ANNOTATION: &str = "deployment.kubernetes.io/revision";

/// The default stands for pods that were not read.
#[derive(Default)]
pub struct Pods {
    /// The one that most likely shows a fault comes first.
    telling: Vec<Value>,
    look: Look,
    events: Vec<Value>,
    are_forbidden: bool,
}

impl Pods {
    /// `pods` and `replica_sets` are all that the workload's selector matches. Without ReplicaSets, every
    /// pod of a Deployment is taken for a new one.
    pub fn new(workload: Workload<'_>, pods: Vec<Value>, replica_sets: &[Value], now: Timestamp) -> Self {
        // Half, so that a failing probe is named by the time of the deadline.
        let look = Look { now, longest_start: times::deadline(workload) / 2 };
        let mut telling = telling(workload, pods, replica_sets);
        telling.sort_by_cached_key(|pod| (pod::rank(pod, look), pod.name().to_owned()));
        Self { telling, look, ..Self::default() }
    }

    pub fn forbidden() -> Self {
        Self { are_forbidden: true, ..Self::default() }
    }

    pub fn are_forbidden(&self) -> bool {
        self.are_forbidden
    }

    /// The uids of the objects whose events may say more. A search of events is costly, so there are two at most.
    pub fn events_wanted(&self, workload: Workload<'_>) -> Vec<String> {
        let pod = self.telling.first().filter(|pod| pod::events_may_explain(pod, self.look));
        // A StatefulSet says only in an event that its pods are refused.
        let lacks_pods = workload.object.kind() == "StatefulSet" && workload.pods().all < workload.wanted();
        let set = lacks_pods.then_some(workload.object);
        pod.into_iter().chain(set).map(|object| object.uid().to_owned()).collect()
    }

    pub fn add_events(&mut self, events: Vec<Value>) {
        self.events.extend(events);
    }

    /// The fault that best explains what the workload lacks.
    pub(super) fn fault(&self, workload: Workload<'_>) -> Option<Fault> {
        let of_pod = |pod| pod::fault(pod, &self.events_of(pod), self.look);
        self.telling.iter().find_map(of_pod).or_else(|| self.refusal(workload))
    }

    /// Why the workload's controller cannot create pods, as under a quota or Pod Security.
    fn refusal(&self, workload: Workload<'_>) -> Option<Fault> {
        let object = workload.object;
        let progressing = object.condition("Progressing");
        let said = object
            .true_condition("ReplicaFailure")
            .or(progressing.filter(|condition| condition["reason"] == "ReplicaSetCreateError"))
            .or_else(|| self.events_of(object).into_iter().find(|event| event["reason"] == "FailedCreate"))?;
        let message = format!("cannot create pods: {}", text(&said["message"]));
        Some(Fault { reason: Reason::PodsNotCreated, message, detail: None, crash: None })
    }

    /// The newest comes first.
    fn events_of(&self, object: &Value) -> Vec<&Value> {
        let mut events: Vec<_> =
            self.events.iter().filter(|event| event["involvedObject"]["uid"] == object.uid()).collect();
        events.sort_by_key(|event| std::cmp::Reverse(text(&event["lastTimestamp"])));
        events
    }
}

/// The pods that say something about the present template. Old ones may fail for a cause that it mends.
fn telling(workload: Workload<'_>, mut pods: Vec<Value>, replica_sets: &[Value]) -> Vec<Value> {
    pods.retain(|pod| !pod.is_being_deleted() && pod.true_condition("DisruptionTarget").is_none());
    let object = workload.object;
    let is_held_back = !workload.rolls_by_itself();
    if object.kind() == "Deployment" {
        let is_current = |set: &&Value| set.annotation(REVISION_ANNOTATION) == object.annotation(REVISION_ANNOTATION);
        let own = replica_sets.iter().filter(|set| controls(object, set));
        let sets: Vec<_> = own.filter(|set| is_held_back || is_current(set)).collect();
        pods.retain(|pod| replica_sets.is_empty() || sets.iter().any(|set| controls(set, pod)));
        return pods;
    }
    pods.retain(|pod| controls(object, pod));
    let is_current = |pod: &Value| pod.label("controller-revision-hash") == object.status()["updateRevision"].as_str();
    // While no new pod is on its way, it is a broken old one that holds a StatefulSet up.
    if !is_held_back && pods.iter().any(|pod| is_current(pod) && pod.true_condition("Ready").is_none()) {
        pods.retain(is_current);
    }
    pods
}

fn controls(owner: &Value, object: &Value) -> bool {
    object.controller().is_some_and(|controller| controller.uid == owner.uid())
}
