use std::time::Duration;

use fnsmith_object::Workload;
use fnsmith_sdk::list;
use serde_json::{Value, json};

use super::{Pods, Progress, Wait, judge, samples::*};

/// As a process sees it that has just started.
fn first_sight(object: &Value, pods: &[Value], second: i64) -> String {
    Watcher::default().sees(object, pods, second)
}

fn unobserved(object: Value) -> Value {
    with(object, json!({"metadata": {"generation": 3}}))
}

fn edited(object: Value) -> Value {
    with(object, json!({"spec": {"template": {"spec": {"hostname": "edited"}}}}))
}

fn status_written(mut object: Value, second: i64) -> Value {
    list(&mut object["metadata"]["managedFields"]).push(json!({"subresource": "status", "time": time(second)}));
    object
}

#[test]
fn the_deadline_counts_from_the_last_new_high() {
    for workload in [deployment, stateful_set] {
        let mut watcher = Watcher::default();
        let mut sees = |available, second| watcher.sees(&workload(3, [3, 3, available]), &[], second);
        // A pod that comes and goes is no progress.
        for (available, second) in [(0, 0), (1, 500), (0, 600), (1, 1000), (1, 1099)] {
            assert_eq!(sees(available, second), "Waiting Progressing", "at {second}");
        }
        assert_eq!(sees(1, 1100), "Stalled ProgressDeadlineExceeded");
        assert_eq!(sees(2, 1200), "Waiting Progressing");
        assert_eq!(sees(3, 1300), "Available");
    }
}

#[test]
fn a_restart_neither_resets_the_deadline_nor_brings_it_forward() {
    let stuck = status_written(deployment(1, [2, 1, 1]), 590);
    assert_eq!(first_sight(&stuck, &[], 599), "Waiting Progressing");
    assert_eq!(first_sight(&stuck, &[], 600), "Stalled ProgressDeadlineExceeded");
    let slow = status_written(stateful_set(5, [5, 4, 4]), 590);
    assert_eq!(first_sight(&slow, &[], 1189), "Waiting Progressing");
    assert_eq!(first_sight(&slow, &[], 1190), "Stalled ProgressDeadlineExceeded");

    let mut down = status_written(rolled(1, 0), 5500);
    list(&mut down["status"]["conditions"])
        .push(json!({"type": "Available", "status": "False", "lastTransitionTime": time(5000)}));
    assert_eq!(first_sight(&down, &[], 5599), "Waiting Progressing");
    assert_eq!(first_sight(&down, &[], 5600), "Stalled ProgressDeadlineExceeded");
    let resumed = json!({"type": "Progressing", "status": "True", "lastTransitionTime": time(5000)});
    let resumed = with(deployment(1, [2, 1, 1]), json!({"status": {"conditions": [resumed]}}));
    assert_eq!(first_sight(&resumed, &[], 5599), "Waiting Progressing");
    // A scaler's write leaves no time behind.
    assert_eq!(first_sight(&unobserved(rolled(1, 0)), &[], 9000), "Waiting Progressing");
}

#[test]
fn each_kind_can_set_its_deadline() {
    let own = with(deployment(1, [1, 1, 0]), json!({"spec": {"progressDeadlineSeconds": 20}}));
    let annotations = json!({"fnsmith.dev/progress-deadline-seconds": "20"});
    let annotated = with(stateful_set(1, [1, 1, 0]), json!({"metadata": {"annotations": annotations}}));
    for workload in [own, annotated] {
        assert_eq!(first_sight(&workload, &[], 19), "Waiting Progressing");
        assert_eq!(first_sight(&workload, &[], 20), "Stalled ProgressDeadlineExceeded");
    }
}

#[test]
fn a_deployments_own_verdict_counts_only_if_it_is_newer_than_the_template() {
    let judged_at = |second| {
        let verdict =
            json!({"type": "Progressing", "reason": "ProgressDeadlineExceeded", "lastUpdateTime": time(second)});
        first_sight(&with(deployment(1, [2, 1, 1]), json!({"status": {"conditions": [verdict]}})), &[], 10)
    };
    assert_eq!([judged_at(-5), judged_at(5)], ["Waiting Progressing", "Stalled ProgressDeadlineExceeded"]);
}

