//! The operator's view of the cluster: which watch holds what.

use std::sync::Arc;

use fnsmith_cluster::{
    LeaseRecord,
    cache::{Cache, Cached, Purpose, Target, Watch, WatchState},
};
use fnsmith_object::{GroupKind, Object, ObjectRef, Workload};
use fnsmith_plan::{
    Instance, Plan,
    rollout::{STAGES_CONFIG_MAP, StageName, Stages},
};
use serde_json::Value;

use crate::{config::Config, queue::Key};

pub(crate) struct Watches {
    pub(crate) cache: Cache,
    pub(crate) config: Arc<Config>,
}

impl Watches {
    /// The watch that covers a Function or a child.
    pub(crate) fn covering(&self, purpose: Purpose, id: &ObjectRef) -> Arc<Watch> {
        self.cache.watch(Target::new(purpose, &id.api_version, &id.kind, self.config.scope_of(&id.namespace)))
    }

    pub(crate) fn for_lookup(&self, wanted: &ObjectRef) -> Arc<Watch> {
        self.cache.watch(Target::for_lookup(wanted))
    }

    pub(crate) fn plugins(&self) -> Arc<Watch> {
        self.cache.watch(Target::new(Purpose::Plugin, "v1", "ConfigMap", &self.config.namespace))
    }

    pub(crate) fn leases(&self) -> Arc<Watch> {
        self.cache.watch(Target::new(Purpose::Lease, "coordination.k8s.io/v1", "Lease", &self.config.namespace))
    }

    pub(crate) fn rollouts(&self) -> Arc<Watch> {
        self.cache.watch(Target::new(Purpose::Rollout, "v1", "ConfigMap", &self.config.namespace))
    }

    pub(crate) fn stages(&self) -> Arc<Watch> {
        let all = Target::new(Purpose::Stages, "v1", "ConfigMap", &self.config.namespace);
        self.cache.watch(Target { name: Some(STAGES_CONFIG_MAP.into()), ..all })
    }

    /// The watch that covers a Namespace. An operator that serves some has the right to just these.
    pub(crate) fn namespace(&self, name: &str) -> Arc<Watch> {
        let name = Some(self.config.scope_of(name).to_owned()).filter(|name| !name.is_empty());
        self.cache.watch(Target { name, ..Target::new(Purpose::Namespace, "v1", "Namespace", "") })
    }

    /// `None` if that hangs on the labels of its Namespace, and they are not known.
    pub(crate) fn stage_of(&self, function: &Value, stages: &Stages) -> Option<StageName> {
        let namespace = function.namespace();
        let labels =
            if stages.reads_namespaces() { self.namespace(namespace).get("", namespace)?.value() } else { Value::Null };
        Some(stages.of(function, &labels))
    }

    /// `None` if the cache does not have it.
    pub(crate) fn function(&self, key: &ObjectRef) -> Option<Value> {
        Some(self.covering(Purpose::Function, key).get(&key.namespace, &key.name)?.value())
    }

    pub(crate) fn blobs(&self) -> Arc<Watch> {
        self.cache.watch(Target::new(Purpose::Blob, "v1", "ConfigMap", &self.config.namespace))
    }

    pub(crate) fn records(&self) -> Arc<Watch> {
        self.cache.watch(Target::new(Purpose::Record, "v1", "ConfigMap", &self.config.namespace))
    }

    pub(crate) fn accepted(&self) -> Arc<Watch> {
        self.cache.watch(Target::new(Purpose::Accepted, "v1", "ConfigMap", &self.config.namespace))
    }

    pub(crate) fn definitions(&self) -> Arc<Watch> {
        self.cache.watch(Target::new(Purpose::Definition, "apiextensions.k8s.io/v1", "CustomResourceDefinition", ""))
    }

    /// The ConfigMap with this operator's rollout state.
    pub(crate) fn own_rollout(&self) -> Option<Arc<Cached>> {
        self.rollouts().get(&self.config.namespace, &self.config.instance.rollout_name())
    }

    /// Whether the operator of this name, in our own namespace, holds its Lease.
    pub(crate) fn is_running(&self, instance: &str) -> bool {
        self.leases().get(&self.config.namespace, instance).is_some_and(|lease| LeaseRecord(&lease.value()).is_held())
    }

    /// Whether a Function of this kind and namespace that is not in the cache is really gone.
    pub(crate) fn knows_functions(&self, function: &ObjectRef) -> bool {
        let watch = self.covering(Purpose::Function, function);
        watch.is_current() || watch.state() == WatchState::Missing && !self.has_children_of_kind(&watch.target)
    }

