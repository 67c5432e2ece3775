//! Which kinds are watched. It follows the plugins, and the CRDs that come and go.

use std::{sync::Arc, time::Duration};

use fnsmith_cluster::{
    Api,
    cache::{Purpose, Target, Watch, WatchState},
};
use fnsmith_object::GroupKind;
use fnsmith_pipeline::{AllowedKinds, Fault, Pipeline};
use tokio::{
    task::spawn_blocking,
    time::{sleep, timeout},
};

use crate::{signals::Signals, watches::Watches};

/// How often to look for a missing CRD when CRDs cannot be watched.
const DISCOVERY_INTERVAL: Duration = Duration::from_secs(5);
/// Discovery learns of a CRD a moment after its watchers do.
const DISCOVERY_LAG: Duration = Duration::from_millis(600);
const DISCOVERY_RETRY: Duration = Duration::from_secs(2);

pub(crate) struct Kinds {
    pub(crate) api: Api,
    pub(crate) watches: Arc<Watches>,
    pub(crate) allowed: AllowedKinds,
}

impl Kinds {
    /// Watches the kinds that `pipeline` renders, compiles its steps for those that are served, and gives their faults.
    pub(crate) async fn prepare(&self, pipeline: &Arc<Pipeline>) -> Vec<Fault> {
        let wanted = &self.watches.config.kinds;
        let shared = pipeline.clone();
        let (kinds, ()) = tokio::join!(spawn_blocking(move || shared.function_kinds()), self.watch_children());
        let mut served = Vec::new();
        for kind in kinds.unwrap_or_default() {
            let group_kind = GroupKind::new(&kind.api_version, &kind.kind);
            let is_wanted = wanted.is_empty() || wanted.contains(&group_kind);
            if is_wanted && self.watch_everywhere(Purpose::Function, &kind.api_version, &kind.kind).await {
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

    /// Looks at discovery again whenever a CRD may have changed. Never returns.
    pub(crate) async fn follow_definitions(&self, signals: &Signals) {
        let definitions = self.watches.definitions();
        loop {
            let has_changed = timeout(DISCOVERY_INTERVAL, signals.definitions_changed.notified()).await.is_ok();
            if has_changed {
                sleep(DISCOVERY_LAG).await;
            } else if definitions.is_ready() || !self.lacks_a_definition() {
                continue;
            }
            self.watches.cache.rediscover().await;
            self.watch_children().await;
        }
    }

    fn lacks_a_definition(&self) -> bool {
        let is_lacking = |watch: Arc<Watch>| match watch.state() {
            WatchState::Ready(resource) => watch.target.purpose == Purpose::Function && !resource.has_status,
            state => state == WatchState::Missing,
        };
        [Purpose::Function, Purpose::Lookup]
            .into_iter()
            .flat_map(|purpose| self.watches.cache.watches(purpose))
            .any(is_lacking)
    }

    /// Every allowed kind, since one that is no longer rendered must still be pruned.
    async fn watch_children(&self) {
        let watches: Vec<_> = self.allowed.iter().map(|kind| self.watch_child_kind(kind)).collect();
        futures::future::join_all(watches).await;
    }

    async fn watch_child_kind(&self, kind: &GroupKind) {
        let resource = loop {
            match self.api.preferred(kind).await {
                Ok(resource) => break resource,
                Err(error) => tracing::warn!(%error, %kind, "discovery failed, and is tried again"),
            }
            sleep(DISCOVERY_RETRY).await;
        };
        if let Some(resource) = resource.filter(|resource| resource.namespaced) {
            self.watch_everywhere(Purpose::Child, &resource.api_version, &resource.kind).await;
        }
    }

    /// Starts a watch in each of the operator's scopes, and says whether the kind can be read in any.
    async fn watch_everywhere(&self, purpose: Purpose, api_version: &str, kind: &str) -> bool {
        let start = |scope| self.watches.cache.watch(Target::new(purpose, api_version, kind, scope));
        let watches: Vec<_> = self.watches.config.scopes().into_iter().map(start).collect();
        let mut is_readable = false;
        for watch in watches {
            is_readable |= matches!(watch.settled().await, WatchState::Ready(_));
        }
        is_readable
    }
}
