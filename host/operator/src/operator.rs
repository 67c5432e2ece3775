//! The state that the operator's tasks share.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use fnsmith_pipeline::{
    Host,
    identity::{GroupKind, ObjectRef},
};
use http::Method;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::Notify;

use crate::{
    Api, ApiError, Config, Metrics,
    api::Reply,
    cache::{Cache, Cached, Notice, Purpose, Target, Watch},
    events::Events,
    lease::{self, Lease},
    memory::{Interests, Memory, object_id},
    plugins::Plugins,
    queue::{Key, Priority, Queue},
    rollout::{Placements, Takeovers},
};

/// A change that wakes more Functions than this is background work.
const MAX_URGENT_FAN_OUT: usize = 20;

pub(crate) struct Operator {
    pub(crate) config: Config,
    pub(crate) identity: String,
    pub(crate) api: Api,
    pub(crate) host: Arc<Host>,
    pub(crate) cache: Cache,
    pub(crate) queue: Queue,
    pub(crate) lease: Lease,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) events: Events,
    pub(crate) interests: Interests,
    pub(crate) memories: Mutex<HashMap<Key, Memory>>,
    pub(crate) plugins: Plugins,
    pub(crate) placements: Placements,
    pub(crate) takeovers: Takeovers,
    pub(crate) rollout_changed: Notify,
    pub(crate) definitions_changed: Notify,
    pub(crate) is_ready: AtomicBool,
}

pub(crate) fn key_of(target: &Target, namespace: &str, name: &str) -> Key {
    Arc::new(ObjectRef::from([&target.api_version, &target.kind, namespace, name].map(str::to_owned)))
}

impl Operator {
    /// Every write but the Lease's goes through here.
    pub(crate) async fn write(
        &self,
        operation: &'static str,
        method: Method,
        path: &str,
        content_type: &str,
        body: &Value,
    ) -> Result<Reply, ApiError> {
        if !self.lease.is_ours() {
            return Err(ApiError::NotLeader);
        }
        self.metrics.writes.get_or_create(&[("operation", operation)]).inc();
        self.api.send(method, path, content_type, body).await
    }

    pub(crate) fn watch(&self, purpose: Purpose, object: &ObjectRef) -> Arc<Watch> {
        self.cache.watch(Target::new(
            purpose,
            &object.api_version,
            &object.kind,
            self.config.scope_of(&object.namespace),
        ))
    }

    pub(crate) fn leases(&self) -> Arc<Watch> {
        self.cache.watch(Target::new(Purpose::Lease, lease::API_VERSION, "Lease", &self.config.namespace))
    }

    pub(crate) fn rollouts(&self) -> Arc<Watch> {
        self.cache.watch(Target::new(Purpose::Rollout, "v1", "ConfigMap", &self.config.namespace))
    }

    /// The children that this operator manages for the Function with this uid, as cached.
    pub(crate) fn children_of(&self, uid: &str) -> Vec<Value> {
        let cached = self.cache.watches(Purpose::Child).into_iter().flat_map(|watch| watch.controlled_by(uid));
        let mut children: Vec<_> = cached.map(|child| child.without_managed_fields()).collect();
        children.sort_by_cached_key(ObjectRef::of);
        children
    }

    pub(crate) fn is_running(&self, instance: &str) -> bool {
        self.leases().get(&self.config.namespace, instance).is_some_and(|lease| lease::is_held(&lease.value()))
    }

    pub(crate) fn functions(&self) -> Vec<Key> {
        let watches = self.cache.watches(Purpose::Function);
        let keys = watches.iter().flat_map(|watch| {
            watch.all().into_iter().map(|function| key_of(&watch.target, &function.namespace, &function.name))
        });
        keys.collect()
    }

    pub(crate) fn enqueue_all(&self) {
        self.functions().into_iter().for_each(|key| self.queue.push(key, Priority::Background));
    }

    /// Wakes whatever a change in the caches concerns.
    pub(crate) fn dispatch(&self, notice: Notice) {
        let Notice::Object { target, old, new, listed } = notice else {
            self.plugins.changed.notify_one();
            return self.enqueue_all();
        };
        let Some(object) = new.as_ref().or(old.as_ref()) else { return };
        let essence = |object: &Option<Arc<Cached>>| object.as_ref().map(|object| object.essence);
        let is_essential = essence(&old) != essence(&new);
        let priority = if is_essential && !listed { Priority::Urgent } else { Priority::Background };
        match target.purpose {
            Purpose::Function if is_essential => {
                self.queue.push(key_of(&target, &object.namespace, &object.name), priority)
            }
            Purpose::Child | Purpose::Lookup => {
                let kind = GroupKind::new(&target.api_version, &target.kind);
                let interested = if is_essential {
                    self.interests.in_object(object_id(&kind, &object.namespace, &object.name))
                } else {
                    Vec::new()
                };
                let priority = if interested.len() > MAX_URGENT_FAN_OUT { Priority::Background } else { priority };
                let version = new.as_ref().filter(|_| target.purpose == Purpose::Child).map(|child| child.version);
                interested.into_iter().for_each(|key| self.queue.push_for(key, priority, version));
                if let Some(owner) = object.controller.as_ref().filter(|_| target.purpose == Purpose::Child) {
                    let serves = |watch: &Arc<Watch>| {
                        GroupKind::new(&watch.target.api_version, &watch.target.kind) == owner.group_kind()
                    };
                    if let Some(functions) = self.cache.watches(Purpose::Function).into_iter().find(serves) {
                        self.queue.push_for(
                            key_of(&functions.target, &object.namespace, &owner.name),
                            priority,
                            version,
                        );
                    }
                }
            }
            Purpose::Plugin if is_essential => self.plugins.changed.notify_one(),
            Purpose::Rollout => self.rollout_changed.notify_one(),
            Purpose::Lease => self.lease.changed.notify_one(),
            Purpose::Definition if !listed || self.is_ready.load(Ordering::Relaxed) => {
                self.definitions_changed.notify_one()
            }
            _ => {}
        }
    }
}
