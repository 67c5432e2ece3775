//! What plugins have returned for each Function, so that a render calls only those whose input has changed.

use std::{cell::RefCell, collections::HashMap};

use fnsmith_object::{LocalHash, Packed, Packer};
use fnsmith_pipeline::Calls;
use parking_lot::Mutex;

use crate::queue::Key;

#[derive(Default)]
pub(crate) struct Recall {
    /// Each with the content hash of its Function.
    calls: Mutex<HashMap<Key, (LocalHash, Packed)>>,
    packer: Packer,
}

impl Recall {
    /// Any edit of the Function starts afresh, also one that plugins do not see.
    pub(crate) fn with<T>(&self, function: &Key, content: LocalHash, render: impl FnOnce(&RefCell<Calls>) -> T) -> T {
        let known = self.calls.lock().get(function).filter(|(hash, _)| *hash == content).cloned();
        let calls = RefCell::new(known.map(|(_, packed)| Calls::unpack(&packed)).unwrap_or_default());
        let result = render(&calls);
        if let Some(packed) = calls.into_inner().pack(&self.packer) {
            self.calls.lock().insert(function.clone(), (content, packed));
        }
        result
    }

    pub(crate) fn forget(&self, function: &Key) {
        self.calls.lock().remove(function);
    }

    pub(crate) fn clear(&self) {
        self.calls.lock().clear();
    }
}
