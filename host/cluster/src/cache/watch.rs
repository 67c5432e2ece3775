//! The cache of one kind in one scope. It takes in lists, watch events and the answers to our own writes.

use std::{
    collections::HashSet,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use fnsmith_object::{LocalHash, Object, Packer};
use fnsmith_plan::server::Status;
use parking_lot::{Mutex, RwLock};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use tokio::{
    sync::{Notify, mpsc, watch},
    task::JoinError,
};

use super::{
    object::Cached,
    store::{Store, key},
    target::Target,
};
use crate::{error::ApiError, resource::Resource};

#[derive(Clone, Debug, PartialEq)]
pub enum WatchState {
    Loading,
    /// It has yet to work, for a cause that may pass.
    Failing,
    Ready(Arc<Resource>),
    /// The server does not serve the kind.
    Missing,
    Forbidden(String),
}

/// What a cache tells its user.
pub enum Notice {
    Object(Change),
    /// A kind became readable or unreadable, or its definition changed.
    Kind,
    /// The task that fills some cache has ended.
    Broken(JoinError),
}

/// An object came, changed or went.
pub struct Change {
    pub target: Arc<Target>,
    pub old: Option<Arc<Cached>>,
    pub new: Option<Arc<Cached>>,
    /// A list showed it, so it may have happened long ago.
    pub is_from_list: bool,
}

impl Change {
    /// Whether more changed than its status and the server's bookkeeping.
    pub fn changes_content(&self) -> bool {
        self.old.as_ref().map(|old| old.content_hash) != self.new.as_ref().map(|new| new.content_hash)
    }
}

/// One line of a watch's response.
#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type")]
    verb: &'a str,
    object: &'a RawValue,
}

/// The objects that a list has shown so far.
#[derive(Default)]
pub(super) struct Listed(HashSet<LocalHash>);

pub struct Watch {
    pub target: Arc<Target>,
    identity: Arc<str>,
    notices: mpsc::UnboundedSender<Notice>,
    store: RwLock<Store>,
    packer: Packer,
    state: watch::Sender<WatchState>,
    started: Instant,
    last_failure: Mutex<String>,
    is_current: AtomicBool,
    is_open: AtomicBool,
    has_worked: AtomicBool,
    pub(super) wanted: Notify,
}

impl Watch {
    pub(super) fn new(target: Target, identity: Arc<str>, notices: mpsc::UnboundedSender<Notice>) -> Self {
        Self {
            target: target.into(),
            identity,
            notices,
            store: RwLock::default(),
            packer: Packer::default(),
            state: watch::Sender::new(WatchState::Loading),
            started: Instant::now(),
            last_failure: Mutex::default(),
            is_current: AtomicBool::new(false),
            is_open: AtomicBool::new(false),
            has_worked: AtomicBool::new(false),
            wanted: Notify::new(),
        }
    }

    pub fn state(&self) -> WatchState {
        self.state.borrow().clone()
    }

    pub fn is_ready(&self) -> bool {
        matches!(*self.state.borrow(), WatchState::Ready(_))
    }

    /// Whether it is following the server. A cache that is ready may still be old, for as long as its watch fails.
    pub fn is_current(&self) -> bool {
        self.is_current.load(Ordering::SeqCst)
    }

    /// Whether a watch request is open at this moment. Between two, it does not know yet what it has missed.
    pub fn is_open(&self) -> bool {
        self.is_open.load(Ordering::SeqCst)
    }

    pub(super) fn set_open(&self, is_open: bool) {
        self.is_open.store(is_open, Ordering::SeqCst);
    }

    /// Whether it has ever been current.
    pub fn has_worked(&self) -> bool {
        self.has_worked.load(Ordering::SeqCst)
    }

    pub(super) fn set_current(&self, is_current: bool) {
        self.is_current.store(is_current, Ordering::SeqCst);
        self.has_worked.fetch_or(is_current, Ordering::SeqCst);
    }

    /// The state, once the first attempt to list has ended.
    pub async fn settled(&self) -> WatchState {
        let _ = self.state.subscribe().wait_for(|state| *state != WatchState::Loading).await;
        self.state()
    }

    /// The state, once the server has said whether the kind can be watched.
    pub async fn known(&self) -> WatchState {
        let _ =
            self.state.subscribe().wait_for(|state| !matches!(state, WatchState::Loading | WatchState::Failing)).await;
        self.state()
    }

    /// For how long it has been [failing](WatchState::Failing), if it is.
    pub fn failing_for(&self) -> Option<Duration> {
        (self.state() == WatchState::Failing).then(|| self.started.elapsed())
    }

    /// For whatever needs a watch that does not work.
    pub fn failure(&self) -> ApiError {
        let Target { api_version, kind, .. } = &*self.target;
        ApiError::Unwatched(format!("`{api_version}` `{kind}` cannot be watched: {}", self.last_failure.lock()))
    }

    pub(super) fn note_failure(&self, error: &ApiError) {
        *self.last_failure.lock() = error.to_string();
        if self.state() == WatchState::Loading {
            self.set_state(WatchState::Failing);
        }
    }

