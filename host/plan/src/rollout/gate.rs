//! The Functions that wait to take over another operator's workloads or to correct their own, and those that
//! were let in.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use fnsmith_object::{ObjectRef, Reason};

use crate::outcome::Outcome;

/// When nobody has come to the gate for this long, the workers have most likely found all that will.
const QUIET: Duration = Duration::from_secs(5);

/// How far a Function that was let in has come.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum TakeoverStage {
    NotReconciled,
    Applied,
    Failed,
}

pub struct Waiter {
    pub function: ObjectRef,
    /// Under the old operator, when it came to the gate.
    pub was_healthy: bool,
}

enum Place {
    Waiting { generation: Option<i64>, was_healthy: bool, since: Instant },
    Admitted(TakeoverStage),
}

#[derive(Default)]
pub struct Gate(BTreeMap<ObjectRef, Place>);

impl Gate {
    /// Whether the Function may take its children over now. A change to the Function itself never waits.
    pub fn ask(&mut self, function: &ObjectRef, generation: Option<i64>, is_healthy: bool, now: Instant) -> bool {
        let arrival = Place::Waiting { generation, was_healthy: is_healthy, since: now };
        let place = self.0.entry(function.clone()).or_insert(arrival);
        if matches!(place, Place::Waiting { generation: first, .. } if *first != generation) {
            *place = Place::Admitted(TakeoverStage::NotReconciled);
        }
        matches!(place, Place::Admitted(_))
    }

    /// Lets the Function in, and says whether that is news.
    pub fn admit(&mut self, function: &ObjectRef) -> bool {
        let is_news = self.stage(function).is_none();
        if is_news {
            self.0.insert(function.clone(), Place::Admitted(TakeoverStage::NotReconciled));
        }
        is_news
    }

    /// `None` unless the Function was let in.
    pub fn stage(&self, function: &ObjectRef) -> Option<TakeoverStage> {
        match self.0.get(function)? {
            Place::Admitted(stage) => Some(*stage),
            Place::Waiting { .. } => None,
        }
    }

    pub fn reconciled(&mut self, function: &ObjectRef, outcome: &Outcome) {
        let stage = match outcome.why_not_applied().map(|cause| &cause.reason) {
            Some(Reason::TakeoverPending | Reason::CorrectionPending) => return,
            // The old operator may still be running, but our write went through.
            None | Some(Reason::RivalController) => TakeoverStage::Applied,
            Some(_) => TakeoverStage::Failed,
        };
        match self.0.get_mut(function) {
            Some(Place::Admitted(earlier)) => *earlier = stage,
            _ => self.forget(function),
        }
    }

    pub fn forget(&mut self, function: &ObjectRef) {
        self.0.remove(function);
    }

    /// Forgets those that were let in and reconciled, unless the rollout still watches them.
    pub fn forget_finished(&mut self, is_watched: impl Fn(&ObjectRef) -> bool) {
        let is_finished =
            |place: &Place| matches!(place, Place::Admitted(TakeoverStage::Applied | TakeoverStage::Failed));
        self.0.retain(|function, place| !is_finished(place) || is_watched(function));
    }

    pub fn waiters(&self) -> Vec<Waiter> {
        let waiters = self.0.iter().filter_map(|(function, place)| match place {
            Place::Waiting { was_healthy, .. } => {
                Some(Waiter { function: function.clone(), was_healthy: *was_healthy })
            }
            Place::Admitted(_) => None,
        });
        waiters.collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_quiet(&self, now: Instant) -> bool {
        !self.0.values().any(|place| matches!(place, Place::Waiting { since, .. } if now - *since < QUIET))
    }
}

#[cfg(test)]
mod tests {
    use fnsmith_object::Cause;

    use super::*;
    use crate::samples::start;

    #[test]
    fn a_function_waits_until_it_is_admitted_or_edited() {
        let [a, b] = ["a", "b"].map(|name| ObjectRef::new("v", "k", "ns", name));
        let mut gate = Gate::default();
        for function in [&a, &b, &a] {
            assert!(!gate.ask(function, Some(1), true, start()));
            gate.reconciled(function, &Outcome::Waiting(Cause::new(Reason::TakeoverPending, "")));
        }
        assert_eq!(gate.waiters().len(), 2);
        assert!(gate.ask(&a, Some(2), true, start()));
        assert!(gate.admit(&b) && !gate.admit(&b));

        gate.reconciled(&a, &Outcome::Applied);
        gate.forget_finished(|_| false);
        assert_eq!([gate.stage(&a), gate.stage(&b)], [None, Some(TakeoverStage::NotReconciled)]);
    }
}
