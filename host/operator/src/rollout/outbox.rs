//! What the controller has decided and not yet saved or acted on, and what it has saved.

use std::sync::Arc;

use fnsmith_plan::rollout::State;
use serde_json::Value;

use super::revision::Revision;
use crate::queue::Key;

/// A Function that is to be rendered with another revision.
pub(super) struct Move {
    pub(super) function: Key,
    pub(super) revision: Arc<Revision>,
}

#[derive(Default)]
pub(super) struct Outbox {
    /// Every Function is to go on the stable revision.
    pub(super) reset: bool,
    pub(super) moves: Vec<Move>,
    /// The plugins that the rollout is about, whose ConfigMaps get its events.
    pub(super) changed_plugins: Vec<String>,
    pub(super) saved: Option<State>,
    pub(super) saved_revisions: Vec<String>,
    /// The server refused the last save. The revisions are tried again with the next change of the state.
    pub(super) was_refused: bool,
    /// The state's own ConfigMap, or null.
    pub(super) config_map: Value,
    /// The faults of plugins that have had their event.
    pub(super) reported_faults: Vec<String>,
}

impl Outbox {
    pub(super) fn place(&mut self, function: impl Into<Key>, revision: &Arc<Revision>) {
        self.moves.push(Move { function: function.into(), revision: revision.clone() });
    }
}