#[test]
fn a_rollback_at_the_deadline_has_a_whole_deadline_of_its_own() {
    let mut watcher = Watcher::default();
    assert_eq!(watcher.sees(&edited(deployment(1, [2, 1, 1])), &[], 600), "Stalled ProgressDeadlineExceeded");
    // The controller's clock runs on, so its verdict on the bad roll comes after the old template is back.
    let verdict = json!({"type": "Progressing", "reason": "ProgressDeadlineExceeded", "lastUpdateTime": time(601)});
    let mut back = with(deployment(1, [2, 1, 1]), json!({"status": {"conditions": [verdict]}}));
    back["metadata"]["managedFields"][0]["time"] = json!(time(600));
    assert_eq!(watcher.sees(&back, &[], 601), "Waiting Progressing");
    assert_eq!(watcher.sees(&back, &[], 1200), "Waiting Progressing");
    assert_eq!(watcher.sees(&back, &[], 1201), "Stalled ProgressDeadlineExceeded");
}

#[test]
fn counts_that_are_not_yet_updated_are_believed_only_for_the_same_template() {
    let mut watcher = Watcher::default();
    assert_eq!(watcher.sees(&rolled(1, 1), &[], 9000), "Available");
    assert_eq!(watcher.sees(&unobserved(rolled(1, 1)), &[], 9001), "Available");
    let changed = edited(unobserved(rolled(1, 1)));
    assert_eq!(watcher.sees(&changed, &[], 9002), "Waiting Progressing");
    assert_eq!(watcher.sees(&changed, &[], 9602), "Stalled ProgressDeadlineExceeded");
}

#[test]
fn a_roll_by_recreation_is_not_taken_for_finished_between_its_old_and_new_pods() {
    let mut watcher = Watcher::default();
    watcher.sees(&rolled(2, 2), &[], 0);
    let between = with(rolled(2, 0), json!({"status": {"replicas": 0, "updatedReplicas": 0}}));
    watcher.sees(&edited(between), &[], 1);
    let updating = json!({"type": "Progressing", "status": "True", "reason": "ReplicaSetUpdated"});
    let short = edited(with(deployment(2, [2, 2, 1]), json!({"status": {"conditions": [updating]}})));
    watcher.sees(&short, &[], 2);
    assert_eq!(watcher.sees(&short, &[unschedulable("")], 602), "Stalled Unschedulable");
}

#[test]
fn a_workload_that_is_woken_has_a_whole_deadline() {
    let mut watcher = Watcher::default();
    assert_eq!(watcher.sees(&rolled(0, 0), &[], 0), "Idle");
    assert_eq!(watcher.sees(&rolled(1, 0), &[], 9000), "Waiting Progressing");
    assert_eq!(watcher.sees(&rolled(1, 0), &[], 9600), "Stalled ProgressDeadlineExceeded");
}

#[test]
fn a_workload_that_is_held_back_follows_its_available_pods_and_has_no_deadline() {
    let holds = [
        json!({"paused": true}),
        json!({"updateStrategy": {"type": "OnDelete"}}),
        json!({"updateStrategy": {"rollingUpdate": {"partition": 1}}}),
    ];
    for hold in holds {
        let held = |available| with(deployment(2, [2, 0, available]), json!({"spec": hold}));
        let mut watcher = Watcher::default();
        assert_eq!(watcher.sees(&held(2), &[], 5000), "Available");
        assert_eq!(watcher.sees(&held(0), &[], 6000), "Down PodsUnavailable");
        assert_eq!(watcher.sees(&held(0), &[], 9000), "Down PodsUnavailable");
        assert_eq!(watcher.sees(&deployment(2, [2, 0, 0]), &[], 9001), "Waiting Progressing");
    }
}

