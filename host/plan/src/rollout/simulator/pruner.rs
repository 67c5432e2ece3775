//! Asks the real [`Plan`](crate::Plan) what may be pruned. There are few cases, so each is worked out once.

use std::{cell::RefCell, collections::HashMap};

use serde_json::{Value, json};

use crate::{
    PruneHolds,
    samples::{applied, deployment, plan},
};

#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub(super) struct Case {
    /// Whether a workload that is no longer rendered has an available pod. `None` if there is no such workload.
    pub(super) predecessor_serves: Option<bool>,
    pub(super) is_whole: bool,
    pub(super) keeps_claims: bool,
}

/// Whether the old workload may go, and whether a dropped claim may.
pub(super) fn prunes(case: Case) -> (bool, bool) {
    thread_local!(static KNOWN: RefCell<HashMap<Case, (bool, bool)>> = RefCell::default());
    KNOWN.with_borrow_mut(|known| *known.entry(case).or_insert_with(|| ask_plan(case)))
}

fn ask_plan(case: Case) -> (bool, bool) {
    let live = |rendered: &Value, is_available: bool| {
        let mut live = applied(rendered);
        live["status"] = json!({"replicas": 1, "updatedReplicas": 1, "availableReplicas": i64::from(is_available)});
        live
    };
    let rendered = [deployment("new", "a")];
    let old = live(&deployment("old", "a"), case.predecessor_serves == Some(true));
    let claim = json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}});
    let mut plan = plan(&rendered, &[live(&rendered[0], case.is_whole)]);
    plan.keep_serving(std::slice::from_ref(&old));
    plan.hold_pruning(PruneHolds { is_moved: true, keeps_claims: case.keeps_claims });
    (plan.prunes(&old), plan.prunes(&claim))
}
