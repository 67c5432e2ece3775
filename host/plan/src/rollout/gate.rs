//! The Functions that wait to take over another operator's workloads or to correct their own, and those that
//! were let in.

use std::collections::HashMap;

use fnsmith_object::{ObjectRef, Reason};

use super::{
    flight::Delivery,
    placement::{Key, Mark},
};
use crate::outcome::Outcome;

enum Place {
    Waiting {
        generation: i64,
    },
    /// With the mark for its write, unless it came in by an edit.
    Admitted(Option<Mark>),
}

#[derive(Default)]
pub struct Gate(HashMap<Key, Place>);

impl Gate {
    /// Whether the Function may take its children over now. A change to the Function itself never waits.
    pub fn ask(&mut self, function: &Key, generation: i64) -> bool {
        let place = self.0.entry(function.clone()).or_insert(Place::Waiting { generation });
        if matches!(place, Place::Waiting { generation: first } if *first != generation) {
            *place = Place::Admitted(None);
        }
        matches!(place, Place::Admitted(_))
    }

    pub fn admit(&mut self, function: &Key, mark: Mark) {
        self.0.insert(function.clone(), Place::Admitted(Some(mark)));
    }

    pub fn has(&self, function: &ObjectRef) -> bool {
        self.0.contains_key(function)
    }

    pub fn is_waiting(&self, function: &ObjectRef) -> bool {
        matches!(self.0.get(function), Some(Place::Waiting { .. }))
    }

    pub fn is_admitted(&self, function: &ObjectRef) -> bool {
        matches!(self.0.get(function), Some(Place::Admitted(_)))
    }

    pub fn mark(&self, function: &ObjectRef) -> Option<&Mark> {
        match self.0.get(function)? {
            Place::Admitted(mark) => mark.as_ref(),
            Place::Waiting { .. } => None,
        }
    }

    /// Ends the Function's stay, unless it still waits. If the machine had let it in, this gives what came of that.
    pub fn reconciled(&mut self, function: &ObjectRef, outcome: &Outcome) -> Option<Delivery> {
        let reason = outcome.why_not_applied().map(|cause| &cause.reason);
        if matches!(reason, Some(Reason::TakeoverPending | Reason::CorrectionPending)) {
            return None;
        }
        matches!(self.0.remove(function)?, Place::Admitted(Some(_))).then(|| Delivery::of(outcome))
    }

    pub fn functions(&self) -> impl Iterator<Item = &Key> {
        self.0.keys()
    }
}

#[cfg(test)]
mod tests {
    use fnsmith_object::Cause;
    use jiff::Timestamp;

    use super::*;
    use crate::rollout::{Placement, placement::Role};

    #[test]
    fn a_function_waits_until_it_is_admitted_or_edited() {
        let [a, b] = ["a", "b"].map(|name| Key::new(ObjectRef::new("v", "k", "ns", name)));
        let mut gate = Gate::default();
        for function in [&a, &b, &a] {
            assert!(!gate.ask(function, 1));
            assert_eq!(gate.reconciled(function, &Outcome::Waiting(Cause::new(Reason::TakeoverPending, ""))), None);
        }
        assert!(gate.is_waiting(&a) && gate.is_waiting(&b));
        assert!(gate.ask(&a, 2));
        let to = Placement::new("takeover");
        gate.admit(&b, Mark { to, at: Timestamp::UNIX_EPOCH, generation: 1, role: Role::Witness, withdrawn: None });
        assert!(gate.ask(&b, 1));

        assert_eq!(
            [&a, &b].map(|function| gate.reconciled(function, &Outcome::Applied)),
            [None, Some(Delivery::Written)]
        );
        assert_eq!(gate.functions().count(), 0);
    }
}
