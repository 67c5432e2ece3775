//! What the API server means when it refuses a write.

use fnsmith_object::{Cause, ObjectRef, Reason};

/// The API server's wordings for a field that cannot change.
const IMMUTABLE: [&str; 3] = ["field is immutable", "may not change once set", "updates to statefulset spec"];

/// Why the server refused to write `id`. `None` if the answer says nothing about the object, so that the
/// same write is worth another try.
pub fn refusal(id: &ObjectRef, code: u16, message: &str) -> Option<Cause> {
    let (reason, remedy) = match code {
        401 | 409 | 429 | 503 | 504 => return None,
        403 if message.contains("because it is being terminated") => (Reason::NamespaceTerminating, ""),
        403 if message.contains("quota") => (Reason::QuotaExceeded, "; raise the quota, or ask for less"),
        403 if message.contains(" cannot ") => (Reason::Forbidden, "; grant the operator that permission"),
        422 if IMMUTABLE.iter().any(|words| message.contains(words)) => (
            Reason::ImmutableField,
            "; fnsmith never deletes to update, so undo the change or delete the object yourself",
        ),
        _ => (Reason::Rejected, ""),
    };
    Some(Cause::new(reason, format!("the API server refused {id}: {message}{remedy}")))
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
