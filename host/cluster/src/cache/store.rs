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
    /// The same for the children that other shards have written.
    of_siblings: BTreeSet<(LocalHash, Box<str>)>,
    /// How many children there are, by the hash of their controllers' kind.
    by_controller_kind: HashMap<LocalHash, usize>,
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

    pub(super) fn written_by_siblings_for(&self, uid: &str) -> Vec<Arc<Cached>> {
        let wanted = LocalHash::of(uid);
        let keys = self.of_siblings.range((wanted, Box::default())..).take_while(|(owner, _)| *owner == wanted);
        keys.filter_map(|(_, key)| self.get(key)).collect()
    }

    pub(super) fn has_children_of(&self, kind: LocalHash) -> bool {
        self.by_controller_kind.get(&kind).is_some_and(|count| *count > 0)
    }

    /// Sets or removes an object, and gives what was there.
    pub(super) fn replace(&mut self, key: Box<str>, new: Option<Arc<Cached>>) -> Option<Arc<Cached>> {
        let old = self.objects.remove(&key);
        if let Some(owner) = old.as_ref().and_then(|old| old.controller.as_ref()) {
            self.by_controller.remove(&(LocalHash::of(&*owner.uid), key.clone()));
            self.by_controller_kind.entry(owner.kind_hash()).and_modify(|count| *count -= 1);
        }
        if let Some(mark) = old.as_ref().and_then(|old| old.sibling.as_ref()) {
            self.of_siblings.remove(&(mark.function, key.clone()));
        }
        if let Some(new) = new {
            self.of_siblings.extend(new.sibling.as_ref().map(|mark| (mark.function, key.clone())));
            if let Some(owner) = &new.controller {
                self.by_controller.insert((LocalHash::of(&*owner.uid), key.clone()));
                *self.by_controller_kind.entry(owner.kind_hash()).or_default() += 1;
            }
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
