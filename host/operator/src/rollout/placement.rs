//! Which stage each Function is in and which revision the workers render it with, and what they tell the rollout back.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use fnsmith_object::{LocalHash, Object, ObjectRef};
use fnsmith_plan::{
    Motive, PruneHolds,
    rollout::{Delivery, Mark, Placement, REST, StageName, Stages},
};
use parking_lot::Mutex;
use serde_json::Value;

use super::{
    assignment::{Assignment, Lack},
    revision::Revision,
};
use crate::{queue::Key, signals::Signals, watches::Watches};

/// What the workers are told besides single moves.
pub(super) struct Defaults {
    pub(super) stage_list: Stages,
    /// It has `rest`.
    pub(super) stages: HashMap<StageName, StageDefaults>,
    /// Every revision in memory.
    pub(super) loaded: Vec<Arc<Revision>>,
    /// Some machine wants news of the Functions.
    pub(super) wants_news: bool,
}

pub(super) struct StageDefaults {
    /// For Functions that are new.
    pub(super) base: Arc<Revision>,
    pub(super) freezes_new: bool,
    pub(super) good: Option<Placement>,
    pub(super) is_rolling_out: bool,
}

impl Defaults {
    fn of(&self, stage: &str) -> &StageDefaults {
        self.stages.get(stage).unwrap_or_else(|| &self.stages[REST])
    }

    fn for_new(&self, stage: StageName) -> Assignment {
        let StageDefaults { base, freezes_new, .. } = self.of(&stage);
        Assignment { is_frozen: *freezes_new, ..Assignment::new(stage, base.clone()) }
    }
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
    /// The Functions that no worker has tried since this replica began to lead, or since they came.
    unvisited: HashSet<Key>,
    /// The Functions whose labels, or whose Namespace's, have put them in another stage.
    restaged: HashMap<Key, StageName>,
    /// The Functions that another shard has let go of, each with its children, until they are assigned.
    arrivals: HashMap<Key, Vec<Value>>,
    /// The children that each came with. The caches do not have them until this shard has written them.
    brought: HashMap<Key, Vec<Value>>,
    /// Those that are assigned, and wait for their revision to be saved.
    unsaved: HashSet<Key>,
}

pub(crate) struct Placements {
    table: Mutex<Table>,
    watches: Arc<Watches>,
    signals: Arc<Signals>,
}

impl Placements {
    pub(crate) fn new(watches: Arc<Watches>, signals: Arc<Signals>) -> Self {
        Self { table: Mutex::default(), watches, signals }
    }

    /// A Function that is new gets its stage's base. `None` until the leader knows where it stands.
    pub(crate) fn assignment(&self, key: &Key, function: &Value) -> Option<Assignment> {
        self.find(&mut self.table.lock(), key, function).filter(|assignment| assignment.lack.is_none())
    }

    /// The same, for the Function as the cache has it.
    pub(super) fn assignment_of(&self, key: &Key) -> Option<Assignment> {
        self.assignment(key, &self.watches.function(key)?)
    }

    /// `None` if the Function will be queued again once it has one.
    pub(crate) fn for_worker(&self, key: &Key, function: &Value) -> Option<Assignment> {
        let table = &mut *self.table.lock();
        if table.arrivals.contains_key(key) || table.unsaved.contains(key) {
            return None;
        }
        let assignment = self.find(table, key, function)?;
        let stage = self.watches.stage_of(function, &table.defaults.as_ref()?.stage_list);
        if let Some(stage) = stage.filter(|stage| *stage != assignment.stage && assignment.lack.is_none()) {
            table.restaged.insert(key.clone(), stage);
            self.signals.rollout_changed.notify_one();
        } else {
            table.restaged.remove(key);
        }
        Some(assignment)
    }

