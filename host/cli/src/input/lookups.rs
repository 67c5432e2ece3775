//! Plugins' lookups, answered from the input.

use std::collections::HashMap;

use fnsmith_cluster::SecretDigest;
use fnsmith_object::{Object, ObjectRef};
use fnsmith_pipeline::{Resolver, for_plugins};
use fnsmith_sandbox::Answer;
use serde_json::Value;

use super::manifest::Manifest;

/// Marks an input that stands for an object which the cluster does not have.
pub(crate) const ABSENT_ANNOTATION: &str = "fnsmith.dev/absent";

/// An answer, with what a Secret's revision is made from.
#[derive(Clone)]
pub(crate) struct Known {
    pub(crate) answer: Answer,
    pub(crate) digest: Option<SecretDigest>,
}

impl Known {
    pub(crate) fn found(object: Value) -> Self {
        Self { digest: SecretDigest::of(&object), answer: Answer::Found(for_plugins(object).to_string()) }
    }
}

impl From<Answer> for Known {
    fn from(answer: Answer) -> Self {
        Self { answer, digest: None }
    }
}

/// Answers lookups from the inputs that are not Functions.
pub(crate) struct Lookups(HashMap<ObjectRef, Known>);

impl Lookups {
    pub(crate) fn new<'a>(objects: impl IntoIterator<Item = &'a Manifest>) -> Self {
        let answers = objects.into_iter().map(|object| {
            let value = object.value();
            let known = match object.is_sound() {
                true if value.annotation(ABSENT_ANNOTATION) == Some("true") => Answer::Absent.into(),
                true => Known::found(value),
                false => Answer::Denied(format!("{} has errors of its own", object.id)).into(),
            };
            (object.id.clone(), known)
        });
        Self(answers.collect())
    }

    /// An object with no namespace goes wherever it is applied, so it is found in any.
    pub(crate) fn find(&self, wanted: &ObjectRef) -> Option<Known> {
        self.0.get(wanted).or_else(|| self.0.get(&ObjectRef { namespace: String::new(), ..wanted.clone() })).cloned()
    }
}

impl Resolver for Lookups {
    fn resolve(&self, wanted: &ObjectRef) -> Answer {
        self.find(wanted).map_or(Answer::Unknown, |known| known.answer)
    }
}
