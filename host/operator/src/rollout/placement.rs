//! Which revision the workers render each Function with, and what they and the watches tell the rollout back.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use fnsmith_object::{LocalHash, ObjectRef};
use fnsmith_plan::{
    PruneHolds,
    rollout::{Delivery, Mark, Placement},
};
use parking_lot::Mutex;

use super::revision::Revision;
use crate::{answers::Used, queue::Key};

/// How one Function is to be reconciled.
#[derive(Clone)]
pub(crate) struct Assignment {
    pub(crate) revision: Arc<Revision>,
    /// Nobody knows what its children were rendered with, so they stay as they are until its wave.
    pub(crate) is_frozen: bool,
    /// Of a move that is not written yet.
    pub(crate) mark: Option<Arc<Mark>>,
    pub(crate) holds: PruneHolds,
}

/// What all the rollouts that a Function is in ask of one reconcile.
pub(crate) struct Orders<'a> {
    pub(crate) mark: Option<Arc<Mark>>,
    pub(crate) holds: PruneHolds,
    pub(crate) placement_in_doubt: Option<&'a Placement>,
}

impl Assignment {
    pub(super) fn to(revision: Arc<Revision>) -> Self {
        Self { revision, is_frozen: false, mark: None, holds: PruneHolds::default() }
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
        }
    }
}

/// What the workers are told besides single moves.
#[derive(Clone)]
pub(super) struct Defaults {
    /// For Functions that are new.
    pub(super) base: Arc<Revision>,
    pub(super) freezes_new: bool,
    pub(super) good: Option<Placement>,
    /// Every revision in memory.
    pub(super) loaded: Vec<Arc<Revision>>,
    pub(super) is_rolling_out: bool,
    /// Some machine wants news of the Functions.
    pub(super) wants_news: bool,
}

/// The Functions that have changed, each with how its last reconcile ended if there was one.
pub(super) type News = HashMap<Key, Option<(Placement, Delivery)>>;

#[derive(Default)]
struct Table {
    /// `None` until the leader knows where each Function stands.
    defaults: Option<Defaults>,
    /// With the hash of the Function's uid, since one that is made again under the same name is a new one.
    assigned: HashMap<Key, (LocalHash, Assignment)>,
    news: News,
    /// The machine of some looked-up object wants news of the Functions.
    lookups_want_news: bool,
    /// The Functions that no worker has tried since this replica began to lead.
    unvisited: HashSet<Key>,
}

#[derive(Default)]
pub(crate) struct Placements(Mutex<Table>);

impl Placements {
    /// A Function that has no assignment yet gets the base. `None` until the leader knows where each stands.
    pub(crate) fn assignment(&self, function: &Key, uid: &str) -> Option<Assignment> {
        let table = &mut *self.0.lock();
        let defaults = table.defaults.as_ref()?;
        let uid = LocalHash::of(uid);
        let fresh = || (uid, Assignment { is_frozen: defaults.freezes_new, ..Assignment::to(defaults.base.clone()) });
        let entry = table.assigned.entry(function.clone()).or_insert_with(fresh);
        if entry.0 != uid {
            *entry = fresh();
        }
        let keeps_claims = defaults.is_rolling_out && entry.1.revision.id != defaults.good;
        Some(Assignment { holds: PruneHolds { is_moved: defaults.is_rolling_out, keeps_claims }, ..entry.1.clone() })
    }

    /// For a leader that is finding out where each Function stands.
    pub(super) fn assign(&self, function: Key, uid: &str, assignment: Assignment) {
        self.0.lock().assigned.insert(function, (LocalHash::of(uid), assignment));
    }

    /// Lets the workers start on `functions`.
    pub(super) fn open(&self, defaults: Defaults, functions: &[Key]) {
        let mut table = self.0.lock();
        table.defaults = Some(defaults);
        table.unvisited = functions.iter().cloned().collect();
    }

    /// Gives the Functions that were left on another revision when the rollout came to rest. They are on the base now.
    pub(super) fn set_defaults(&self, defaults: Defaults) -> Vec<Key> {
        let mut table = self.0.lock();
        let base = defaults.base.clone();
        let is_resting = !defaults.is_rolling_out;
        let has_ended = table.defaults.replace(defaults).is_some_and(|earlier| earlier.is_rolling_out && is_resting);
        if !has_ended {
            return Vec::new();
        }
        let behind = table.assigned.extract_if(|_, (_, assignment)| assignment.placement() != base.id.as_ref());
        behind.map(|(function, _)| function).collect()
    }

    pub(super) fn move_to(&self, function: &ObjectRef, revision: Arc<Revision>, mark: Option<Mark>) {
        if let Some((_, assignment)) = self.0.lock().assigned.get_mut(function) {
            *assignment = Assignment { mark: mark.map(Arc::new), ..Assignment::to(revision) };
        }
    }

    /// Records how a reconcile with `used` ended.
    pub(crate) fn reconciled(&self, function: &Key, used: &Assignment, delivery: Delivery) {
        let table = &mut *self.0.lock();
        let Some((_, assignment)) = table.assigned.get_mut(function) else { return };
        // A move may have come while the worker was busy.
        if !Arc::ptr_eq(&assignment.revision, &used.revision) || assignment.mark != used.mark || used.is_frozen {
            return;
        }
        if delivery == Delivery::Written {
            assignment.mark = None;
        }
        if table.defaults.as_ref().is_some_and(|defaults| defaults.wants_news) {
            table.news.insert(function.clone(), used.revision.id.clone().map(|placement| (placement, delivery)));
        }
    }

    /// Says that the Function or one of its children has changed.
    pub(crate) fn touch(&self, function: &Key) {
        let mut table = self.0.lock();
        if table.lookups_want_news || table.defaults.as_ref().is_some_and(|defaults| defaults.wants_news) {
            table.news.entry(function.clone()).or_default();
        }
    }

    pub(super) fn set_lookups_want_news(&self, wants_news: bool) {
        self.0.lock().lookups_want_news = wants_news;
    }

    pub(super) fn take_news(&self) -> News {
        std::mem::take(&mut self.0.lock().news)
    }

    /// Says that a worker has tried the Function, whatever came of it.
    pub(crate) fn visited(&self, function: &ObjectRef) {
        self.0.lock().unvisited.remove(function);
    }

    pub(super) fn has_visited_all(&self) -> bool {
        self.0.lock().unvisited.is_empty()
    }

    /// For a Function that is known to be gone.
    pub(crate) fn forget(&self, function: &ObjectRef) {
        self.0.lock().assigned.remove(function);
    }

    pub(crate) fn revisions(&self) -> Vec<Arc<Revision>> {
        self.0.lock().defaults.iter().flat_map(|defaults| defaults.loaded.clone()).collect()
    }

    pub(crate) fn clear(&self) {
        *self.0.lock() = Table::default();
    }
}
