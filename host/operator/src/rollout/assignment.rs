//! What the rollout asks of the worker that reconciles one Function.

use std::sync::Arc;

use fnsmith_plan::{
    Motive, PruneHolds,
    rollout::{Mark, Placement, StageName},
};

use super::revision::Revision;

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

impl Assignment {
    pub(super) fn new(stage: StageName, revision: Arc<Revision>) -> Self {
        Self { stage, revision, lack: None, is_frozen: false, mark: None, motive: None, holds: PruneHolds::default() }
    }

    pub(super) fn placement(&self) -> Option<&Placement> {
        self.revision.id.as_ref().filter(|_| !self.is_frozen)
    }
}
