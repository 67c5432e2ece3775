//! `fnsmith rollout`: see and steer how a plugin change reaches the fleet.

mod control;
mod status;

use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use fnsmith_operator::{
    Api, Resource, is_held,
    rollout::{Command as Order, STATE_LABEL, State},
};
use fnsmith_pipeline::identity::text;

use crate::{
    cli::Exit,
    options::{self, ClusterOptions},
};

/// How long a new operator may take to save its first revision.
const FIRST_SAVE: Duration = Duration::from_secs(30);

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Show the revisions, the progress, and what is stuck and why
    Status(status::Args),
    /// Update no further Function until `resume`; it holds for later revisions too
    Pause(Target),
    /// Go on after `pause`, or try a halted or aborted revision again
    Resume(Target),
    /// Send every Function back to the last good revision
    Abort(Target),
    /// Roll a blocked revision out all the same, or give a halted one to every Function
    Promote {
        /// Skip the waves, and update every Function at once
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        target: Target,
    },
}

#[derive(clap::Args)]
pub(crate) struct Target {
    /// The operator's namespace
    #[arg(short, long, visible_alias = "operator-namespace", value_name = "NS", default_value = "fnsmith", value_parser = options::namespace)]
    namespace: String,
    /// Only this shard [default: all]
    #[arg(long, value_name = "NAME")]
    shard: Option<String>,
    #[command(flatten)]
    cluster: ClusterOptions,
}

/// One operator's rollout.
pub(crate) struct Rollout {
    /// Its Lease's name.
    pub(crate) instance: String,
    pub(crate) state: State,
}

/// The names of the Leases that are held.
async fn running(api: &Api, namespace: &str) -> Vec<String> {
    let leases =
        api.list(&Resource::built_in("coordination.k8s.io/v1", "Lease"), namespace, None).await.unwrap_or_default();
    leases.iter().filter(|lease| is_held(lease)).map(|lease| text(&lease["metadata"]["name"]).into()).collect()
}

/// Of the operators that run. One that stopped leaves its state behind, which counts only if none runs.
pub(crate) async fn all(api: &Api, namespace: &str) -> anyhow::Result<Vec<Rollout>> {
    let selector = format!("{STATE_LABEL}=true");
    let mut rollouts = Vec::new();
    for found in api.list(&Resource::built_in("v1", "ConfigMap"), namespace, Some(("labelSelector", &selector))).await?
    {
        let name = text(&found["metadata"]["name"]);
        let state =
            State::read(&found).map_err(|why| anyhow!("cannot read the ConfigMap {namespace}/{name}: {why}"))?;
        rollouts.push(Rollout { instance: name.strip_suffix("-rollout").unwrap_or(name).into(), state });
    }
    let running = running(api, namespace).await;
    let runs = |rollout: &Rollout| running.contains(&rollout.instance);
    if rollouts.iter().any(runs) {
        rollouts.retain(runs);
    }
    Ok(rollouts)
}

impl Target {
    async fn rollouts(&self, api: &Api) -> anyhow::Result<Vec<Rollout>> {
        let (mut rollouts, started) = (all(api, &self.namespace).await?, Instant::now());
        while rollouts.is_empty() && started.elapsed() < FIRST_SAVE && !running(api, &self.namespace).await.is_empty() {
            tokio::time::sleep(Duration::from_millis(200)).await;
            rollouts = all(api, &self.namespace).await?;
        }
        let is_named = |instance: &str, shard: &str| {
            instance == shard || instance.strip_prefix("fnsmith-").unwrap_or("default") == shard
        };
        rollouts.retain(|rollout| self.shard.as_ref().is_none_or(|shard| is_named(&rollout.instance, shard)));
        let missing = || {
            format!(
                "there is no rollout in `{}`; check --namespace and --shard, and that an operator has run",
                self.namespace
            )
        };
        Some(rollouts).filter(|rollouts| !rollouts.is_empty()).with_context(missing)
    }
}

pub(crate) fn run(command: &Command) -> anyhow::Result<Exit> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        match command {
            Command::Status(args) => status::run(args).await,
            Command::Pause(target) => control::run(target, Order::Pause).await,
            Command::Resume(target) => control::run(target, Order::Resume).await,
            Command::Abort(target) => control::run(target, Order::Abort).await,
            Command::Promote { all, target } => {
                control::run(target, if *all { Order::PromoteAll } else { Order::Promote }).await
            }
        }
    })
}
