//! Downloading a module by its digest.

use std::{path::Path, sync::Arc, time::Duration};

use anyhow::{Context, bail, ensure};
use fnsmith_pipeline::ModuleBytes;
use fnsmith_sandbox::Bytes;
use futures::TryStreamExt;
use oci_client::{
    Reference,
    manifest::{OCI_IMAGE_MEDIA_TYPE, OciDescriptor, OciImageManifest},
    secrets::RegistryAuth,
};
use serde_json::Value;

use crate::{
    blobs::{BlobCache, has_digest},
    client::{LAYER_TYPE, client},
    credentials,
};

const PULL_TIMEOUT: Duration = Duration::from_secs(120);

/// Pulls modules through a cache on disk. Credentials are read only for a module that is not cached.
pub struct Puller {
    cache: BlobCache,
    limit: Bytes,
}

impl Puller {
    pub fn new(cache_dir: Option<&Path>, limit: Bytes) -> Self {
        Self { cache: BlobCache(cache_dir.map(|dir| dir.join("oci"))), limit }
    }

    /// Pulls with the user's `docker login`. It blocks, so it must not be called from async code.
    pub fn pull_as_user(&self, reference: &str) -> Result<ModuleBytes, String> {
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|error| error.to_string())?;
        runtime.block_on(self.pull(reference, async |registry| credentials::of_user(registry)))
    }

    /// Pulls with the registry Secret that `secret` gives, or anonymously if it gives none.
    pub async fn pull_with_secret(
        &self,
        reference: &str,
        secret: impl Future<Output = anyhow::Result<Option<Value>>>,
    ) -> Result<ModuleBytes, String> {
        let login = async |registry: &str| match secret.await? {
            Some(secret) => credentials::in_secret(&secret, registry),
            None => Ok(RegistryAuth::Anonymous),
        };
        self.pull(reference, login).await
    }

    async fn pull(
        &self,
        reference: &str,
        login: impl AsyncFnOnce(&str) -> anyhow::Result<RegistryAuth>,
    ) -> Result<ModuleBytes, String> {
        match tokio::time::timeout(PULL_TIMEOUT, self.fetch(reference, login)).await {
            Ok(Ok(module)) => Ok(Arc::new(module.into())),
            Ok(Err(error)) => Err(format!("{error:#}")),
            Err(_) => Err(format!("the registry did not finish within {PULL_TIMEOUT:?}")),
        }
    }

    async fn fetch(
        &self,
        reference: &str,
        login: impl AsyncFnOnce(&str) -> anyhow::Result<RegistryAuth>,
    ) -> anyhow::Result<Vec<u8>> {
        let limit = self.limit;
        let reference: Reference = reference.parse()?;
        let digest = reference.digest().context("it has no digest")?;
        if let Some(module) = self.cached(digest) {
            return Ok(module);
        }
        let client = client(&reference)?;
        let auth = login(reference.registry()).await?;
        let (manifest, _) = client.pull_manifest_raw(&reference, &auth, &[OCI_IMAGE_MEDIA_TYPE]).await?;
        ensure!(has_digest(&manifest, digest), "the manifest does not match its digest");

        let layer = module_layer(&manifest, limit)?;
        let mut stream = client.pull_blob_stream(&reference, &layer).await?;
        let mut module = Vec::new();
        while let Some(chunk) = stream.try_next().await? {
            module.extend_from_slice(&chunk);
            ensure!(module.len() <= limit.0, "it runs past the module size limit of {limit} (--plugin-size-limit)");
        }
        ensure!(has_digest(&module, &layer.digest), "the module does not match its digest");
        self.cache.put(&module);
        self.cache.put(&manifest);
        Ok(module)
    }

    fn cached(&self, manifest_digest: &str) -> Option<Vec<u8>> {
        let manifest = self.cache.get(manifest_digest)?;
        self.cache.get(&module_layer(&manifest, self.limit).ok()?.digest)
    }
}

fn module_layer(manifest: &[u8], limit: Bytes) -> anyhow::Result<OciDescriptor> {
    let manifest: OciImageManifest = serde_json::from_slice(manifest).context("it is no plugin")?;
    let Some(layer) = manifest.layers.into_iter().find(|layer| layer.media_type.contains("wasm")) else {
        bail!("it has no layer of the type {LAYER_TYPE}");
    };
    ensure!(layer.size <= limit.0 as i64, "it runs past the module size limit of {limit} (--plugin-size-limit)");
    // A manifest must not send us to another host.
    Ok(OciDescriptor { urls: None, ..layer })
}
