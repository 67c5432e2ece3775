//! Paces the taking over of another operator's workloads. Workers ask at the gate, and the controller lets them in.

use std::{
    collections::{BTreeMap, VecDeque},
    time::{Duration, Instant},
};

use fnsmith_pipeline::identity::ObjectRef;
use fnsmith_sdk::{Cause, merge};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{Controller, Note, Phase, Waves, controller::now, health, state::MAX_NOTES, waves::Health};
use crate::{
    ApiError,
    converge::Child,
    operator::Operator,
    plan::{Action, Change},
    preview,
    queue::Priority,
    reconcile::{LONGEST_RETRY, Outcome, Pass},
    rejection,
};

pub(crate) const TAKEOVER_PENDING: &str = "TakeoverPending";
/// Those that prove nothing go last: when the workers are idle, or nobody has come to the gate for this long.
const QUIET: Duration = Duration::from_secs(5);

enum Standing {
    Waiting {
        generation: Option<i64>,
        is_healthy: bool,
        since: Instant,
    },
    /// With whether it was applied, once it was reconciled.
    Admitted(Option<bool>),
}

#[derive(Default)]
pub(crate) struct Takeovers(Mutex<BTreeMap<ObjectRef, Standing>>);

impl Takeovers {
    /// Whether the Function may take its children over now. A change to the Function itself never waits.
    fn may_start(&self, function: &ObjectRef, generation: Option<i64>, children: &[Value]) -> bool {
        let mut all = self.0.lock();
        let is_healthy = health::of_children(children) == Health::Healthy;
        let standing =
            all.entry(function.clone()).or_insert(Standing::Waiting { generation, is_healthy, since: Instant::now() });
        if matches!(standing, Standing::Waiting { generation: first, .. } if *first != generation) {
            *standing = Standing::Admitted(None);
        }
        matches!(standing, Standing::Admitted(_))
    }

    fn is_admitted(&self, function: &ObjectRef) -> bool {
        matches!(self.0.lock().get(function), Some(Standing::Admitted(_)))
    }

    pub(crate) fn reconciled(&self, function: &ObjectRef, outcome: &Outcome) {
        let mut all = self.0.lock();
        match (all.get_mut(function), outcome.result()) {
            (_, Err(cause)) if cause.reason == TAKEOVER_PENDING => {}
            (Some(Standing::Admitted(applied)), result) => {
                *applied = Some(result.err().is_none_or(|cause| cause.reason == "RivalController"))
            }
            _ => drop(all.remove(function)),
        }
    }

    pub(crate) fn forget(&self, function: &ObjectRef) {
        self.0.lock().remove(function);
    }

    pub(crate) fn clear(&self) {
        self.0.lock().clear();
    }

    /// Whether it was still waiting, or unknown.
    pub(super) fn admit(&self, function: &ObjectRef) -> bool {
        let mut all = self.0.lock();
        let is_new = !matches!(all.get(function), Some(Standing::Admitted(_)));
        all.extend(is_new.then(|| (function.clone(), Standing::Admitted(None))));
        is_new
    }

    /// Each with whether it was healthy.
    pub(super) fn waiting(&self) -> Vec<(ObjectRef, bool)> {
        let all = self.0.lock();
        let waiting = all.iter().filter_map(|(function, standing)| match standing {
            Standing::Waiting { is_healthy, .. } => Some((function.clone(), *is_healthy)),
            Standing::Admitted(_) => None,
        });
        waiting.collect()
    }

    pub(super) fn is_under_way(&self) -> bool {
        !self.0.lock().is_empty()
    }

    fn is_quiet(&self) -> bool {
        !self
            .0
            .lock()
            .values()
            .any(|standing| matches!(standing, Standing::Waiting { since, .. } if since.elapsed() < QUIET))
    }
}

impl Operator {
    pub(super) fn start_takeover(&self, function: &ObjectRef) {
        if self.takeovers.admit(function) {
            self.queue.push(function.clone().into(), Priority::Paced);
        }
    }
}

