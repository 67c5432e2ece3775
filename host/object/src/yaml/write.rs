use std::fmt::Write;

use serde_json::Value;

use super::scalar;
use crate::wording::is_unprintable;

/// YAML allows a key on the line of its value only up to 1024 characters.
const MAX_SIMPLE_KEY: usize = 1000;

/// One step of the way to a line's value.
#[derive(Clone, Copy, Debug)]
pub enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

/// Block style, with keys sorted.
pub fn to_string(value: &Value) -> String {
    let mut text = String::new();
    write_lines(value, &mut |line, _| {
        text.push_str(line);
        text.push('\n');
    });
    text
}

/// Gives each line of [`to_string`] with the way to the value that it shows.
pub fn write_lines<'a>(value: &'a Value, sink: &mut dyn FnMut(&str, &[Step<'a>])) {
    Writer { line: String::new(), way: Vec::new(), sink }.value(value, 0);
}

struct Writer<'a, 's> {
    line: String,
    way: Vec<Step<'a>>,
    sink: &'s mut dyn FnMut(&str, &[Step<'a>]),
}

impl<'a> Writer<'a, '_> {
    fn end_line(&mut self) {
        (self.sink)(&self.line, &self.way);
        self.line.clear();
    }

    /// A list item's dash may already stand on the line.
    fn indent(&mut self, width: usize) {
        const BLANKS: &str = "                                ";
        while self.line.len() < width {
            self.line.push_str(&BLANKS[..BLANKS.len().min(width - self.line.len())]);
        }
    }

    fn value(&mut self, value: &'a Value, indent: usize) {
        match value {
            Value::Object(fields) if !fields.is_empty() => {
                fields.iter().for_each(|(key, value)| self.field(key, value, indent))
            }
            Value::Array(items) if !items.is_empty() => {
                for (index, item) in items.iter().enumerate() {
                    self.way.push(Step::Index(index));
                    self.indent(indent);
                    self.line.push_str("- ");
                    self.value(item, indent + 2);
                    self.way.pop();
                }
            }
            Value::String(text) if indent > 0 && suits_block(text) => {
                self.line.push_str(if text.ends_with('\n') { "|" } else { "|-" });
                self.end_line();
                for line in text.lines() {
                    self.indent(if line.is_empty() { 0 } else { indent });
                    self.line.push_str(line);
                    self.end_line();
                }
            }
            _ => {
                match value {
                    Value::String(text) => push_string(&mut self.line, text),
                    other => drop(write!(self.line, "{other}")),
                }
                self.end_line();
            }
        }
    }

    fn field(&mut self, key: &'a str, value: &'a Value, indent: usize) {
        self.way.push(Step::Key(key));
        self.indent(indent);
        let start = self.line.len();
        push_string(&mut self.line, key);
        if self.line.len() - start > MAX_SIMPLE_KEY {
            self.line.insert_str(start, "? ");
            self.end_line();
            self.indent(indent);
        }
        self.line.push(':');
        match value {
            Value::Object(fields) if !fields.is_empty() => self.end_line(),
            Value::Array(items) if !items.is_empty() => self.end_line(),
            _ => self.line.push(' '),
        }
        self.value(value, if value.is_array() { indent } else { indent + 2 });
        self.way.pop();
    }
}

fn needs_escape(c: char) -> bool {
    is_unprintable(c) || matches!(c, '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn suits_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\n'])
        && !text.ends_with("\n\n")
        && text.lines().all(|line| !line.ends_with(' '))
        && !text.contains(|c| c != '\n' && needs_escape(c))
}

/// Stricter than any one reader needs, so that YAML 1.1 and 1.2 readers agree.
fn suits_plain(text: &str) -> bool {
    let is_safe =
        |b: u8| b.is_ascii_alphanumeric() || matches!(b, b' ' | b'_' | b'-'..=b'/' | b':' | b'@' | b'=' | b'+');
    let is_quantity = || {
        let unit = text.trim_start_matches(|c: char| c.is_ascii_digit());
        ["m", "s", "k", "M", "G", "Ki", "Mi", "Gi", "Ti"].contains(&unit)
    };
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/' || (c.is_ascii_digit() && is_quantity()))
        && text.bytes().all(is_safe)
        && !text.ends_with([':', ' '])
        && !text.as_bytes().windows(2).any(|pair| pair == b": ")
        && scalar::resolve(text).is_none()
}

fn push_string(out: &mut String, text: &str) {
    if suits_plain(text) {
        return out.push_str(text);
    }
    out.push('"');
    for c in text.chars() {
        match c {
            '"' | '\\' | '\n' | '\t' | '\r' => out.extend(c.escape_default()),
            _ if needs_escape(c) => drop(write!(out, "\\u{:04x}", u32::from(c))),
            _ => out.push(c),
        }
    }
    out.push('"');
}
