//! Which revision the workers render each Function with.

use std::{collections::HashMap, sync::Arc};

use fnsmith_object::{Cause, ObjectRef};
use fnsmith_plan::Outcome;
use parking_lot::RwLock;

use super::revision::Revision;
use crate::queue::Key;

/// How the last reconcile of a Function ended, with the revision that it was moved to.
#[derive(Clone)]
pub(super) enum Progress {
    NotReconciled,
    Applied,
    Failed(Cause),
}

struct Placement {
    revision: Arc<Revision>,
    progress: Progress,
}

#[derive(Default)]
struct Table {
    /// `None` until the leader knows where each Function stands.
    stable: Option<Arc<Revision>>,
    moved: HashMap<Key, Placement>,
}

#[derive(Default)]
pub(crate) struct Placements(RwLock<Table>);

impl Placements {
    pub(crate) fn revision_of(&self, function: &ObjectRef) -> Option<Arc<Revision>> {
        let table = self.0.read();
        let stable = table.stable.as_ref()?;
        Some(table.moved.get(function).map_or(stable, |placement| &placement.revision).clone())
    }

    /// Puts every Function on `stable`.
    pub(crate) fn reset(&self, stable: Option<Arc<Revision>>) {
        *self.0.write() = Table { stable, moved: HashMap::new() };
    }

    /// Lets the workers start, and keeps the placements made so far.
    pub(super) fn open(&self, stable: Arc<Revision>) {
        self.0.write().stable = Some(stable);
    }

    pub(super) fn place(&self, function: Key, revision: Arc<Revision>) {
        self.0.write().moved.insert(function, Placement { revision, progress: Progress::NotReconciled });
    }

    /// Every revision that some Function is on, the stable one included.
    pub(crate) fn revisions(&self) -> Vec<Arc<Revision>> {
        let table = self.0.read();
        let mut revisions: Vec<_> = table.stable.iter().cloned().collect();
        for Placement { revision, .. } in table.moved.values() {
            if !revisions.iter().any(|known| Arc::ptr_eq(known, revision)) {
                revisions.push(revision.clone());
            }
        }
        revisions
    }

    pub(crate) fn reconciled(&self, function: &ObjectRef, revision: &Arc<Revision>, outcome: &Outcome) {
        if let Some(placement) =
            self.0.write().moved.get_mut(function).filter(|placed| Arc::ptr_eq(&placed.revision, revision))
        {
            placement.progress = outcome.why_not_applied().cloned().map_or(Progress::Applied, Progress::Failed);
        }
    }

    /// A Function that is made again under the same name is a new one.
    pub(crate) fn forget(&self, function: &ObjectRef) {
        self.0.write().moved.remove(function);
    }

    /// `None` for a Function that was not moved.
    pub(super) fn progress(&self, function: &ObjectRef) -> Option<Progress> {
        self.0.read().moved.get(function).map(|placement| placement.progress.clone())
    }
}
