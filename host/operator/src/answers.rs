//! Which version of each looked-up object the workers render each Function with.
//!
//! An object that one Function reads is answered as it is. Once several read it, it is in the rollout's *charge*:
//! they all keep the version that they have, until the rollout moves them to a newer one.

mod charge;
mod entry;
mod version;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use fnsmith_cluster::{
    RevisionKey,
    cache::{Target, Watch},
};
use fnsmith_object::{LocalHash, ObjectRef};
use fnsmith_plan::{Outcome, PruneHolds, rollout::Delivery};
use parking_lot::Mutex;

use self::entry::{Charge, Entry, Live};
pub(crate) use self::{
    charge::Standing,
    entry::{Pin, StageVersions},
    version::Version,
};
use crate::{
    queue::{Key, Queue},
    rollout::placement::Placements,
    signals::Signals,
    watches::Watches,
};

/// A watch that nothing reads stops after one or two of these.
const SWEEP: Duration = Duration::from_secs(5);
/// A refused Function stays a reader of what it did not get to ask for, up to this many objects.
const MOST_REMEMBERED: usize = 100;

/// The name of a looked-up object, shared between the tables that hold it.
pub(crate) type Looked = Arc<ObjectRef>;

/// One answer that a render has got.
#[derive(Clone)]
pub(crate) struct Used {
    pub(crate) object: Looked,
    pub(crate) pin: Pin,
    /// The live version, if that is another.
    pub(crate) newer: Option<Arc<Version>>,
    pub(crate) holds: PruneHolds,
}

#[derive(Default)]
struct Table {
    entries: HashMap<Looked, Entry>,
    read_by: HashMap<Key, Vec<Looked>>,
    /// The objects that the rollout must look at: they have changed, or their readers have.
    changed: HashSet<Looked>,
    /// The Functions that a plugin or the API server has refused.
    refused: HashSet<Key>,
    /// Until then, an object may have more readers than have shown up.
    knows_all_readers: bool,
    /// There are stages and other shards, so an object with one reader here may have others in a later stage there.
    is_shared_with_siblings: bool,
}

pub(crate) struct Answers {
    table: Mutex<Table>,
    watches: Arc<Watches>,
    placements: Arc<Placements>,
    signals: Arc<Signals>,
    queue: Arc<Queue>,
}

impl Answers {
    pub(crate) fn new(
        watches: Arc<Watches>,
        placements: Arc<Placements>,
        signals: Arc<Signals>,
        queue: Arc<Queue>,
    ) -> Self {
        Self { table: Mutex::default(), watches, placements, signals, queue }
    }

    /// Comes before the answer, so that the watch is kept also for a lookup that it cannot answer yet.
    pub(crate) fn add_reader(&self, function: &Key, wanted: &ObjectRef) {
        let stage = self.placements.stage(function);
        let table = &mut *self.table.lock();
        let object =
            table.entries.get_key_value(wanted).map_or_else(|| wanted.clone().into(), |(known, _)| known.clone());
        let entry = table.entries.entry(object.clone()).or_default();
        if entry.readers.insert(function.clone()) {
            if let Some(charge) = entry.charge.as_mut().filter(|charge| !charge.stages.is_empty()) {
                let base = charge.base_in(&stage);
                charge.pins.entry(function.clone()).or_insert(base);
            }
            entry.touch(function);
            table.read_by.entry(function.clone()).or_default().push(object);
        }
    }

    /// What the Function gets of an object whose `watch` works.
    pub(crate) fn answer(&self, function: &Key, wanted: &ObjectRef, watch: &Watch, key: Option<&RevisionKey>) -> Used {
        let is_followed = self.is_own_function(function, wanted);
        let stage = self.placements.stage(function);
        let table = &mut *self.table.lock();
        let object =
            table.entries.get_key_value(wanted).map_or_else(|| wanted.clone().into(), |(known, _)| known.clone());
        let mut unread = Entry::default();
        let entry = table.entries.get_mut(wanted).unwrap_or(&mut unread);
        let earlier = entry.live.clone();
        let live = observe(entry, wanted, watch, key);
        let has_changed = earlier.as_ref().is_none_or(|earlier| earlier.source != live.source);

        // A change may come before the other readers have shown up.
        let may_be_shared = entry.is_shared(wanted, table.is_shared_with_siblings)
            || has_changed && earlier.is_some() && !table.knows_all_readers;
        let is_staged = live.is_staged && !is_followed && self.watches.config.pace.is_some();
        let is_new_charge = entry.charge.is_none() && may_be_shared && is_staged;
        if is_new_charge {
            entry.charge = Some(Charge::of(earlier.map_or(live.version.clone(), |earlier| earlier.version)).into());
        }
        if is_new_charge || has_changed && entry.charge.is_some() {
            table.changed.insert(object.clone());
            self.signals.rollout_changed.notify_one();
        }
        let pin = entry.pin_in(&stage, function).unwrap_or_else(|| Pin { version: live.version.clone(), mark: None });
        let newer = (live.version.id != pin.version.id).then_some(live.version);
        Used { object, holds: entry.holds(&stage, &pin.version), pin, newer }
    }

