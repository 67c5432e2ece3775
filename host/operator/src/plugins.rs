//! Follows the plugin ConfigMaps, on every replica, so that a standby is ready to lead.

use std::{sync::Arc, time::Duration};

use fnsmith_pipeline::{Fault, Pipeline, PluginSet, Source};
use fnsmith_sdk::Cause;
use serde_json::Value;
use tokio::{
    sync::{Notify, watch},
    time::{sleep, timeout},
};

use crate::{
    cache::{Purpose, State, Target},
    events::Level,
    hash, oci,
    operator::Operator,
};

/// Edits that follow each other within this time are loaded together.
const SETTLE: Duration = Duration::from_millis(300);
const LONGEST_RETRY: Duration = Duration::from_secs(30);

/// What the plugin ConfigMaps say now.
pub(crate) struct Latest {
    pub(crate) pipeline: Arc<Pipeline>,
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
                let (shared, values) =
                    (operator.clone(), config_maps.iter().map(|config_map| config_map.value()).collect());
                let Ok(latest) = tokio::task::spawn_blocking(move || load(&shared, values)).await else { return };
                let is_transient = latest.faults.iter().any(|fault| fault.transient);
                retry =
                    is_transient.then(|| retry.map_or(Duration::from_secs(1), |delay| (delay * 2).min(LONGEST_RETRY)));
                loaded = version;
                operator.metrics.invalid_plugins.set(latest.faults.len() as i64);
                operator.watch_functions(&latest.pipeline).await;
                operator.plugins.latest.send_replace(Some(latest.into()));
            }
        }
        if timeout(retry.unwrap_or(Duration::MAX), operator.plugins.changed.notified()).await.is_ok() {
            sleep(SETTLE).await;
        }
    }
}

/// Blocks while modules are pulled and compiled.
fn load(operator: &Operator, mut config_maps: Vec<Value>) -> Latest {
    let limit = operator.host.sandbox.limits().module;
    let sources: Vec<_> = config_maps.iter().map(|config_map| Source::from_config_map(config_map, limit)).collect();
    let earlier = operator
        .plugins
        .latest
        .borrow()
        .iter()
        .map(|latest| latest.pipeline.clone())
        .chain(operator.pipeline.read().clone())
        .collect();
    let fetch = oci::pull_in_cluster(
        operator.api.clone(),
        operator.config.namespace.clone(),
        earlier,
        operator.config.cache_dir.clone(),
        limit,
    );
    let pipeline = Pipeline::new(operator.host.clone(), PluginSet::resolve(sources, &fetch));
    let faults = pipeline.load_steps(|_| true).into_iter().filter_map(|(_, loaded)| loaded.err().cloned()).collect();
    for config_map in config_maps.iter_mut().filter_map(Value::as_object_mut) {
        config_map.retain(|key, _| key != "data" && key != "binaryData");
    }
    Latest { pipeline: pipeline.into(), faults, config_maps }
}

/// The leader's part: puts each good set of plugins to use, and reports each bad one.
pub(crate) async fn adopt(operator: &Operator) {
    let mut changes = operator.plugins.latest.subscribe();
    let mut told = Vec::new();
    loop {
        let latest = changes.borrow_and_update().clone();
        if let Some(latest) = latest {
            // With no good set to stay on, a broken step refuses the Functions that it matches.
            if latest.faults.is_empty() || operator.pipeline.read().is_none() {
                tracing::info!(plugins = latest.config_maps.len(), "plugins loaded");
                *operator.pipeline.write() = Some(latest.pipeline.clone());
                operator.enqueue_all();
            }
            report_faults(operator, &latest, &mut told).await;
        }
        let _ = changes.changed().await;
    }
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
