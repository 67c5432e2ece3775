//! Saved revisions. Each manifest and module is a gzipped blob, in ConfigMaps named by its digest.

use std::{
    collections::{BTreeMap, HashSet},
    io::{self, Write},
    sync::Arc,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, write::GzEncoder};
use fnsmith_pipeline::{ModuleBytes, gunzip, identity::text};
use fnsmith_sandbox::sha256;
use http::Method;
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use super::{Revision, revision::Manifest, state::FORMAT};
use crate::{ApiError, Resource, api::JSON, operator::Operator};

/// Its value is the operator's instance, so that each shard collects only its own.
const BLOB_LABEL: &str = "fnsmith.dev/blob";
/// A ConfigMap holds 1 MiB.
const PART_BYTES: usize = 900 << 10;

/// Quickly, as a new operator does this while it works off its backlog.
fn pack(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::new(2));
    encoder.write_all(bytes)?;
    encoder.finish()
}

pub(super) struct Store<'a>(pub(super) &'a Arc<Operator>);

impl Store<'_> {
    pub(super) fn path(&self, name: &str) -> String {
        Resource::built_in("v1", "ConfigMap").path(&self.0.config.namespace, name)
    }

    fn prefix(&self, digest: &str) -> String {
        format!("{}-blob-{}-", self.0.config.instance(), digest.get(..20).unwrap_or(digest))
    }

    fn label(&self) -> String {
        let instance = self.0.config.instance();
        if instance.len() <= 63 { instance } else { sha256(instance.as_bytes())[..20].into() }
    }

    /// Saves what is missing of `revisions`, and gives the names of the blobs that none of them needs.
    pub(super) async fn save(&self, revisions: &[Arc<Revision>]) -> Result<Vec<String>, ApiError> {
        let present = self.0.api.names(&self.path(""), &format!("{BLOB_LABEL}={}", self.label())).await?;
        let blobs: BTreeMap<_, _> = revisions.iter().flat_map(|revision| &revision.blobs).collect();
        for (digest, bytes) in &blobs {
            if !present.contains(&format!("{}0", self.prefix(digest))) {
                self.put(digest, (*bytes).clone()).await?;
            }
        }
        let needed: HashSet<_> = blobs.keys().map(|digest| self.prefix(digest)).collect();
        let is_needed = |name: &String| needed.contains(name.trim_end_matches(|c: char| c.is_ascii_digit()));
        Ok(present.into_iter().filter(|name| !is_needed(name)).collect())
    }

    /// The first part comes last, so that a blob which has it is whole.
    async fn put(&self, digest: &str, bytes: ModuleBytes) -> Result<(), ApiError> {
        let packed = spawn_blocking(move || pack(&bytes))
            .await
            .map_err(ApiError::unreachable)?
            .map_err(ApiError::unreachable)?;
        let parts = packed.chunks(PART_BYTES);
        for (index, part) in parts.clone().enumerate().rev() {
            let body = json!({
                "metadata": {"name": format!("{}{index}", self.prefix(digest)), "labels": {BLOB_LABEL: self.label()}},
                "immutable": true,
                "data": {"parts": parts.len().to_string()},
                "binaryData": {"part": BASE64_STANDARD.encode(part)},
            });
            match self.0.write("rollout", Method::POST, &self.path(""), JSON, &body).await {
                Err(error) if !error.is(409) => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) async fn delete(&self, name: &str) -> Result<(), ApiError> {
        match self.0.write("rollout", Method::DELETE, &self.path(name), JSON, &Value::Null).await {
            Err(error) if !error.is(404) => Err(error),
            _ => Ok(()),
        }
    }

    async fn get(&self, digest: &str) -> Result<Result<ModuleBytes, String>, ApiError> {
        let (mut packed, mut index, mut count) = (Vec::new(), 0, 1);
        while index < count {
            let name = format!("{}{index}", self.prefix(digest));
            let Some(part) = self.0.api.get(&self.path(&name)).await? else {
                return Ok(Err(format!("the ConfigMap {name} is missing")));
            };
            packed.extend(BASE64_STANDARD.decode(text(&part["binaryData"]["part"])).unwrap_or_default());
            (index, count) = (index + 1, text(&part["data"]["parts"]).parse().unwrap_or(1));
        }
        let bytes = gunzip(&packed, self.0.host.sandbox.limits().module).ok().filter(|bytes| sha256(bytes) == digest);
        Ok(bytes
            .map(|bytes| Arc::new(bytes.into()))
            .ok_or_else(|| format!("the ConfigMap {}0 is damaged", self.prefix(digest))))
    }

    /// The inner error says why it can never be loaded. What `known` has is not fetched.
    pub(super) async fn load(
        &self,
        id: &str,
        known: &Arc<Revision>,
    ) -> Result<Result<Arc<Revision>, String>, ApiError> {
        if known.id.as_deref() == Some(id) {
            return Ok(Ok(known.clone()));
        }
        let (mut blobs, mut wanted, mut manifest) = (BTreeMap::new(), vec![id.to_owned()], None);
        while let Some(digest) = wanted.pop() {
            let bytes = match known.blobs.get(&digest).or(blobs.get(&digest)) {
                Some(bytes) => bytes.clone(),
                None => match self.get(&digest).await? {
                    Ok(bytes) => bytes,
                    Err(why) => return Ok(Err(why)),
                },
            };
            if digest == id {
                manifest = serde_json::from_slice::<Manifest>(&bytes).ok().filter(|manifest| manifest.format == FORMAT);
                wanted.extend(manifest.iter().flat_map(|manifest| &manifest.steps).map(|step| step.module.clone()));
            }
            blobs.insert(digest, bytes);
        }
        let Some(manifest) = manifest else { return Ok(Err(format!("its manifest is not of the format {FORMAT}"))) };
        let revision = Revision::restore(id, manifest, blobs, self.0.host.clone());
        match self.0.prepare(&revision.pipeline).await.first() {
            Some(fault) if fault.transient => Err(ApiError::Unreachable(fault.to_string())),
            Some(fault) => Ok(Err(fault.to_string())),
            None => Ok(Ok(revision.into())),
        }
    }
}
