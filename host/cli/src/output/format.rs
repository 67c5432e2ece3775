//! The values of `--output` and `--log-format`.

use fnsmith_object::{is_unprintable, yaml};
use serde_json::Value;

#[derive(Clone, Copy, Default, Eq, PartialEq, clap::ValueEnum)]
pub(crate) enum Output {
    #[default]
    Yaml,
    Json,
}

impl Output {
    /// The text ends with a newline.
    pub(crate) fn write(self, document: &Value) -> String {
        match self {
            Self::Yaml => yaml::to_string(document),
            Self::Json => json_document(document) + "\n",
        }
    }
}

#[derive(Clone, Copy, Default, Eq, PartialEq, clap::ValueEnum)]
pub(crate) enum Format {
    #[default]
    Human,
    /// One object a line
    Json,
}

pub(crate) fn json_document(value: &Value) -> String {
    escaped(serde_json::to_string_pretty(value).expect("a value's keys are strings"))
}

pub(crate) fn json_line(value: &Value) -> String {
    escaped(value.to_string())
}

/// JSON itself demands an escape only below the space. The other such characters can stand only in a string.
fn escaped(json: String) -> String {
    const DELETE: char = '\u{7f}';
    if json.is_ascii() && !json.contains(DELETE) {
        return json;
    }
    let mut safe = String::with_capacity(json.len());
    for c in json.chars() {
        match c != '\n' && is_unprintable(c) {
            true => safe += &format!("\\u{:04x}", u32::from(c)),
            false => safe.push(c),
        }
    }
    safe
}
