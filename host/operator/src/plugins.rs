//! Follows the plugin ConfigMaps, on every replica, so that a standby is ready to lead.

use std::{sync::Arc, time::Duration};

use fnsmith_pipeline::{Fault, Pipeline, PluginSet, Source};
use fnsmith_sdk::Cause;
use serde_json::Value;
use tokio::{
    sync::{Notify, watch},
    task::{JoinError, spawn_blocking},
    time::timeout,
};

use crate::{
    cache::{Purpose, State, Target},
    events::Level,
    hash, oci,
    operator::Operator,
    rollout::{Revision, fingerprint},
};

/// Edits that follow each other within this time are one revision.
const SETTLE: Duration = Duration::from_secs(3);
const LONGEST_SETTLE: Duration = Duration::from_secs(15);
const LONGEST_RETRY: Duration = Duration::from_secs(30);

/// What the plugin ConfigMaps say now.
pub(crate) struct Latest {
    pub(crate) revision: Arc<Revision>,
    pub(crate) fingerprint: String,
    pub(crate) faults: Vec<Fault>,
    /// Without their data.
    pub(crate) config_maps: Vec<Value>,
}

#[derive(Default)]
pub(crate) struct Plugins {
    pub(crate) changed: Notify,
    pub(crate) latest: watch::Sender<Option<Arc<Latest>>>,
}

pub(crate) async fn follow(operator: Arc<Operator>) {
    let watch = operator.cache.watch(Target::new(Purpose::Plugin, "v1", "ConfigMap", &operator.config.namespace));
    let (mut loaded, mut retry) = (None, None::<Duration>);
    loop {
        // Unreadable ConfigMaps are not missing ones: without their steps, fields would be stripped from live pods.
        if matches!(watch.settled().await, State::Ready(_)) {
            let mut config_maps = watch.all();
            config_maps.sort_by(|a, b| a.name.cmp(&b.name));
            let version = Some(hash(config_maps.iter().map(|config_map| config_map.essence).collect::<Vec<_>>()));
            if loaded != version || retry.is_some() {
                let values = config_maps.iter().map(|config_map| config_map.value()).collect();
                let Ok(latest) = load(&operator, values).await else { return };
                let is_transient = latest.faults.iter().any(|fault| fault.transient);
                retry =
                    is_transient.then(|| retry.map_or(Duration::from_secs(1), |delay| (delay * 2).min(LONGEST_RETRY)));
                loaded = version;
                operator.metrics.invalid_plugins.set(latest.faults.len() as i64);
                tracing::info!(plugins = latest.config_maps.len(), invalid = latest.faults.len(), "plugins loaded");
                operator.plugins.latest.send_replace(Some(latest.into()));
            }
        }
        if timeout(retry.unwrap_or(Duration::MAX), operator.plugins.changed.notified()).await.is_ok() {
            let settled = async { while timeout(SETTLE, operator.plugins.changed.notified()).await.is_ok() {} };
            let _ = timeout(LONGEST_SETTLE, settled).await;
        }
    }
}

async fn load(operator: &Arc<Operator>, config_maps: Vec<Value>) -> Result<Latest, JoinError> {
    let shared = operator.clone();
    let mut latest = spawn_blocking(move || read(&shared, config_maps)).await?;
    latest.faults = operator.prepare(&latest.revision.pipeline).await;
    if let Some(revision) = Arc::get_mut(&mut latest.revision).filter(|_| !latest.faults.is_empty()) {
        revision.id = None;
    }
    Ok(latest)
}

/// Blocks while modules are pulled.
fn read(operator: &Operator, mut config_maps: Vec<Value>) -> Latest {
    let limit = operator.host.sandbox.limits().module;
    let sources: Vec<_> = config_maps.iter().map(|config_map| Source::from_config_map(config_map, limit)).collect();
    let fingerprint = fingerprint(&config_maps);
    let last = operator.plugins.latest.borrow().as_ref().map(|latest| latest.revision.clone());
    let earlier =
        last.into_iter().chain(operator.placements.revisions()).map(|revision| revision.pipeline.clone()).collect();
    let fetch = oci::pull_in_cluster(
        operator.api.clone(),
        operator.config.namespace.clone(),
        earlier,
        operator.config.cache_dir.clone(),
        limit,
    );
    let pipeline = Pipeline::new(operator.host.clone(), PluginSet::resolve(sources, &fetch));
    for config_map in config_maps.iter_mut().filter_map(Value::as_object_mut) {
        config_map.retain(|key, _| key != "data" && key != "binaryData");
    }
    Latest { revision: Revision::new(pipeline).into(), fingerprint, faults: Vec::new(), config_maps }
}

pub(crate) async fn report_faults(operator: &Operator, latest: &Latest, told: &mut Vec<String>) {
    for fault in latest.faults.iter().filter(|fault| !told.contains(&fault.to_string())) {
        let cause =
            Cause::new("PluginInvalid", format!("{fault}. No workload changes until it is corrected or deleted"));
        match latest.config_maps.iter().find(|config_map| config_map["metadata"]["name"] == fault.plugin) {
            Some(config_map) => operator.event(config_map, Level::Warning, &cause).await,
            None => tracing::error!("{fault}"),
        }
    }
    *told = latest.faults.iter().map(ToString::to_string).collect();
}
