//! An object in a cache. It stays packed JSON text, so one that cannot be decoded harms no other.

use std::collections::BTreeMap;

use fnsmith_object::{GroupKind, LocalHash, Packed, Packer, Treatment};
use fnsmith_pipeline::for_plugins;
use fnsmith_plan::{ACCEPTED_LABEL, FUNCTION_ANNOTATION, Instance, OPERATOR_ANNOTATION, STAGING_ANNOTATION};
use serde::Deserialize;
use serde_json::{
    Value,
    value::{RawValue, to_raw_value},
};

use super::target::{Purpose, Target};
use crate::revision_key::SecretDigest;

#[derive(Debug)]
pub struct Cached {
    pub namespace: Box<str>,
    pub name: Box<str>,
    /// Its resourceVersion.
    pub version: u64,
    pub generation: Option<i64>,
    /// Kept only for an object that this operator wrote.
    pub controller: Option<Box<ControllerRef>>,
    /// For a child that another shard of this installation wrote.
    pub(super) sibling: Option<Box<SiblingMark>>,
    /// Of all but its status and the server's bookkeeping.
    pub content_hash: LocalHash,
    /// `None` if it matters only that the object exists.
    json: Option<Packed>,
    /// Of a Secret that is looked up.
    pub secret_digest: Option<SecretDigest>,
    /// False if its owner has said that its changes are to reach all Functions at once.
    pub is_staged: bool,
}

#[derive(Debug)]
pub(super) struct SiblingMark {
    pub(super) instance: Instance,
    /// Of the uid of its Function.
    pub(super) function: LocalHash,
}

/// The owner reference that names a child's Function.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ControllerRef {
    api_version: Box<str>,
    kind: Box<str>,
    pub name: Box<str>,
    pub(super) uid: Box<str>,
    #[serde(default)]
    controller: bool,
}

impl ControllerRef {
    /// For a child that is kept, and so has no owner reference. Its mark has no version, so this is of no watched
    /// kind: a child that has outlived its Function does not show that there are Functions.
    fn of_kept(annotations: &Fields<'_>) -> Option<Self> {
        field::<&str>(annotations, Treatment::Keep.annotation()).filter(|value| *value == "true")?;
        let mark = field::<String>(annotations, FUNCTION_ANNOTATION)?;
        let [group, kind, name, uid] = mark.split('/').collect::<Vec<_>>()[..] else { return None };
        let api_version = format!("{group}/").into();
        Some(Self { api_version, kind: kind.into(), name: name.into(), uid: uid.into(), controller: true })
    }

    pub(super) fn kind_hash(&self) -> LocalHash {
        LocalHash::of((&*self.api_version, &*self.kind))
    }

    pub fn group_kind(&self) -> GroupKind {
        GroupKind::new(&self.api_version, &self.kind)
    }
}

/// One level of a JSON object, with its values still unparsed.
type Fields<'a> = BTreeMap<String, &'a RawValue>;

fn field<'a, T: Deserialize<'a>>(fields: &Fields<'a>, name: &str) -> Option<T> {
    serde_json::from_str(fields.get(name)?.get()).ok()
}

fn fields_of(json: &str) -> Fields<'_> {
    serde_json::from_str(json).unwrap_or_default()
}

fn all_but<'a>(fields: &'a Fields<'_>, skipped: &'a [&str]) -> impl Iterator<Item = (&'a str, &'a str)> {
    fields.iter().map(|(key, raw)| (key.as_str(), raw.get())).filter(|(key, _)| !skipped.contains(key))
}

/// Leaves out `skipped`, and any field that is nested too deeply to parse.
fn decode_fields(fields: &Fields<'_>, skipped: &[&str]) -> Value {
    all_but(fields, skipped).filter_map(|(key, json)| Some((key, serde_json::from_str::<Value>(json).ok()?))).collect()
}

impl Cached {
    pub(super) fn parse(json: &str, target: &Target, identity: &str, packer: &Packer) -> Option<Self> {
        let fields: Fields<'_> = serde_json::from_str(json).ok()?;
        let metadata: Fields<'_> = field(&fields, "metadata")?;
        let annotations: Fields<'_> = field(&metadata, "annotations").unwrap_or_default();
        let operator = field::<String>(&annotations, OPERATOR_ANNOTATION).unwrap_or_default();
        let is_ours = operator == identity;
        let controller = || {
            let owners: Vec<ControllerRef> = field(&metadata, "ownerReferences").unwrap_or_default();
            owners.into_iter().find(|owner| owner.controller).or_else(|| ControllerRef::of_kept(&annotations))
        };
        let sibling = Instance::sibling(&operator, identity)
            .and_then(|instance| Some(SiblingMark { instance, function: LocalHash::of(&*controller()?.uid) }));
        let content = all_but(&fields, &["status", "metadata", "kind", "apiVersion"]);
        let marks = all_but(&metadata, &["resourceVersion", "managedFields", "generation"]);
        let mut cached = Self {
            namespace: field(&metadata, "namespace").unwrap_or_default(),
            name: field(&metadata, "name")?,
            version: field::<&str>(&metadata, "resourceVersion")?.parse().ok()?,
            generation: field(&metadata, "generation"),
            controller: is_ours.then(controller).flatten().map(Box::new),
            sibling: sibling.map(Box::new),
            content_hash: LocalHash::of(content.chain(marks).collect::<Vec<_>>()),
            json: None,
            secret_digest: None,
            is_staged: field::<&str>(&annotations, STAGING_ANNOTATION) != Some("false"),
        };
        if target.purpose == Purpose::Accepted {
            cached.json = field::<String>(&annotations, ACCEPTED_LABEL).map(|note| packer.pack(note.as_bytes()));
        }
        if target.purpose == Purpose::Namespace {
            cached.json = metadata.get("labels").map(|labels| packer.pack(labels.get().as_bytes()));
        }
        if target.purpose.needs_only_metadata() || target.purpose == Purpose::Child && !is_ours {
            return Some(cached);
        }
        let mut json = trimmed(fields, metadata, annotations, target).ok()?;
        if target.purpose == Purpose::Lookup {
            let object = serde_json::from_str(&json).ok()?;
            cached.secret_digest = SecretDigest::of(&object);
            json = for_plugins(object).to_string();
            cached.content_hash = LocalHash::of((&json, cached.generation, &cached.secret_digest, cached.is_staged));
        }
        cached.json = Some(packer.pack(json.as_bytes()));
        Some(cached)
    }

