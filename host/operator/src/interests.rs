//! Which Functions to wake when an object changes: those that look it up, or have a child of its name.

use std::collections::{BTreeSet, HashMap};

use fnsmith_object::ObjectKey;
use parking_lot::Mutex;

use crate::queue::Key;

#[derive(Default)]
pub(crate) struct Interests(Mutex<Index>);

#[derive(Default)]
struct Index {
    /// The Function is always there. `None` only serves as the start of a range.
    by_object: BTreeSet<(ObjectKey, Option<Key>)>,
    by_function: HashMap<Key, Vec<ObjectKey>>,
}

impl Interests {
    /// Comes before reading the object, so that no change falls between the two.
    pub(crate) fn add(&self, function: &Key, object: ObjectKey) {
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

    pub(crate) fn functions_that_read(&self, object: ObjectKey) -> Vec<Key> {
        let index = self.0.lock();
        index
            .by_object
            .range((object, None)..)
            .take_while(|(id, _)| *id == object)
            .filter_map(|(_, key)| key.clone())
            .collect()
    }
}
