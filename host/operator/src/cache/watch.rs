//! List and watch, for one kind in one scope.
//!
//! This is not kube's watcher, which decodes whole objects and hides the resourceVersion that
//! [`Store::write_through`] depends on.

use std::{collections::HashSet, sync::Arc, time::Duration};

use http::{Request, header};
use http_body_util::BodyExt;
use parking_lot::RwLock;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

use super::{
    Cached, Notice, Purpose, Shared, Target,
    store::{Store, key},
};
use crate::{
    ApiError, Resource,
    api::{JSON, PAGE_SIZE, encode, read_body},
};

/// The server ends a watch after this; one that outlives it by far has lost its connection.
const WATCH_SECONDS: u64 = 290;
const RETRY_UNREACHABLE: Duration = Duration::from_millis(500);
const RETRY_FORBIDDEN: Duration = Duration::from_secs(5);
/// For kinds that only a Function that needs them misses.
const RETRY_UNNEEDED: Duration = Duration::from_secs(300);
/// A starting API server denies and disowns things for a moment, so a working watch doubts this many refusals.
const DOUBTED_REFUSALS: u32 = 6;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum State {
    Loading,
    Ready(Arc<Resource>),
    /// The server does not serve the kind.
    Missing,
    Forbidden(String),
}

pub(crate) struct Watch {
    pub(crate) target: Arc<Target>,
    shared: Arc<Shared>,
    store: RwLock<Store>,
    state: watch::Sender<State>,
    wanted: tokio::sync::Notify,
}

#[derive(Deserialize)]
struct Page<'a> {
    metadata: Value,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type")]
    verb: &'a str,
    object: &'a RawValue,
}

fn version_in(metadata: &Value) -> Option<u64> {
    metadata["resourceVersion"].as_str()?.parse().ok()
}

impl Watch {
    pub(super) fn new(target: Target, shared: Arc<Shared>) -> Self {
        Self {
            target: target.into(),
            shared,
            store: RwLock::default(),
            state: watch::Sender::new(State::Loading),
            wanted: Default::default(),
        }
    }

    pub(crate) fn state(&self) -> State {
        self.state.borrow().clone()
    }

    /// The state, once the first attempt to list has ended.
    pub(crate) async fn settled(&self) -> State {
        let _ = self.state.subscribe().wait_for(|state| *state != State::Loading).await;
        self.state()
    }

    /// Says that a Function is held up by this watch, which then tries again sooner.
    pub(crate) fn want(&self) {
        self.wanted.notify_one();
    }

    pub(crate) fn get(&self, namespace: &str, name: &str) -> Option<Arc<Cached>> {
        self.store.read().get(&key(namespace, name))
    }

    pub(crate) fn all(&self) -> Vec<Arc<Cached>> {
        self.store.read().all().map(|(_, object)| object.clone()).collect()
    }

    pub(crate) fn controlled_by(&self, uid: &str) -> Vec<Arc<Cached>> {
        self.store.read().controlled_by(uid)
    }

    /// Takes in what a write returned, so that the next reconcile does not start from older news.
    pub(crate) fn write_through(&self, json: &[u8]) -> Option<Arc<Cached>> {
        let object = self.parse(std::str::from_utf8(json).ok()?)?;
        self.store.write().write_through(object.clone());
        Some(object)
    }

    fn parse(&self, json: &str) -> Option<Arc<Cached>> {
        let parsed = Cached::parse(json, &self.target, &self.shared.identity);
        if parsed.is_none() {
            tracing::warn!(kind = self.target.kind, "an object cannot be decoded, and is taken as absent");
        }
        parsed.map(Arc::new)
    }

