//! Finds the line that a message is about.

use fnsmith_object::{
    path::Path,
    yaml::{self, Node},
};

use super::{
    manifest::{Manifest, Origin},
    stack,
};
use crate::output::message::{Message, Place};

/// Finds fields in the source. It keeps the last document parsed, as a list may hold thousands of objects.
#[derive(Default)]
pub(crate) struct Locator<'a>(Option<(&'a str, Node<'a>)>);

impl<'a> Locator<'a> {
    /// Points `message` at its field in `object`.
    pub(crate) fn place(&mut self, object: &'a Manifest, message: Message) -> Message {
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
