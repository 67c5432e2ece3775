use fnsmith_sdk::merge;
use serde_json::json;

use super::{Readiness::*, *};
use crate::rollout::pod_log::PodLog;

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + second).unwrap()
}

/// It was made at 0, started at 1 and has been ready since 3.
fn pod(container: Value, patch: Value) -> Value {
    let mut status = json!({"name": "f", "ready": true, "restartCount": 0, "state": {"running": {"startedAt": at(1)}}});
    merge(&mut status, &container);
    let mut pod = json!({
        "metadata": {"name": "p", "uid": "1", "creationTimestamp": at(0), "ownerReferences": [{"uid": "set", "controller": true}]},
        "status": {"conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": at(3)}], "containerStatuses": [status]},
    });
    merge(&mut pod, &patch);
    pod
}

fn unready(since: i64) -> Value {
    json!({"status": {"conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": at(since)}]}})
}

fn ended(restarts: u32, reason: &str, began: i64, ended: i64) -> Value {
    let end = json!({"reason": reason, "exitCode": 0, "startedAt": at(began), "finishedAt": at(ended)});
    json!({"restartCount": restarts, "lastState": {"terminated": end}})
}

fn record(pod: &Value) -> PodRecord {
    ListedPod::of(pod, at(900)).unwrap().record
}

#[test]
fn only_what_the_pod_itself_did_counts_against_it() {
    let init = |spec: Value| json!({"spec": {"initContainers": [spec]}, "status": {"initContainerStatuses": [{"name": "i", "restartCount": 1}]}});
    let unplaced = json!({"status": {"phase": "Pending", "containerStatuses": null, "conditions": [{"type": "PodScheduled", "status": "False"}]}});
    let mut rebooted = ended(1, "Unknown", 1, 50);
    rebooted["ready"] = false.into();
    for (pod, readiness, ends) in [
        (pod(json!({}), json!({})), Ready, 0),
        (pod(json!({"ready": false}), unready(0)), Starting, 0),
        (pod(json!({"ready": false}), unready(20)), Lost, 0),
        (pod(json!({}), unready(20)), Displaced, 0),
        (pod(rebooted, unready(50)), Displaced, 0),
        (pod(ended(3, "Unknown", 1, 50), json!({})), Ready, 2),
        (pod(json!({}), unplaced), Displaced, 0),
        (pod(ended(1, "Completed", 1, 6), json!({})), Ready, 1),
        (
            pod(json!({"ready": false, "state": {"running": null, "terminated": {"exitCode": 1}}}), unready(6)),
            Starting,
            1,
        ),
        (pod(json!({}), json!({"status": {"phase": "Failed", "reason": "Evicted"}})), Evicted, 0),
        (pod(json!({}), json!({"status": {"phase": "Failed", "reason": "OutOfcpu"}})), Displaced, 0),
        (pod(json!({}), init(json!({"name": "i"}))), Ready, 0),
        (pod(json!({}), init(json!({"name": "i", "restartPolicy": "Always"}))), Ready, 1),
    ] {
        let record = record(&pod);
        assert_eq!((record.readiness, record.ends), (readiness, ends), "{pod}");
        assert!(ends == 0 || record.fault.is_some(), "{pod}");
    }
}

#[test]
fn a_restart_of_the_node_is_no_failure_whatever_comes_before_or_after_it() {
    for (reasons, failures) in [
        (&["Unknown"][..], 0),
        (&["Unknown", "Unknown"], 0),
        (&["Unknown", "Error"], 1),
        (&["Error", "Unknown", "Error"], 2),
    ] {
        let mut log = PodLog::default();
        for (restarts, reason) in (1..).zip(reasons) {
            let end = i64::from(restarts) * 10;
            let current = vec![record(&pod(ended(restarts, reason, end - 5, end), json!({})))];
            log.add(PodReading::Listed { current, blockers: Vec::new() }, at(0), at(end + 1));
        }
        assert_eq!(log.failures(), failures, "{reasons:?}");
    }
}

#[test]
fn a_pod_that_is_deleted_or_drained_has_no_record() {
    let drained = json!({"status": {"conditions": [{"type": "DisruptionTarget", "status": "True"}]}});
    for patch in [json!({"metadata": {"deletionTimestamp": at(9)}}), drained] {
        assert!(ListedPod::of(&pod(ended(3, "Error", 1, 6), patch), at(10)).is_none());
    }
}

#[test]
fn an_older_pod_answers_only_for_ends_after_the_move() {
    let record = record(&pod(ended(7, "Error", 100, 200), json!({})));
    assert_eq!([0, 50, 150, 250].map(|moved| record.ends_since(at(moved))), [7, 2, 1, 0]);
}

#[test]
fn a_stateful_set_is_blocked_by_its_old_pods_that_are_not_ready() {
    let set = json!({"kind": "StatefulSet", "spec": {"template": {"spec": {"containers": []}}}, "status": {"updateRevision": "good"}});
    let owner = PodOwner::of(Workload::of(&set).unwrap());
    let listed = |name: &str, revision: &str, mut patch: Value| {
        patch["metadata"] = json!({"name": name, "labels": {"controller-revision-hash": revision}});
        (&owner, ListedPod::of(&pod(json!({"ready": false}), patch), at(9)).unwrap())
    };
    let pods = [listed("a", "good", unready(0)), listed("b", "bad", json!({})), listed("c", "bad", unready(0))];
    let PodReading::Listed { current, blockers } = PodReading::of(pods) else { panic!() };
    assert_eq!((current.len(), blockers), (1, vec![PodName { name: "c".into(), uid: "1".into() }]));
}