    pub(super) async fn run(self: Arc<Self>) {
        let Target { purpose, kind, api_version, namespace } = &*self.target;
        let (mut refusals, mut was_prompted) = (0, true);
        loop {
            let rediscovered = self.shared.rediscover.notified();
            let Err(error) = self.follow(&mut refusals).await else { continue };
            let state = match &error {
                ApiError::Refused { code: 403, message } => State::Forbidden(message.clone()),
                ApiError::Refused { code: 404, .. } => State::Missing,
                _ => {
                    tracing::warn!(kind, %error, "a watch failed, and starts again");
                    refusals += 1;
                    sleep(RETRY_UNREACHABLE * refusals.min(4)).await;
                    continue;
                }
            };
            if matches!(self.state(), State::Ready(_)) {
                self.shared.api.forget_discovery().await;
            }
            refusals += 1;
            if matches!(self.state(), State::Ready(_)) && refusals <= DOUBTED_REFUSALS {
                sleep(RETRY_UNREACHABLE).await;
                continue;
            }
            if self.state() != state {
                match (purpose, &state) {
                    (Purpose::Child | Purpose::Definition, _) => {
                        tracing::debug!(kind, namespace, %error, "not watched")
                    }
                    (_, State::Missing) => tracing::warn!(
                        kind,
                        api_version,
                        "the CRD is not installed, and is waited for; `fnsmith crds` prints it"
                    ),
                    _ => {
                        tracing::error!(kind, namespace, %error, "cannot watch; grant the operator list and watch on this kind")
                    }
                }
                self.retain(&HashSet::new());
                self.store.write().version = None;
                self.set_state(state.clone());
            }
            let is_needed = state != State::Missing
                && matches!(purpose, Purpose::Function | Purpose::Plugin | Purpose::Lease | Purpose::Rollout);
            // Most clusters lack some Function CRD for good. Its coming is told, and discovery may lag behind that.
            let is_awaited = state == State::Missing && *purpose == Purpose::Function;
            let retry = sleep(if is_needed || is_awaited { RETRY_FORBIDDEN } else { RETRY_UNNEEDED });
            was_prompted = tokio::select! {
                () = rediscovered => true,
                () = retry, if was_prompted || !is_awaited => false,
                () = async { self.wanted.notified().await; sleep(RETRY_UNREACHABLE).await } => false,
            };
        }
    }

    fn set_state(&self, state: State) {
        let earlier = self.state.send_replace(state.clone());
        if earlier != state && earlier != State::Loading {
            let _ = self.shared.notices.send(Notice::Kind);
        }
    }

    /// Lists if it must, then follows one watch request to its end.
    async fn follow(&self, refusals: &mut u32) -> Result<(), ApiError> {
        let Target { purpose, api_version, kind, namespace } = &*self.target;
        let missing = || ApiError::Refused { code: 404, message: "the kind is not served".into() };
        let rediscovered = self.shared.rediscover.notified();
        let resource = Arc::new(self.shared.api.resource(api_version, kind).await?.ok_or_else(missing)?);
        let selector = match purpose {
            Purpose::Function => self.shared.selector.clone(),
            Purpose::Plugin => Some(format!("{}=true", fnsmith_pipeline::PLUGIN_LABEL)),
            Purpose::Rollout => Some(format!("{}=true", crate::rollout::STATE_LABEL)),
            _ => None,
        };
        let url = format!("{}?labelSelector={}", resource.path(namespace, ""), encode(&selector.unwrap_or_default()));
        let known = self.store.read().version;
        let version = match known {
            Some(version) => version,
            None => self.list(&url).await?,
        };
        let query = format!(
            "{url}&watch=true&allowWatchBookmarks=true&resourceVersion={version}&timeoutSeconds={WATCH_SECONDS}"
        );
        let followed = async {
            let response = self.shared.api.open(self.request(&query, "PartialObjectMetadata"), Vec::new()).await?;
            self.set_state(State::Ready(resource));
            *refusals = 0;
            let started = tokio::time::Instant::now();
            let ended = timeout(Duration::from_secs(WATCH_SECONDS + 30), self.read_events(response.into_body())).await;
            // A server that ends every watch at once is not asked in a tight loop.
            tokio::time::sleep_until(started + RETRY_UNREACHABLE).await;
            ended.unwrap_or(Ok(()))
        };
        let ended = tokio::select! {
            ended = followed => ended,
            // Its CRD may have gained or lost the status subresource.
            () = rediscovered, if *purpose == Purpose::Function => Ok(()),
        };
        // 410: our version is too old. 504: it is too new, as after a restore of etcd.
        if ended.as_ref().is_err_and(|error| error.is(410) || error.is(504)) {
            self.store.write().version = None;
            return Ok(());
        }
        ended
    }

