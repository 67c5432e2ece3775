//! Takes in the Functions that another shard has let go of. Each comes with the revision that it has.

use std::collections::{BTreeMap, BTreeSet};

use fnsmith_cluster::ApiError;
use fnsmith_object::{Object, printable};
use fnsmith_plan::{
    Instance, OPERATOR_ANNOTATION,
    rollout::{Mark, StageName, State},
    untouched::is_active,
};
use futures::{StreamExt, stream};
use jiff::Timestamp;
use serde_json::Value;

use super::{
    context::AT_ONCE,
    controller::Controller,
    lookups::Children,
    placing::{Candidates, place},
    stages::stage_of,
    store::LoadError,
};
use crate::function::Function;

/// Each costs some renders, and a turn should be short.
const ARRIVALS_IN_A_TURN: usize = 200;

struct Arrival {
    function: Function,
    children: Vec<Value>,
    /// Its stage in the shard that had it, and in this one.
    from: StageName,
    to: StageName,
}

impl Controller {
    /// After an error, the Functions that are left are tried in the next turn.
    pub(super) async fn take_arrivals(&mut self) -> Result<(), ApiError> {
        let context = self.context.clone();
        let identity = context.watches.config.identity();
        let mut by_origin: BTreeMap<Instance, Vec<_>> = BTreeMap::new();
        for (key, children) in context.placements.arrivals(ARRIVALS_IN_A_TURN) {
            let mut operators = children.iter().filter_map(|child| child.annotation(OPERATOR_ANNOTATION));
            let origin = operators.find_map(|operator| Instance::sibling(operator, &identity));
            match origin.zip(Function::read(&context.watches, &key).await) {
                Some((origin, function)) => by_origin.entry(origin).or_default().push((function, children)),
                None => context.placements.take_in(&key),
            }
        }
        let mut result = Ok(());
        for (origin, functions) in by_origin {
            result = result.and(self.take_from(&origin, functions).await);
        }
        result
    }

    async fn take_from(&mut self, origin: &Instance, functions: Vec<(Function, Vec<Value>)>) -> Result<(), ApiError> {
        let context = self.context.clone();
        let saved = self.siblings.state_of(origin).filter(|saved| !saved.placements().is_empty()).cloned();
        let theirs = saved.clone().unwrap_or_else(|| self.state.clone());
        let arrival = |(function, children): (Function, Vec<Value>)| Arrival {
            from: stage_of(&context, &function.key, &theirs.stage_list),
            to: stage_of(&context, &function.key, &self.state.stage_list),
            function,
            children,
        };
        let arrivals: Vec<_> = functions.into_iter().map(arrival).collect();
        let ways: BTreeSet<_> = arrivals.iter().map(|arrival| (arrival.from.clone(), arrival.to.clone())).collect();
        let has_all = self.load_those_of(&theirs).await?;
        let doubts = self.lookups.receive(&context, origin, &ways).await?;
        if saved.is_some() {
            ways.iter().for_each(|(from, to)| self.receive(&theirs, from, to));
        }

        let (loaded, latest) = (&self.loaded, &self.latest.revision);
        let (context, theirs, doubts, is_known) = (&context, &theirs, &doubts, saved.is_some() && has_all);
        let place_one = |arrival: Arrival| async move {
            let mut candidates = Candidates::of(theirs, &arrival.from, loaded, latest, doubts);
            // The other shard stops naming a revision as soon as its last Function on it has left.
            candidates.add(loaded.keys(), loaded);
            let is_forgotten = Mark::of(&arrival.children).is_some_and(|mark| !loaded.contains_key(&mark.to));
            candidates.is_in_doubt |= !is_known || is_forgotten;
            let children = Children::Foreign(&arrival.children);
            let placed = place(context, &arrival.function, children, arrival.to, &candidates).await?;
            Ok::<_, ApiError>((arrival.function.key, placed.assignment))
        };
        let placed: Vec<_> = stream::iter(arrivals).map(place_one).buffer_unordered(AT_ONCE).collect().await;
        for (function, assignment) in placed.iter().flatten() {
            self.state.stage_mut(&assignment.stage).expect_newcomer(assignment.placement(), Timestamp::now());
            context.placements.take_in(function);
        }
        placed.into_iter().try_for_each(|placed| placed.map(drop))
    }

    /// Loads the revisions that the other shard's Functions may be on, and says whether all can run here.
    async fn load_those_of(&mut self, theirs: &State) -> Result<bool, ApiError> {
        let mut has_all = true;
        for id in theirs.placements() {
            match self.load(id).await {
                Ok(revision) => has_all &= !revision.has_other_builtins,
                Err(LoadError::Later(why)) => return Err(ApiError::Unanswered(why)),
                Err(error) => {
                    tracing::error!(revision = %id, "a revision of another shard cannot run: {}", printable(error.cause()));
                    has_all = false;
                }
            }
        }
        Ok(has_all)
    }

    fn receive(&mut self, theirs: &State, from: &str, to: &str) {
        let context = &self.context;
        // The stage's base may be about to change.
        if theirs.stage(from).stable != self.state.stage(to).stable {
            context.placements.assign_all();
            self.looks_at_all = true;
        }
        // A suspended Function keeps the marks of a shard that has long been gone.
        let mut members = context.placements.functions_in(to).into_iter();
        let is_empty = !members.any(|key| context.watches.function(&key).is_some_and(|function| is_active(&function)));
        self.state.receive(theirs, from, to, is_empty, Timestamp::now());
    }
}
