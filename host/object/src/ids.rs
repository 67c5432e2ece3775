//! How objects and kinds are named.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::hash::LocalHash;

/// A kind, whatever its version. Written `apps/Deployment`, or `Service` for the core group.
#[derive(Clone, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct GroupKind {
    pub group: String,
    pub kind: String,
}

impl GroupKind {
    pub fn new(api_version: &str, kind: &str) -> Self {
        Self { group: api_version.split_once('/').map_or("", |(group, _)| group).into(), kind: kind.into() }
    }

    /// Whether its group is none of Kubernetes's own, so that another server than the API server may serve it.
    pub fn is_add_on(&self) -> bool {
        self.group.contains('.') && !self.group.ends_with(".k8s.io")
    }
}

impl FromStr for GroupKind {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (group, kind) = text.split_once('/').unwrap_or(("", text));
        let is_kind =
            kind.starts_with(|c: char| c.is_ascii_uppercase()) && kind.bytes().all(|b| b.is_ascii_alphanumeric());
        if is_kind && group != "v1" && (group.is_empty() || fnsmith_sdk::names::object_name(group).is_ok()) {
            return Ok(Self { group: group.into(), kind: kind.into() });
        }
        Err(format!(
            "`{text}` is no kind; write GROUP/Kind with no version, such as `batch/CronJob`, or `ServiceAccount` for the core group"
        ))
    }
}

impl TryFrom<String> for GroupKind {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<GroupKind> for String {
    fn from(kind: GroupKind) -> Self {
        kind.to_string()
    }
}

impl fmt::Display for GroupKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.group.is_empty() { f.write_str(&self.kind) } else { write!(f, "{}/{}", self.group, self.kind) }
    }
}

/// The full name of one object. The namespace is empty for a cluster-scoped kind.
#[derive(Clone, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ObjectRef {
    pub api_version: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

impl ObjectRef {
    /// The Namespace of this name.
    pub fn namespace(name: &str) -> Self {
        Self::new("v1", "Namespace", "", name)
    }

    pub fn new(api_version: &str, kind: &str, namespace: &str, name: &str) -> Self {
        Self { api_version: api_version.into(), kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }

    pub fn key(&self) -> ObjectKey {
        ObjectKey(LocalHash::of((self.group_kind(), &self.namespace, &self.name)))
    }

    /// `NAMESPACE/NAME`.
    pub fn qualified_name(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    pub fn group_kind(&self) -> GroupKind {
        GroupKind::new(&self.api_version, &self.kind)
    }

    pub fn is_namespace(&self) -> bool {
        self.api_version == "v1" && self.kind == "Namespace"
    }

    pub fn is_secret(&self) -> bool {
        self.api_version == "v1" && self.kind == "Secret"
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{} {}{slash}{}", self.kind, self.namespace, self.name)
    }
}

/// An [`ObjectRef`] in eight bytes, for indexes. It is the same at every version of the object's kind.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct ObjectKey(LocalHash);
