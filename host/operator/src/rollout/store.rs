//! What is saved of a rollout: its state in one ConfigMap, and its revisions as blobs.
//!
//! Each manifest, module and signature is a gzipped blob, in ConfigMaps named by a digest.

mod restore;

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use fnsmith_cluster::{
    Api, ApiError, Collection, Filter, Reply,
    saved::{BlobError, fetch_blob, part_count},
};
use fnsmith_object::{Object, sha256};
use fnsmith_pipeline::{Host, ModuleBytes, gzip_quickly};
use fnsmith_plan::{
    Instance, PUBLISHED_KEY,
    rollout::{BLOB_LABEL, LOOKUP_LABEL, Placement, STATE_KEY, STATE_LABEL, State},
};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::revision::Revision;
use crate::{
    compute::compute,
    config::Config,
    kinds::Kinds,
    modules::Modules,
    watches::Watches,
    writer::{Operation, Writer},
};

/// A ConfigMap holds 1 MiB.
const PART_BYTES: usize = 900 << 10;
/// An `oci://` module that packs to more is saved only by its reference. One in Python packs to 6 MiB.
const MAX_PULLED_PACKED: usize = 8 << 20;

pub(super) enum LoadError {
    /// The revision can never be loaded, for this cause.
    Lost(String),
    /// Another try could succeed.
    Later(String),
    /// A registry has not given a module. That may be for a moment, or for good.
    NotPulled(String),
    /// The trusted keys do not allow a module. With other keys, or a signature, the revision would load.
    Untrusted(String),
}

impl LoadError {
    pub(super) fn cause(&self) -> &str {
        let (Self::Lost(why) | Self::Later(why) | Self::NotPulled(why) | Self::Untrusted(why)) = self;
        why
    }
}

/// The digests of the blobs that the stages' histories need.
fn in_history(state: &State) -> BTreeSet<String> {
    let entries = state.by_stage().flat_map(|(_, stage)| stage.history.entries());
    entries.flat_map(|entry| entry.blobs.keys()).cloned().collect()
}

pub(crate) struct Store {
    api: Api,
    writer: Writer,
    config: Arc<Config>,
    host: Arc<Host>,
    modules: Modules,
    kinds: Arc<Kinds>,
    watches: Arc<Watches>,
    /// The operator's settings, as they are saved beside the state.
    pub(super) published: String,
    /// The modules that were found to pack to more than [`MAX_PULLED_PACKED`], so that they are not packed again.
    too_large: Mutex<HashSet<String>>,
}

impl Store {
    pub(crate) fn new(writer: Writer, modules: Modules, kinds: Arc<Kinds>, watches: Arc<Watches>) -> Self {
        let Modules { api, config, host } = modules.clone();
        let published = format!("{:#}\n", json!(config.published()));
        Self { api, writer, config, host, modules, kinds, watches, published, too_large: Mutex::default() }
    }

    pub(super) async fn fetch_state(&self) -> Result<Option<Value>, ApiError> {
        self.api.patient().fetch(self.config_maps().get(&self.config.instance.rollout_name())).await
    }

