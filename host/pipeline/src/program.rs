//! Places in a program that a plugin's config holds, such as a script.

use std::{ops::Range, path::Path as FilePath};

use fnsmith_object::{path::Path, yaml};
use fnsmith_sdk::{Description, Diagnostic};

use crate::{entry::Entry, fault::Fault, source::SETTINGS_KEY};

/// Starts the message with the place that it points at, if any. For a diagnostic about a Function.
pub(crate) fn name_place(diagnostic: &mut Diagnostic, entry: &Entry, description: &Description) {
    let Some(in_settings) = take_place(diagnostic, entry, description) else { return };
    let (file, (line, column)) = match &entry.origin {
        // Without the folder, since a test case saves the message.
        Some(origin) => (FilePath::new(&origin.file).file_name().unwrap_or_default(), origin.layout.shift(in_settings)),
        None => (SETTINGS_KEY.as_ref(), in_settings),
    };
    diagnostic.message = format!("{}:{line}:{column}: {}", file.display(), diagnostic.message);
}

/// The fault for a config that is refused, at the place that the refusal points at, if any.
pub(crate) fn fault(mut refusal: Diagnostic, entry: &Entry, description: &Description) -> Fault {
    let in_program = take_place(&mut refusal, entry, description).and_then(|place| rest_of_line(&entry.text, place));
    let fault = entry.fault(refusal);
    let origin = entry.origin.clone().filter(|_| description.program.is_some());
    Fault { span: in_program.or(fault.span.clone()), origin, ..fault }
}

/// A warning if YAML joins the program's lines, so that a comment swallows the code after it.
pub(crate) fn folding(entry: &Entry, description: &Description) -> Option<Diagnostic> {
    let key = description.program.as_deref()?;
    let span = yaml::read(&entry.text).ok()??.locate(&Path::default().key("config").key(key));
    let (_, value) = entry.text.get(span)?.split_once(':')?;
    let warning =
        Diagnostic::warning("YAML joins the lines of a `>` block, so a comment may swallow the code after it");
    (value.trim_start().starts_with('>') && value.contains("//")).then(|| warning.at(key).help("write `|`"))
}

/// The line and column in `plugin.yaml`. Where that does not show the program's lines as they are, the message
/// gets the place in the program instead.
fn take_place(diagnostic: &mut Diagnostic, entry: &Entry, description: &Description) -> Option<(usize, usize)> {
    let column = diagnostic.column.take().map_or(1, |column| column.get().into());
    let line = diagnostic.line.take()?.get() as usize;
    let path = Path::default().key("config").key(description.program.as_ref()?);
    let settings = yaml::read(&entry.text).ok().flatten();
    let layout = settings.as_ref().and_then(|settings| settings.get(&path)?.layout(&entry.text));
    if layout.is_none() {
        diagnostic.message = format!("line {line} of `{path}`: {}", diagnostic.message);
    }
    Some(layout?.shift((line, column)))
}

fn rest_of_line(text: &str, (line, column): (usize, usize)) -> Option<Range<usize>> {
    let start: usize = text.split_inclusive('\n').take(line - 1).map(str::len).sum();
    let line = text[start..].lines().next()?;
    let before: usize = line.chars().take(column - 1).map(char::len_utf8).sum();
    Some(start + before..start + line.len())
}
