//! What a lookup answers at one time.

use std::collections::BTreeMap;

use fnsmith_cluster::{RevisionKey, cache::Cached, saved::version_name};
use fnsmith_object::{LocalHash, ObjectRef};
use fnsmith_plan::rollout::Placement;
use fnsmith_sandbox::Answer;
use serde_json::value::RawValue;

pub(crate) struct Version {
    /// A digest of the object's name and of `json`.
    pub(crate) id: Placement,
    /// As plugins see it. `None` if there is no such object.
    pub(crate) json: Option<String>,
    pub(crate) generation: Option<i64>,
    /// Of `json` without its metadata, which no pod reads.
    pub(crate) content: LocalHash,
}

impl Version {
    pub(crate) fn new(object: &ObjectRef, json: Option<String>, generation: Option<i64>) -> Self {
        let fields: Option<BTreeMap<&str, &RawValue>> =
            json.as_deref().and_then(|json| serde_json::from_str(json).ok());
        let content = fields.iter().flatten().filter(|(key, _)| **key != "metadata");
        let content = LocalHash::of(content.map(|(key, value)| (key, value.get())).collect::<Vec<_>>());
        Self { id: version_name(object, json.as_deref()), json, generation, content }
    }

    pub(super) fn of(object: &ObjectRef, cached: Option<&Cached>, key: Option<&RevisionKey>) -> Self {
        let json = cached.and_then(|cached| {
            let json = cached.json()?;
            Some(
                key.zip(cached.secret_digest.as_ref())
                    .map_or_else(|| json.clone(), |(key, digest)| key.sign(&json, object, digest)),
            )
        });
        Self::new(object, json, cached.and_then(|cached| cached.generation))
    }

    pub(crate) fn answer(&self) -> Answer {
        self.json.clone().map_or(Answer::Absent, Answer::Found)
    }
}
