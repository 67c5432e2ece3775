//! Whether the Functions' pods run, and if not, why. It judges for itself, since the operator may be down.

use std::collections::{BTreeSet, HashSet};

use fnsmith_cluster::read_pods;
use fnsmith_object::{Object, ObjectRef, Workload, selector::Selector};
use fnsmith_plan::{
    health::{Pods, Progress, Trouble, WorkloadState, explain_pod, judge},
    untouched::is_active,
};
use jiff::Timestamp;
use serde_json::Value;

use super::{report::Report, subject::Subject};

pub(super) fn check(subject: &Subject<'_>, report: &mut Report) -> anyhow::Result<()> {
    let mut live =
        if subject.is_whole_fleet { listed_workloads(subject, report)? } else { fetched_workloads(subject, report)? };
    let known: HashSet<_> = live.iter().map(|workload| workload.uid().to_owned()).collect();
    let mut unrendered: Vec<_> = subject.unrendered_workloads()?.values().flatten().collect();
    unrendered.sort_by_cached_key(|workload| workload.id());
    live.extend(unrendered.into_iter().filter(|workload| !known.contains(workload.uid())).cloned());
    let of_other_kinds = rendered_workloads(subject).filter(|workload| !workload.counts_pods()).count();
    if subject.is_whole_fleet && of_other_kinds > 0 {
        let message = format!("not checked: {of_other_kinds} workloads that are neither Deployments nor StatefulSets");
        report.warn(message, "run `fnsmith doctor NAME` for such a Function");
    }
    let (mut available, mut starting) = (0, 0);
    for workload in live.iter().filter_map(Workload::of) {
        if !workload.counts_pods() {
            available += check_each_pod(subject, workload, report)?;
            continue;
        }
        let state = examine(subject, workload, report)?;
        available += workload.pods().available;
        // In a large fleet some pods are always starting.
        if subject.is_whole_fleet && is_starting(&state) {
            starting += 1;
        } else {
            tell(subject, workload, &state, report);
        }
    }
    let remark = if starting > 0 { format!("; workloads whose pods are starting: {starting}") } else { String::new() };
    report.else_ok(format!("ready: {available}{remark}"));
    Ok(())
}

fn rendered_workloads<'a>(subject: &'a Subject<'_>) -> impl Iterator<Item = Workload<'a>> {
    subject.rendered.iter().flat_map(|rendered| &rendered.resources).filter_map(Workload::of)
}

/// Those that the fleet's Functions own, with one request for each namespace and kind.
fn listed_workloads(subject: &Subject<'_>, report: &mut Report) -> anyhow::Result<Vec<Value>> {
    let judged = rendered_workloads(subject).filter(|workload| workload.counts_pods());
    let places: BTreeSet<_> = judged.map(|Workload { object, .. }| (object.namespace(), object.kind())).collect();
    let staying = subject.functions.iter().filter(|function| !function.is_being_deleted());
    let owners: HashSet<_> = staying.map(Object::uid).collect();
    let mut workloads = Vec::new();
    for (namespace, kind) in places {
        workloads.extend(subject.remote.list("apps/v1", kind, namespace, None)?);
    }
    let existing: HashSet<_> = workloads.iter().map(|workload| workload.id().key()).collect();
    let is_served = |function: &Value| is_active(function) && !subject.site.installation.leaves_out(function);
    let served = subject.renders().filter(|(function, rendered)| is_served(function) && rendered.suspend.is_none());
    for Workload { object, .. } in served.flat_map(|(_, rendered)| Workload::counting_pods(&rendered.resources)) {
        if !existing.contains(&object.id().key()) {
            report.fail(format!("{} does not exist", object.id()), "see the findings above");
        }
    }
    workloads.retain(|workload| workload.owners().any(|owner| owners.contains(owner.uid)));
    Ok(workloads)
}

/// Those that one Function renders.
fn fetched_workloads(subject: &Subject<'_>, report: &mut Report) -> anyhow::Result<Vec<Value>> {
    let mut workloads = Vec::new();
    for id in rendered_workloads(subject).map(|workload| workload.object.id()) {
        match subject.remote.wait(subject.remote.api.object(&id))? {
            Some(workload) => workloads.push(workload),
            None => report.fail(format!("{id} does not exist"), "see the findings above"),
        }
    }
    Ok(workloads)
}

/// For a kind whose status cannot be judged, such as a DaemonSet. Gives the number of ready pods.
fn check_each_pod(subject: &Subject<'_>, workload: Workload<'_>, report: &mut Report) -> anyhow::Result<i64> {
    let id = workload.object.id();
    let selector: Selector = serde_json::from_value(workload.selector().clone())?;
    let mut pods = subject.remote.list("v1", "Pod", &id.namespace, Some(&selector.to_string()))?;
    pods.retain(|pod| !pod.is_being_deleted());
    if pods.is_empty() && !workload.is_scaled_to_zero() {
        report.fail(format!("{id} has no pods"), see_description(&id));
    }
    let mut ready = 0;
    for pod in &pods {
        if pod.true_condition("Ready").is_some() {
            ready += 1;
        } else if let Some(Trouble { cause, detail }) = explain_pod(pod, Timestamp::now()) {
            report.fail(format!("{}: {id} {}", cause.reason, cause.message), detail.unwrap_or_default());
        } else {
            report.fail(format!("the pod {} is not ready", pod.name()), see_description(&pod.id()));
        }
    }
    Ok(ready)
}

fn see_description(id: &ObjectRef) -> String {
    format!("see `kubectl -n {} describe {} {}`", id.namespace, id.kind.to_lowercase(), id.name)
}

fn examine(subject: &Subject<'_>, workload: Workload<'_>, report: &mut Report) -> anyhow::Result<WorkloadState> {
    let remote = subject.remote;
    let mut progress = Progress::recall(workload, false);
    let wait = progress.observe(workload, Timestamp::now());
    // A pod that keeps crashing may be ready just now, which is worth a request for one Function.
    let wants_pods = progress.wants_pods(workload) || !subject.is_whole_fleet && workload.is_observed();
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
    let remedy = detail.clone().unwrap_or_else(|| see_description(&id));
    let waits_for_room = matches!(state, WorkloadState::Waiting(_)) && cause.reason.is_lack_of_room();
    if subject.is_whole_fleet && waits_for_room && workload.pods().new_and_available() > 0 {
        report.warn(message, remedy);
    } else {
        report.fail(message, remedy);
    }
}
