//! One document of a file, and errors that point into it.

use std::{ops::Range, sync::Arc};

use fnsmith_object::{Object, to_json, yaml};
use fnsmith_sdk::Diagnostic;
use serde_json::Value;

use super::manifest::{Manifest, Origin};
use crate::{
    output::message::{Message, Place},
    text_file::TextFile,
};

/// An object, or why a part of the document gave none.
pub(super) type Read = Result<Manifest, Box<Message>>;

pub(super) struct Document<'a> {
    pub(super) file: &'a Arc<TextFile>,
    pub(super) range: Range<usize>,
}

impl Document<'_> {
    pub(super) fn text(&self) -> &str {
        &self.file.text[self.range.clone()]
    }

    pub(super) fn error(&self, span: Range<usize>, diagnostic: Diagnostic) -> Box<Message> {
        let place = Place::new(self.file, self.range.start + span.start..self.range.start + span.end);
        let is_secret = ["kind: Secret", "\"Secret\""].iter().any(|mark| self.text().contains(mark));
        Message::from(diagnostic).at(if is_secret { place.without_text() } else { place }).into()
    }

    pub(super) fn syntax_error(&self, error: yaml::Error) -> Box<Message> {
        self.template_error()
            .unwrap_or_else(|| self.error(error.span, Diagnostic::error(error.message).help(error.help)))
    }

    fn template_error(&self) -> Option<Box<Message>> {
        let starts = ["{{-", "{{ .", "{{.", "{{ include", "{{ if", "{{ range", "{{ template", "{{ toYaml", "{{ $"];
        let at = starts.iter().filter_map(|start| self.text().find(start)).min()?;
        let error = Diagnostic::error("this is an unrendered Helm template")
            .help("pipe it through Helm: `helm template CHART | fnsmith render -`");
        Some(self.error(at..at + 2, error))
    }

    pub(super) fn manifest(&self, value: &Value, origin: Origin, diagnostics: Vec<Diagnostic>) -> Manifest {
        let json = to_json(value).into();
        Manifest { id: value.id(), json, diagnostics, file: self.file.clone(), document: self.range.clone(), origin }
    }
}
