//! Downloading a module by its digest.

use std::{path::Path, sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use fnsmith_pipeline::{Host, NotPulled, Supplied};
use oci_client::Reference;
use serde_json::Value;

use crate::{
    blobs::BlobCache,
    connection::Connection,
    cosign,
    credentials::{self, Login},
    manifests::Way,
    signature::{Evidence, is_signed},
};

const PULL_TIMEOUT: Duration = Duration::from_secs(120);

/// Pulls modules through a cache on disk. Credentials are read only for a module that is not cached.
pub struct Puller<'a> {
    cache: BlobCache,
    host: &'a Host,
}

impl<'a> Puller<'a> {
    pub fn new(cache_dir: Option<&Path>, host: &'a Host) -> Self {
        Self { cache: BlobCache(cache_dir.map(|dir| dir.join("oci"))), host }
    }

    /// Pulls with the user's `docker login`. It blocks, so it must not be called from async code.
    pub fn pull_as_user(&self, reference: &str) -> Result<Supplied, NotPulled> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| NotPulled::Failed(error.to_string()))?;
        runtime.block_on(self.pull(reference, async |reference| credentials::of_user(reference)))
    }

    /// Pulls with the registry Secret that `secret` gives, or anonymously if it gives none.
    pub async fn pull_with_secret(
        &self,
        reference: &str,
        secret: impl Future<Output = anyhow::Result<Option<Value>>>,
    ) -> Result<Supplied, NotPulled> {
        let login = async |reference: &Reference| match secret.await? {
            Some(secret) => credentials::in_secret(&secret, reference),
            None => Ok(Login::Anonymous(None)),
        };
        self.pull(reference, login).await
    }

    async fn pull(
        &self,
        name: &str,
        login: impl AsyncFnOnce(&Reference) -> anyhow::Result<Login>,
    ) -> Result<Supplied, NotPulled> {
        let pull = async {
            let reference: Reference = name.parse()?;
            let digest = reference.digest().context("it has no digest")?;
            if let Some(supplied) = self.cached(name, digest).await {
                return Ok(Some(supplied));
            }
            let login = login(&reference).await?;
            let connection = Connection::open(&reference, &login, "pull", &self.host.trust).await?;
            self.download(&connection, digest).await.map_err(|error| login.explain(error))
        };
        match tokio::time::timeout(PULL_TIMEOUT, pull).await {
            Ok(Ok(supplied)) => supplied.ok_or(NotPulled::Unsigned),
            Ok(Err(error)) => Err(NotPulled::Failed(in_words(&error))),
            Err(_) => Err(NotPulled::Failed(format!("the registry did not finish within {PULL_TIMEOUT:?}"))),
        }
    }

    /// `None` if it lacks a signature that is wanted. The module is then not even downloaded.
    async fn download(&self, connection: &Connection, digest: &str) -> anyhow::Result<Option<Supplied>> {
        let Way { manifests, layer } = self.way(digest, async |digest| connection.manifest(digest).await).await?;
        let mut evidence = None;
        if self.host.trust.wants_signatures() {
            let found = cosign::find(connection, digest, &self.host.trust).await;
            let Some(signature) = found.context("its signatures cannot be read")? else { return Ok(None) };
            evidence = Some(serde_json::to_vec(&Evidence { manifests: manifests.clone(), signature })?);
        }
        let module = match self.cache.get(&layer.digest) {
            Some(module) => module,
            None => connection.blob(&layer).await.inspect(|module| self.cache.put(module))?,
        };
        manifests.iter().for_each(|manifest| self.cache.put(manifest.as_bytes()));
        evidence.iter().for_each(|evidence| self.cache.put_signature(digest, evidence));
        Ok(Some(supplied(module, evidence)))
    }

    async fn cached(&self, name: &str, digest: &str) -> Option<Supplied> {
        let way = self.way(digest, async |digest| self.cache.get(digest).context("it is not cached")).await.ok()?;
        let module = self.cache.get(&way.layer.digest)?;
        if !self.host.trust.wants_signatures() {
            return Some(supplied(module, None));
        }
        let evidence = self.cache.signature(digest)?;
        is_signed(name, &module, &evidence, &self.host.trust).then(|| supplied(module, Some(evidence)))
    }

    async fn way(&self, digest: &str, read: impl AsyncFn(&str) -> anyhow::Result<Vec<u8>>) -> anyhow::Result<Way> {
        let (way, limit) = (Way::follow(digest, read).await?, self.host.sandbox.limits().module);
        ensure!(
            way.layer.size <= limit.0 as i64,
            "it runs past the module size limit of {limit} (--plugin-size-limit)"
        );
        Ok(way)
    }
}

fn supplied(module: Vec<u8>, evidence: Option<Vec<u8>>) -> Supplied {
    Supplied { module: Arc::new(module.into()), signature: evidence.map(|evidence| Arc::new(evidence.into())) }
}

/// With the remedy for a private CA, which TLS's own words do not give.
pub(crate) fn in_words(error: &anyhow::Error) -> String {
    let words = format!("{error:#}");
    if words.contains("UnknownIssuer") { format!("{words} (name its CA with --registry-ca)") } else { words }
}
