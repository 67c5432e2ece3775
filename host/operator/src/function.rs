//! A Function, as one reconcile or preflight sees it.

use std::sync::Arc;

use fnsmith_cluster::{
    Collection, Resource,
    cache::{Purpose, WatchState},
};
use fnsmith_object::{LocalHash, Object};
use fnsmith_pipeline::for_plugins;
use serde_json::Value;

use crate::{queue::Key, watches::Watches};

pub(crate) struct Function {
    pub(crate) key: Key,
    pub(crate) resource: Arc<Resource>,
    pub(crate) object: Value,
    /// Part of it is nested too deeply to read, and is missing from `object`.
    pub(crate) is_partial: bool,
    pub(crate) content_hash: LocalHash,
    /// A warning for each annotation that the operator does not let count. These are missing from `object`.
    pub(crate) ignored_overrides: Vec<String>,
    /// As plugins see it.
    pub(crate) input: Arc<Value>,
}

impl Function {
    /// Reads it from the cache. `None` if it is gone.
    pub(crate) async fn read(watches: &Watches, key: &Key) -> Option<Self> {
        let watch = watches.covering(Purpose::Function, key);
        let WatchState::Ready(resource) = watch.settled().await else { return None };
        let cached = watch.get(&key.namespace, &key.name)?;
        let decoded = cached.decode();
        let is_partial = decoded.is_err();
        let mut object = decoded.unwrap_or_else(|partial| partial);
        let ignored_overrides = watches.config.drop_overrides(&mut object);
        let input = Arc::new(for_plugins(object.clone()));
        Some(Self {
            key: key.clone(),
            resource,
            object,
            is_partial,
            content_hash: cached.content_hash,
            ignored_overrides,
            input,
        })
    }

    /// Whether no operator has written its status yet. The CRD may give it one, with a generation of -1.
    pub(crate) fn has_no_status(&self) -> bool {
        self.object.status().is_null() || self.object.observed_generation() == Some(-1)
    }

    /// Whether its status is about its present spec.
    pub(crate) fn has_current_status(&self) -> bool {
        self.object.observed_generation() == self.object.generation()
    }

    pub(crate) fn collection(&self) -> Collection {
        self.resource.within(&self.key.namespace)
    }
}
