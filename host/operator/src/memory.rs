//! What the operator remembers of each Function. Losing it costs at most a repeated event or retry.

use std::{collections::HashMap, sync::Arc, time::Instant};

use fnsmith_object::LocalHash;
use fnsmith_pipeline::Verdict;
use fnsmith_plan::{
    Accepted, Announced, FunctionState, History, MissingObject, Motives, health::Progress, server::Outage,
};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::task::AbortHandle;

use crate::queue::Key;

#[derive(Default)]
pub(crate) struct Memory {
    uid: String,
    pub(crate) state: FunctionState,
    /// Some workload wants pods, and has none available.
    pub(crate) is_unavailable: bool,
    /// The rules that it breaks.
    pub(crate) breaches: Vec<Breach>,
    pub(crate) history: History,
    /// Only while it is refused, or what was accepted is not saved.
    pub(crate) held: Option<Box<Held>>,
    /// By the hash of each workload's uid.
    pub(crate) workloads: Vec<(LocalHash, Progress)>,
    /// Boxed, since few Functions of a fleet have one.
    pub(crate) outage: Option<Box<Outage>>,
    pub(crate) missing: MissingObject,
    /// When it last took the children of another Function, by a swap of names.
    pub(crate) swapped_at: Option<Instant>,
    pub(crate) motives: Motives,
    pub(crate) announced: Announced,
    /// The status as we sent it. It is kept only while the CRD prunes part of it.
    pub(crate) sent_status: Option<Value>,
    pub(crate) retry_timer: Option<AbortHandle>,
}

#[derive(Clone, Eq, Hash, PartialEq)]
pub(crate) struct Breach {
    pub(crate) plugin: Arc<str>,
    pub(crate) rule: Arc<str>,
    pub(crate) verdict: Verdict,
}

#[derive(Default)]
pub(crate) struct Held {
    pub(crate) accepted: Option<Accepted>,
    /// Of the repairs toward that. The Function's own history is about writes that may have been refused.
    pub(crate) history: History,
    /// The warning for a refusal to save it, and its time.
    pub(crate) refused_save: Option<(String, Instant)>,
}

/// Boxed, since up to half of a map's places are empty.
#[derive(Default)]
pub(crate) struct Memories(Mutex<HashMap<Key, Box<Memory>>>);

impl Memories {
    /// Lends a Function's memory to a reconcile. One that was made again under the same name starts afresh.
    pub(crate) fn take(&self, key: &Key, uid: &str) -> Memory {
        let mut all = self.0.lock();
        let taken = all.get_mut(key).map(|memory| {
            // These stay behind, so that the metrics go on counting it.
            let stand_in = Memory {
                state: memory.state,
                is_unavailable: memory.is_unavailable,
                breaches: memory.breaches.clone(),
                ..Memory::default()
            };
            std::mem::replace(&mut **memory, stand_in)
        });
        taken.filter(|memory| memory.uid == uid).unwrap_or_else(|| Memory { uid: uid.into(), ..Memory::default() })
    }

    pub(crate) fn put_back(&self, key: &Key, memory: Memory) {
        self.0.lock().insert(key.clone(), memory.into());
    }

    pub(crate) fn forget(&self, key: &Key) {
        self.0.lock().remove(key);
    }

    pub(crate) fn clear(&self) {
        self.0.lock().clear();
    }

    /// How many Functions have each.
    pub(crate) fn breaches(&self) -> HashMap<Breach, usize> {
        let mut counts = HashMap::new();
        for breach in self.0.lock().values().flat_map(|memory| &memory.breaches) {
            *counts.entry(breach.clone()).or_default() += 1;
        }
        counts
    }

    pub(crate) fn count(&self, counts: impl Fn(&Memory) -> bool) -> usize {
        self.0.lock().values().filter(|memory| counts(memory)).count()
    }
}
