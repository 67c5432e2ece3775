//! What the rollout asks of the worker that reconciles one Function.

use std::sync::Arc;

use fnsmith_object::{LocalHash, ObjectKey};
use fnsmith_plan::{
    Motive, PruneHolds,
    rollout::{Mark, Placement, StageName},
};

use super::revision::Revision;
use crate::answers::Used;

/// What must be found out about a Function before anything of it is written.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lack {
    Stage,
    /// Another shard has written its children.
    Revision,
}

/// How one Function is to be reconciled.
#[derive(Clone)]
pub(crate) struct Assignment {
    pub(crate) stage: StageName,
    pub(crate) revision: Arc<Revision>,
    /// If so, the stage and the revision serve only to write its status.
    pub(crate) lack: Option<Lack>,
    /// Nobody knows what its children were rendered with, so they stay as they are until its wave.
    pub(crate) is_frozen: bool,
    /// Of a move that is not written yet.
    pub(crate) mark: Option<Arc<Mark>>,
    /// Of the same move. With --no-staging it has no mark.
    pub(crate) motive: Option<Motive>,
    pub(crate) holds: PruneHolds,
}

/// What all the rollouts that a Function is in ask of one reconcile.
pub(crate) struct Orders<'a> {
    pub(crate) mark: Option<Arc<Mark>>,
    pub(crate) holds: PruneHolds,
    pub(crate) placement_in_doubt: Option<&'a Placement>,
    /// The children that it takes from other Functions.
    pub(crate) swapped: &'a [ObjectKey],
}

impl Assignment {
    pub(super) fn new(stage: StageName, revision: Arc<Revision>) -> Self {
        Self { stage, revision, lack: None, is_frozen: false, mark: None, motive: None, holds: PruneHolds::default() }
    }

    pub(super) fn placement(&self) -> Option<&Placement> {
        self.revision.id.as_ref().filter(|_| !self.is_frozen)
    }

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
