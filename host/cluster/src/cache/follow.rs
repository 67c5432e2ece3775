//! Keeps one [`Watch`] filled: list, watch, and start again after whatever goes wrong.

use std::{sync::Arc, time::Duration};

use http_body_util::BodyExt;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use kube::client::Body;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::{
    sync::{Notify, futures::Notified},
    time::{Instant, sleep, sleep_until, timeout},
};

use super::{
    target::{Purpose, Target},
    watch::{Listed, Watch, WatchState},
};
use crate::{
    api::Api,
    error::ApiError,
    resource::{Collection, Filter},
};

/// The server ends a watch after this time.
const WATCH_SECONDS: u32 = 290;
/// A watch that outlives its time by this much has lost its connection.
const WATCH_GRACE: Duration = Duration::from_secs(30);
const RETRY_UNREACHABLE: Duration = Duration::from_millis(500);
const RETRY_NEEDED: Duration = Duration::from_secs(5);
/// For a kind that nothing needs until a Function asks for it.
const RETRY_UNNEEDED: Duration = Duration::from_secs(300);
/// A starting API server answers 403 and 404 for a moment, so a working watch doubts this many of them.
const DOUBTED_REFUSALS: u32 = 6;

#[derive(Deserialize)]
struct Page<'a> {
    metadata: ListMeta,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

pub(super) struct Follower {
    pub(super) watch: Arc<Watch>,
    pub(super) api: Api,
    pub(super) selector: Option<String>,
    pub(super) rediscover: Arc<Notify>,
}

impl Follower {
    pub(super) async fn run(self) {
        let mut failures = 0;
        let mut was_prompted = true;
        loop {
            let rediscovered = self.rediscover.notified();
            let Err(error) = self.follow(&mut failures).await else { continue };
            self.watch.set_current(false);
            failures += 1;
            let state = match &error {
                ApiError::Refused { code: 403, message } => WatchState::Forbidden(message.clone()),
                ApiError::Refused { code: 404, .. } => WatchState::Missing,
                _ => {
                    tracing::warn!(kind = self.watch.target.kind, %error, "a watch failed, and starts again");
                    sleep(RETRY_UNREACHABLE * failures.min(4)).await;
                    continue;
                }
            };
            if self.watch.is_ready() {
                self.api.forget_discovery().await;
                if failures <= DOUBTED_REFUSALS {
                    sleep(RETRY_UNREACHABLE).await;
                    continue;
                }
            }
            if self.watch.state() != state {
                self.give_up(state.clone(), &error);
            }
            was_prompted = self.wait_to_retry(&state, rediscovered, was_prompted).await;
        }
    }

    /// Empties the cache of a kind that cannot be watched.
    fn give_up(&self, state: WatchState, error: &ApiError) {
        let Target { purpose, kind, api_version, namespace } = &*self.watch.target;
        match (purpose, &state) {
            (Purpose::Child | Purpose::Blob | Purpose::Definition, _) => {
                tracing::debug!(kind, namespace, %error, "not watched")
            }
            (_, WatchState::Missing) => {
                tracing::warn!(
                    kind,
                    api_version,
                    "the CRD is not installed, and is waited for; `fnsmith crds` prints it"
                );
            }
            _ => {
                tracing::error!(kind, namespace, %error, "cannot watch; grant the operator list and watch on this kind")
            }
        }
        self.watch.end_list(&Listed::default(), None);
        self.watch.set_state(state);
    }

