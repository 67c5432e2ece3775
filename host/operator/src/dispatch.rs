//! Wakes whatever a change in the caches concerns.

use std::sync::Arc;

use fnsmith_cluster::{
    Lease,
    cache::{Cached, Change, Notice, Purpose},
};
use tokio::sync::mpsc::UnboundedReceiver;

use crate::{
    accepted::{key_for, note_of},
    interests::Interests,
    queue::{Key, Priority, Queue},
    rollout::placement::Placements,
    signals::Signals,
    watches::Watches,
};

/// A change that wakes more Functions than this is background work.
const MAX_URGENT_FAN_OUT: usize = 20;

pub(crate) struct Dispatcher {
    pub(crate) watches: Arc<Watches>,
    pub(crate) queue: Arc<Queue>,
    pub(crate) interests: Arc<Interests>,
    pub(crate) placements: Arc<Placements>,
    pub(crate) signals: Arc<Signals>,
    pub(crate) lease: Arc<Lease>,
}

impl Dispatcher {
    /// Returns only if a cache has broken.
    pub(crate) async fn run(self, mut notices: UnboundedReceiver<Notice>) {
        while let Some(notice) = notices.recv().await {
            match notice {
                Notice::Object(change) => self.object_changed(&change),
                Notice::Kind => {
                    self.signals.plugins_changed.notify_one();
                    self.queue.push_all(self.watches.functions());
                }
                Notice::Broken(error) => return tracing::error!(%error, "a watch has ended"),
            }
        }
    }

    fn object_changed(&self, change: &Change) {
        let Some(object) = change.new.as_ref().or(change.old.as_ref()) else { return };
        let changes_content = change.changes_content();
        let priority = if changes_content && !change.is_from_list { Priority::Urgent } else { Priority::Background };
        match change.target.purpose {
            Purpose::Function if changes_content => {
                let function = change.target.id(&object.namespace, &object.name).into();
                self.placements.touch(&function);
                self.queue.push(function, priority);
            }
            Purpose::Child | Purpose::Lookup => self.wake_functions(change, object, priority),
            Purpose::Plugin if changes_content => self.signals.plugins_changed.notify_one(),
            Purpose::Namespace if change.old.as_ref().is_some_and(|old| old.json() != object.json()) => {
                let mut functions = self.watches.functions();
                functions.retain(|function| *function.namespace == *object.name);
                self.queue.push_all(functions);
            }
            Purpose::Rollout | Purpose::Stages => self.signals.rollout_changed.notify_one(),
            Purpose::Blob if change.new.is_none() => self.signals.note_blob_deletion(),
            Purpose::Record => self.signals.note_record_change(),
            // Its Function saves it again.
            Purpose::Accepted if change.new.is_none() => {
                let function = note_of(object).and_then(|note| key_for(&note, &self.watches));
                self.queue.push_all(Vec::from_iter(function));
            }
            Purpose::Lease => self.lease.notify_changed(),
            // The first list shows the CRDs that discovery has just shown too.
            Purpose::Definition if !change.is_from_list || self.signals.is_ready() => {
                self.signals.definitions_changed.notify_one();
            }
            _ => {}
        }
    }

    /// A change of content wakes all that read the object. A child's status matters only to its own Function.
    fn wake_functions(&self, change: &Change, object: &Cached, priority: Priority) {
        let mut functions = Vec::new();
        if change.changes_content() {
            functions = self.interests.functions_that_read(change.target.id(&object.namespace, &object.name).key());
        }
        let priority = if functions.len() > MAX_URGENT_FAN_OUT { Priority::Background } else { priority };
        let mut child_version = None;
        if change.target.purpose == Purpose::Child {
            functions.extend(self.function_of(object).inspect(|function| self.placements.touch(function)));
            child_version = change.new.as_ref().map(|child| child.version);
        }
        for function in functions {
            self.queue.push_for(function, priority, child_version);
        }
    }

    fn function_of(&self, child: &Cached) -> Option<Key> {
        let owner = child.controller.as_ref()?;
        self.watches.key_of(&owner.group_kind(), &child.namespace, &owner.name)
    }
}
