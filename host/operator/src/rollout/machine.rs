//! One machine, with its facts.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use fnsmith_cluster::{ApiError, READ_TOGETHER_FROM, read_pod_records};
use fnsmith_plan::rollout::{Fleet, Mark, Phase, Placement, PodReading, Rollout, State, to_read};
use futures::{StreamExt, stream};
use jiff::Timestamp;

use super::{
    context::{AT_ONCE, Context},
    preflight::{Basis, Comparison},
    view::View,
};
use crate::queue::{Key, Priority};

/// How often the caches are looked at while Functions move.
pub(super) const TICK: Duration = Duration::from_millis(200);
/// The same while a rollout is stuck or unproven, and after an error.
pub(super) const SLOW_TICK: Duration = Duration::from_secs(1);

pub(super) struct Machine {
    pub(super) rollout: Rollout,
    /// `None` at rest.
    pub(super) fleet: Option<Fleet>,
}

impl Machine {
    /// Sorts the facts for where the rollout is going now, and says whether it had none before.
    pub(super) fn take_aim(&mut self, context: &Context) -> bool {
        let Some(aim) = self.rollout.aim() else { return false };
        match &mut self.fleet {
            Some(fleet) => fleet.set_aim(aim),
            None => {
                self.fleet = Some(Fleet::new(aim, context.watches.config.pace));
                return true;
            }
        }
        false
    }

    /// What its preflight compares. `None` at rest, or if the goal cannot be found.
    pub(super) fn comparison(&self, find: impl Fn(&Placement) -> Option<Basis>) -> Option<Comparison> {
        Comparison::of(self.fleet.as_ref()?.aim(), &self.rollout, find)
    }

    /// The Functions that it is trying something on.
    pub(super) fn busy(&self) -> Vec<Key> {
        self.fleet.iter().flat_map(Fleet::flying).chain(self.rollout.canary()).cloned().collect()
    }
}

/// How soon a worker is to see to a move.
pub(super) fn priority_of(mark: &Mark) -> Priority {
    if mark.role.is_paced() { Priority::Paced } else { Priority::Background }
}

/// How often a machine in this state looks at the caches.
pub(super) fn tick(state: &State) -> Duration {
    let is_moving =
        |stage: &State| matches!(stage.phase, Phase::Preflight | Phase::Progressing) || stage.way_back.waiting > 0;
    if state.by_stage().any(|(_, stage)| is_moving(stage)) { TICK } else { SLOW_TICK }
}

pub(super) async fn read_pods(
    context: &Context,
    machine: &mut Machine,
    view: impl Fn(&Key) -> Option<View>,
) -> Result<(), ApiError> {
    let (Some(fleet), Some(pace)) = (&mut machine.fleet, context.watches.config.pace) else { return Ok(()) };
    let due = to_read(&machine.rollout, fleet, pace, Timestamp::now());
    let read = |batch: Vec<(Key, View)>| async move {
        let began = Timestamp::now();
        let workloads: Vec<_> = batch.iter().map(|(_, view)| view.workloads.as_slice()).collect();
        let readings = read_pod_records(&context.writer.api, &batch[0].0.namespace, &workloads).await;
        (batch, readings, began)
    };
    let mut result = Ok(());
    let mut batches = stream::iter(batches(due, view)).map(read).buffer_unordered(AT_ONCE);
    while let Some((batch, readings, began)) = batches.next().await {
        let readings: Vec<PodReading> = readings.map_err(|error| result = Err(error)).unwrap_or_default();
        for ((function, view), reading) in batch.iter().zip(readings) {
            fleet.read(function, view.sighting.templates(), reading, began);
        }
    }
    result
}

/// Each is one Function, or all those of a namespace that has many.
fn batches(functions: BTreeSet<Key>, view: impl Fn(&Key) -> Option<View>) -> Vec<Vec<(Key, View)>> {
    let mut namespaces: BTreeMap<String, Vec<_>> = BTreeMap::new();
    for function in functions {
        if let Some(view) = view(&function) {
            namespaces.entry(function.namespace.clone()).or_default().push((function, view));
        }
    }
    let (many, few): (Vec<_>, Vec<_>) = namespaces.into_values().partition(|all| all.len() >= READ_TOGETHER_FROM);
    many.into_iter().chain(few.into_iter().flatten().map(|one| vec![one])).collect()
}
