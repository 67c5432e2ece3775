//! Start-up, leadership and shutdown.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use anyhow::Context;
use fnsmith_pipeline::{Fault, Host, Pipeline, identity::GroupKind};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    sync::watch,
    task::{JoinSet, spawn_blocking},
    time::{sleep, timeout},
};

use crate::{
    Api, Config, Metrics,
    cache::{Cache, Purpose, State, Target},
    lease::Lease,
    operator::Operator,
    plugins, reconcile,
    rollout::Controller,
    server,
};

/// For the reconciles under way, and again for giving up the Lease.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(3);
/// How often to look for a missing CRD when CRDs cannot be watched.
const DISCOVERY_INTERVAL: Duration = Duration::from_secs(5);
/// Discovery learns of a CRD a moment after its watchers do.
const DISCOVERY_LAG: Duration = Duration::from_millis(600);

/// Runs until SIGTERM or SIGINT.
pub async fn run(config: Config, api: Api, host: Arc<Host>, metrics: Arc<Metrics>) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let (cache, mut notices) = Cache::new(api.clone(), &config);
    let operator = Arc::new(Operator {
        identity: config.identity(),
        lease: Lease::new(api.clone(), &config),
        config,
        api,
        host,
        cache,
        metrics,
        queue: Default::default(),
        events: Default::default(),
        interests: Default::default(),
        memories: Default::default(),
        plugins: Default::default(),
        placements: Default::default(),
        takeovers: Default::default(),
        rollout_changed: Default::default(),
        definitions_changed: Default::default(),
        is_ready: Default::default(),
    });
    tracing::info!(version = env!("CARGO_PKG_VERSION"), identity = operator.identity, "starting");

    // None of these ends unless it panics, and then the process must not carry on without it.
    let mut tasks = JoinSet::new();
    if let Some(address) = operator.config.listen {
        let listener = TcpListener::bind(address)
            .await
            .with_context(|| format!("cannot listen on {address}; choose another --listen"))?;
        tracing::info!(address = %listener.local_addr()?, "serving health and metrics");
        tasks.spawn(server::serve(listener, operator.clone()));
    }
    let shared = operator.clone();
    tasks.spawn(async move {
        while let Some(notice) = notices.recv().await {
            shared.dispatch(notice);
        }
    });
    tasks.spawn(plugins::follow(operator.clone()));
    tasks.spawn(follow_definitions(operator.clone()));
    let shared = operator.clone();
    tasks.spawn(async move {
        shared.loaded().await;
        shared.lease.campaign(shared.leases()).await;
    });

    let stopping = watch::Sender::new(false);
    let mut leading = tokio::spawn(lead(operator.clone(), stopping.subscribe()));
    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
        ended = tasks.join_next() => anyhow::bail!("a task ended: {ended:?}"),
        ended = &mut leading => anyhow::bail!("a worker ended: {ended:?}"),
    }
    tracing::info!("stopping");
    stopping.send_replace(true);
    let _ = timeout(SHUTDOWN_GRACE, &mut leading).await;
    leading.abort();
    tasks.shutdown().await;
    if !matches!(timeout(SHUTDOWN_GRACE, operator.lease.release()).await, Ok(Ok(()))) {
        tracing::warn!("the Lease was not released; a standby takes over when it expires");
    }
    Ok(())
}

/// Works whenever this replica holds the Lease. Returns once told to stop, or if a worker panics.
async fn lead(operator: Arc<Operator>, mut stopping: watch::Receiver<bool>) {
    loop {
        tokio::select! {
            () = async { operator.loaded().await; operator.lease.acquired().await } => {}
            _ = stopping.changed() => return,
        }
        tracing::info!(holder = operator.lease.holder, "leading");
        let mut workers = JoinSet::new();
        for _ in 0..operator.config.workers {
            workers.spawn(work(operator.clone(), stopping.clone()));
        }
        tokio::select! {
            () = Controller::run(operator.clone()) => return,
            () = operator.lease.lost() => tracing::warn!("lost the Lease; writing nothing until it is ours again"),
            () = async { while let Some(Ok(())) = workers.join_next().await {} } => return,
        }
        workers.shutdown().await;
        operator.memories.lock().clear();
        operator.placements.reset(None);
        operator.takeovers.clear();
        operator.metrics.show_rollout(None);
    }
}

