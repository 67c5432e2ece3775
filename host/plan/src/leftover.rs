//! What an earlier state leaves in a child, although an apply has removed all that we had set.
//!
//! The API server derives some fields from ours, and keeps some when an update leaves them out. They belong to
//! nobody, so no apply touches them. [`rules`] suspects them from the child alone, at no cost. An admission
//! controller's values belong to nobody too, so a dry run that creates the child afresh has the last word.

mod rules;

use fnsmith_object::{
    Cause, Object, ObjectRef, Reason,
    path::{Path, Segment},
};
use serde_json::Value;

use crate::{fields, refusal::IMMUTABLE_REMEDY};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Remedy {
    /// Make it ours, so that the apply removes it. The server then derives it anew.
    Remove,
    /// Apply the expected value, since the server keeps the old one if there is none.
    SetInSpec,
    /// None but a new object.
    Recreate,
    /// The same, if a new object would get another value. Only the server knows which it assigns.
    RecreateIfAssigned,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Leftover {
    pub(crate) path: Path,
    pub(crate) remedy: Remedy,
    /// What Kubernetes alone gives a new child there. Null for nothing, and for what it assigns.
    pub(crate) expected: Value,
    /// This very apply changes what it was derived from.
    is_caused_now: bool,
}

/// The leftovers that applying `body` would leave in `live`. `entries` are the managed fields that the apply meets.
pub(crate) fn suspects(body: &Value, live: &Value, entries: &[Value]) -> Vec<Leftover> {
    let is_held = |path: &Path, by_us: bool| {
        let members = fields::members(live, path);
        entries.iter().any(|entry| fields::is_ours(entry) == by_us && fields::names(&entry["fieldsV1"], &members))
    };
    let is_theirs = |path: &Path| path.get(body).is_none() && is_held(path, false);
    let is_changing = |path: &Path| match path.get(body) {
        None => is_held(path, true),
        wanted => wanted != path.get(live),
    };
    let mut found = Vec::new();
    for rules::Suspect { path, remedy, expected, sources } in rules::apply(body, live, &|path| is_held(path, true)) {
        let involved = || sources.iter().chain([&path]);
        let is_removed_anyway = remedy == Remedy::Remove && is_held(&path, true);
        if !is_removed_anyway && !involved().any(is_theirs) {
            let is_caused_now = involved().any(is_changing);
            found.push(Leftover { path, remedy, expected, is_caused_now });
        }
    }
    found
}

impl Leftover {
    /// `fresh` is the child as the server would create it now, unless it refused to say.
    ///
    /// Admission may set the field, to a value that depends on the name. So one that was there before this apply
    /// counts only if a new child gets just what Kubernetes gives it.
    pub(crate) fn is_confirmed(&self, live: &Value, fresh: Option<&Value>) -> bool {
        let fresh = fresh.map(|fresh| self.path.get(fresh).unwrap_or(&Value::Null));
        if fresh == self.path.get(live) {
            return false;
        }
        match self.remedy {
            Remedy::Remove | Remedy::SetInSpec => self.is_caused_now || fresh == Some(&self.expected),
            Remedy::Recreate => true,
            Remedy::RecreateIfAssigned => fresh.is_some_and(|value| !value.is_null()),
        }
    }

    /// Why the child cannot be as rendered, if no write removes this.
    pub(crate) fn obstacle(&self, id: &ObjectRef, live: &Value) -> Option<Cause> {
        if !matches!(self.remedy, Remedy::Recreate | Remedy::RecreateIfAssigned) {
            return None;
        }
        let (path, value) = (&self.path, self.path.get(live)?);
        let kind = live.kind();
        let message = format!(
            "{id} has {path}: {value}, which a new {kind} would not have, and which cannot change{IMMUTABLE_REMEDY}"
        );
        Some(Cause::new(Reason::ImmutableField, message))
    }
}

/// Whether a change at `path` of a workload restarts its pods.
pub(crate) fn is_in_pod_template(path: &Path) -> bool {
    matches!(&path.0[..], [_, Segment::Key(key), ..] if key == "template")
}

#[cfg(test)]
mod tests;
