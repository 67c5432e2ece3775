//! Which operators a rollout command is for.

use std::time::{Duration, Instant};

use anyhow::ensure;
use fnsmith_cluster::Api;

use crate::{
    input::rollouts::{Rollout, all, running},
    options::{self, ClusterOptions},
};

/// How long a new operator may take to save its first revision.
const FIRST_SAVE: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub(crate) struct Target {
    /// The operator's namespace
    #[arg(short, long, visible_alias = "operator-namespace", value_name = "NS", default_value = "fnsmith", value_parser = options::namespace)]
    pub(super) namespace: String,
    /// Only this shard [default: all]
    #[arg(long, value_name = "NAME")]
    shard: Option<String>,
    /// Only this stage [default: all, or the only one that the command could mean]
    #[arg(long, value_name = "NAME")]
    pub(super) stage: Option<String>,
    #[command(flatten)]
    pub(super) cluster: ClusterOptions,
}

impl Target {
    pub(super) async fn rollouts(&self, api: &Api) -> anyhow::Result<Vec<Rollout>> {
        let namespace = &self.namespace;
        let mut rollouts = all(api, namespace).await?;
        let started = Instant::now();
        while rollouts.is_empty() && started.elapsed() < FIRST_SAVE && !running(api, namespace).await?.is_empty() {
            tokio::time::sleep(Duration::from_millis(200)).await;
            rollouts = all(api, namespace).await?;
        }
        if let Some(shard) = &self.shard {
            rollouts.retain(|rollout| rollout.instance.is_shard(shard));
        }
        ensure!(
            !rollouts.is_empty(),
            "there is no rollout in `{namespace}`; check --namespace and --shard, and that an operator has run"
        );
        // A shard may not have seen a new stage yet.
        let mut checks = rollouts.iter().filter_map(|rollout| Some(rollout.state.check_stage(self.stage.as_ref()?)));
        if checks.clone().all(|check| check.is_err()) {
            checks.try_for_each(|check| check.map_err(anyhow::Error::msg))?;
        }
        Ok(rollouts)
    }
}
