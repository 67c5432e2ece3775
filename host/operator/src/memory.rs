//! What the operator remembers of a Function. Losing it costs at most a repeated event or retry.

use std::{
    collections::{BTreeSet, HashMap},
    time::{Duration, Instant},
};

use fnsmith_pipeline::identity::{GroupKind, ObjectRef};
use fnsmith_sdk::Cause;
use parking_lot::Mutex;
use serde_json::Value;

use crate::{converge::Repair, hash, metrics::FunctionState, queue::Key, rivalry::Rivalry};

const FIRST_RETRY: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(crate) struct Memory {
    pub(crate) uid: String,
    pub(crate) state: FunctionState,
    /// By the child's [`object_id`]: the hash that it was last known to have, and its essence after our last write.
    pub(crate) applied: Vec<(u64, u64, Option<u64>)>,
    /// The messages that stand, and have had their event. `None` before the first report.
    pub(crate) told: Option<Vec<u64>>,
    /// Kept only while the CRD prunes part of it.
    pub(crate) sent_status: Option<Value>,
    pub(crate) rivalry: Rivalry,
    pub(crate) rival: Option<Cause>,
    /// Repairs under way. Once an editor's fields are absorbed, the child no longer shows who changed what.
    pub(crate) unfinished: Vec<Repair>,
    /// Writes that the server refused, which wait for `retry_at` unless what is rendered changes.
    pub(crate) refused: Option<(u64, Cause)>,
    pub(crate) retry_at: Option<Instant>,
    pub(crate) failures: u32,
    pub(crate) timer: Option<tokio::task::AbortHandle>,
}

impl Memory {
    pub(crate) fn applied(&self, child: u64) -> Option<(u64, Option<u64>)> {
        self.applied.iter().find(|(id, ..)| *id == child).map(|(_, hash, essence)| (*hash, *essence))
    }

    pub(crate) fn note_applied(&mut self, child: u64, hash: u64, essence: Option<u64>) {
        self.applied.retain(|(id, ..)| *id != child);
        self.applied.push((child, hash, essence));
    }

    /// Doubles with each failure in a row.
    pub(crate) fn back_off(&mut self, longest: Duration) -> Duration {
        let delay = FIRST_RETRY.saturating_mul(1 << self.failures.min(16)).min(longest);
        self.failures += 1;
        self.retry_at = Some(Instant::now() + delay);
        delay
    }
}

pub(crate) fn object_id(kind: &GroupKind, namespace: &str, name: &str) -> u64 {
    hash((kind, namespace, name))
}

pub(crate) fn id_of(object: &ObjectRef) -> u64 {
    object_id(&object.group_kind(), &object.namespace, &object.name)
}

/// Which Functions to wake when an object changes: their lookups, and the names of their children.
#[derive(Default)]
pub(crate) struct Interests(Mutex<Index>);

#[derive(Default)]
struct Index {
    by_object: BTreeSet<(u64, Option<Key>)>,
    by_function: HashMap<Key, Vec<u64>>,
}

impl Interests {
    /// Comes before reading the object, so that no change falls between the two.
    pub(crate) fn add(&self, function: &Key, object: u64) {
        let mut index = self.0.lock();
        if index.by_object.insert((object, Some(function.clone()))) {
            index.by_function.entry(function.clone()).or_default().push(object);
        }
    }

    pub(crate) fn clear(&self, function: &Key) {
        let mut index = self.0.lock();
        for object in index.by_function.remove(function).unwrap_or_default() {
            index.by_object.remove(&(object, Some(function.clone())));
        }
    }

    pub(crate) fn in_object(&self, object: u64) -> Vec<Key> {
        let index = self.0.lock();
        index
            .by_object
            .range((object, None)..)
            .take_while(|(id, _)| *id == object)
            .filter_map(|(_, key)| key.clone())
            .collect()
    }
}