    /// Waits until another try is worthwhile, and says whether a change of CRDs prompted it.
    async fn wait_to_retry(&self, state: &WatchState, rediscovered: Notified<'_>, was_prompted: bool) -> bool {
        let purpose = self.watch.target.purpose;
        let is_missing = *state == WatchState::Missing;
        let is_needed = !is_missing
            && matches!(
                purpose,
                Purpose::Function | Purpose::Plugin | Purpose::Lease | Purpose::Rollout | Purpose::Blob
            );
        // A rollout waits for any kind that could be watched before.
        let is_needed = is_needed || !is_missing && self.watch.has_worked();
        // Most clusters lack some Function CRD for good, so it is not polled for: the watch of CRDs prompts us.
        // Discovery may lag behind that watch, so each prompt is followed by one more try.
        let awaits_crd = is_missing && purpose == Purpose::Function;
        let delay = if is_needed || awaits_crd { RETRY_NEEDED } else { RETRY_UNNEEDED };
        let wanted = async {
            self.watch.wanted.notified().await;
            sleep(RETRY_UNREACHABLE).await;
        };
        tokio::select! {
            () = rediscovered => true,
            () = sleep(delay), if was_prompted || !awaits_crd => false,
            () = wanted => false,
        }
    }

    fn filter(&self) -> Filter<'_> {
        Filter {
            labels: self.selector.as_deref(),
            fields: None,
            only_metadata: self.watch.target.purpose.needs_only_metadata(),
        }
    }

    /// Lists if it must, then follows one watch request to its end.
    async fn follow(&self, failures: &mut u32) -> Result<(), ApiError> {
        let Target { purpose, api_version, kind, namespace } = &*self.watch.target;
        let rediscovered = self.rediscover.notified();
        let Some(resource) = self.api.resource(api_version, kind).await? else {
            return Err(ApiError::Refused { code: 404, message: "the kind is not served".into() });
        };
        let collection = resource.within(namespace);
        let version = match self.watch.version() {
            Some(version) => version,
            None => self.list(&collection).await?,
        };
        let followed = async {
            let response = self.api.open(collection.watch(self.filter(), version, WATCH_SECONDS)).await?;
            self.watch.set_current(true);
            self.watch.set_state(WatchState::Ready(resource.into()));
            *failures = 0;
            let started = Instant::now();
            let limit = Duration::from_secs(WATCH_SECONDS.into()) + WATCH_GRACE;
            let ended = timeout(limit, self.read_events(response.into_body())).await;
            // A server that ends every watch at once is not asked in a tight loop.
            sleep_until(started + RETRY_UNREACHABLE).await;
            ended.unwrap_or(Ok(()))
        };
        let ended = tokio::select! {
            ended = followed => ended,
            // Its CRD may have gained or lost the status subresource.
            () = rediscovered, if *purpose == Purpose::Function => Ok(()),
        };
        // 410: our version is too old. 504: it is too new, as after a restore of etcd.
        if ended.as_ref().is_err_and(|error| error.is(410) || error.is(504)) {
            self.watch.set_current(false);
            self.watch.forget_version();
            return Ok(());
        }
        ended
    }

    /// Gives the resourceVersion of the list.
    async fn list(&self, collection: &Collection) -> Result<u64, ApiError> {
        let mut token = String::new();
        let mut listed = Listed::default();
        loop {
            let reply = self.api.send(collection.page(self.filter(), &token)).await?;
            let page: Page<'_> = serde_json::from_slice(&reply.body).map_err(ApiError::unreachable)?;
            for item in page.items.unwrap_or_default() {
                self.watch.take_listed(item.get(), &mut listed);
            }
            token = page.metadata.continue_.unwrap_or_default();
            if token.is_empty() {
                let version = page.metadata.resource_version.and_then(|version| version.parse().ok());
                self.watch.end_list(&listed, version);
                return version.ok_or_else(|| ApiError::Unreachable("a list has no resourceVersion".into()));
            }
        }
    }

    async fn read_events(&self, mut body: Body) -> Result<(), ApiError> {
        let mut line = Vec::new();
        while let Some(frame) = body.frame().await {
            let data = frame.map_err(ApiError::unreachable)?.into_data().unwrap_or_default();
            for part in data.split_inclusive(|byte| *byte == b'\n') {
                line.extend_from_slice(part);
                if part.ends_with(b"\n") {
                    self.watch.take_event(&std::mem::take(&mut line))?;
                }
            }
        }
        Ok(())
    }
}
