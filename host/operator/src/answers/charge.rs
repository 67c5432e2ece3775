//! The rollout's side of the table of answers.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use fnsmith_cluster::{RevisionKey, cache::Watch};
use fnsmith_plan::rollout::{Delivery, Mark, Placement, StageName};

use super::{
    Answers, Looked,
    entry::{Charge, Live, Pin, StageVersions},
    observe,
    version::Version,
};
use crate::queue::{Key, Priority};

/// How an object in the rollout's charge stands.
pub(crate) struct Standing {
    pub(crate) base: Arc<Version>,
    pub(crate) live: Option<Live>,
    pub(crate) readers: usize,
    pub(crate) is_shared: bool,
}

impl Answers {
    fn with_charge<T>(&self, object: &Looked, work: impl FnOnce(&mut Charge) -> T) -> Option<T> {
        self.table.lock().entries.get_mut(object)?.charge.as_deref_mut().map(work)
    }

    /// From what this shard or another has saved. Those that read the object already keep what they have.
    pub(crate) fn take_charge(&self, object: &Looked, base: Arc<Version>) {
        let mut table = self.table.lock();
        let entry = table.entries.entry(object.clone()).or_default();
        let pins = entry.readers.iter().filter_map(|reader| Some((reader.clone(), entry.pin(reader)?))).collect();
        entry.charge = Some(Charge { pins, ..Charge::of(base) }.into());
    }

    /// Says whether that is news.
    pub(crate) fn set_shared_with_siblings(&self, is_shared: bool) -> bool {
        std::mem::replace(&mut self.table.lock().is_shared_with_siblings, is_shared) != is_shared
    }

    /// Gives every reader the live version from now on, and names those that had another.
    pub(crate) fn release(&self, object: &Looked) -> Vec<Key> {
        let mut table = self.table.lock();
        let Some(entry) = table.entries.get_mut(object) else { return Vec::new() };
        let live = entry.live.as_ref().map(|live| &live.version.id);
        let is_behind = |reader: &&Key| entry.pin(reader).is_some_and(|pin| Some(&pin.version.id) != live);
        let behind = entry.readers.iter().filter(is_behind).cloned().collect();
        entry.charge = None;
        if entry.readers.is_empty() {
            table.entries.remove(object);
        }
        behind
    }

    pub(crate) fn set_knows_all_readers(&self) {
        self.table.lock().knows_all_readers = true;
    }

    pub(crate) fn take_changed(&self) -> HashSet<Looked> {
        std::mem::take(&mut self.table.lock().changed)
    }

    /// Reads the object from a `watch` that works. Its readers do so too, unless they are suspended or refused.
    pub(crate) fn refresh(&self, object: &Looked, watch: &Watch, key: Option<&RevisionKey>) {
        if let Some(entry) = self.table.lock().entries.get_mut(object) {
            observe(entry, object, watch, key);
        }
    }

    pub(crate) fn standing(&self, object: &Looked) -> Option<Standing> {
        let table = self.table.lock();
        let entry = table.entries.get(object)?;
        Some(Standing {
            base: entry.charge.as_ref()?.base.clone(),
            live: entry.live.clone(),
            readers: entry.readers.len(),
            is_shared: entry.is_shared(object, table.is_shared_with_siblings),
        })
    }

    pub(crate) fn readers(&self, object: &Looked) -> Vec<Key> {
        self.table.lock().entries.get(object).into_iter().flat_map(|entry| &entry.readers).cloned().collect()
    }

    /// `None` if the Function does not read the object.
    pub(crate) fn version_for(&self, object: &Looked, function: &Key) -> Option<Arc<Version>> {
        let table = self.table.lock();
        let entry = table.entries.get(object).filter(|entry| entry.readers.contains(function))?;
        entry.pin(function).map(|pin| pin.version)
    }

    /// The versions that some Function is pinned to.
    pub(crate) fn pinned(&self, object: &Looked) -> HashSet<Placement> {
        let ids = |charge: &mut Charge| charge.pins.values().map(|pin| pin.version.id.clone()).collect();
        self.with_charge(object, ids).unwrap_or_default()
    }

    pub(crate) fn pin(&self, object: &Looked, function: &Key, version: Arc<Version>, mark: Option<Mark>) {
        self.with_charge(object, |charge| {
            charge.pins.insert(function.clone(), Pin { version, mark: mark.map(Arc::new) })
        });
    }

    /// For a rollout that is under way. Readers keep the version that they have, and new ones get their stage's base.
    pub(crate) fn set_stages(&self, object: &Looked, stages: HashMap<StageName, StageVersions>) {
        let mut table = self.table.lock();
        let Some(entry) = table.entries.get_mut(object) else { return };
        let Some(charge) = &mut entry.charge else { return };
        if charge.stages.is_empty() {
            for reader in &entry.readers {
                charge.pins.entry(reader.clone()).or_insert_with(|| Pin { version: charge.base.clone(), mark: None });
            }
        }
        charge.stages = stages;
    }

    /// For a rollout that rests on `base`. Gives the readers that were left on another version when it ended.
    pub(crate) fn rest(&self, object: &Looked, base: Arc<Version>) -> Vec<Key> {
        let mut table = self.table.lock();
        let Some(entry) = table.entries.get_mut(object) else { return Vec::new() };
        if entry.charge.as_ref().is_some_and(|charge| charge.stages.is_empty() && charge.base.id == base.id) {
            return Vec::new();
        }
        let is_behind = |reader: &&Key| entry.pin(reader).is_some_and(|pin| pin.version.id != base.id);
        let behind = entry.readers.iter().filter(is_behind).cloned().collect();
        entry.charge = Some(Charge::of(base).into());
        behind
    }

    /// Says that these Functions or their children have changed.
    pub(crate) fn touch<'a>(&self, functions: impl Iterator<Item = &'a Key>) {
        let table = &mut *self.table.lock();
        for function in functions {
            for object in table.read_by.get(function).into_iter().flatten() {
                table.entries.get_mut(object).into_iter().for_each(|entry| entry.touch(function));
            }
        }
    }

    pub(crate) fn take_news(&self, object: &Looked) -> HashMap<Key, Option<(Placement, Delivery)>> {
        self.with_charge(object, |charge| std::mem::take(&mut charge.news)).unwrap_or_default()
    }

    /// For a Function whose dry run with `version` has passed. If it is refused as it is, it gets that at once.
    pub(crate) fn heals(&self, object: &Looked, function: &Key, version: &Arc<Version>) -> bool {
        let has_it = self.version_for(object, function).is_some_and(|present| present.id == version.id);
        let heals = !has_it && self.table.lock().refused.contains(function);
        if heals {
            self.pin(object, function, version.clone(), None);
            self.queue.push(function.clone(), Priority::Urgent);
        }
        heals
    }
}
