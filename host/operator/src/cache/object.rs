//! An object in a cache. It stays JSON text, so one that no plugin can read harms no other.

use std::collections::BTreeMap;

use fnsmith_pipeline::{for_plugins, identity::GroupKind};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::{Purpose, Target};
use crate::{hash, plan::OPERATOR_ANNOTATION};

#[derive(Debug)]
pub(crate) struct Cached {
    pub(crate) namespace: Box<str>,
    pub(crate) name: Box<str>,
    pub(crate) version: u64,
    pub(crate) generation: Option<i64>,
    /// Of a child of ours.
    pub(crate) controller: Option<Box<Owner>>,
    /// A hash of all but its status and the server's bookkeeping.
    pub(crate) essence: u64,
    pub(crate) json: Option<Box<str>>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Owner {
    pub(crate) api_version: Box<str>,
    pub(crate) kind: Box<str>,
    pub(crate) name: Box<str>,
    pub(crate) uid: Box<str>,
    #[serde(default)]
    controller: bool,
}

impl Owner {
    pub(crate) fn group_kind(&self) -> GroupKind {
        GroupKind::new(&self.api_version, &self.kind)
    }
}

type Fields<'a> = BTreeMap<String, &'a RawValue>;

fn field<'a, T: Deserialize<'a>>(fields: &Fields<'a>, name: &str) -> Option<T> {
    serde_json::from_str(fields.get(name)?.get()).ok()
}

impl Cached {
    pub(super) fn parse(json: &str, target: &Target, identity: &str) -> Option<Self> {
        let mut fields: Fields<'_> = serde_json::from_str(json).ok()?;
        let mut metadata: Fields<'_> = field(&fields, "metadata")?;
        let mut annotations: Fields<'_> = field(&metadata, "annotations").unwrap_or_default();
        let is_ours = field::<String>(&annotations, OPERATOR_ANNOTATION).is_some_and(|operator| operator == identity);
        let owners: Vec<Owner> = field(&metadata, "ownerReferences").filter(|_| is_ours).unwrap_or_default();
        let content =
            fields.iter().filter(|(key, _)| !["status", "metadata", "kind", "apiVersion"].contains(&key.as_str()));
        let marks = metadata
            .iter()
            .filter(|(key, _)| !["resourceVersion", "managedFields", "generation"].contains(&key.as_str()));
        let mut cached = Self {
            namespace: field(&metadata, "namespace").unwrap_or_default(),
            name: field(&metadata, "name")?,
            version: field::<&str>(&metadata, "resourceVersion")?.parse().ok()?,
            generation: field(&metadata, "generation"),
            controller: owners.into_iter().find(|owner| owner.controller).map(Box::new),
            essence: hash(content.chain(marks).map(|(key, raw)| (key, raw.get())).collect::<Vec<_>>()),
            json: None,
        };
        if target.purpose == Purpose::Definition || target.purpose == Purpose::Child && !is_ours {
            return Some(cached);
        }

        annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
        let annotations = raw(&annotations)?;
        if target.purpose != Purpose::Child {
            metadata.remove("managedFields");
            metadata.insert("annotations".into(), &annotations);
        }
        // The items of a list of a built-in kind do not say what they are.
        let replaced =
            [("metadata", raw(&metadata)?), ("apiVersion", raw(&target.api_version)?), ("kind", raw(&target.kind)?)];
        fields.extend(replaced.iter().map(|(key, value)| ((*key).into(), &**value)));
        let mut json = serde_json::to_string(&fields).ok()?;
        if target.purpose == Purpose::Lookup {
            json = for_plugins(serde_json::from_str(&json).ok()?).to_string();
            cached.essence = hash((&json, cached.generation));
        }
        cached.json = Some(json.into());
        Some(cached)
    }

    /// Null if it is not kept. Content that is nested too deeply to parse is left out, and the flag set.
    pub(crate) fn decode(&self) -> (Value, bool) {
        let json = self.json.as_deref().unwrap_or("null");
        serde_json::from_str(json).map(|value| (value, false)).unwrap_or_else(|_| {
            let fields: Fields<'_> = serde_json::from_str(json).unwrap_or_default();
            (fields.keys().filter_map(|key| Some((key.clone(), field::<Value>(&fields, key)?))).collect(), true)
        })
    }

    /// They are half of a child, and only planning needs them.
    pub(crate) fn without_managed_fields(&self) -> Value {
        let decode = |fields: &Fields<'_>, skipped: &str| -> Value {
            fields
                .keys()
                .filter(|key| *key != skipped)
                .filter_map(|key| Some((key.clone(), field::<Value>(fields, key)?)))
                .collect()
        };
        let fields: Fields<'_> = serde_json::from_str(self.json.as_deref().unwrap_or_default()).unwrap_or_default();
        let mut value = decode(&fields, "metadata");
        value["metadata"] = decode(&field(&fields, "metadata").unwrap_or_default(), "managedFields");
        value
    }

    pub(crate) fn value(&self) -> Value {
        self.decode().0
    }
}

fn raw(value: &impl serde::Serialize) -> Option<Box<RawValue>> {
    serde_json::value::to_raw_value(value).ok()
}
