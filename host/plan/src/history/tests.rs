use std::time::{Duration, Instant};

use fnsmith_object::{Cause, LocalHash, Reason};
use serde_json::Value;

use super::{Decision, Facts, History};
use crate::{
    outcome::Outcome,
    owner_annotations::DriftMode,
    samples::{applied, deployment, drifted, plan, service, start},
};

fn facts(now: Instant) -> Facts<'static> {
    Facts { drift_mode: DriftMode::Repair, is_new_in_backlog: false, authors: &|_, _| Some("maker".into()), now }
}

/// What a reconcile did, on a server that takes every write.
#[derive(Debug, PartialEq)]
struct Done {
    written: Vec<String>,
    repairs: Vec<String>,
    outcome: Outcome,
}

fn reconcile(history: &mut History, rendered: &[Value], live: &[Value], facts: &Facts<'_>) -> Done {
    let plan = plan(rendered, live);
    match history.decide(&plan, facts) {
        Decision::Hold(outcome) => Done { written: Vec::new(), repairs: Vec::new(), outcome },
        Decision::Write(writes) => {
            writes.steps.iter().for_each(|step| history.wrote(*step, None));
            let written = writes.steps.iter().map(|step| step.child.id.kind.clone()).collect();
            Done { written, repairs: history.wrote_all(facts.now), outcome: history.conclude(writes) }
        }
    }
}

fn reason(outcome: &Outcome) -> Option<&Reason> {
    outcome.why_not_applied().map(|cause| &cause.reason)
}

#[test]
fn children_that_are_right_are_not_written() {
    let rendered = [deployment("f", "a"), service("f")];
    let done = reconcile(&mut History::default(), &rendered, &rendered.each_ref().map(applied), &facts(start()));
    assert_eq!(done, Done { written: Vec::new(), repairs: Vec::new(), outcome: Outcome::Applied });
}

#[test]
fn making_a_child_is_a_repair_only_if_it_was_there_before() {
    let mut history = History::default();
    let rendered = [service("f")];
    assert_eq!(reconcile(&mut history, &rendered, &[], &facts(start())).repairs, [""; 0]);
    let again = reconcile(&mut history, &rendered, &[], &facts(start()));
    assert_eq!(again.repairs, ["Service f was deleted (wanted by plugin maker)"]);
}

#[test]
fn reported_drift_stays_while_a_missing_child_is_made() {
    let rendered = [deployment("f", "a"), service("f")];
    let reporting = Facts { drift_mode: DriftMode::Report, ..facts(start()) };
    let done = reconcile(&mut History::default(), &rendered, &[drifted(&rendered[0])], &reporting);
    assert_eq!(done.written, ["Service"]);
    let message =
        "Deployment f: spec.minReadySeconds was added by kubectl-edit (no plugin wants it); drift is only reported";
    assert_eq!(done.outcome, Outcome::Drifted(Cause::new(Reason::DriftDetected, message)));
}

#[test]
fn a_rival_slows_repairs_down_but_not_an_edit_of_the_function() {
    let mut history = History::default();
    let now = start();
    let rendered = [deployment("f", "a")];
    let live = [drifted(&rendered[0])];
    for _ in 0..4 {
        assert_eq!(reconcile(&mut history, &rendered, &live, &facts(now)).repairs.len(), 1);
    }
    let held = reconcile(&mut history, &rendered, &live, &facts(now));
    assert_eq!((held.written.len(), reason(&held.outcome)), (0, Some(&Reason::RivalController)));
    assert_eq!(history.backoff.take_retry(), Some(Duration::from_secs(5)));

    let edited = [deployment("f", "b")];
    assert_eq!(reconcile(&mut history, &edited, &live, &facts(now)).written, ["Deployment"]);
    let later = facts(now + Duration::from_secs(11));
    assert_eq!(reconcile(&mut history, &edited, &[applied(&edited[0])], &later).outcome, Outcome::Applied);
}

