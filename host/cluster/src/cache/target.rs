//! What a watch is of, and what for.

use fnsmith_object::{GroupKind, ObjectRef};

/// Why a kind is watched, which decides what is kept of its objects.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Purpose {
    Function,
    /// This operator's children are kept whole. Of other objects, only that they exist.
    Child,
    /// Objects are kept as plugins see them.
    Lookup,
    Plugin,
    Lease,
    Rollout,
    /// The ConfigMap that sets out the stages.
    Stages,
    /// The Namespaces that stages select. Only their labels are kept.
    Namespace,
    /// The ConfigMaps that hold saved revisions. It matters only that one was deleted.
    Blob,
    /// The ConfigMaps that hold the saved versions of looked-up objects. It matters only that one has changed.
    Record,
    /// The ConfigMaps that hold what was last accepted of each Function. Only the note of each is kept.
    Accepted,
    /// CRDs. It matters only that one changed.
    Definition,
}

impl Purpose {
    pub(super) fn needs_only_metadata(self) -> bool {
        matches!(self, Self::Blob | Self::Record | Self::Accepted | Self::Namespace | Self::Definition)
    }
}

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct Target {
    pub purpose: Purpose,
    pub api_version: String,
    pub kind: String,
    /// Empty for all.
    pub namespace: String,
    /// Set if only the object of this name is watched.
    pub name: Option<String>,
}

impl Target {
    pub fn new(purpose: Purpose, api_version: &str, kind: &str, namespace: &str) -> Self {
        Self { purpose, api_version: api_version.into(), kind: kind.into(), namespace: namespace.into(), name: None }
    }

    /// The watch that answers a lookup. It covers no more than the object's namespace.
    pub fn for_lookup(wanted: &ObjectRef) -> Self {
        // An operator that serves some namespaces has the right to just these.
        let name = wanted.is_namespace().then(|| wanted.name.clone());
        Self { name, ..Self::new(Purpose::Lookup, &wanted.api_version, &wanted.kind, &wanted.namespace) }
    }

    pub fn group_kind(&self) -> GroupKind {
        GroupKind::new(&self.api_version, &self.kind)
    }

    /// The full name of an object of this kind.
    pub fn id(&self, namespace: &str, name: &str) -> ObjectRef {
        ObjectRef::new(&self.api_version, &self.kind, namespace, name)
    }
}
