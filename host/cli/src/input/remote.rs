//! A cluster, for the commands that only read it.

use std::sync::Arc;

use fnsmith_cluster::{Api, Filter};
use fnsmith_pipeline::Host;
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::options::ClusterOptions;

/// More than this, and the API server gets slower, not faster.
const REQUESTS_AT_ONCE: usize = 8;

/// Does `work`, which may call plugins and the server, for several Functions at once, and shows the progress.
pub(crate) fn for_each_function<F: Sync, T: Send>(
    host: &Host,
    functions: &[F],
    work: impl Fn(&F) -> anyhow::Result<T> + Sync,
) -> anyhow::Result<Vec<T>> {
    let style = ProgressStyle::with_template("{bar:40} {pos}/{len} Functions, {eta} left")?;
    let progress = ProgressBar::new(functions.len() as u64).with_style(style);
    let threads = rayon::ThreadPoolBuilder::new()
        .num_threads(REQUESTS_AT_ONCE)
        .stack_size(host.sandbox.limits().thread_stack())
        .build()?;
    let results = threads.install(|| functions.par_iter().map(&work).inspect(|_| progress.inc(1)).collect());
    progress.finish_and_clear();
    results
}

#[derive(Clone)]
pub(crate) struct Remote {
    pub(crate) api: Api,
    runtime: Arc<Runtime>,
}

impl Remote {
    pub(crate) fn connect(options: &ClusterOptions) -> anyhow::Result<Self> {
        let runtime = Runtime::new()?;
        Ok(Self { api: runtime.block_on(options.connect())?, runtime: runtime.into() })
    }

    pub(crate) fn wait<T>(&self, future: impl Future<Output = T>) -> T {
        self.runtime.block_on(future)
    }

    /// Nothing, if the cluster does not serve the kind.
    pub(crate) fn list(
        &self,
        api_version: &str,
        kind: &str,
        namespace: &str,
        labels: Option<&str>,
    ) -> anyhow::Result<Vec<Value>> {
        let Some(resource) = self.wait(self.api.resource(api_version, kind))? else { return Ok(Vec::new()) };
        Ok(self.wait(self.api.list(&resource.within(namespace), Filter { labels, ..Filter::default() }))?)
    }
}
