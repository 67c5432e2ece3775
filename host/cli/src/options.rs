//! Flags that several commands share.

mod host;
mod values;

use std::path::PathBuf;

use fnsmith_cluster::{Api, Caller};
use fnsmith_pipeline::Host;
use fnsmith_sandbox::MAX_CONCURRENT_CALLS;

pub(crate) use self::{
    host::{DateOption, HostOptions, cache_dir},
    values::{duration, namespace},
};

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub(crate) struct ClusterOptions {
    /// Instead of KUBECONFIG, ~/.kube/config or the pod's service account
    #[arg(long, value_name = "FILE")]
    pub(crate) kubeconfig: Option<PathBuf>,
    /// Instead of the kubeconfig's current context
    #[arg(long, value_name = "NAME")]
    pub(crate) context: Option<String>,
}

impl ClusterOptions {
    pub(crate) async fn connect(&self) -> anyhow::Result<Api> {
        self.connect_as(Caller::Command).await
    }

    pub(crate) async fn connect_as(&self, caller: Caller) -> anyhow::Result<Api> {
        Api::connect(self.kubeconfig.as_deref(), self.context.clone(), caller).await
    }
}

/// A runtime whose blocking threads may call plugins.
pub(crate) fn runtime(host: &Host) -> std::io::Result<tokio::runtime::Runtime> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder
        .enable_all()
        .thread_stack_size(host.sandbox.limits().thread_stack())
        .max_blocking_threads(MAX_CONCURRENT_CALLS / 2)
        .build()
}
