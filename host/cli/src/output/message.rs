//! Warnings and errors on stderr, with the offending line.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};
use fnsmith_object::printable;
use fnsmith_pipeline::{Audit, Doubt, Fault, Finding, SETTINGS_KEY};
use fnsmith_sdk::{Diagnostic, Exception, Severity};
use serde::Serialize;
use serde_json::{Value, json};

use super::console::note;
use crate::text_file::TextFile;

/// Of a long line, such as minified JSON, only this much on each side is shown.
const CONTEXT_BYTES: usize = 120;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Message {
    #[serde(flatten)]
    pub(crate) diagnostic: Diagnostic,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) function: Option<String>,
    /// That of `function`, if it is one of a family's further kinds, such as Sink.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) kind: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) plugin: Option<String>,
    #[serde(flatten)]
    pub(crate) place: Option<Box<Place>>,
    /// It is less than a warning: a broken rule that has no effect.
    #[serde(skip)]
    pub(crate) is_note: bool,
    /// What allows the rule to be broken.
    #[serde(skip)]
    pub(crate) exception: Option<Box<Exception>>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Place {
    pub(super) file: String,
    pub(super) line: usize,
    pub(super) column: usize,
    #[serde(skip)]
    excerpt: Option<(String, Range<usize>)>,
}

impl Place {
    pub(crate) fn new(file: &TextFile, span: Range<usize>) -> Self {
        let text = &file.text;
        let start = text.floor_char_boundary(span.start.min(text.trim_end().len()));
        let line = file.line_number(start);
        let line_start = file.line_start(start);
        let from = text.ceil_char_boundary(line_start.max(start.saturating_sub(CONTEXT_BYTES)));
        let window = &text[start..text.floor_char_boundary(start + CONTEXT_BYTES)];
        let to = start + window.find(['\r', '\n']).unwrap_or(window.len());
        let end = text.floor_char_boundary(span.end.clamp(start, to));
        let [before, marked, after] = [from..start, start..end, end..to].map(|part| printable(&text[part]));
        let excerpt = ([&*before, &marked, &after].concat(), before.len()..before.len() + marked.len());
        Self {
            file: file.name.clone(),
            line,
            column: text[line_start..start].chars().count() + 1,
            excerpt: Some(excerpt),
        }
    }

    /// For a line that may hold a Secret's value.
    pub(crate) fn without_text(self) -> Self {
        Self { excerpt: None, ..self }
    }
}

impl From<Finding> for Message {
    fn from(Finding { plugin, diagnostic }: Finding) -> Self {
        Self { diagnostic, function: None, kind: None, plugin, place: None, is_note: false, exception: None }
    }
}

impl From<Audit> for Message {
    fn from(Audit { finding, exception }: Audit) -> Self {
        Self { is_note: true, exception: exception.map(Into::into), ..finding.into() }
    }
}

impl From<Diagnostic> for Message {
    fn from(diagnostic: Diagnostic) -> Self {
        Finding::from(diagnostic).into()
    }
}

impl From<&Fault> for Message {
    fn from(fault: &Fault) -> Self {
        Self::in_settings(fault, &format!("plugin `{}` does not load", fault.plugin))
    }
}

impl From<&Doubt> for Message {
    fn from(Doubt(fault): &Doubt) -> Self {
        Self::in_settings(fault, &format!("plugin `{}`", fault.plugin))
    }
}

impl Message {
    fn in_settings(fault: &Fault, subject: &str) -> Self {
        let mut diagnostic = (*fault.diagnostic).clone();
        diagnostic.message = format!("{subject}: {}", diagnostic.message);
        let file = TextFile::new(format!("{}/{SETTINGS_KEY}", fault.plugin), fault.settings.to_string());
        let mut place = fault.span.clone().map(|span| Box::new(Place::new(&file, span)));
        if let Some((place, origin)) = place.as_mut().zip(fault.origin.as_ref()) {
            place.file.clone_from(&origin.file);
            (place.line, place.column) = origin.layout.shift((place.line, place.column));
            if let Some((text, marked)) = &mut place.excerpt {
                text.insert_str(0, &" ".repeat(origin.layout.indent));
                *marked = marked.start + origin.layout.indent..marked.end + origin.layout.indent;
            }
        }
        Self { plugin: Some(fault.plugin.clone()), place, ..diagnostic.into() }
    }

    pub(crate) fn error(text: impl Into<String>) -> Self {
        Diagnostic::error(text).into()
    }

    pub(crate) fn at(self, place: Place) -> Self {
        Self { place: Some(place.into()), ..self }
    }

    pub(crate) fn is_error(&self) -> bool {
        self.diagnostic.severity == Severity::Error
    }

    pub(crate) fn level(&self) -> &'static str {
        match (self.is_error(), self.is_note) {
            (true, _) => "error",
            (false, false) => "warning",
            (false, true) => "note",
        }
    }

    /// What follows the level in [`one_line`](Self::one_line).
    pub(crate) fn subject(&self) -> String {
        let kind: String = self.kind.iter().map(|kind| format!("{kind} ")).collect();
        self.function.iter().map(|function| format!("{kind}{}: ", printable(function))).collect()
    }

    /// Without its place, which would tie a saved message to a file's layout.
    pub(crate) fn one_line(&self) -> String {
        let finding = Finding { plugin: self.plugin.clone(), diagnostic: self.diagnostic.clone() };
        format!("{}: {}{finding}", self.level(), self.subject())
    }

    pub(crate) fn line_with_place(&self) -> String {
        let place: String =
            self.place.iter().map(|place| format!(" [{}:{}]", printable(&place.file), place.line)).collect();
        self.one_line() + &place
    }

    pub(crate) fn json(&self) -> Value {
        let mut object = json!(self);
        object["severity"] = self.level().into();
        object
    }

    pub(crate) fn print(&self) {
        let Diagnostic { message, field, help, .. } = &self.diagnostic;
        let kind = self.kind.as_deref().unwrap_or("Function");
        let subject = self.function.iter().map(|function| format!("{kind} {function}: ")).collect::<String>();
        let title = printable(&format!("{subject}{message}"));
        let mild = if self.is_note { Level::NOTE } else { Level::WARNING };
        let level = if self.is_error() { Level::ERROR } else { mild };
        let field = field.as_deref().map(printable);
        let mut group = annotate_snippets::Group::with_title(level.primary_title(title));
        match self.place.as_deref() {
            Some(Place { file, line, excerpt: Some((text, span)), .. }) => {
                let marked = AnnotationKind::Primary.span(span.clone()).label(field);
                group = group
                    .element(Snippet::source(text.as_str()).line_start(*line).path(printable(file)).annotation(marked));
            }
            place => {
                let origin =
                    place.map(|place| Origin::path(printable(&place.file)).line(place.line).char_column(place.column));
                group = group.elements(origin).elements(field.map(|field| Level::NOTE.message(format!("at {field}"))));
            }
        }
        let plugin = self.plugin.iter().filter(|_| self.function.is_some());
        let group = group
            .elements(help.iter().map(|help| Level::HELP.message(printable(help))))
            .elements(plugin.map(|plugin| Level::NOTE.message(format!("from plugin `{}`", printable(plugin)))));
        note(&format!("{}\n", Renderer::styled().render(&[group])));
    }
}