    /// Whether this operator manages children of the Functions that `functions` is a watch of.
    pub(crate) fn has_children_of_kind(&self, functions: &Target) -> bool {
        let children = self.cache.watches(Purpose::Child);
        children.iter().any(|watch| watch.target.namespace == functions.namespace && watch.has_children_of(functions))
    }

    /// The Function at the version that is watched. `None` if its kind or its namespace is not served.
    pub(crate) fn key_of(&self, kind: &GroupKind, namespace: &str, name: &str) -> Option<Key> {
        let watches = self.cache.watches(Purpose::Function);
        let watch = watches.iter().find(|watch| watch.target.group_kind() == *kind)?;
        self.config.serves(namespace).then(|| watch.target.id(namespace, name).into())
    }

    pub(crate) fn functions(&self) -> Vec<Key> {
        let mut keys = Vec::new();
        for watch in self.cache.watches(Purpose::Function) {
            keys.extend(
                watch.all().iter().map(|function| Key::new(watch.target.id(&function.namespace, &function.name))),
            );
        }
        keys
    }

    /// The children that this operator manages for the Function with this uid, without their managed fields.
    pub(crate) fn children_of(&self, uid: &str) -> Vec<Value> {
        let cached = self.cache.watches(Purpose::Child).into_iter().flat_map(|watch| watch.controlled_by(uid));
        let mut children: Vec<_> = cached.map(|child| child.without_managed_fields()).collect();
        children.sort_by_cached_key(Object::id);
        children
    }

    /// The names of those that other shards of this installation have written.
    pub(crate) fn children_from_siblings(&self, uid: &str) -> Vec<ObjectRef> {
        let mut children = Vec::new();
        for watch in self.cache.watches(Purpose::Child) {
            let written = watch.written_by_siblings_for(uid);
            children.extend(written.iter().map(|child| watch.target.id(&child.namespace, &child.name)));
        }
        children
    }

    /// Whether another shard has written the Function last. Either may have left a child that is no longer rendered.
    pub(crate) fn comes_from_sibling(&self, uid: &str) -> bool {
        let theirs = self.children_from_siblings(uid);
        let has_own_workload = || self.children_of(uid).iter().any(|child| Workload::of(child).is_some());
        let has_their_workload = theirs.iter().any(|child| child.api_version == "apps/v1");
        !theirs.is_empty() && (!self.has_children(uid) || has_their_workload && !has_own_workload())
    }

    /// Whether some child in this operator's namespaces was last written by that shard. It looks at every child.
    pub(crate) fn sees_children_of(&self, sibling: &Instance) -> bool {
        let has_one = |watch: &Arc<Watch>| watch.all().iter().any(|child| child.sibling() == Some(sibling));
        self.cache.watches(Purpose::Child).iter().any(has_one)
    }

    /// The other shards that have saved a rollout state, each with its ConfigMap.
    pub(crate) fn siblings(&self) -> Vec<(Instance, Arc<Cached>)> {
        let all = self.rollouts().all().into_iter().map(|saved| (Instance::of_rollout(&saved.name), saved));
        all.filter(|(instance, _)| *instance != self.config.instance).collect()
    }

    /// Whether a child is a Function that this operator serves, and that has a status to say how it stands.
    pub(crate) fn is_part(&self, child: &Value) -> bool {
        let kind = child.group_kind();
        let reports = |watch: &Arc<Watch>| {
            watch.target.group_kind() == kind && matches!(watch.state(), WatchState::Ready(served) if served.has_status)
        };
        // Most children are of Kubernetes's own kinds, and need no look at the watches.
        kind.is_add_on() && self.cache.watches(Purpose::Function).iter().any(reports)
    }

    /// Those of a Function's children that `plan` does not have. Most children are rendered, and need not be decoded.
    pub(crate) fn dropped_children(&self, uid: &str, plan: &Plan<'_>) -> Vec<Value> {
        let mut dropped = Vec::new();
        for watch in self.cache.watches(Purpose::Child) {
            let is_dropped = |child: &Arc<Cached>| !plan.renders(&watch.target.id(&child.namespace, &child.name));
            dropped.extend(
                watch.controlled_by(uid).into_iter().filter(is_dropped).map(|child| child.without_managed_fields()),
            );
        }
        dropped.sort_by_cached_key(Object::id);
        dropped
    }

    pub(crate) fn has_children(&self, uid: &str) -> bool {
        self.cache.watches(Purpose::Child).iter().any(|watch| !watch.controlled_by(uid).is_empty())
    }
}
