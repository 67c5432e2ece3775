//! Follows the plugin ConfigMaps, on every replica, so that a standby is ready to lead.

use std::{sync::Arc, time::Duration};

use fnsmith_cluster::cache::WatchState;
use fnsmith_object::LocalHash;
use fnsmith_pipeline::{Doubt, Fault, Host, NotPulled, Pipeline, PluginSet, Source, Supplied};
use fnsmith_plan::rollout::fingerprint;
use serde_json::Value;
use tokio::{sync::watch, time::timeout};

use crate::{
    compute::compute,
    kinds::Kinds,
    metrics::Metrics,
    modules::Modules,
    rollout::{placement::Placements, revision::Revision},
    signals::Signals,
    watches::Watches,
};

/// Edits that follow each other within this time are one revision.
const SETTLE: Duration = Duration::from_secs(3);
const LONGEST_SETTLE: Duration = Duration::from_secs(15);
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
/// Each try at a module that misses the compile time limit takes that long, and a whole core.
const COMPILE_TRIES: u32 = 4;

/// What the plugin ConfigMaps say now.
pub(crate) struct Latest {
    pub(crate) revision: Arc<Revision>,
    pub(crate) fingerprint: String,
    pub(crate) faults: Vec<Fault>,
    pub(crate) doubts: Vec<Doubt>,
    /// Each policy plugin with each of its rules.
    pub(crate) rules: Vec<(String, String)>,
    /// Without their data.
    pub(crate) config_maps: Vec<Value>,
}

/// Holds `None` until the plugins were loaded once.
pub(crate) type LatestPlugins = watch::Receiver<Option<Arc<Latest>>>;

#[derive(Clone)]
pub(crate) struct PluginLoader {
    pub(crate) modules: Modules,
    pub(crate) host: Arc<Host>,
    pub(crate) watches: Arc<Watches>,
    pub(crate) kinds: Arc<Kinds>,
    pub(crate) placements: Arc<Placements>,
    pub(crate) signals: Arc<Signals>,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) latest: watch::Sender<Option<Arc<Latest>>>,
}

impl PluginLoader {
    /// Never returns.
    pub(crate) async fn run(self) {
        let watch = self.watches.plugins();
        let mut loaded = None;
        let mut retry = None::<Duration>;
        let mut tries = 0;
        loop {
            // Unreadable ConfigMaps are not missing ones: without their steps, fields would be stripped from live pods.
            if matches!(watch.known().await, WatchState::Ready(_)) {
                let mut config_maps = watch.all();
                config_maps.sort_by(|a, b| a.name.cmp(&b.name));
                let content = LocalHash::of(config_maps.iter().map(|cached| cached.content_hash).collect::<Vec<_>>());
                if loaded != Some(content) || retry.is_some() {
                    let values = config_maps.iter().map(|cached| cached.value()).collect();
                    let latest = self.load(values).await;
                    tries = if loaded == Some(content) { tries + 1 } else { 1 };
                    let may_pass = |fault: &Fault| fault.transient || fault.is_slow_to_compile && tries < COMPILE_TRIES;
                    let is_transient = latest.faults.iter().any(may_pass);
                    retry = is_transient.then(|| retry.map_or(FIRST_RETRY, |delay| (delay * 2).min(LONGEST_RETRY)));
                    loaded = Some(content);
                    self.publish(latest);
                }
            }
            self.wait_for_edits(retry.unwrap_or(Duration::MAX)).await;
        }
    }

    /// Waits for an edit and those that follow it closely, or else until `limit`.
    async fn wait_for_edits(&self, limit: Duration) {
        let changed = &self.signals.plugins_changed;
        if timeout(limit, changed.notified()).await.is_ok() {
            let settled = async { while timeout(SETTLE, changed.notified()).await.is_ok() {} };
            let _ = timeout(LONGEST_SETTLE, settled).await;
        }
    }

    fn publish(&self, latest: Latest) {
        self.metrics.invalid_plugins.set(latest.faults.len() as i64);
        tracing::info!(plugins = latest.config_maps.len(), invalid = latest.faults.len(), "plugins loaded");
        self.latest.send_replace(Some(latest.into()));
    }

    async fn load(&self, config_maps: Vec<Value>) -> Latest {
        let loader = self.clone();
        let mut latest = compute(move || loader.read(config_maps)).await;
        latest.faults = self.kinds.prepare(&latest.revision.pipeline).await;
        let pipeline = latest.revision.pipeline.clone();
        (latest.doubts, latest.rules) = compute(move || (pipeline.doubts(), rules_of(&pipeline))).await;
        if let Some(revision) = Arc::get_mut(&mut latest.revision).filter(|_| !latest.faults.is_empty()) {
            revision.id = None;
        }
        latest
    }

    /// Blocks while modules are pulled.
    fn read(&self, mut config_maps: Vec<Value>) -> Latest {
        let limit = self.host.sandbox.limits().module;
        let sources = config_maps.iter().map(|config_map| Source::from_config_map(config_map, limit));
        let set = PluginSet::resolve(&self.host, sources, &|reference, secret| self.pull(reference, secret));
        let revision = Revision::new(Pipeline::new(self.host.clone(), set), &self.host.trust);
        let fingerprint = fingerprint(&config_maps);
        for config_map in config_maps.iter_mut().filter_map(Value::as_object_mut) {
            config_map.retain(|key, _| key != "data" && key != "binaryData");
        }
        Latest {
            revision: revision.into(),
            fingerprint,
            faults: Vec::new(),
            doubts: Vec::new(),
            rules: Vec::new(),
            config_maps,
        }
    }

    /// A module that some revision in memory has is not pulled again, so an outage of its registry does no harm.
    fn pull(&self, reference: &str, secret: Option<&str>) -> Result<Supplied, NotPulled> {
        let last = self.latest.borrow().as_ref().map(|latest| latest.revision.clone());
        let mut known = last.into_iter().chain(self.placements.revisions());
        if let Some(module) = known.find_map(|revision| revision.module(&format!("oci://{reference}"))) {
            return Ok(module);
        }
        self.modules.pull(reference, secret)
    }
}

fn rules_of(pipeline: &Pipeline) -> Vec<(String, String)> {
    let mut rules = Vec::new();
    for (entry, loaded) in pipeline.load_steps(|entry| !entry.is_default) {
        let described = loaded.iter().flat_map(|loaded| loaded.rules());
        rules.extend(described.map(|rule| (entry.name.clone(), rule.name.clone())));
    }
    rules
}
