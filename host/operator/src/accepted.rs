//! The ConfigMaps that hold each Function's children as they were last accepted.
//!
//! They are in the operator's namespace, since they must outlive a child, and be out of its owner's reach.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use fnsmith_cluster::{
    ApiError, Collection,
    cache::{Cached, Purpose, Watch, WatchState},
    saved::{ACCEPTED_KEY, accepted_name, fetch_accepted},
};
use fnsmith_object::ObjectRef;
use fnsmith_pipeline::gzip_quickly;
use fnsmith_plan::{ACCEPTED_LABEL, Accepted, Note};
use fnsmith_sandbox::Bytes;
use serde_json::json;

use crate::{
    queue::Key,
    watches::Watches,
    writer::{Operation, Writer},
};

/// A ConfigMap holds 1 MiB.
const LARGEST_PACKED: Bytes = Bytes(1000 << 10);

pub(crate) fn note_of(config_map: &Cached) -> Option<Note> {
    serde_json::from_str(&config_map.json()?).ok()
}

pub(crate) fn key_for(Note { function, .. }: &Note, watches: &Watches) -> Option<Key> {
    watches.key_of(&function.group_kind(), &function.namespace, &function.name)
}

pub(crate) struct AcceptedStore {
    pub(crate) watches: Arc<Watches>,
    pub(crate) writer: Writer,
}

impl AcceptedStore {
    fn config_maps(&self) -> Collection {
        Collection::config_maps(&self.watches.config.namespace)
    }

    async fn watch(&self) -> Result<Arc<Watch>, ApiError> {
        let watch = self.watches.accepted();
        match watch.settled().await {
            WatchState::Ready(_) => Ok(watch),
            WatchState::Forbidden(why) => Err(ApiError::Invalid(why)),
            _ => Err(watch.failure()),
        }
    }

    /// `None` if nothing is saved for the Function. It sends no request.
    pub(crate) async fn note(&self, function: &ObjectRef) -> Result<Option<Note>, ApiError> {
        let config_map = self.watch().await?.get(&self.watches.config.namespace, &accepted_name(function));
        Ok(config_map.as_deref().and_then(note_of))
    }

    /// Whether what is saved for the Function was written with these applied hashes.
    pub(crate) async fn has(&self, function: &ObjectRef, hashes: &[String]) -> Result<bool, ApiError> {
        Ok(self.note(function).await?.is_some_and(|note| note.digest == Accepted::digest(hashes)))
    }

    /// `None` if there is none, or it is damaged.
    pub(crate) async fn load(&self, function: &ObjectRef) -> Result<Option<Accepted>, ApiError> {
        if self.note(function).await?.is_none() {
            return Ok(None);
        }
        fetch_accepted(&self.writer.api, &self.watches.config.namespace, function).await
    }

    pub(crate) async fn save(&self, function: &ObjectRef, accepted: &Accepted) -> Result<(), ApiError> {
        let packed = gzip_quickly(json!(accepted).to_string().as_bytes()).ok();
        let packed = packed.filter(|packed| packed.len() <= LARGEST_PACKED.0);
        let packed =
            packed.ok_or_else(|| ApiError::Invalid(format!("packed, it is past the limit of {LARGEST_PACKED}")))?;
        let config = &self.watches.config;
        let note = Note {
            function: function.clone(),
            operator: config.identity(),
            digest: Accepted::digest(&accepted.hashes),
        };
        let config_map = json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {
                "name": accepted_name(function),
                "namespace": config.namespace,
                "labels": {ACCEPTED_LABEL: "true"},
                "annotations": {ACCEPTED_LABEL: json!(note).to_string()},
            },
            "binaryData": {ACCEPTED_KEY: BASE64_STANDARD.encode(packed)},
        });
        let reply = self.writer.write(Operation::Accepted, self.config_maps().apply(&config_map)).await?;
        self.watches.accepted().write_through(&reply.body);
        Ok(())
    }

    /// For a Function that has left the cache. It asks the server, since the Function may only have changed shards.
    /// Says whether it has deleted something.
    pub(crate) async fn delete_if_gone(&self, function: &ObjectRef) -> Result<bool, ApiError> {
        if self.note(function).await?.is_none() || self.writer.api.object(function).await?.is_some() {
            return Ok(false);
        }
        match self.writer.write(Operation::Accepted, self.config_maps().delete(&accepted_name(function))).await {
            Err(error) if !error.is(404) => Err(error),
            _ => Ok(true),
        }
    }

    /// The notes that name `operator`. `None` unless the watch works.
    pub(crate) fn notes_by(&self, operator: &str) -> Option<Vec<Note>> {
        let watch = Some(self.watches.accepted()).filter(|watch| watch.is_current())?;
        let notes = watch.all().into_iter().filter_map(|config_map| note_of(&config_map));
        Some(notes.filter(|note| note.operator == operator).collect())
    }

    /// For a Function that has come from another shard, and of which nothing is written, as while it is suspended.
    pub(crate) async fn inherit(&self, note: Note) -> Result<(), ApiError> {
        let name = accepted_name(&note.function);
        let note = Note { operator: self.watches.config.identity(), ..note };
        let patch = json!({"metadata": {"annotations": {ACCEPTED_LABEL: json!(note).to_string()}}});
        let reply = self.writer.write(Operation::Accepted, self.config_maps().merge(&name, &patch)).await?;
        self.watches.accepted().write_through(&reply.body);
        Ok(())
    }

    /// The Functions for which this operator has saved something, and that it no longer sees.
    pub(crate) async fn left_behind(&self) -> Vec<Key> {
        let watch = self.watches.accepted();
        watch.known().await;
        let identity = self.watches.config.identity();
        let config_maps = watch.all();
        let notes = config_maps.iter().filter_map(|config_map| note_of(config_map));
        let keys = notes.filter(|note| note.operator == identity).filter_map(|note| key_for(&note, &self.watches));
        let is_missing =
            |key: &Key| self.watches.covering(Purpose::Function, key).get(&key.namespace, &key.name).is_none();
        keys.filter(is_missing).collect()
    }
}