    fn find(&self, table: &mut Table, key: &Key, function: &Value) -> Option<Assignment> {
        let defaults = table.defaults.as_ref()?;
        let uid = LocalHash::of(function.uid());
        if table.assigned.get(key).is_none_or(|(known, _)| *known != uid) {
            let lacking = |lack| Some(Assignment { lack: Some(lack), ..defaults.for_new(REST.into()) });
            let Some(stage) = self.watches.stage_of(function, &defaults.stage_list) else {
                return lacking(Lack::Stage);
            };
            if self.watches.comes_from_sibling(function.uid()) {
                return lacking(Lack::Revision);
            }
            table.assigned.insert(key.clone(), (uid, defaults.for_new(stage)));
        }
        let (_, assignment) = table.assigned.get(key)?;
        let StageDefaults { good, is_rolling_out, .. } = defaults.of(&assignment.stage);
        // One that has just come from another stage may be on trial there, while this one is at rest.
        let keeps_claims = assignment.revision.id != *good && (*is_rolling_out || good.is_some());
        Some(Assignment { holds: PruneHolds { is_moved: *is_rolling_out, keeps_claims }, ..assignment.clone() })
    }

    /// `rest` for a Function that has no assignment.
    pub(crate) fn stage(&self, function: &ObjectRef) -> StageName {
        let stage = self.table.lock().assigned.get(function).map(|(_, assignment)| assignment.stage.clone());
        stage.unwrap_or_else(|| REST.into())
    }

    /// Assigns every Function, so that none gets another revision only because its stage's base is about to change.
    pub(super) fn assign_all(&self) -> Vec<(Key, Assignment)> {
        let functions = self.watches.functions().into_iter();
        functions.filter_map(|key| Some((key.clone(), self.assignment_of(&key)?))).collect()
    }

    pub(super) fn functions_in(&self, stage: &str) -> Vec<Key> {
        let table = self.table.lock();
        let members = table.assigned.iter().filter(|(_, (_, assignment))| *assignment.stage == *stage);
        members.map(|(function, _)| function.clone()).collect()
    }

    pub(super) fn has(&self, function: &ObjectRef) -> bool {
        self.table.lock().assigned.contains_key(function)
    }

    /// For a leader that is finding out where each Function stands.
    pub(super) fn assign(&self, function: Key, uid: &str, assignment: Assignment) {
        self.table.lock().assigned.insert(function, (LocalHash::of(uid), assignment));
    }

    /// Puts each of these Functions in another stage, on the revision that it has.
    pub(super) fn restage(&self, stages: &Stages, functions: impl IntoIterator<Item = (Key, StageName)>) {
        let mut table = self.table.lock();
        table.restaged = functions.into_iter().collect();
        // Under the same lock, or a worker would undo that by the old list.
        table.defaults.iter_mut().for_each(|defaults| defaults.stage_list = stages.clone());
    }

    /// Lets the workers start on `functions`.
    pub(super) fn open(&self, defaults: Defaults, functions: &[Key]) {
        let mut table = self.table.lock();
        table.defaults = Some(defaults);
        table.unvisited = functions.iter().cloned().collect();
    }

    /// Gives the Functions that were left on another revision when their stage came to rest. They are on its base now.
    pub(super) fn set_defaults(&self, defaults: Defaults) -> Vec<Key> {
        let table = &mut *self.table.lock();
        let was_rolling_out = |stage: &str| table.defaults.as_ref().is_some_and(|old| old.of(stage).is_rolling_out);
        let ended = defaults.stages.iter().filter(|(name, stage)| !stage.is_rolling_out && was_rolling_out(name));
        let mut behind = Vec::new();
        for (name, stage) in ended {
            for (function, (_, assignment)) in &mut table.assigned {
                let is_leaving = table.restaged.contains_key(function);
                if assignment.stage == *name && assignment.placement() != stage.base.id.as_ref() && !is_leaving {
                    *assignment = defaults.for_new(name.clone());
                    behind.push(function.clone());
                }
            }
        }
        table.defaults = Some(defaults);
        behind
    }

    pub(super) fn move_to(&self, function: &ObjectRef, revision: Arc<Revision>, mark: Option<Mark>, motive: Motive) {
        if let Some((_, assignment)) = self.table.lock().assigned.get_mut(function) {
            let unmoved = Assignment::new(assignment.stage.clone(), revision);
            *assignment = Assignment { mark: mark.map(Arc::new), motive: Some(motive), ..unmoved };
        }
    }