async fn work(operator: Arc<Operator>, mut stopping: watch::Receiver<bool>) {
    loop {
        let turn = tokio::select! {
            biased;
            _ = stopping.changed() => return,
            turn = operator.queue.next() => turn,
        };
        reconcile::function(&operator, &turn.key).await;
    }
}

async fn follow_definitions(operator: Arc<Operator>) {
    let definitions = operator.cache.watch(Target::new(
        Purpose::Definition,
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "",
    ));
    loop {
        if timeout(DISCOVERY_INTERVAL, operator.definitions_changed.notified()).await.is_ok() {
            sleep(DISCOVERY_LAG).await;
        } else {
            let watches =
                [Purpose::Function, Purpose::Lookup].into_iter().flat_map(|purpose| operator.cache.watches(purpose));
            let mut lacking = watches.filter(|watch| match watch.state() {
                State::Ready(resource) => watch.target.purpose == Purpose::Function && !resource.has_status,
                state => state == State::Missing,
            });
            if matches!(definitions.state(), State::Ready(_)) || lacking.next().is_none() {
                continue;
            }
        }
        operator.cache.rediscover().await;
        operator.watch_children().await;
    }
}

impl Operator {
    /// Waits for the plugins and for the first list of every Function and child kind.
    async fn loaded(&self) {
        let _ = self.plugins.latest.subscribe().wait_for(Option::is_some).await;
        self.leases().settled().await;
        self.is_ready.store(true, Ordering::Relaxed);
    }

    /// Watches the kinds that `pipeline` renders, compiles its steps for those that are served, and gives their faults.
    pub(crate) async fn prepare(&self, pipeline: &Arc<Pipeline>) -> Vec<Fault> {
        let (wanted, shared) = (&self.config.kinds, pipeline.clone());
        let (kinds, ()) = tokio::join!(spawn_blocking(move || shared.function_kinds()), self.watch_children());
        let mut served = Vec::new();
        for kind in kinds.unwrap_or_default() {
            let group_kind = GroupKind::new(&kind.api_version, &kind.kind);
            if (wanted.is_empty() || wanted.contains(&group_kind))
                && self.watch_everywhere(Purpose::Function, &kind.api_version, &kind.kind).await
            {
                served.push(group_kind);
            }
        }
        let pipeline = pipeline.clone();
        let load = move || {
            let steps = pipeline.load_steps(|entry| !entry.is_default || entry.is_for_any(&served));
            steps.into_iter().filter_map(|(_, loaded)| loaded.err().cloned()).collect()
        };
        spawn_blocking(load).await.unwrap_or_default()
    }

    /// Every allowed kind, since one that is no longer rendered must still be pruned.
    async fn watch_children(&self) {
        let watches: Vec<_> = self.host.allowed.iter().map(|kind| self.watch_child_kind(kind)).collect();
        futures::future::join_all(watches).await;
    }

    async fn watch_child_kind(&self, kind: &GroupKind) {
        let resource = loop {
            match self.api.preferred(kind).await {
                Ok(resource) => break resource,
                Err(error) => tracing::warn!(%error, %kind, "discovery failed, and is tried again"),
            }
            sleep(Duration::from_secs(2)).await;
        };
        if let Some(resource) = resource.filter(|resource| resource.namespaced) {
            self.watch_everywhere(Purpose::Child, &resource.api_version, &resource.kind).await;
        }
    }

    /// Whether the kind can be read anywhere.
    async fn watch_everywhere(&self, purpose: Purpose, api_version: &str, kind: &str) -> bool {
        let watches: Vec<_> = self
            .config
            .scopes()
            .into_iter()
            .map(|scope| self.cache.watch(Target::new(purpose, api_version, kind, scope)))
            .collect();
        let mut is_readable = false;
        for watch in watches {
            is_readable |= matches!(watch.settled().await, State::Ready(_));
        }
        is_readable
    }
}
