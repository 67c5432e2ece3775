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
    /// Apply this value, since the server keeps the old one if there is none.
    SetInSpec(Value),
    /// None but a new object.
    Recreate,
    /// The same, if a new object would get another value. Only the server knows which it assigns.
    RecreateIfAssigned,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Leftover {
    pub(crate) path: Path,
    pub(crate) remedy: Remedy,
}

/// The leftovers that applying `body` would leave in `live`. `entries` are the managed fields that the apply meets.
pub(crate) fn suspects(body: &Value, live: &Value, entries: &[Value]) -> Vec<Leftover> {
    let is_held = |path: &Path, by_us: bool| {
        let members = fields::members(live, path);
        entries.iter().any(|entry| fields::is_ours(entry) == by_us && fields::names(&entry["fieldsV1"], &members))
    };
    let mut found = Vec::new();
    for rules::Suspect { leftover, sources } in rules::apply(body, live, &|path| is_held(path, true)) {
        let is_removed_anyway = leftover.remedy == Remedy::Remove && is_held(&leftover.path, true);
        let is_theirs = |path: &Path| path.get(body).is_none() && is_held(path, false);
        if !is_removed_anyway && !is_theirs(&leftover.path) && !sources.iter().any(is_theirs) {
            found.push(leftover);
        }
    }
    found
}

impl Leftover {
    /// `fresh` is the child as the server would create it now, unless it refused to say.
    pub(crate) fn is_confirmed(&self, live: &Value, fresh: Option<&Value>) -> bool {
        let is_assigned = self.remedy == Remedy::RecreateIfAssigned;
        match fresh.map(|fresh| self.path.get(fresh)) {
            None | Some(None) => !is_assigned,
            Some(value) => value != self.path.get(live),
        }
    }

    pub(crate) fn is_in_pod_template(&self) -> bool {
        matches!(&self.path.0[..], [_, Segment::Key(key), ..] if key == "template")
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

#[cfg(test)]
mod tests;
