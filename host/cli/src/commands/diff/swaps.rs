//! Which children the Functions in the files take from each other, having swapped names.

use std::collections::HashMap;

use fnsmith_object::{Object, ObjectKey};
use fnsmith_plan::{Holdings, swapped};
use serde_json::Value;

use crate::input::children::Children;

#[derive(Default)]
pub(crate) struct Swaps(HashMap<ObjectKey, Vec<ObjectKey>>);

impl Swaps {
    /// `edited` has each Function with what it would render.
    pub(super) fn among(mut edited: Vec<(&Value, Vec<Value>)>, children: &Children) -> Self {
        // Few give up a child, and what follows is quadratic.
        edited.retain(|(function, rendered)| {
            let is_dropped = |child: &Value| rendered.iter().all(|kept| kept.id().key() != child.id().key());
            !rendered.is_empty() && children.of(function).iter().any(is_dropped)
        });
        let holdings = edited.iter().map(|(function, rendered)| Holdings {
            uid: function.uid(),
            rendered,
            children: children.of(function),
        });
        let all: Vec<_> = holdings.collect();
        Self(edited.iter().zip(&all).map(|((function, _), own)| (function.id().key(), swapped(own, &all))).collect())
    }

    pub(super) fn taken_by(&self, function: &Value) -> &[ObjectKey] {
        self.0.get(&function.id().key()).map_or(&[], Vec::as_slice)
    }

    pub(super) fn is_taken(&self, child: &Value) -> bool {
        self.0.values().flatten().any(|taken| *taken == child.id().key())
    }
}
