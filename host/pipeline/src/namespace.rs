//! The labels of a Function's Namespace, for `match.namespaceSelector`.

use fnsmith_object::{Object, ObjectRef, Reason};
use fnsmith_sandbox::Answer;
use fnsmith_sdk::Diagnostic;
use serde_json::{Value, json};

use crate::{finding::because, lookup::Resolver};

/// The API server gives this label to every Namespace, and a file seldom has it.
const NAME_LABEL: &str = "kubernetes.io/metadata.name";

pub(crate) struct Namespace {
    pub(crate) id: ObjectRef,
    /// `None` if they are not known, which refuses the Function.
    pub(crate) labels: Option<Value>,
    pub(crate) finding: Option<Diagnostic>,
}

impl Namespace {
    pub(crate) fn read(name: &str, resolver: &dyn Resolver) -> Self {
        let id = ObjectRef::namespace(name);
        let own_labels = |object: &Value| {
            let mut labels = object.labels().clone();
            fnsmith_sdk::merge(&mut labels, &json!({NAME_LABEL: name}));
            Some(labels)
        };
        let (labels, finding) = match resolver.resolve(&id) {
            Answer::Found(json) => (own_labels(&serde_json::from_str(&json).unwrap_or_default()), None),
            Answer::Unknown => {
                let cause = format!(
                    "the Namespace `{name}` is not among the inputs, so `namespaceSelector` sees only its name"
                );
                (own_labels(&Value::Null), Some(Diagnostic::warning(cause).help("add it to them")))
            }
            // The Function is in it, so the operator has only not seen it yet.
            Answer::Absent => {
                let error = Diagnostic::error(format!("the Namespace `{name}` is not found"));
                (None, Some(error.reason("NamespaceMissing")))
            }
            Answer::Denied(why) => (None, Some(because(Reason::LookupDenied, Diagnostic::error(why)))),
        };
        Self { id, labels, finding }
    }
}