    /// Records how a reconcile with `used` ended.
    pub(crate) fn reconciled(&self, function: &Key, used: &Assignment, delivery: Delivery) {
        let table = &mut *self.table.lock();
        if delivery == Delivery::Written {
            table.brought.remove(function);
        }
        let Some((_, assignment)) = table.assigned.get_mut(function).filter(|_| used.lack.is_none()) else { return };
        // A move may have come while the worker was busy.
        if !Arc::ptr_eq(&assignment.revision, &used.revision) || assignment.mark != used.mark || used.is_frozen {
            return;
        }
        if delivery == Delivery::Written {
            (assignment.mark, assignment.motive) = (None, None);
        }
        if table.defaults.as_ref().is_some_and(|defaults| defaults.wants_news) {
            table.news.insert(function.clone(), used.revision.id.clone().map(|placement| (placement, delivery)));
        }
    }

    /// Says that the Function or one of its children has changed.
    pub(crate) fn touch(&self, function: &Key) {
        let mut table = self.table.lock();
        if table.lookups_want_news || table.defaults.as_ref().is_some_and(|defaults| defaults.wants_news) {
            table.news.entry(function.clone()).or_default();
        }
    }

    pub(super) fn set_lookups_want_news(&self, wants_news: bool) {
        self.table.lock().lookups_want_news = wants_news;
    }

    /// A Function changes its stage only here, so that the machines hear of that before they take a step.
    pub(super) fn take_news(&self) -> News {
        let table = &mut *self.table.lock();
        for (function, stage) in table.restaged.drain() {
            if let Some((_, assignment)) = table.assigned.get_mut(&function) {
                assignment.stage = stage;
                table.news.entry(function).or_default();
            }
        }
        std::mem::take(&mut table.news)
    }

    pub(crate) fn announce_arrival(&self, function: &Key, children: Vec<Value>) {
        self.table.lock().arrivals.insert(function.clone(), children);
        self.signals.rollout_changed.notify_one();
    }

    /// Some of the Functions that wait to be assigned, each with its children.
    pub(super) fn arrivals(&self, most: usize) -> Vec<(Key, Vec<Value>)> {
        self.table.lock().arrivals.iter().take(most).map(|(key, children)| (key.clone(), children.clone())).collect()
    }

    pub(super) fn has_arrivals(&self) -> bool {
        !self.table.lock().arrivals.is_empty()
    }

    /// For one of the [arrivals](Self::arrivals), once it is assigned or gone.
    pub(super) fn take_in(&self, function: &Key) {
        let mut table = self.table.lock();
        let brought = table.arrivals.remove_entry(function);
        table.brought.extend(brought);
        table.news.entry(function.clone()).or_default();
        table.unsaved.insert(function.clone());
    }

    /// The Function's children, which are those that it came with if it is still as another shard has left it.
    pub(super) fn children_of(&self, function: &ObjectRef, uid: &str) -> Vec<Value> {
        let brought = self.table.lock().brought.get(function).cloned();
        brought.filter(|_| self.watches.comes_from_sibling(uid)).unwrap_or_else(|| self.watches.children_of(uid))
    }

    /// Gives those that were taken in to the workers, since the saved state names their revisions now.
    pub(super) fn release_arrivals(&self) -> Vec<Key> {
        let table = &mut *self.table.lock();
        table.unvisited.extend(table.unsaved.iter().cloned());
        table.unsaved.drain().collect()
    }

    /// Says that a worker has tried the Function, whatever came of it.
    pub(crate) fn visited(&self, function: &ObjectRef) {
        self.table.lock().unvisited.remove(function);
    }

    pub(super) fn has_visited_all(&self) -> bool {
        let table = self.table.lock();
        table.unvisited.is_empty() && table.arrivals.is_empty() && table.unsaved.is_empty()
    }

    /// For a Function that is known to be gone.
    pub(crate) fn forget(&self, function: &ObjectRef) {
        let mut table = self.table.lock();
        table.assigned.remove(function);
        table.brought.remove(function);
    }

    pub(crate) fn revisions(&self) -> Vec<Arc<Revision>> {
        self.table.lock().defaults.iter().flat_map(|defaults| defaults.loaded.clone()).collect()
    }

    pub(crate) fn clear(&self) {
        *self.table.lock() = Table::default();
    }
}