#[test]
fn after_a_roll_only_failing_pods_or_having_none_stalls() {
    let roomless = [unschedulable("0/1 nodes are available: 1 Insufficient cpu.")];
    assert_eq!(first_sight(&rolled(3, 2), &roomless, 9000), "Waiting Unschedulable");
    assert_eq!(first_sight(&rolled(3, 2), &[], 9000), "Waiting Progressing");
    assert_eq!(first_sight(&rolled(3, 0), &roomless, 9000), "Stalled Unschedulable");
    assert_eq!(first_sight(&deployment(3, [3, 3, 2]), &roomless, 9000), "Stalled Unschedulable");
    assert_eq!(first_sight(&rolled(3, 2), &[pod(running(8999))], 9000), "Waiting Progressing");
    let unpulled = [pod(waiting("ErrImagePull", ""))];
    assert_eq!(first_sight(&rolled(3, 2), &unpulled, 100), "Waiting ImagePullFailed");
    assert_eq!(first_sight(&rolled(3, 2), &unpulled, 9000), "Stalled ImagePullFailed");
}

#[test]
fn a_pod_that_is_ready_between_its_crashes_stays_stalled_until_it_lasts() {
    let mut watcher = Watcher::default();
    let mut sees = |available: i64, state: Value, last_run, restarts, second| {
        let container = with(with(state, ended("Completed", 0, last_run, restarts)), json!({"ready": available == 1}));
        watcher.sees(&status_written(rolled(1, available), second), &[pod(container)], second)
    };
    assert_eq!(sees(0, running(6), [0, 5], 1, 6), "Waiting ContainerCrashed");
    assert_eq!(sees(1, running(6), [0, 5], 1, 8), "Waiting ContainerCrashed");
    assert_eq!(sees(0, waiting("CrashLoopBackOff", ""), [6, 11], 1, 12), "Stalled ContainerCrashed");
    assert_eq!(sees(1, running(21), [6, 11], 2, 35), "Stalled ContainerCrashed");
    assert_eq!(sees(1, running(21), [6, 11], 2, 36), "Available");
    // One crash after a long run is over as soon as the pod is ready.
    assert_eq!(sees(0, running(9001), [21, 9000], 3, 9001), "Waiting ContainerCrashed");
    assert_eq!(sees(1, running(9001), [21, 9000], 3, 9007), "Available");
}

#[test]
fn a_pod_that_is_ready_after_its_crashes_starts_no_stall_and_a_restart_ends_none() {
    let crashes = || ended("Error", 1, [10, 11], 2);
    let recovered = [pod(with(with(running(30), crashes()), json!({"ready": true})))];
    let mut watcher = Watcher::default();
    let backing_off = [pod(with(waiting("CrashLoopBackOff", ""), crashes()))];
    assert_eq!(watcher.sees(&deployment(1, [1, 1, 0]), &backing_off, 20), "Waiting ContainerCrashed");
    assert_eq!(watcher.sees(&rolled(1, 1), &recovered, 32), "Waiting ContainerCrashed");
    assert_eq!(watcher.sees(&rolled(1, 1), &recovered, 41), "Available");
    assert_eq!(Watcher::after_stall(&rolled(1, 1)).sees(&rolled(1, 1), &recovered, 32), "Stalled ContainerCrashed");
}

#[test]
fn a_scale_does_not_change_why_a_workload_is_stalled() {
    let mut watcher = Watcher::default();
    let unpulled = [pod(waiting("ErrImagePull", ""))];
    for workload in [deployment(1, [2, 1, 1]), unobserved(deployment(2, [2, 1, 1]))] {
        assert_eq!(watcher.sees(&workload, &unpulled, 700), "Stalled ImagePullFailed");
    }
}

#[test]
fn a_failing_probe_is_named_by_a_short_deadline_and_a_fresh_container_is_not_blamed() {
    let hasty = with(deployment(1, [1, 1, 0]), json!({"spec": {"progressDeadlineSeconds": 20}}));
    assert_eq!(first_sight(&hasty, &[pod(running(5))], 20), "Stalled ProbeFailed");
    assert_eq!(first_sight(&hasty, &[pod(running(99))], 100), "Stalled ProgressDeadlineExceeded");
}