impl Controller {
    pub(super) fn pace_takeovers(&mut self) {
        let (operator, state) = (&self.operator, &mut self.state);
        let Some(pace) = operator.config.pace else { return state.takeover = Waves::default() };
        let (takeovers, was_over) = (&operator.takeovers, state.takeover.is_over());
        state.takeover.land(|function| {
            let applied = match takeovers.0.lock().get(function) {
                Some(Standing::Admitted(applied)) => *applied,
                _ => None,
            };
            match applied {
                Some(true) => health::of(operator, function),
                None if health::is_active(operator, function) => Health::Unhealthy,
                _ => Health::Moot,
            }
        });
        let is_in_flight =
            |function: &ObjectRef| state.takeover.in_flight.iter().any(|flight| flight.function == *function);
        takeovers
            .0
            .lock()
            .retain(|function, standing| !matches!(standing, Standing::Admitted(Some(_))) || is_in_flight(function));
        let (fit, rest): (Vec<_>, Vec<_>) = takeovers
            .waiting()
            .into_iter()
            .filter(|(function, _)| !is_in_flight(function))
            .partition(|(_, is_healthy)| *is_healthy);
        let mut queue: VecDeque<_> = fit.into_iter().map(|(function, _)| function).collect();
        if was_over && !queue.is_empty() {
            state.takeover.healthy = 0;
        }
        // One budget at a time.
        let is_open = !state.paused && state.candidate_phase != Phase::Progressing;
        if is_open {
            state.takeover.admit(&mut queue, |_| true, pace, now());
        }
        state.takeover.waiting = queue.len();
        if is_open && state.takeover.is_over() && (operator.queue.is_idle() || takeovers.is_quiet()) {
            rest.iter().for_each(|(function, _)| operator.start_takeover(function));
        } else {
            state.takeover.waiting += rest.len();
        }
        if state.candidate_phase == Phase::Complete {
            let overdue = state.takeover.overdue(pace, now()).take(MAX_NOTES);
            state.stuck = overdue.map(|function| Note::on(function, &health::explain(operator, function))).collect();
            state.message = match state.stuck.is_empty() {
                true => String::new(),
                false => format!(
                    "Functions that were taken over were not healthy within {:?}; correct them, or go on with `fnsmith rollout resume`",
                    pace.deadline
                ),
            };
        }
    }
}

impl Pass<'_> {
    /// Gives an outcome if taking these children over has to wait, or would be refused.
    pub(crate) async fn hold_takeover(
        &mut self,
        children: &[Child<'_>],
        changes: &[(&Child<'_>, Change)],
    ) -> Result<Option<Outcome>, ApiError> {
        let operator = self.operator;
        let restarts = |(child, change): &(&Child<'_>, Change)| {
            change.action == Action::TakeOver && child.rendered["spec"]["template"].is_object()
        };
        if operator.config.pace.is_none() || !changes.iter().any(restarts) || operator.takeovers.is_admitted(self.key) {
            return Ok(None);
        }
        let mut live: Vec<_> = children.iter().filter_map(|child| child.live.clone()).collect();
        live.iter_mut().for_each(|child| merge(child, &json!({"metadata": {"managedFields": null}})));
        // Were refused ones let in, they would all restart together when the cause is mended.
        for (child, change) in changes {
            if let Err(error) = preview(&operator.api, &child.resource, change, child.live.as_ref()).await {
                let cause = rejection(&child.id, error)?;
                self.back_off(LONGEST_RETRY * if cause.reason == "Forbidden" { 1 } else { 4 });
                self.inherited = live;
                return Ok(Some(Outcome::Failed(cause)));
            }
        }
        if operator.takeovers.may_start(self.key, self.function["metadata"]["generation"].as_i64(), &live) {
            return Ok(None);
        }
        self.inherited = live;
        operator.rollout_changed.notify_one();
        let message =
            "it waits for its turn to be taken over, and its workload is untouched; see `fnsmith rollout status`";
        Ok(Some(Outcome::Waiting(Cause::new(TAKEOVER_PENDING, message))))
    }
}
