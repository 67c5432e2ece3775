//! Workloads, pods and events for the tests of health, worded as a real kubelet words them.

use fnsmith_object::Workload;
use fnsmith_sdk::merge;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Pods, Progress, WorkloadState, judge};

pub(super) fn at(second: i64) -> Timestamp {
    Timestamp::from_second(1_000_000_000 + second).unwrap()
}

pub(super) fn time(second: i64) -> String {
    at(second).to_string()
}

pub(super) fn with(mut object: Value, patch: Value) -> Value {
    merge(&mut object, &patch);
    object
}

/// Its template was written at second 0, and its controller has seen that.
pub(super) fn deployment(wanted: i64, [all, updated, available]: [i64; 3]) -> Value {
    let ours = json!({"manager": "fnsmith", "time": time(0), "fieldsV1": {"f:spec": {"f:template": {}}}});
    let annotations = json!({"deployment.kubernetes.io/revision": "2"});
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment",
        "metadata": {"name": "f", "uid": "workload", "generation": 2, "annotations": annotations, "managedFields": [ours]},
        "spec": {"replicas": wanted, "template": {"spec": {"containers": [{"name": "c"}]}}},
        "status": {"observedGeneration": 2, "replicas": all, "updatedReplicas": updated, "availableReplicas": available},
    })
}

pub(super) fn stateful_set(wanted: i64, counts: [i64; 3]) -> Value {
    let revisions = json!({"currentRevision": "old", "updateRevision": "new"});
    with(deployment(wanted, counts), json!({"kind": "StatefulSet", "status": revisions}))
}

/// A Deployment whose roll has finished.
pub(super) fn rolled(wanted: i64, available: i64) -> Value {
    let finished = json!({"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"});
    with(deployment(wanted, [wanted, wanted, available]), json!({"status": {"conditions": [finished]}}))
}

/// A pod of the current ReplicaSet that has not been ready since second 0.
pub(super) fn pod(container: Value) -> Value {
    let probe = json!({"httpGet": {"path": "/ready"}, "periodSeconds": 2, "failureThreshold": 3, "timeoutSeconds": 1});
    let ready = json!({"type": "Ready", "status": if container["ready"] == true { "True" } else { "False" }, "lastTransitionTime": time(0)});
    json!({
        "metadata": {"name": "f-abcde", "uid": "pod-uid", "ownerReferences": [{"uid": "set-2", "controller": true}]},
        "spec": {"nodeName": "n", "containers": [{"name": "c", "image": "app:2", "readinessProbe": probe}]},
        "status": {"phase": "Pending", "conditions": [ready], "containerStatuses": [with(json!({"name": "c"}), container)]},
    })
}

pub(super) fn waiting(reason: &str, message: &str) -> Value {
    json!({"state": {"waiting": {"reason": reason, "message": message}}})
}

pub(super) fn running(since: i64) -> Value {
    json!({"state": {"running": {"startedAt": time(since)}}})
}

/// A container's last run, and how often it has been restarted.
pub(super) fn ended(reason: &str, code: i64, [from, to]: [i64; 2], restarts: i64) -> Value {
    let end = json!({"reason": reason, "exitCode": code, "startedAt": time(from), "finishedAt": time(to)});
    json!({"restartCount": restarts, "lastState": {"terminated": end}})
}

pub(super) fn unschedulable(message: &str) -> Value {
    let refusal = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message});
    let mut pod = with(pod(json!({})), json!({"spec": {"nodeName": null}}));
    pod["status"] = json!({"phase": "Pending", "conditions": [refusal]});
    pod
}

pub(super) fn event(reason: &str, message: &str) -> Value {
    json!({"involvedObject": {"uid": "pod-uid"}, "reason": reason, "message": message, "lastTimestamp": time(50)})
}

/// One process's looks at one workload.
#[derive(Default)]
pub(super) struct Watcher(Option<Progress>);

impl Watcher {
    /// A process that starts while the Function's status says `Stalled`.
    pub(super) fn after_stall(object: &Value) -> Self {
        Self(Some(Progress::recall(Workload::of(object).unwrap(), true)))
    }

    /// Pods and events are given to the judge only when it asks for them, as the operator does.
    pub(super) fn look(&mut self, object: &Value, pods: &[Value], events: &[Value], second: i64) -> WorkloadState {
        let workload = Workload::of(object).unwrap();
        let progress = self.0.get_or_insert_with(|| Progress::recall(workload, false));
        let wait = progress.observe(workload, at(second));
        let mut read = Pods::default();
        if progress.wants_pods(workload) {
            let replica_sets = ["1", "2"].map(|revision| {
                let annotations = json!({"deployment.kubernetes.io/revision": revision});
                let owner = json!({"uid": "workload", "controller": true});
                json!({"metadata": {"uid": format!("set-{revision}"), "annotations": annotations, "ownerReferences": [owner]}})
            });
            read = Pods::new(workload, pods.to_vec(), &replica_sets, at(second));
            for uid in read.events_wanted(workload) {
                read.add_events(events.iter().filter(|event| event["involvedObject"]["uid"] == uid).cloned().collect());
            }
        }
        let state = judge(workload, &read, wait);
        progress.conclude(workload, &state);
        state
    }

    /// The state and its reason, such as `Waiting Progressing`.
    pub(super) fn sees(&mut self, object: &Value, pods: &[Value], second: i64) -> String {
        let state = self.look(object, pods, &[], second);
        let name: String = format!("{state:?}").chars().take_while(char::is_ascii_alphabetic).collect();
        state.trouble().map_or(name.clone(), |trouble| format!("{name} {}", trouble.cause.reason))
    }
}