#[test]
fn refused_writes_wait_out_the_backoff_unless_the_render_changes() {
    let now = start();
    let rendered = [deployment("f", "a"), service("f")];
    let after_refusal = || {
        let mut history = History::default();
        let plan = plan(&rendered, &[]);
        let in_backlog = Facts { is_new_in_backlog: true, ..facts(now) };
        let Decision::Write(writes) = history.decide(&plan, &in_backlog) else { panic!("nothing holds it yet") };
        history.refused(&writes, Cause::new(Reason::Rejected, "no"), now);
        history
    };
    let waiting = reconcile(&mut after_refusal(), &rendered, &[], &facts(now));
    assert_eq!((waiting.written.len(), reason(&waiting.outcome)), (0, Some(&Reason::Rejected)));
    assert_eq!(reconcile(&mut after_refusal(), &rendered, &[], &facts(now + Duration::from_secs(1))).written.len(), 2);
    assert_eq!(reconcile(&mut after_refusal(), &[deployment("f", "b")], &[], &facts(now)).written.len(), 1);
}

#[test]
fn in_a_backlog_a_new_function_skips_dry_runs_and_gets_its_workload_last() {
    let in_backlog = Facts { is_new_in_backlog: true, ..facts(start()) };
    let order = |rendered: &[Value]| reconcile(&mut History::default(), rendered, &[], &in_backlog).written;
    assert_eq!(order(&[deployment("f", "a"), service("f")]), ["Service", "Deployment"]);
    // Pods of the first workload could start before the second is refused.
    let two_workloads = [deployment("f", "a"), deployment("g", "a"), service("f")];
    assert_eq!(order(&two_workloads), ["Deployment", "Deployment", "Service"]);
}

#[test]
fn a_child_is_as_written_until_its_content_changes() {
    let mut history = History::default();
    let rendered = [deployment("f", "a")];
    let live = [drifted(&rendered[0])];
    let seen = plan(&rendered, &live);
    let step = seen.steps().next().unwrap();
    assert!(!history.is_as_written(step.child));
    history.wrote(step, step.child.live_hash);
    assert!(history.is_as_written(step.child));
    history.wrote(step, Some(LocalHash::of("other content")));
    assert!(!history.is_as_written(step.child));
}

#[test]
fn a_correction_that_waits_holds_up_no_repair_and_is_not_forgotten() {
    let rendered = [deployment("f", "a"), deployment("g", "a")];
    let mut live = [applied(&rendered[0]), drifted(&rendered[1])];
    live.iter_mut().for_each(|child| child["spec"]["template"]["spec"]["serviceAccount"] = "old".into());
    let mut waiting = plan(&rendered, &live);
    assert!(waiting.restarts_only_to_correct(DriftMode::Repair));
    waiting.defer_corrections();

    let mut history = History::default();
    let Decision::Write(writes) = history.decide(&waiting, &facts(start())) else { panic!() };
    let [repair] = writes.steps[..] else { panic!() };
    assert!(!repair.managed_fields().unwrap().to_string().contains("serviceAccount"));
    history.wrote(repair, repair.child.live_hash);
    assert!(!history.is_as_written(repair.child));
    assert!(matches!(history.conclude(writes), Outcome::Waiting(Cause { reason: Reason::CorrectionPending, .. })));

    let in_turn = reconcile(&mut history, &rendered, &live, &facts(start()));
    assert_eq!((in_turn.written.len(), in_turn.repairs.len(), in_turn.outcome), (2, 1, Outcome::Applied));
}

#[test]
fn a_leftover_beside_drift_that_is_only_reported_is_reported_too() {
    let rendered = [deployment("f", "a")];
    let mut live = [drifted(&rendered[0])];
    live[0]["spec"]["template"]["spec"]["serviceAccount"] = "old".into();
    assert!(!plan(&rendered, &live).restarts_only_to_correct(DriftMode::Report));
    let reporting = Facts { drift_mode: DriftMode::Report, ..facts(start()) };
    let outcome = reconcile(&mut History::default(), &rendered, &live, &reporting).outcome;
    assert!(
        matches!(&outcome, Outcome::Drifted(cause) if cause.message.contains("serviceAccount is left")),
        "{outcome:?}"
    );
}
