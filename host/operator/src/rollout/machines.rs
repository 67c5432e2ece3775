//! The machines of all stages, for the revisions or for one looked-up object.
//!
//! Where each stands is in the [`State`]. These have the facts, and a copy of that to ask their questions by.

use std::{collections::HashSet, sync::Arc};

use fnsmith_cluster::ApiError;
use fnsmith_plan::rollout::{Delivery, Fleet, Placement, Sighting, StageFacts, StageName, StageStep, State, Wanted};
use jiff::Timestamp;

use super::{
    check::Checker,
    context::Context,
    machine::{Machine, read_pods},
    preflight::Basis,
};
use crate::queue::Key;

struct StageMachine {
    name: StageName,
    machine: Machine,
    checker: Checker,
}

/// How one Function stands.
pub(super) struct Seen<'a> {
    pub(super) stage: &'a str,
    pub(super) on: Option<&'a Placement>,
    pub(super) sighting: Sighting,
}

/// In the order of the stages.
#[derive(Default)]
pub(super) struct Machines(Vec<StageMachine>);

impl Machines {
    /// Takes up where each stage stands. One that rests needs no facts.
    pub(super) fn follow(&mut self, state: &State) {
        let mut earlier = std::mem::take(&mut self.0);
        for (name, stage) in state.by_stage() {
            let rollout = stage.rollout(Timestamp::now());
            let kept = earlier.extract_if(.., |one| *one.name == *name).next().filter(|_| !rollout.is_resting());
            let (fleet, checker) = kept.map(|kept| (kept.machine.fleet, kept.checker)).unwrap_or_default();
            self.0.push(StageMachine { name: name.into(), machine: Machine { rollout, fleet }, checker });
        }
    }

    /// Sorts the facts for where each stage is going now, and says whether one had none before.
    pub(super) fn take_aim(&mut self, context: &Context, state: &State, sighted_since: Timestamp) -> bool {
        self.follow(state);
        let mut is_any_new = false;
        for one in &mut self.0 {
            is_any_new |= one.machine.take_aim(context);
        }
        self.fleets().for_each(|fleet| fleet.set_sighted_since(sighted_since));
        is_any_new
    }

    fn fleets(&mut self) -> impl Iterator<Item = &mut Fleet> {
        self.0.iter_mut().filter_map(|one| one.machine.fleet.as_mut())
    }

    pub(super) fn fleet(&self, stage: &str) -> Option<&Fleet> {
        self.0.iter().find(|one| *one.name == *stage)?.machine.fleet.as_ref()
    }

    pub(super) fn fleet_mut(&mut self, stage: &str) -> Option<&mut Fleet> {
        self.0.iter_mut().find(|one| *one.name == *stage)?.machine.fleet.as_mut()
    }

    /// Tells the Function's stage, and has the others forget it. `delivery` is how its last reconcile ended.
    pub(super) fn see(
        &mut self,
        state: &mut State,
        key: &Key,
        delivery: Option<(Placement, Delivery)>,
        seen: Seen<'_>,
    ) {
        let now = Timestamp::now();
        for other in self.0.iter_mut().filter(|one| *one.name != *seen.stage) {
            other.machine.fleet.iter_mut().for_each(|fleet| fleet.forget(key));
        }
        let Some(fleet) = self.fleet_mut(seen.stage) else {
            return state.stage_mut(seen.stage).expect_newcomer(seen.on, now);
        };
        if let Some((placement, delivery)) = delivery {
            fleet.delivered(key, &placement, delivery, now);
        }
        fleet.see(key, seen.on, seen.sighting, now);
    }

    pub(super) fn forget(&mut self, function: &Key) {
        self.fleets().for_each(|fleet| fleet.forget(function));
    }

    pub(super) fn has(&self, function: &Key) -> bool {
        self.0.iter().filter_map(|one| one.machine.fleet.as_ref()).any(|fleet| fleet.has(function))
    }

    /// See [`Fleet::reserve`].
    pub(super) fn reserve(&mut self, functions: &HashSet<Key>) {
        self.fleets().for_each(|fleet| fleet.reserve(functions.clone()));
    }

    /// Gets the verdicts and reads the pods that each asks for. An error leaves some question open.
    pub(super) async fn ask(
        &mut self,
        context: &Arc<Context>,
        find: impl Fn(&Placement) -> Option<Basis>,
    ) -> Result<(), ApiError> {
        let mut result = Ok(());
        for StageMachine { machine, checker, .. } in &mut self.0 {
            let comparison = machine.comparison(&find);
            result = result.and(checker.check(context, machine, comparison).await);
            result = result.and(read_pods(context, machine, |key| context.view(key)).await);
        }
        result
    }

    /// Whether the last batch of checks has left some for the next.
    pub(super) fn take_has_more(&mut self) -> bool {
        let all: Vec<_> = self.0.iter_mut().map(|one| std::mem::take(&mut one.checker.has_more)).collect();
        all.contains(&true)
    }

    /// `wanted` is in the order of the stages of `state`.
    pub(super) fn facts(&self, state: &State, wanted: Vec<Option<Wanted>>) -> Vec<StageFacts<'_>> {
        let facts = |((name, _), wanted): ((&str, _), _)| StageFacts {
            name: name.into(),
            wanted,
            fleet: self.fleet(name),
            is_alone: false,
        };
        state.by_stage().zip(wanted).map(facts).collect()
    }

    /// The Functions that they are trying something on.
    pub(super) fn busy(&self) -> Vec<Key> {
        self.0.iter().flat_map(|one| one.machine.busy()).collect()
    }
}

/// Whether the steps lead anywhere from `state`, so that the next turn is due at once.
pub(super) fn is_on_the_move(steps: &[StageStep], state: &State) -> bool {
    steps.iter().any(|one| one.step.rollout != state.stage(&one.name).rollout(Timestamp::now()))
}

/// Whether no stage is under way, though one may wait for another.
pub(super) fn is_resting(state: &State) -> bool {
    state.by_stage().all(|(_, stage)| stage.rollout(Timestamp::now()).is_resting())
}
