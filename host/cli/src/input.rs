//! Manifests as people have them, read into objects that remember where they were written.

mod document;
mod files;
mod shapes;
mod stack;

use std::{collections::HashMap, ops::Range, sync::Arc};

pub(crate) use files::{File, read_file, read_paths};
use fnsmith_pipeline::{
    Resolver, for_plugins,
    identity::ObjectRef,
    path::Path,
    yaml::{self, Node},
};
use fnsmith_sandbox::Answer;
use fnsmith_sdk::Diagnostic;
use rayon::prelude::*;
use serde_json::Value;

use crate::message::{Message, Place};

/// Marks an input that stands for an object which the cluster does not have.
pub(crate) const ABSENT_ANNOTATION: &str = "fnsmith.dev/absent";

/// One object of the input. It is kept as text, which takes a tenth of the memory.
pub(crate) struct Object {
    pub(crate) id: ObjectRef,
    json: Box<str>,
    /// What reading it turned up.
    pub(crate) diagnostics: Vec<Diagnostic>,
    file: Arc<File>,
    document: Range<usize>,
    origin: Origin,
}

/// Where an object lies in its document.
#[derive(Clone)]
enum Origin {
    At(Path),
    /// Made from this entry of a stack file.
    Stack(Path),
}

impl Object {
    pub(crate) fn value(&self) -> Value {
        serde_json::from_str(&self.json).unwrap_or_default()
    }

    pub(crate) fn is_sound(&self) -> bool {
        self.diagnostics.iter().all(|diagnostic| diagnostic.severity != fnsmith_sdk::Severity::Error)
    }
}

/// The objects of `files` in order, and a message for each part that cannot be read.
pub(crate) fn parse(files: &[Arc<File>]) -> (Vec<Object>, Vec<Message>) {
    let documents: Vec<_> =
        files.iter().flat_map(|file| document::split(file).into_iter().map(move |range| (file, range))).collect();
    let shapes = shapes::Shapes::new(documents.iter().map(|(file, range)| &file.text[range.clone()]));
    let read: Vec<_> =
        documents.into_par_iter().flat_map_iter(|(file, range)| document::read(file, range, &shapes)).collect();
    let (mut objects, mut messages) = (Vec::with_capacity(read.len()), Vec::new());
    for result in read {
        match result {
            Ok(object) => objects.push(object),
            Err(message) => messages.push(*message),
        }
    }
    (objects, messages)
}

/// Finds fields in the source. It keeps the last document parsed, as a list may hold thousands of objects.
#[derive(Default)]
pub(crate) struct Locator<'a>(Option<(&'a str, Node<'a>)>);

impl<'a> Locator<'a> {
    /// Points `message` at its field in `object`.
    pub(crate) fn place(&mut self, object: &'a Object, message: Message) -> Message {
        let text = &object.file.text[object.document.clone()];
        if !self.0.as_ref().is_some_and(|(parsed, _)| std::ptr::eq(*parsed, text)) {
            self.0 = yaml::read(text).ok().flatten().map(|node| (text, node));
        }
        let field: Path = message.diagnostic.field.as_deref().unwrap_or("metadata.name").parse().unwrap_or_default();
        let path = match &object.origin {
            Origin::At(prefix) => Path([prefix.0.clone(), field.0].concat()),
            Origin::Stack(entry) => stack::source_path(entry, &field),
        };
        let span = self.0.as_ref().map_or(0..0, |(_, node)| node.locate(&path));
        let offset = object.document.start;
        let place = Place::new(&object.file, offset + span.start..offset + span.end);
        message.at(if object.id.is_secret() { place.without_text() } else { place })
    }
}

/// Answers lookups from the inputs that are not Functions.
pub(crate) struct Lookups(HashMap<ObjectRef, Answer>);

impl Lookups {
    pub(crate) fn new<'a>(objects: impl IntoIterator<Item = &'a Object>) -> Self {
        let answers = objects.into_iter().map(|object| {
            let value = object.value();
            let answer = match object.is_sound() {
                true if value["metadata"]["annotations"][ABSENT_ANNOTATION] == "true" => Answer::Absent,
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
