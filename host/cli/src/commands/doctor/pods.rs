//! Whether the Functions' pods run, and if not, why. It judges for itself, since the operator may be down.

use std::collections::{BTreeSet, HashMap};

use fnsmith_cluster::read_pods;
use fnsmith_object::{Object, Reason, Workload};
use fnsmith_plan::health::{Pods, Progress, Trouble, WorkloadState, judge};
use jiff::Timestamp;
use serde_json::Value;

use super::{report::Report, subject::Subject};

pub(super) fn check(subject: &Subject<'_>, report: &mut Report) -> anyhow::Result<()> {
    let live = live_workloads(subject)?;
    let (mut available, mut starting) = (0, 0);
    for (function, rendered) in subject.renders().filter(|(function, _)| !function.is_being_deleted()) {
        let workloads = live.get(function.uid()).map_or(&[][..], Vec::as_slice);
        for workload in Workload::counting_pods(workloads) {
            let state = examine(subject, workload, report)?;
            available += workload.pods().available;
            // In a large fleet some pods are always starting.
            if subject.is_whole_fleet && is_starting(&state) {
                starting += 1;
            } else {
                tell(subject, workload, &state, report);
            }
        }
        // For a fleet, the check of the Functions has said why.
        for id in Workload::counting_pods(&rendered.resources).map(|workload| workload.object.id()) {
            if !subject.is_whole_fleet && workloads.iter().all(|workload| workload.id() != id) {
                report.fail(format!("{id} does not exist, or is not this Function's"), "see the findings above");
            }
        }
    }
    let remark = if starting > 0 { format!("; workloads whose pods are starting: {starting}") } else { String::new() };
    report.else_ok(format!("ready: {available}{remark}"));
    Ok(())
}

/// By the uid of their owner.
fn live_workloads(subject: &Subject<'_>) -> anyhow::Result<HashMap<String, Vec<Value>>> {
    let namespaces: BTreeSet<_> = subject.functions.iter().map(Object::namespace).collect();
    let mut owned: HashMap<_, Vec<_>> = HashMap::new();
    for namespace in namespaces {
        for kind in ["Deployment", "StatefulSet"] {
            for workload in subject.remote.list("apps/v1", kind, namespace, None)? {
                let Some(owner) = workload.controller().or_else(|| workload.owners().next()) else { continue };
                owned.entry(owner.uid.to_owned()).or_default().push(workload);
            }
        }
    }
    Ok(owned)
}

fn examine(subject: &Subject<'_>, workload: Workload<'_>, report: &mut Report) -> anyhow::Result<WorkloadState> {
    let remote = subject.remote;
    let mut progress = Progress::recall(workload);
    let wait = progress.observe(workload, Timestamp::now());
    // A pod that keeps crashing may be ready just now, which is worth a request for one Function.
    let wants_pods = progress.wants_pods(workload, wait) || !subject.is_whole_fleet && workload.is_observed();
    let pods = if wants_pods { remote.wait(read_pods(&remote.api, workload))? } else { Pods::default() };
    if pods.are_forbidden() {
        let message = format!("not checked: the pods of {}", workload.object.id());
        report.warn(message, "run this as a user who may list pods and ReplicaSets");
    }
    Ok(judge(workload, &pods, wait))
}

fn is_starting(state: &WorkloadState) -> bool {
    matches!(state, WorkloadState::Waiting(trouble) if !trouble.cause.reason.is_pod_fault())
}

fn tell(subject: &Subject<'_>, workload: Workload<'_>, state: &WorkloadState, report: &mut Report) {
    let id = workload.object.id();
    if *state == WorkloadState::Idle && !subject.is_whole_fleet {
        report.warn(format!("{id} is scaled to zero"), "fnsmith leaves that to its scaler; scale it up to run it");
    }
    let Some(Trouble { cause, detail }) = state.trouble() else { return };
    let message = format!("{}: {}", cause.reason, cause.message);
    let describe = || format!("see `kubectl -n {} describe {} {}`", id.namespace, id.kind.to_lowercase(), id.name);
    let remedy = detail.clone().unwrap_or_else(describe);
    let waits_for_node = matches!(state, WorkloadState::Waiting(_)) && cause.reason == Reason::Unschedulable;
    if subject.is_whole_fleet && waits_for_node && workload.pods().new_and_available() > 0 {
        report.warn(message, remedy);
    } else {
        report.fail(message, remedy);
    }
}
