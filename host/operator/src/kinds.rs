//! Which kinds are watched. It follows the plugins, and the CRDs that come and go.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use fnsmith_cluster::{
    Api, ApiError,
    cache::{Purpose, Target, Watch, WatchState},
};
use fnsmith_object::{GroupKind, printable};
use fnsmith_pipeline::{AllowedKinds, Fault, Pipeline};
use fnsmith_plan::server::Trouble;
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};

use crate::{compute::compute, signals::Signals, watches::Watches};

/// How often to look for a missing CRD when CRDs cannot be watched.
const DISCOVERY_INTERVAL: Duration = Duration::from_secs(5);
/// Discovery learns of a CRD a moment after its watchers do.
const DISCOVERY_LAG: Duration = Duration::from_millis(600);
const DISCOVERY_RETRY: Duration = Duration::from_secs(2);
/// How long start-up waits for the first list of a kind that is no workload.
const PATIENCE_FOR_KIND: Duration = Duration::from_secs(5);

pub(crate) struct Kinds {
    api: Api,
    watches: Arc<Watches>,
    allowed: AllowedKinds,
    /// The kinds of Functions that have been readable.
    served: Mutex<Vec<GroupKind>>,
    /// The allowed kinds for which discovery has failed.
    unanswered: Mutex<HashMap<GroupKind, Trouble>>,
}

impl Kinds {
    pub(crate) fn new(api: Api, watches: Arc<Watches>, allowed: AllowedKinds) -> Self {
        Self { api, watches, allowed, served: Mutex::default(), unanswered: Mutex::default() }
    }

    /// Watches the kinds that `pipeline` renders, compiles its steps for those that are served, and gives their faults.
    pub(crate) async fn prepare(&self, pipeline: &Arc<Pipeline>) -> Vec<Fault> {
        let wanted = &self.watches.config.kinds;
        let shared = pipeline.clone();
        let (kinds, ()) = tokio::join!(compute(move || shared.function_kinds()), self.watch_children());
        let mut served = Vec::new();
        for kind in kinds {
            let group_kind = GroupKind::new(&kind.api_version, &kind.kind);
            let is_wanted = wanted.is_empty() || wanted.contains(&group_kind);
            if is_wanted && self.watch_functions(&kind.api_version, &kind.kind).await {
                served.push(group_kind);
            }
        }
        if self.note_served(&served) {
            self.watch_children().await;
        }
        let pipeline = pipeline.clone();
        let load = move || {
            let steps = pipeline.load_steps(|entry| !entry.is_default || entry.is_for_any(&served));
            steps.into_iter().filter_map(|(_, loaded)| loaded.err().cloned()).collect()
        };
        compute(load).await
    }

    /// Says whether these kinds may have children of a kind that is not watched yet.
    fn note_served(&self, kinds: &[GroupKind]) -> bool {
        let mut served = self.served.lock();
        let before = self.allowed.below(&served).len();
        let new: Vec<_> = kinds.iter().filter(|kind| !served.contains(kind)).cloned().collect();
        served.extend(new);
        self.allowed.below(&served).len() > before
    }

    /// Looks at discovery again whenever a CRD may have changed. Never returns.
    pub(crate) async fn follow_definitions(&self, signals: &Signals) {
        let definitions = self.watches.definitions();
        loop {
            let has_changed = timeout(DISCOVERY_INTERVAL, signals.definitions_changed.notified()).await.is_ok();
            if has_changed {
                sleep(DISCOVERY_LAG).await;
            }
            let may_have_changed = has_changed || !definitions.is_ready() && self.lacks_a_definition();
            if may_have_changed {
                self.watches.cache.rediscover();
            }
            if may_have_changed || !self.unanswered.lock().is_empty() {
                self.watch_children().await;
            }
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
        let kinds = self.allowed.below(&self.served.lock());
        let watches: Vec<_> = kinds.iter().map(|kind| self.watch_child_kind(kind)).collect();
        futures::future::join_all(watches).await;
    }

    async fn watch_child_kind(&self, kind: &GroupKind) {
        // Without the workloads, every Function would look as if it had no pods.
        if kind.group == "apps" {
            return self.await_workloads(kind).await;
        }
        // Any other kind may come from an aggregated API that is down, and holds up only those that render it.
        let watched = async {
            for watch in self.start_children(kind).await? {
                watch.settled().await;
            }
            Ok::<_, ApiError>(())
        };
        let result = timeout(PATIENCE_FOR_KIND, watched).await.unwrap_or(Err(ApiError::TimedOut(PATIENCE_FOR_KIND)));
        let mut unanswered = self.unanswered.lock();
        let Err(error) = result else { return drop(unanswered.remove(kind)) };
        let (may_pass, error) = (error.is_passing(), printable(&error.to_string()));
        if unanswered.entry(kind.clone()).or_default().is_news(&error, may_pass, Instant::now()) {
            tracing::warn!(%kind, error, "a kind is unavailable and is asked for again; Functions that render it wait");
        }
    }

    async fn await_workloads(&self, kind: &GroupKind) {
        let mut trouble = Trouble::default();
        let watches = loop {
            let error = match self.start_children(kind).await {
                Ok(watches) => break watches,
                Err(error) => error,
            };
            // A server that has not answered at start-up is more likely a wrong address than one that restarts.
            let may_pass = error.is_passing() && !matches!(error, ApiError::Unreachable(_));
            let error = printable(&error.to_string());
            if trouble.is_news(&error, may_pass, Instant::now()) {
                tracing::warn!(%kind, error, "discovery failed, and is tried again");
            }
            sleep(DISCOVERY_RETRY).await;
        };
        for watch in watches {
            watch.known().await;
        }
    }

    async fn start_children(&self, kind: &GroupKind) -> Result<Vec<Arc<Watch>>, ApiError> {
        let Some(resource) = self.api.preferred(kind).await?.filter(|resource| resource.namespaced) else {
            return Ok(Vec::new());
        };
        Ok(self.start_everywhere(Purpose::Child, &resource.api_version, &resource.kind))
    }

    /// Says whether the kind can be read in any of the operator's scopes.
    async fn watch_functions(&self, api_version: &str, kind: &str) -> bool {
        let mut is_readable = false;
        for watch in self.start_everywhere(Purpose::Function, api_version, kind) {
            is_readable |= matches!(watch.settled().await, WatchState::Ready(_));
        }
        is_readable
    }

    fn start_everywhere(&self, purpose: Purpose, api_version: &str, kind: &str) -> Vec<Arc<Watch>> {
        let start = |scope| self.watches.cache.watch(Target::new(purpose, api_version, kind, scope));
        self.watches.config.scopes().into_iter().map(start).collect()
    }
}
