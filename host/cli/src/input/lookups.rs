//! Plugins' lookups, answered from the input.

use std::collections::HashMap;

use fnsmith_object::{Object, ObjectRef};
use fnsmith_pipeline::{Resolver, for_plugins};
use fnsmith_sandbox::Answer;

use super::manifest::Manifest;

/// Marks an input that stands for an object which the cluster does not have.
pub(crate) const ABSENT_ANNOTATION: &str = "fnsmith.dev/absent";

/// Answers lookups from the inputs that are not Functions.
pub(crate) struct Lookups(HashMap<ObjectRef, Answer>);

impl Lookups {
    pub(crate) fn new<'a>(objects: impl IntoIterator<Item = &'a Manifest>) -> Self {
        let answers = objects.into_iter().map(|object| {
            let value = object.value();
            let answer = match object.is_sound() {
                true if value.annotation(ABSENT_ANNOTATION) == Some("true") => Answer::Absent,
                true => Answer::Found(for_plugins(value).to_string()),
                false => Answer::Denied(format!("{} has errors of its own", object.id)),
            };
            (object.id.clone(), answer)
        });
        Self(answers.collect())
    }

    /// An object with no namespace goes wherever it is applied, so it is found in any.
    pub(crate) fn find(&self, wanted: &ObjectRef) -> Option<Answer> {
        self.0.get(wanted).or_else(|| self.0.get(&ObjectRef { namespace: String::new(), ..wanted.clone() })).cloned()
    }
}

impl Resolver for Lookups {
    fn resolve(&self, wanted: &ObjectRef) -> Answer {
        self.find(wanted).unwrap_or(Answer::Unknown)
    }
}
