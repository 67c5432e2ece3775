//! The objects of one watch, which the operator's own writes update ahead of it.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use fnsmith_object::LocalHash;

use super::object::Cached;

#[derive(Default)]
pub(super) struct Store {
    objects: HashMap<Box<str>, Arc<Cached>>,
    /// The hash of a controller's uid, with the key of its child.
    by_controller: BTreeSet<(LocalHash, Box<str>)>,
    /// How far the watch has come; `None` during a list.
    pub(super) version: Option<u64>,
}

pub(super) fn key(namespace: &str, name: &str) -> Box<str> {
    [namespace, "/", name].concat().into()
}

impl Store {
    pub(super) fn get(&self, key: &str) -> Option<Arc<Cached>> {
        self.objects.get(key).cloned()
    }

    pub(super) fn all(&self) -> impl Iterator<Item = (&str, &Arc<Cached>)> {
        self.objects.iter().map(|(key, object)| (&**key, object))
    }

    pub(super) fn controlled_by(&self, uid: &str) -> Vec<Arc<Cached>> {
        let wanted = LocalHash::of(uid);
        let keys = self.by_controller.range((wanted, Box::default())..).take_while(|(owner, _)| *owner == wanted);
        let children = keys.filter_map(|(_, key)| self.get(key));
        children.filter(|child| child.controller.as_ref().is_some_and(|owner| *owner.uid == *uid)).collect()
    }

    /// Sets or removes an object, and gives what was there.
    pub(super) fn replace(&mut self, key: Box<str>, new: Option<Arc<Cached>>) -> Option<Arc<Cached>> {
        let old = self.objects.remove(&key);
        if let Some(owner) = old.as_ref().and_then(|old| old.controller.as_ref()) {
            self.by_controller.remove(&(LocalHash::of(&*owner.uid), key.clone()));
        }
        if let Some(new) = new {
            self.by_controller.extend(new.controller.iter().map(|owner| (LocalHash::of(&*owner.uid), key.clone())));
            self.objects.insert(key, new);
        }
        old
    }

    /// Whether the store already holds this version of the object, or a later one.
    pub(super) fn has_seen(&self, key: &str, version: u64) -> bool {
        self.objects.get(key).is_some_and(|held| held.version >= version)
    }

    /// Takes the answer to a request, unless the watch is past it: it may have seen a deletion since.
    pub(super) fn write_through(&mut self, object: Arc<Cached>) {
        let key = key(&object.namespace, &object.name);
        if self.version.is_some_and(|watched| watched < object.version) && !self.has_seen(&key, object.version) {
            self.replace(key, Some(object));
        }
    }
}
