//! Finds out whether a new version of an object renders just what the version on trial does.
//!
//! It then counts as that one. Or else a controller that keeps stamping the object would retry a halted change, and
//! would keep a good one from ever finishing its soak.

use std::sync::Arc;

use fnsmith_pipeline::Rendered;
use fnsmith_plan::rollout::Placement;
use futures::{StreamExt, stream};

use crate::{
    answers::{Looked, Version},
    queue::Key,
    rollout::context::{AT_ONCE, Context},
};

/// Each costs two renders, and a turn should be short.
const READERS_IN_A_TURN: usize = 100;

/// The comparison of two versions, which may take several turns.
#[derive(Default)]
pub(super) struct Equivalence {
    of: Option<[Placement; 2]>,
    unchecked: Vec<Key>,
    differs: bool,
}

impl Equivalence {
    /// Goes on with the comparison, and says whether some reader has shown a difference so far.
    pub(super) async fn differs(&mut self, context: &Context, object: &Looked, versions: [&Arc<Version>; 2]) -> bool {
        let of = Some(versions.map(|version| version.id.clone()));
        if self.of != of {
            *self = Self { of, unchecked: context.answers.readers(object), differs: false };
        }
        let batch = self.unchecked.split_off(self.unchecked.len().saturating_sub(READERS_IN_A_TURN));
        let checks = stream::iter(batch).map(|reader| renders_alike(context, object, reader, versions));
        if !checks.buffer_unordered(AT_ONCE).all(std::future::ready).await {
            self.differs = true;
            self.unchecked.clear();
        }
        self.differs
    }

    pub(super) fn has_more(&self) -> bool {
        !self.unchecked.is_empty()
    }
}

async fn renders_alike(context: &Context, object: &Looked, reader: Key, versions: [&Arc<Version>; 2]) -> bool {
    let Some(case) = context.preflight.case(&reader).await else { return true };
    let mut renders = Vec::new();
    for version in versions {
        let choices = vec![(object.clone(), version.clone())];
        let Ok(answered) = context.preflight.render_with(&case, choices).await else { return false };
        // A refused Function is given the newer version if that heals it.
        if answered.used.iter().any(|used| used.object == *object && used.pin.version.id != version.id) {
            return false;
        }
        renders.push(answered.rendered);
    }
    is_same(&renders[0], &renders[1])
}

fn is_same(one: &Rendered, other: &Rendered) -> bool {
    one.shows_policies_the_same(other) && one.refusal() == other.refusal() && one.suspend == other.suspend
}
