//! Start-up, leadership and shutdown.

use std::{sync::Arc, time::Duration};

use anyhow::Context as _;
use fnsmith_cluster::{Api, Lease};
use fnsmith_pipeline::Host;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    sync::watch,
    task::{JoinError, JoinSet},
    time::timeout,
};

use crate::{
    config::Config,
    metrics::Metrics,
    reconcile::Reconciler,
    rollout::{context::Context, driver},
    vitals::Vitals,
    wiring::{Parts, wire},
    workers,
};

/// For the reconciles under way, and again for giving up the Lease.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(3);

/// Runs until SIGTERM or SIGINT.
pub async fn run(config: Config, api: Api, host: Arc<Host>, metrics: Arc<Metrics>) -> anyhow::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let config = Arc::new(config);
    let vitals = Vitals::start()?;
    let lease_api = vitals.own(|| api.apart())?;
    let lease = Arc::new(Lease::new(lease_api, &config.namespace, config.instance.clone(), config.lease_duration));
    let Parts { kinds, notices, dispatcher, resender, server, plugin_loader, reconciler, rollout } =
        wire(&config, &api, &lease, &host, &metrics);
    tracing::info!(version = env!("CARGO_PKG_VERSION"), identity = config.identity(), "starting");

    // None of these ends unless it panics, and then the process must not carry on without it.
    let mut tasks = JoinSet::new();
    if let Some(address) = config.listen {
        let listener = TcpListener::bind(address)
            .await
            .with_context(|| format!("cannot listen on {address}; choose another --listen"))?;
        tracing::info!(address = %listener.local_addr()?, "serving health and metrics");
        let listener = listener.into_std()?;
        tasks.spawn_on(server.serve(vitals.own(|| TcpListener::from_std(listener))?), &vitals.handle);
    }
    let signals = rollout.signals.clone();
    tasks.spawn(dispatcher.run(notices));
    tasks.spawn(resender.run());
    tasks.spawn(rollout.answers.clone().sweep());
    tasks.spawn(plugin_loader.run());
    tasks.spawn(async move { kinds.follow_definitions(&signals).await });
    tasks.spawn_on(campaign(lease.clone(), rollout.clone()), &vitals.handle);

    let stopping = watch::Sender::new(false);
    let mut leading = tokio::spawn(lead(lease.clone(), reconciler, rollout, stopping.subscribe()));
    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
        ended = tasks.join_next() => anyhow::bail!("a task ended: {ended:?}"),
        ended = &mut leading => anyhow::bail!("a worker ended: {ended:?}"),
    }
    tracing::info!("stopping");
    stopping.send_replace(true);
    let worked = timeout(SHUTDOWN_GRACE, &mut leading).await;
    leading.abort();
    tasks.shutdown().await;
    if !matches!(timeout(SHUTDOWN_GRACE, lease.release()).await, Ok(Ok(()))) {
        tracing::warn!("the Lease was not released; a standby takes over when it expires");
    }
    match worked {
        Ok(ended) => ended.flatten().context("a worker has failed"),
        Err(_) => Ok(()),
    }
}

/// Waits for the plugins, whose loading includes the first list of every Function and child kind.
async fn become_ready(rollout: &Context) {
    let _ = rollout.plugins.clone().wait_for(Option::is_some).await;
    rollout.watches.leases().settled().await;
    rollout.signals.set_ready();
}

async fn campaign(lease: Arc<Lease>, rollout: Arc<Context>) {
    become_ready(&rollout).await;
    lease.campaign(&rollout.watches.leases()).await;
}

/// Has the workers look at the Functions that have gone while no operator ran. Never returns.
async fn clean_up(reconciler: &Reconciler) {
    reconciler.queue.push_all(reconciler.holder.store.left_behind().await);
    std::future::pending().await
}

/// Works whenever this replica holds the Lease. Returns once told to stop, or with the panic of a worker.
async fn lead(
    lease: Arc<Lease>,
    reconciler: Arc<Reconciler>,
    rollout: Arc<Context>,
    mut stopping: watch::Receiver<bool>,
) -> Result<(), JoinError> {
    loop {
        tokio::select! {
            () = async { become_ready(&rollout).await; lease.acquired().await } => {}
            _ = stopping.changed() => return Ok(()),
        }
        tracing::info!(holder = lease.holder(), "leading");
        let mut reconciles = JoinSet::new();
        tokio::select! {
            () = driver::run(rollout.clone()) => return Ok(()),
            () = clean_up(&reconciler) => {}
            () = lease.lost() => tracing::warn!("lost the Lease; writing nothing until it is ours again"),
            ended = workers::run(&reconciler, &mut reconciles, stopping.clone()) => return ended,
        }
        reconciles.abort_all();
        while let Some(ended) = reconciles.join_next().await {
            ended.or_else(|error| if error.is_panic() { Err(error) } else { Ok(()) })?;
        }
        // Another leader may change anything before the Lease is ours again.
        reconciler.memories.clear();
        reconciler.renderer.recall.clear();
        rollout.placements.clear();
        rollout.answers.clear();
        reconciler.renderer.key.forget();
        rollout.takeovers.clear();
        rollout.metrics.show_rollout(None);
    }
}