    /// Says that a Function is held up by this watch, which then tries again sooner.
    pub fn want(&self) {
        self.wanted.notify_one();
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<Arc<Cached>> {
        self.store.read().get(&key(namespace, name))
    }

    pub fn all(&self) -> Vec<Arc<Cached>> {
        self.store.read().all().map(|(_, object)| object.clone()).collect()
    }

    /// This operator's objects whose controller has this uid.
    pub fn controlled_by(&self, uid: &str) -> Vec<Arc<Cached>> {
        self.store.read().controlled_by(uid)
    }

    /// The same of the installation's other shards. Only their names are kept.
    pub fn written_by_siblings_for(&self, uid: &str) -> Vec<Arc<Cached>> {
        self.store.read().written_by_siblings_for(uid)
    }

    /// Whether some object of this operator's has a controller of that kind.
    pub fn has_children_of(&self, owners: &Target) -> bool {
        self.store.read().has_children_of(LocalHash::of((&*owners.api_version, &*owners.kind)))
    }

    /// Takes in what a write returned, so that the next reconcile does not start from an older version.
    pub fn write_through(&self, json: &[u8]) -> Option<Arc<Cached>> {
        let object = self.parse(std::str::from_utf8(json).ok()?)?;
        self.store.write().write_through(object.clone());
        Some(object)
    }

    pub(super) fn set_state(&self, state: WatchState) {
        let earlier = self.state.send_replace(state.clone());
        if earlier != state && earlier != WatchState::Loading {
            let _ = self.notices.send(Notice::Kind);
        }
    }

    /// The resourceVersion to go on watching from. Without one, a list must come first.
    pub(super) fn version(&self) -> Option<u64> {
        self.store.read().version
    }

    pub(super) fn forget_version(&self) {
        self.store.write().version = None;
    }

    /// Takes one object of a list. They are replaced one by one, so that the cache is never held twice.
    pub(super) fn take_listed(&self, json: &str, listed: &mut Listed) {
        let Some(object) = self.parse(json) else { return };
        let key = key(&object.namespace, &object.name);
        listed.0.insert(LocalHash::of(&*key));
        // After a restore of etcd, one version may stand for another content.
        let is_known = |old: &Cached| (old.version, old.content_hash) == (object.version, object.content_hash);
        // Most are as they were. New copies of them all would leave the allocator with half-empty pages.
        let held = self.store.read().get(&key);
        if held.is_some_and(|held| is_known(&held) && held.json() == object.json()) {
            return;
        }
        let old = self.store.write().replace(key, Some(object.clone()));
        if !old.as_deref().is_some_and(is_known) {
            self.notify(old, Some(object), true);
        }
    }

    /// Drops the objects that a whole list did not show.
    pub(super) fn end_list(&self, listed: &Listed, version: Option<u64>) {
        let mut store = self.store.write();
        let keys = store.all().map(|(key, _)| key);
        let gone: Vec<Box<str>> = keys.filter(|key| !listed.0.contains(&LocalHash::of(*key))).map(Into::into).collect();
        for key in gone {
            self.notify(store.replace(key, None), None, true);
        }
        store.version = version;
    }

    /// Takes one line of a watch's response.
    pub(super) fn take_event(&self, line: &[u8]) -> Result<(), ApiError> {
        let Event { verb, object } = serde_json::from_slice(line).map_err(ApiError::unanswered)?;
        match verb {
            "ERROR" => return Err(Status::read(500, None, object.get().as_bytes()).into()),
            "BOOKMARK" => self.take_bookmark(object.get()),
            _ => self.take_change(object.get(), verb == "DELETED"),
        }
        Ok(())
    }

    fn take_bookmark(&self, json: &str) {
        let bookmark: Value = serde_json::from_str(json).unwrap_or_default();
        if let Some(version) = bookmark.resource_version().and_then(|version| version.parse().ok()) {
            self.store.write().version = Some(version);
        }
    }

    fn take_change(&self, json: &str, is_deletion: bool) {
        let Some(object) = self.parse(json) else { return };
        let key = key(&object.namespace, &object.name);
        let mut store = self.store.write();
        store.version = Some(object.version);
        // A deletion is news even at the version that the store has.
        if store.has_seen(&key, object.version + u64::from(is_deletion)) {
            return;
        }
        let new = (!is_deletion).then_some(object);
        self.notify(store.replace(key, new.clone()), new, false);
    }

    fn parse(&self, json: &str) -> Option<Arc<Cached>> {
        let parsed = Cached::parse(json, &self.target, &self.identity, &self.packer);
        if parsed.is_none() {
            tracing::warn!(kind = self.target.kind, "an object cannot be decoded, and is taken as absent");
        }
        parsed.map(Arc::new)
    }

    fn notify(&self, old: Option<Arc<Cached>>, new: Option<Arc<Cached>>, is_from_list: bool) {
        let _ = self.notices.send(Notice::Object(Change { target: self.target.clone(), old, new, is_from_list }));
    }
}

#[cfg(test)]
mod tests;
