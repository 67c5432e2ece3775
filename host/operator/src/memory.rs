//! What the operator remembers of each Function. Losing it costs at most a repeated event or retry.

use std::collections::HashMap;

use fnsmith_plan::{Announced, FunctionState, History};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::task::AbortHandle;

use crate::queue::Key;

#[derive(Default)]
pub(crate) struct Memory {
    uid: String,
    pub(crate) state: FunctionState,
    pub(crate) history: History,
    pub(crate) announced: Announced,
    /// The status as we sent it. It is kept only while the CRD prunes part of it.
    pub(crate) sent_status: Option<Value>,
    pub(crate) retry_timer: Option<AbortHandle>,
}

#[derive(Default)]
pub(crate) struct Memories(Mutex<HashMap<Key, Memory>>);

impl Memories {
    /// Lends a Function's memory to a reconcile. One that was made again under the same name starts afresh.
    pub(crate) fn take(&self, key: &Key, uid: &str) -> Memory {
        let mut all = self.0.lock();
        // Its state stays behind, so that the metrics go on counting it.
        let taken = all
            .get_mut(key)
            .map(|memory| std::mem::replace(memory, Memory { state: memory.state, ..Memory::default() }));
        taken.filter(|memory| memory.uid == uid).unwrap_or_else(|| Memory { uid: uid.into(), ..Memory::default() })
    }

    pub(crate) fn put_back(&self, key: &Key, memory: Memory) {
        self.0.lock().insert(key.clone(), memory);
    }

    pub(crate) fn forget(&self, key: &Key) {
        self.0.lock().remove(key);
    }

    pub(crate) fn clear(&self) {
        self.0.lock().clear();
    }

    pub(crate) fn count(&self, state: FunctionState) -> usize {
        self.0.lock().values().filter(|memory| memory.state == state).count()
    }
}