    /// The other shard of this installation that has written it, if one has.
    pub fn sibling(&self) -> Option<&Instance> {
        self.sibling.as_ref().map(|mark| &mark.instance)
    }

    pub fn has_json(&self) -> bool {
        self.json.is_some()
    }

    /// `None` if its content is not kept.
    pub fn json(&self) -> Option<String> {
        String::from_utf8(self.json.as_ref()?.unpack()).ok()
    }

    /// Null if its content is not kept. The error holds the fields that are not nested too deeply to parse.
    pub fn decode(&self) -> Result<Value, Value> {
        let Some(json) = self.json() else { return Ok(Value::Null) };
        serde_json::from_str(&json).map_err(|_| decode_fields(&fields_of(&json), &[]))
    }

    /// As much of it as can be decoded.
    pub fn value(&self) -> Value {
        self.decode().unwrap_or_else(|partial| partial)
    }

    /// Managed fields are half of a child, and only planning needs them.
    pub fn without_managed_fields(&self) -> Value {
        let json = self.json().unwrap_or_default();
        let fields = fields_of(&json);
        let mut value = decode_fields(&fields, &["metadata"]);
        value["metadata"] = decode_fields(&field(&fields, "metadata").unwrap_or_default(), &["managedFields"]);
        value
    }
}

/// The object as text again, less the bulky records that only a child needs.
fn trimmed(
    fields: Fields<'_>,
    metadata: Fields<'_>,
    mut annotations: Fields<'_>,
    target: &Target,
) -> serde_json::Result<String> {
    annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
    let annotations = to_raw_value(&annotations)?;
    let mut metadata: Fields<'_> = metadata;
    if target.purpose != Purpose::Child {
        metadata.remove("managedFields");
        metadata.insert("annotations".into(), &annotations);
    }
    // The items of a list of a built-in kind do not say what they are.
    let replaced = [
        ("metadata", to_raw_value(&metadata)?),
        ("apiVersion", to_raw_value(&target.api_version)?),
        ("kind", to_raw_value(&target.kind)?),
    ];
    let mut fields: Fields<'_> = fields;
    for (key, value) in &replaced {
        fields.insert((*key).into(), value);
    }
    serde_json::to_string(&fields)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse(purpose: Purpose, kind: &str, patch: Value) -> Cached {
        let mut object = json!({"metadata": {"name": "a", "resourceVersion": "1", "managedFields": []}});
        fnsmith_sdk::merge(&mut object, &patch);
        Cached::parse(&object.to_string(), &Target::new(purpose, "v1", kind, ""), "ns/us", &Packer::default()).unwrap()
    }

    #[test]
    fn only_our_own_children_are_kept_whole() {
        let owner = json!({"apiVersion": "a.b/v1", "kind": "Function", "name": "f", "uid": "1", "controller": true});
        let child = |operator: &str| {
            let metadata = json!({"annotations": {OPERATOR_ANNOTATION: operator}, "ownerReferences": [owner]});
            parse(Purpose::Child, "Service", json!({"metadata": metadata}))
        };
        let ours = child("ns/us");
        assert_eq!(ours.value()["kind"], "Service");
        assert_eq!(ours.value()["metadata"]["managedFields"], json!([]));
        assert_eq!(ours.without_managed_fields()["metadata"].get("managedFields"), None);
        assert_eq!(&*ours.controller.unwrap().name, "f");
        let theirs = child("ns/them");
        assert!(theirs.json.is_none() && theirs.controller.is_none());
    }

    #[test]
    fn the_content_hash_ignores_status_and_bookkeeping() {
        let hash = |patch: Value| parse(Purpose::Function, "Function", patch).content_hash;
        assert_eq!(hash(json!({})), hash(json!({"status": {"a": 1}, "metadata": {"resourceVersion": "2"}})));
        assert_ne!(hash(json!({})), hash(json!({"spec": {"a": 1}})));
        assert_ne!(hash(json!({})), hash(json!({"metadata": {"labels": {"a": "b"}}})));
    }

    #[test]
    fn a_secrets_values_are_never_kept() {
        let secret = |value: &str| parse(Purpose::Lookup, "Secret", json!({"data": {"key": value}}));
        assert_eq!(secret("aHVudGVyMg==").value()["data"], json!({"key": ""}));
        assert_eq!(secret("YQ==").json(), secret("Yg==").json());
        assert_ne!(secret("YQ==").content_hash, secret("Yg==").content_hash);
    }

    #[test]
    fn an_object_that_is_nested_too_deeply_still_has_its_metadata() {
        let deep = (0..200).fold(json!(1), |inner, _| json!([inner]));
        let partial = parse(Purpose::Function, "Function", json!({"spec": deep})).decode().unwrap_err();
        assert_eq!((&partial["metadata"]["name"], partial.get("spec")), (&json!("a"), None));
    }
}
