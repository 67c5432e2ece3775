//! Whether a Function's children come from a given render. That tells which revision it is on.

use fnsmith_object::{Object, Treatment};
use serde_json::Value;

use crate::{
    claim::Claim,
    plan::{Child, Plan},
};

/// How a Function's children compare with a render, whatever has drifted.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Likeness {
    Same,
    /// They have all that it has, and others besides.
    HasMore,
    Differs,
}

impl Plan<'_> {
    /// `children` must have at least those that the plan lacks.
    pub fn likeness(&self, children: &[Value]) -> Likeness {
        match self.was_written() {
            true if children.iter().all(|child| self.renders(&child.id()) || Treatment::Keep.applies_to(child)) => {
                Likeness::Same
            }
            true => Likeness::HasMore,
            false => Likeness::Differs,
        }
    }
}

impl Likeness {
    /// For a command, which has all of the Function's `children` at hand.
    pub fn of(function: &Value, resources: &[Value], children: &[Value]) -> Self {
        let paired = resources.iter().map(|rendered| {
            let id = rendered.id();
            let live = children.iter().find(|child| child.id().key() == id.key()).cloned();
            Child { id, rendered, live, live_hash: None }
        });
        let paired = paired.filter(|child| child.live.is_some() || !Treatment::Optional.applies_to(child.rendered));
        let plan = Plan::new(paired.collect(), &Claim::of_any_operator(function, &[]));
        plan.map_or(Self::Differs, |plan| plan.likeness(children))
    }
}