    pub(super) async fn save_state(&self, state: &State) -> Result<Reply, ApiError> {
        let config_map = json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": self.config.instance.rollout_name(), "namespace": self.config.namespace, "labels": {STATE_LABEL: "true"}},
            "data": {STATE_KEY: format!("{:#}\n", json!(state)), PUBLISHED_KEY: self.published},
        });
        self.writer.write(Operation::Rollout, self.config_maps().apply(&config_map)).await
    }

    /// Saves what is missing of `revisions`, and takes those out of the histories that have lost a blob. It gives
    /// the names of the ConfigMaps that neither needs.
    pub(super) async fn save_revisions(
        &self,
        revisions: &[&Arc<Revision>],
        state: &mut State,
    ) -> Result<Vec<String>, ApiError> {
        let present = self.names(BLOB_LABEL, &self.config.instance).await?;
        let blobs: BTreeMap<_, _> = revisions.iter().flat_map(|revision| &revision.blobs).collect();
        for (digest, bytes) in &blobs {
            let mut users = revisions.iter().filter(|revision| revision.blobs.contains_key(*digest));
            let can_pull = users.all(|revision| revision.can_pull(digest));
            let is_left_out = can_pull && self.too_large.lock().contains(*digest);
            if !is_left_out && !self.is_whole(digest, bytes.len(), &present).await? {
                // Another release may have cut it differently.
                for remnant in present.iter().filter(|name| name.starts_with(&self.prefix(digest))) {
                    self.delete(remnant).await?;
                }
                self.put_blob(digest, (*bytes).clone(), can_pull).await?;
            }
        }
        let mut needed: HashSet<_> = blobs.keys().map(|digest| self.prefix(digest)).collect();
        let mut lost = HashSet::new();
        for digest in in_history(state) {
            let is_saved = needed.contains(&self.prefix(&digest)) || present.contains(&self.part_name(&digest, 0));
            if !is_saved && !self.copy_from_sibling(&digest).await? {
                lost.insert(digest);
            }
        }
        state.for_each_stage(|stage| stage.history.retain(|entry| !entry.blobs.keys().any(|one| lost.contains(one))));
        needed.extend(in_history(state).iter().map(|digest| self.prefix(digest)));
        let is_needed = |name: &String| needed.contains(name.trim_end_matches(|c: char| c.is_ascii_digit()));
        Ok(present.into_iter().filter(|name| !is_needed(name)).collect())
    }

    /// The ConfigMaps that have `label` with the name of `instance`.
    async fn names(&self, label: &str, instance: &Instance) -> Result<HashSet<String>, ApiError> {
        let selector = format!("{label}={}", instance.label());
        let filter = Filter { only_metadata: true, ..Filter::labels(&selector) };
        Ok(self.api.list(&self.config_maps(), filter).await?.iter().map(|found| found.name().to_owned()).collect())
    }

    /// A history that has come from another shard must outlast that one's blobs. Says whether some shard had it.
    async fn copy_from_sibling(&self, digest: &str) -> Result<bool, ApiError> {
        let Some(bytes) = self.blob_of_sibling(digest).await? else { return Ok(false) };
        self.put_blob(digest, bytes, false).await.map(|()| true)
    }

    async fn blob_of_sibling(&self, digest: &str) -> Result<Option<ModuleBytes>, ApiError> {
        for (sibling, _) in self.watches.siblings() {
            match fetch_blob(&self.api, &self.config.namespace, &sibling, digest, &self.host).await {
                Ok(bytes) => return Ok(Some(Arc::new(bytes.into()))),
                Err(BlobError::Api(error)) => return Err(error),
                Err(_) => {}
            }
        }
        Ok(None)
    }

    /// Deletes all that a shard has saved of its rollouts. Its state goes last, so that a next try finds the rest.
    pub(super) async fn delete_all_of(&self, shard: &Instance) -> Result<(), ApiError> {
        for label in [LOOKUP_LABEL, BLOB_LABEL] {
            for name in self.names(label, shard).await? {
                self.delete(&name).await?;
            }
        }
        self.delete(&shard.rollout_name()).await
    }

    /// The revision whose name starts with `pin`, if this shard has a blob of such a name.
    pub(super) async fn find_revision(&self, pin: &str) -> Option<Placement> {
        let instance = &self.config.instance;
        let start = self.prefix(pin);
        let parts = self.watches.blobs().all();
        let part = parts.iter().find(|part| part.name.starts_with(start.trim_end_matches('-')))?;
        let digest = part.name.rsplit('-').nth(1)?;
        let manifest = fetch_blob(&self.api, &self.config.namespace, instance, digest, &self.host).await.ok()?;
        Some(Placement::new(&sha256(&manifest))).filter(|id| id.name().starts_with(pin))
    }

    async fn is_whole(&self, digest: &str, size: usize, present: &HashSet<String>) -> Result<bool, ApiError> {
        let first = self.part_name(digest, 0);
        if !present.contains(&first) || size < PART_BYTES / 2 {
            return Ok(present.contains(&first));
        }
        let Some(part) = self.api.fetch(self.config_maps().get(&first)).await? else { return Ok(false) };
        Ok((1..part_count(&part)).all(|index| present.contains(&self.part_name(digest, index))))
    }

    pub(super) async fn delete(&self, name: &str) -> Result<(), ApiError> {
        match self.writer.write(Operation::Rollout, self.config_maps().delete(name)).await {
            Err(error) if !error.is(404) => Err(error),
            _ => Ok(()),
        }
    }

    fn config_maps(&self) -> Collection {
        Collection::config_maps(&self.config.namespace)
    }

    fn prefix(&self, digest: &str) -> String {
        self.config.instance.blob_prefix(digest)
    }

    fn part_name(&self, digest: &str, index: usize) -> String {
        self.config.instance.blob_part(digest, index)
    }

    pub(super) fn label(&self) -> String {
        self.config.instance.label()
    }

    /// The first part is written last, so that a blob which has it is whole.
    async fn put_blob(&self, digest: &str, bytes: ModuleBytes, can_pull: bool) -> Result<(), ApiError> {
        let packed = compute(move || gzip_quickly(&bytes)).await;
        let packed = packed.map_err(|error| ApiError::Invalid(format!("a module cannot be packed: {error}")))?;
        if can_pull && packed.len() > MAX_PULLED_PACKED {
            self.too_large.lock().insert(digest.into());
            return Ok(());
        }
        let parts = packed.chunks(PART_BYTES);
        for (index, part) in parts.clone().enumerate().rev() {
            let body = json!({
                "metadata": {"name": self.part_name(digest, index), "labels": {BLOB_LABEL: self.label()}},
                "immutable": true,
                "data": {"parts": parts.len().to_string()},
                "binaryData": {"part": BASE64_STANDARD.encode(part)},
            });
            match self.writer.write(Operation::Rollout, self.config_maps().create(&body)).await {
                Err(error) if !error.is(409) => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    /// The caller checks it.
    async fn blob(&self, digest: &str, known: &Revision) -> Result<ModuleBytes, LoadError> {
        if let Some(bytes) = known.blobs.get(digest) {
            return Ok(bytes.clone());
        }
        match fetch_blob(&self.api, &self.config.namespace, &self.config.instance, digest, &self.host).await {
            Ok(bytes) => Ok(Arc::new(bytes.into())),
            Err(BlobError::Api(error)) => Err(LoadError::Later(error.to_string())),
            Err(lost) => match self.blob_of_sibling(digest).await {
                Ok(found) => found.ok_or_else(|| LoadError::Lost(lost.to_string())),
                Err(error) => Err(LoadError::Later(error.to_string())),
            },
        }
    }

    fn damaged(&self, digest: &str) -> LoadError {
        LoadError::Lost(BlobError::Damaged(self.part_name(digest, 0)).to_string())
    }
}
