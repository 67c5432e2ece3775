//! What the API server means when it refuses a write.

use fnsmith_object::{Cause, Object, ObjectRef, Reason, compare::differences_at, path::Path};
use serde_json::Value;

use crate::fields;

/// The API server's wordings for a field that cannot change.
const IMMUTABLE: [&str; 6] = [
    "is immutable",
    "may not change once set",
    "updates to statefulset spec",
    "can not be less than",
    "pvc can be resized",
    "can only be modified",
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

/// The fields of the spec that `body` changes, for when the server blames a whole spec. It then lists those
/// that may change, so any that `message` mentions is left out.
pub(crate) fn unnamed_changes(message: &str, body: &Value, live: &Value) -> Vec<String> {
    let spec = Path::default().key("spec");
    let own = &fields::ours(live)["f:spec"];
    let mut keys: Vec<_> = Vec::new();
    for difference in differences_at(spec.schema(body), live.spec(), body.spec()) {
        let key = Path(difference.path.0.iter().take(1).cloned().collect()).last_key().to_owned();
        // What only the live side has is a default, unless we set it.
        let is_dropped = body.spec()[&key].is_null() && own.get(format!("f:{key}")).is_some();
        if (difference.new.is_some() || is_dropped) && !message.contains(&key) && !keys.contains(&key) {
            keys.push(key);
        }
    }
    keys.iter().map(|key| spec.key(key).to_string()).collect()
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
