//! What plugins may see of other objects.

use std::sync::Arc;

use fnsmith_object::{Object, ObjectRef};
use fnsmith_sandbox::{Answer, Lookups};
use fnsmith_sdk::UNKNOWN_REVISION;
use parking_lot::Mutex;
use serde_json::{Map, Value, json};

use crate::{settings::Grant, step::Step};

/// Annotations that steer the operator, kubectl or kustomize. Setting one must never change what is rendered.
const HIDDEN_ANNOTATIONS: [&str; 6] = [
    "fnsmith.dev/",
    "kubectl.kubernetes.io/last-applied-configuration",
    "config.kubernetes.io/",
    "internal.config.kubernetes.io/",
    "config.k8s.io/",
    "kustomize.config.k8s.io/",
];

/// Answers lookups from objects that went through [`for_plugins`]. It must not block.
pub trait Resolver: Send + Sync {
    fn resolve(&self, wanted: &ObjectRef) -> Answer;
}

/// An object as plugins see it: no status, nothing that the server sets, and no Secret's values. Whoever has the
/// key fills in a Secret's revision.
pub fn for_plugins(mut object: Value) -> Value {
    let is_secret = object.api_version() == "v1" && object.kind() == "Secret";
    let Some(fields) = object.as_object_mut() else { return object };
    fields.remove("status");
    if let Some(Value::Object(metadata)) = fields.get_mut("metadata") {
        if let Some(Value::Object(annotations)) = metadata.get_mut("annotations") {
            annotations.retain(|key, _| !HIDDEN_ANNOTATIONS.iter().any(|hidden| key.starts_with(hidden)));
        }
        metadata.retain(|key, value| match key.as_str() {
            "name" | "namespace" => true,
            "labels" | "annotations" => !is_secret && value.as_object().is_some_and(|map| !map.is_empty()),
            _ => false,
        });
    }
    if !is_secret {
        return object;
    }
    let keys = ["data", "stringData"].into_iter().filter_map(|section| object[section].as_object()).flat_map(Map::keys);
    let data: Map<_, _> = keys.map(|key| (key.clone(), json!(""))).collect();
    let secret_type = object["type"].as_str().unwrap_or("Opaque");
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": object.metadata(), "type": secret_type, "data": data, "revision": UNKNOWN_REVISION})
}

/// What one Function's steps asked for.
#[derive(Default)]
pub(crate) struct Record {
    pub(crate) asked: Vec<ObjectRef>,
    pub(crate) ungranted: Option<String>,
}

/// Answers one step's lookups, as far as its grants go.
pub(crate) fn granted(
    step: Step<'_>,
    own_namespace: String,
    resolver: Arc<dyn Resolver>,
    record: Arc<Mutex<Record>>,
) -> Lookups {
    let grants = step.loaded.grants.clone();
    // Choosing a built-in is the grant for `namespaceObject`, as it is for the lookups that a built-in asks for.
    let own = step.entry.settings.names_builtin().then(|| ObjectRef::namespace(&own_namespace));
    Box::new(move |[api_version, kind, namespace, name]| {
        let wanted = ObjectRef { api_version, kind, namespace, name };
        let covers = |grant: &Grant| {
            let namespace = grant.namespace.as_ref().unwrap_or(&own_namespace);
            grant.api_version == wanted.api_version
                && grant.kind == wanted.kind
                && (namespace == "*" || *namespace == wanted.namespace)
        };
        if !grants.iter().any(covers) && own.as_ref() != Some(&wanted) {
            let ObjectRef { api_version, kind, namespace, .. } = &wanted;
            let namespace = match namespace.as_str() {
                own if own == own_namespace => None,
                "" => Some("*".into()),
                other => Some(other.into()),
            };
            let missing = Grant { api_version: api_version.clone(), kind: kind.clone(), namespace };
            let remedy = match grants.iter().find(|grant| grant.kind != *kind && grant.kind.eq_ignore_ascii_case(kind))
            {
                Some(grant) => format!("the grant spells the kind `{}`", grant.kind),
                None => format!("add `lookups: [{missing}]` to plugin.yaml"),
            };
            let why = format!("the lookup of {wanted} has no grant; {remedy}");
            record.lock().ungranted.get_or_insert_with(|| why.clone());
            return Answer::Denied(why);
        }
        let is_namespace = wanted.namespace.is_empty() || fnsmith_sdk::names::dns_label(&wanted.namespace).is_ok();
        if !is_namespace || !(1..=253).contains(&wanted.name.len()) {
            return Answer::Absent;
        }
        let answer = resolver.resolve(&wanted);
        let asked = &mut record.lock().asked;
        if !asked.contains(&wanted) {
            asked.push(wanted);
        }
        answer
    })
}