    fn request(&self, url: &str, partial: &str) -> http::request::Builder {
        let accept = match self.target.purpose {
            Purpose::Definition => format!("{JSON};as={partial};g=meta.k8s.io;v=v1"),
            _ => JSON.into(),
        };
        Request::get(url).header(header::ACCEPT, accept)
    }

    /// Replaces the objects one by one, so that the cache is never held twice.
    async fn list(&self, url: &str) -> Result<u64, ApiError> {
        let (mut token, mut seen) = (String::new(), HashSet::new());
        loop {
            let request = self
                .request(&format!("{url}&limit={PAGE_SIZE}&continue={}", encode(&token)), "PartialObjectMetadataList");
            let body = read_body(self.shared.api.open(request, Vec::new()).await?).await?;
            let page: Page<'_> = serde_json::from_slice(&body).map_err(ApiError::unreachable)?;
            for object in page.items.into_iter().flatten().filter_map(|item| self.parse(item.get())) {
                let key = key(&object.namespace, &object.name);
                seen.insert(crate::hash(&*key));
                let old = self.store.write().replace(key, Some(object.clone()));
                if old.as_ref().is_none_or(|old| old.version != object.version) {
                    self.tell(old, Some(object), true);
                }
            }
            token = page.metadata["continue"].as_str().unwrap_or_default().into();
            if token.is_empty() {
                self.retain(&seen);
                let version = version_in(&page.metadata)
                    .ok_or_else(|| ApiError::Unreachable("a list has no resourceVersion".into()))?;
                self.store.write().version = Some(version);
                return Ok(version);
            }
        }
    }

    fn retain(&self, seen: &HashSet<u64>) {
        let mut store = self.store.write();
        let gone: Vec<Box<str>> =
            store.all().map(|(key, _)| key).filter(|key| !seen.contains(&crate::hash(*key))).map(Into::into).collect();
        gone.into_iter().for_each(|key| self.tell(store.replace(key, None), None, true));
    }

    async fn read_events(&self, mut body: kube::client::Body) -> Result<(), ApiError> {
        let mut pending = Vec::new();
        while let Some(frame) = body.frame().await {
            let data = frame.map_err(ApiError::unreachable)?.into_data().unwrap_or_default();
            for part in data.split_inclusive(|byte| *byte == b'\n') {
                pending.extend_from_slice(part);
                if part.ends_with(b"\n") {
                    self.take(&serde_json::from_slice(&std::mem::take(&mut pending)).map_err(ApiError::unreachable)?)?;
                }
            }
        }
        Ok(())
    }

    fn take(&self, Event { verb, object }: &Event<'_>) -> Result<(), ApiError> {
        match *verb {
            "ERROR" => return Err(ApiError::from_status(500, object.get().as_bytes())),
            "BOOKMARK" => {
                let version =
                    serde_json::from_str::<Value>(object.get()).ok().and_then(|mark| version_in(&mark["metadata"]));
                let mut store = self.store.write();
                store.version = version.or(store.version);
            }
            _ => {
                let Some(object) = self.parse(object.get()) else { return Ok(()) };
                let key = key(&object.namespace, &object.name);
                let mut store = self.store.write();
                store.version = Some(object.version);
                let is_gone = *verb == "DELETED";
                if !store.has_seen(&key, object.version + u64::from(is_gone)) {
                    let new = (!is_gone).then_some(object);
                    self.tell(store.replace(key, new.clone()), new, false);
                }
            }
        }
        Ok(())
    }

    fn tell(&self, old: Option<Arc<Cached>>, new: Option<Arc<Cached>>, listed: bool) {
        let _ = self.shared.notices.send(Notice::Object { target: self.target.clone(), old, new, listed });
    }
}