#[test]
fn refused_pods_stall_early_only_if_there_is_no_other() {
    let refused = |counts| {
        let failure = json!({"type": "ReplicaFailure", "status": "True", "message": "exceeded quota"});
        with(deployment(1, counts), json!({"status": {"conditions": [failure]}}))
    };
    assert_eq!(first_sight(&refused([0, 0, 0]), &[], 29), "Waiting PodsNotCreated");
    assert_eq!(first_sight(&refused([0, 0, 0]), &[], 30), "Stalled PodsNotCreated");
    assert_eq!(first_sight(&refused([1, 0, 1]), &[], 599), "Waiting PodsNotCreated");
}

/// The reason and message for a rolling Deployment with this pod, at second 60.
fn named(pod: Value, events: &[Value]) -> String {
    let state = Watcher::default().look(&deployment(1, [2, 1, 1]), &[pod], events, 60);
    let cause = &state.trouble().unwrap().cause;
    format!("{}: {}", cause.reason, cause.message)
}

#[test]
fn each_fault_is_named() {
    let backing_off = |last_run| with(waiting("CrashLoopBackOff", "back-off 10s"), last_run);
    let creating = || pod(waiting("ContainerCreating", ""));
    let no_mount = event("FailedMount", "MountVolume.SetUp failed for volume \"v\" : configmap \"x\" not found");
    let killed = event("Killing", "Container c failed liveness probe, will be restarted");
    let named_user = "image has non-numeric user (app) (pod: \"f-abcde_ns(pod-uid)\", container: c)";
    let evicted = with(creating(), json!({"status": {"phase": "Failed", "reason": "Evicted"}}));
    let mut failing_init = creating();
    failing_init["status"]["initContainerStatuses"] =
        json!([with(backing_off(ended("Error", 2, [1, 2], 1)), json!({"name": "prepare"}))]);
    for (pod, events, expected) in [
        (
            pod(waiting("ErrImagePull", "not found")),
            vec![],
            "ImagePullFailed: Deployment f cannot pull the image `app:2`",
        ),
        (unschedulable("0/2 nodes are available: 2 Insufficient cpu."), vec![], "no node fits: Insufficient cpu;"),
        (
            unschedulable("0/1 nodes are available: persistentvolumeclaim \"d\" not found. preemption: no"),
            vec![],
            "MountFailed",
        ),
        (creating(), vec![no_mount.clone()], "MountFailed: Deployment f cannot mount a volume: MountVolume"),
        (pod(waiting("CreateContainerConfigError", named_user)), vec![], "ContainerConfigInvalid"),
        (pod(backing_off(ended("Error", 3, [1, 2], 1))), vec![], "crashes in the container `c` with exit code 3"),
        (pod(backing_off(ended("Completed", 0, [1, 2], 1))), vec![], "ContainerCrashed"),
        (failing_init, vec![], "crashes in the container `prepare` with exit code 2"),
        (pod(backing_off(ended("OOMKilled", 137, [1, 2], 1))), vec![], "OutOfMemory"),
        (pod(backing_off(ended("StartError", 128, [-99, 2], 1))), vec![], "ContainerNotStarted"),
        (pod(backing_off(ended("Error", 137, [1, 55], 1))), vec![killed.clone()], "fails the liveness probe"),
        (pod(backing_off(ended("Error", 137, [52, 55], 9))), vec![killed.clone()], "fails the liveness probe"),
        (pod(backing_off(ended("Error", 3, [52, 55], 9))), vec![killed], "exit code 3"),
        (
            pod(running(30)),
            vec![],
            "ProbeFailed: Deployment f fails the readiness probe of the container `c`, GET /ready",
        ),
        (evicted, vec![], "PodFailed"),
    ] {
        let named = named(pod, &events);
        assert!(named.contains(expected) && !named.contains("f-abcde"), "{expected} is not in {named}");
    }
}

