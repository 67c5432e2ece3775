//! What a Function's revision and the versions of its looked-up objects ask of one reconcile together.

use std::sync::Arc;

use fnsmith_object::{LocalHash, ObjectKey};
use fnsmith_plan::{
    Motive, PruneHolds,
    rollout::{Mark, Placement},
};

use super::assignment::Assignment;
use crate::answers::Used;

/// What all the rollouts that a Function is in ask of one reconcile.
pub(crate) struct Orders<'a> {
    pub(crate) mark: Option<Arc<Mark>>,
    pub(crate) holds: PruneHolds,
    pub(crate) placement_in_doubt: Option<&'a Placement>,
    /// The children that it takes from other Functions.
    pub(crate) swapped: &'a [ObjectKey],
}

impl Assignment {
    /// The same, if a rollout is under way and that is not the last good one.
    fn placement_in_doubt(&self) -> Option<&Placement> {
        self.placement().filter(|_| self.holds.keeps_claims)
    }

    /// What the writes of a render with these answers must heed. The children hold one mark, and a revision's comes first.
    pub(crate) fn orders(&self, used: &[Used]) -> Orders<'_> {
        let all = || used.iter().map(|used| used.holds).chain([self.holds]);
        Orders {
            mark: self.mark.clone().or_else(|| used.iter().find_map(|used| used.pin.mark.clone())),
            holds: PruneHolds {
                is_moved: all().any(|holds| holds.is_moved),
                keeps_claims: all().any(|holds| holds.keeps_claims),
            },
            placement_in_doubt: self.placement_in_doubt(),
            swapped: &[],
        }
    }

    /// The motive of a move that waits to be written, be it to a revision or to a version of a looked-up object.
    pub(crate) fn ordered_motive(&self, used: &[Used]) -> Option<Motive> {
        let mark = used.iter().find_map(|used| used.pin.mark.as_ref());
        self.motive.or(mark.map(|mark| if mark.withdrawn.is_some() { Motive::WayBack } else { Motive::Rollout }))
    }

    /// Names the revision together with these answers.
    pub(crate) fn inputs(&self, used: &[Used]) -> LocalHash {
        LocalHash::of((&self.revision.id, Vec::from_iter(used.iter().map(|used| &used.pin.version.id))))
    }
}
