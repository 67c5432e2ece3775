//! Pulls `oci://` modules with their pull Secrets.

use std::sync::Arc;

use anyhow::Context;
use fnsmith_cluster::{Api, Resource};
use fnsmith_pipeline::{Host, NotPulled, Supplied};
use fnsmith_registry::Puller;
use serde_json::Value;
use tokio::runtime::Handle;

use crate::config::Config;

#[derive(Clone)]
pub(crate) struct Modules {
    pub(crate) api: Api,
    pub(crate) config: Arc<Config>,
    pub(crate) host: Arc<Host>,
}

impl Modules {
    /// It blocks.
    pub(crate) fn pull(&self, reference: &str, secret: Option<&str>) -> Result<Supplied, NotPulled> {
        let puller = Puller::new(self.config.cache_dir.as_deref(), &self.host);
        Handle::current().block_on(puller.pull_with_secret(reference, self.secret(secret)))
    }

    async fn secret(&self, name: Option<&str>) -> anyhow::Result<Option<Value>> {
        let Some(name) = name else { return Ok(None) };
        let namespace = &self.config.namespace;
        let found = self.api.fetch(Resource::assumed("v1", "Secret").within(namespace).get(name)).await?;
        found.with_context(|| format!("there is no Secret `{namespace}/{name}`")).map(Some)
    }
}