#[test]
fn what_is_not_the_new_templates_fault_is_not_blamed_on_it() {
    let crashing = || pod(with(waiting("CrashLoopBackOff", ""), ended("Error", 1, [1, 2], 1)));
    let mut old = crashing();
    old["metadata"]["ownerReferences"][0]["uid"] = json!("set-1");
    let mut drained = crashing();
    list(&mut drained["status"]["conditions"]).push(json!({"type": "DisruptionTarget", "status": "True"}));
    let mut prepared = pod(waiting("PodInitializing", ""));
    prepared["status"]["initContainerStatuses"] =
        json!([{"name": "prepare", "state": {"terminated": {"exitCode": 0}}}]);
    let passed = [event("FailedMount", "failed to sync configmap cache"), event("Pulling", "")];
    for (pod, events) in [
        (old, &[][..]),
        (drained, &[]),
        (prepared, &[]),
        (with(crashing(), json!({"metadata": {"deletionTimestamp": time(50)}})), &[]),
        (pod(with(running(55), ended("Unknown", 255, [1, 50], 1))), &[]),
        (pod(running(31)), &[event("Unhealthy", "connection refused")]),
        (pod(waiting("ContainerCreating", "")), &passed),
    ] {
        assert!(named(pod.clone(), events).starts_with("Progressing"), "{pod}");
    }
}

#[test]
fn one_cause_has_one_message() {
    let pulls = ["ErrImagePull", "ImagePullBackOff"].map(|word| named(pod(waiting(word, word)), &[]));
    assert_eq!(pulls[0], pulls[1]);
    let refusals = [
        "0/3 nodes are available: 1 Insufficient cpu, 2 node(s) were unschedulable. preemption: 0/3 nodes are available",
        "0/14 nodes are available: 10 node(s) were unschedulable, 4 Insufficient cpu. no new claims to deallocate",
    ];
    let refusals = refusals.map(|message| named(unschedulable(message), &[]));
    assert_eq!(refusals[0], refusals[1]);
    let mut just_ended = ended("Error", 1, [40, 41], 2);
    just_ended["state"] = just_ended["lastState"].clone();
    let last_run = || ended("Error", 1, [40, 41], 2);
    let crashes =
        [just_ended, with(waiting("CrashLoopBackOff", "back-off 20s"), last_run()), with(running(59), last_run())];
    let crashes = crashes.map(|container| named(pod(container), &[]));
    assert!(crashes.iter().all(|crash| *crash == crashes[0]), "{crashes:?}");
}

#[test]
fn a_stateful_set_names_the_old_pod_that_holds_it_up() {
    let of_set = |name: &str, revision: &str, container| {
        let mut pod =
            with(pod(container), json!({"metadata": {"name": name, "labels": {"controller-revision-hash": revision}}}));
        pod["metadata"]["ownerReferences"][0]["uid"] = json!("workload");
        pod
    };
    let broken = of_set("f-0", "old", waiting("ErrImagePull", ""));
    let starting = of_set("f-1", "new", waiting("ContainerCreating", ""));
    let set = stateful_set(2, [2, 1, 0]);
    assert_eq!(first_sight(&set, &[broken.clone(), starting], 60), "Waiting Progressing");
    assert_eq!(first_sight(&set, &[broken], 60), "Waiting ImagePullFailed");
}

#[test]
fn without_the_right_to_list_pods_it_says_so() {
    let object = deployment(1, [1, 1, 0]);
    let state =
        judge(Workload::of(&object).unwrap(), &Pods::forbidden(), Wait { length: Duration::MAX, ..Wait::default() });
    assert!(state.trouble().unwrap().cause.message.contains("may not list its pods"), "{state:?}");
}

#[test]
fn pods_are_read_only_in_trouble_and_ever_less_often() {
    let looks = |object: Value| {
        let workload = Workload::of(&object).unwrap();
        let mut progress = Progress::recall(Workload::of(&edited(rolled(1, 1))).unwrap(), false);
        let (mut second, mut reads) = (0, Vec::new());
        while second < 3600 {
            let wait = progress.observe(workload, at(second));
            reads.extend(progress.wants_pods(workload).then_some(second));
            let Some(pause) = progress.conclude(workload, &judge(workload, &Pods::default(), wait)) else {
                break;
            };
            second += pause.as_secs_f64().ceil() as i64;
        }
        reads
    };
    assert_eq!(looks(rolled(1, 1)), [0; 0]);
    let reads = looks(deployment(1, [2, 1, 1]));
    assert_eq!(reads[..3], [5, 8, 11]);
    assert!(reads.contains(&600) && reads.len() < 35, "{reads:?}");
}
