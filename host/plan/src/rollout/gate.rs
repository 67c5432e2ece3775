//! The Functions that wait to take over another operator's workloads or to correct their own, and those that
//! were let in.

use std::collections::HashMap;

use fnsmith_object::{Object, ObjectRef, Reason};
use serde_json::Value;

use super::{
    flight::Delivery,
    placement::{Key, Mark},
};
use crate::{marks::APPLIED_ANNOTATION, outcome::Outcome};

enum Place {
    Waiting {
        generation: i64,
        is_part: bool,
    },
    /// With the mark for its write, unless it came in by an edit.
    Admitted(Option<Mark>),
}

#[derive(Default)]
pub struct Gate(HashMap<Key, Place>);

impl Gate {
    /// Whether the Function may take its children over now. A change to the Function itself never waits.
    pub fn ask(&mut self, key: &Key, function: &Value) -> bool {
        let generation = function.generation().unwrap_or(0);
        let is_part = function.annotation(APPLIED_ANNOTATION).is_some();
        let place = self.0.entry(key.clone()).or_insert(Place::Waiting { generation, is_part });
        match *place {
            // Its maker has just taken it over, which is nobody's edit.
            Place::Waiting { is_part: false, .. } if is_part => *place = Place::Waiting { generation, is_part },
            Place::Waiting { generation: first, .. } if first != generation => *place = Place::Admitted(None),
            _ => {}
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

    fn at(generation: i64) -> Value {
        serde_json::json!({"metadata": {"generation": generation}})
    }

    #[test]
    fn a_makers_takeover_of_its_part_is_no_edit() {
        let (mut gate, key) = (Gate::default(), Key::new(ObjectRef::new("a/v1", "Sink", "ns", "part")));
        let written = |generation: i64| serde_json::json!({"metadata": {"generation": generation, "annotations": {APPLIED_ANNOTATION: "hash"}}});
        assert_eq!([at(1), written(2), written(3)].map(|part| gate.ask(&key, &part)), [false, false, true]);
    }

    #[test]
    fn a_function_waits_until_it_is_admitted_or_edited() {
        let [a, b] = ["a", "b"].map(|name| Key::new(ObjectRef::new("v", "k", "ns", name)));
        let mut gate = Gate::default();
        for function in [&a, &b, &a] {
            assert!(!gate.ask(function, &at(1)));
            assert_eq!(gate.reconciled(function, &Outcome::Waiting(Cause::new(Reason::TakeoverPending, ""))), None);
        }
        assert!(gate.is_waiting(&a) && gate.is_waiting(&b));
        assert!(gate.ask(&a, &at(2)));
        let to = Placement::new("takeover");
        gate.admit(&b, Mark::new(to, Timestamp::UNIX_EPOCH, 1, Role::Witness));
        assert!(gate.ask(&b, &at(1)));

        assert_eq!(
            [&a, &b].map(|function| gate.reconciled(function, &Outcome::Applied)),
            [None, Some(Delivery::Written)]
        );
        assert_eq!(gate.functions().count(), 0);
    }
}
