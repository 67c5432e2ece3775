//! What the API server means when it refuses a write.

use std::collections::BTreeSet;

use fnsmith_object::{Cause, Object, ObjectRef, Reason};
use serde_json::{Map, Value};

use crate::fields;

/// The API server's wordings for a field that cannot change.
const IMMUTABLE: [&str; 5] = [
    "is immutable",
    "may not change once set",
    "updates to statefulset spec",
    "can not be less than",
    "pvc can be resized",
];
pub(crate) const IMMUTABLE_REMEDY: &str =
    "; fnsmith never deletes to update, so undo the change or delete the object yourself";

/// Why the server refused to write `id`. `None` if the answer says nothing about the object, so that the
/// same write is worth another try.
pub fn refusal(id: &ObjectRef, code: u16, message: &str) -> Option<Cause> {
    let (reason, remedy) = match code {
        401 | 409 | 429 | 503 | 504 => return None,
        403 if message.contains("because it is being terminated") => (Reason::NamespaceTerminating, ""),
        403 if message.contains("quota") => (Reason::QuotaExceeded, "; raise the quota, or ask for less"),
        403 | 422 if IMMUTABLE.iter().any(|words| message.contains(words)) => {
            (Reason::ImmutableField, IMMUTABLE_REMEDY)
        }
        403 if message.contains(" cannot ") => (Reason::Forbidden, "; grant the operator that permission"),
        _ => (Reason::Rejected, ""),
    };
    Some(Cause::new(reason, format!("the API server refused {id}: {message}{remedy}")))
}

/// Whether the server says that a spec cannot change, and not which of its fields.
pub fn blames_whole_spec(cause: &Cause) -> bool {
    cause.reason == Reason::ImmutableField && cause.message.contains("spec: Forbidden")
}

/// Puts those fields in front. `fresh` is `body` as the server would create it.
pub(crate) fn name_changed_fields(cause: &mut Cause, body: &Value, live: &Value, fresh: &Value) {
    let own = &fields::ours(live)["f:spec"];
    let keys: BTreeSet<_> =
        [live, fresh].into_iter().filter_map(|side| side.spec().as_object()).flat_map(Map::keys).collect();
    let is_ours = |key: &str| body.spec().get(key).is_some() || own.get(format!("f:{key}")).is_some();
    let changed = keys.into_iter().filter(|key| live.spec()[key] != fresh.spec()[key] && is_ours(key));
    // The server lists the fields that may change, at least in part.
    let first_line = cause.message.lines().next().unwrap_or_default();
    let (listed, others): (Vec<_>, Vec<_>) = changed.partition(|key| first_line.contains(*key));
    let culprits = if others.is_empty() { listed } else { others };
    if !culprits.is_empty() {
        let paths: Vec<_> = culprits.iter().map(|key| format!("spec.{key}")).collect();
        cause.message = format!("{} cannot change: {}", paths.join(", "), cause.message);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_answer_gets_its_reason() {
        let id = ObjectRef::new("v1", "Service", "ns", "f");
        for (code, message, expected) in [
            (409, "the object has been modified", None),
            (403, "exceeded quota: few", Some(Reason::QuotaExceeded)),
            (403, "User \"u\" cannot patch resource", Some(Reason::Forbidden)),
            (403, "in namespace ns because it is being terminated", Some(Reason::NamespaceTerminating)),
            (422, "spec.selector: field is immutable", Some(Reason::ImmutableField)),
            (422, "spec.ports: Required value", Some(Reason::Rejected)),
        ] {
            assert_eq!(refusal(&id, code, message).map(|cause| cause.reason), expected, "{message}");
        }
    }
}
