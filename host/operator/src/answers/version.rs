//! What a lookup answers at one time.

use fnsmith_cluster::{RevisionKey, cache::Cached};
use fnsmith_object::{ObjectRef, sha256};
use fnsmith_plan::rollout::Placement;
use fnsmith_sandbox::Answer;

pub(crate) struct Version {
    /// A digest of the object's name and of `json`.
    pub(crate) id: Placement,
    /// As plugins see it. `None` if there is no such object.
    pub(crate) json: Option<String>,
    pub(crate) generation: Option<i64>,
}

impl Version {
    pub(crate) fn new(object: &ObjectRef, json: Option<String>, generation: Option<i64>) -> Self {
        let named = format!("{} {object} {}", object.api_version, json.as_deref().unwrap_or_default());
        Self { id: Placement::new(&sha256(named.as_bytes())), json, generation }
    }

    pub(super) fn of(object: &ObjectRef, cached: Option<&Cached>, key: Option<&RevisionKey>) -> Self {
        let json = cached.and_then(|cached| {
            let json = cached.json.as_deref()?;
            Some(
                key.zip(cached.secret_digest.as_ref())
                    .map_or_else(|| json.into(), |(key, digest)| key.sign(json, object, digest)),
            )
        });
        Self::new(object, json, cached.and_then(|cached| cached.generation))
    }

    pub(crate) fn answer(&self) -> Answer {
        self.json.clone().map_or(Answer::Absent, Answer::Found)
    }
}