    /// Whether `wanted` is a Function of the reader's family, as a trigger's is. Its owner's edit or deletion has
    /// happened by then, so holding it back from the reader would only part the two.
    fn is_own_function(&self, reader: &Key, wanted: &ObjectRef) -> bool {
        let is_of_family = reader.api_version == wanted.api_version && reader.kind != wanted.kind;
        is_of_family && self.watches.key_of(&wanted.group_kind(), &wanted.namespace, &wanted.name).is_some()
    }

    /// Says what a worker's render has asked for. A render that `is_cut_short` may have asked for less than usual.
    pub(crate) fn rendered(&self, function: &Key, asked: &[ObjectRef], is_cut_short: bool) {
        let table = &mut *self.table.lock();
        let Some(read) = table.read_by.get_mut(function) else { return };
        if is_cut_short && read.len() <= MOST_REMEMBERED {
            return;
        }
        let left: Vec<_> = read.extract_if(.., |object| !asked.contains(object)).collect();
        left.iter().for_each(|object| self.remove_reader(table, function, object));
    }

    /// Records how a reconcile with these answers ended.
    pub(crate) fn reconciled(&self, function: &Key, used: &[Used], outcome: &Outcome) {
        let table = &mut *self.table.lock();
        if outcome.is_refusal() && !used.is_empty() {
            table.refused.insert(function.clone());
        } else {
            table.refused.remove(function);
        }
        for object in table.read_by.get(function).into_iter().flatten() {
            let Some(charge) = table.entries.get_mut(object).and_then(|entry| entry.charge.as_mut()) else { continue };
            // A move may have come while the worker was busy. One that was suspended or refused has used no answer.
            let had = used.iter().find(|used| used.object == *object).map(|used| &used.pin);
            let is_same = |pin: &&mut Pin| had.map_or(*outcome != Outcome::Applied, |had| pin.mark == had.mark);
            let Some(pin) = charge.pins.get_mut(function).filter(is_same) else { continue };
            let delivery = Delivery::of(outcome);
            pin.mark.take_if(|_| delivery == Delivery::Written);
            charge.news.insert(function.clone(), Some((pin.version.id.clone(), delivery)));
        }
    }

    /// For a Function that is known to be gone.
    pub(crate) fn forget(&self, function: &Key) {
        let table = &mut *self.table.lock();
        table.refused.remove(function);
        for object in table.read_by.remove(function).unwrap_or_default() {
            self.remove_reader(table, function, &object);
        }
    }

    fn remove_reader(&self, table: &mut Table, function: &Key, object: &Looked) {
        let Some(entry) = table.entries.get_mut(object) else { return };
        entry.readers.remove(function);
        entry.touch(function);
        match &mut entry.charge {
            Some(charge) => {
                charge.pins.remove(function);
                table.changed.insert(object.clone());
                self.signals.rollout_changed.notify_one();
            }
            None if entry.readers.is_empty() => drop(table.entries.remove(object)),
            None => {}
        }
    }

    pub(crate) fn clear(&self) {
        *self.table.lock() = Table::default();
    }

    /// Stops the watches of kinds that nothing reads any more. Never returns.
    pub(crate) async fn sweep(self: Arc<Self>) {
        loop {
            tokio::time::sleep(SWEEP).await;
            let read =
                |(object, entry): (&Looked, &Entry)| (!entry.readers.is_empty()).then(|| Target::for_lookup(object));
            let needed: HashSet<_> = self.table.lock().entries.iter().filter_map(read).collect();
            self.watches.cache.stop_idle_lookups(&needed);
        }
    }
}

/// Brings `entry` up to the cache. The table is locked meanwhile, so that an older version never replaces a newer.
fn observe(entry: &mut Entry, object: &ObjectRef, watch: &Watch, key: Option<&RevisionKey>) -> Live {
    let cached = watch.get(&object.namespace, &object.name);
    let source = LocalHash::of((cached.as_ref().map(|cached| cached.content_hash), key.is_some()));
    if let Some(live) = entry.live.as_ref().filter(|live| live.source == source) {
        return live.clone();
    }
    // An object that is deleted goes as it would have changed.
    let was_staged = entry.live.as_ref().is_none_or(|live| live.is_staged);
    let is_staged = cached.as_ref().map_or(was_staged, |cached| cached.is_staged);
    entry.live.insert(Live { version: Version::of(object, cached.as_deref(), key).into(), is_staged, source }).clone()
}
