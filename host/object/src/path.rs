//! Paths into documents, such as `spec.containers[name=echo].env` and `metadata.labels["a.b/c"]`.

use std::{fmt, str::FromStr};

use fnsmith_sdk::{ItemId, Schema, field};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::items;

/// A list item's keys, each with its value as text.
type Keys = Vec<(String, String)>;

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub enum Segment {
    Key(String),
    /// A list item: its index, and all the keys that tell it from the others. A pattern may give neither, or
    /// only some of the keys.
    Item {
        index: Option<usize>,
        keys: Keys,
    },
}

impl Segment {
    pub fn index(index: usize) -> Self {
        Self::Item { index: Some(index), keys: Keys::new() }
    }

    /// The item at `index` of a list whose place is `schema`.
    pub fn item(schema: Schema, index: usize, item: &Value) -> Self {
        Self::Item { index: Some(index), keys: keys_of(schema, item) }
    }

    fn accepts(&self, actual: &Self) -> bool {
        match (self, actual) {
            (Self::Key(wanted), Self::Key(key)) => wanted == key || wanted == "*",
            (Self::Item { keys: wanted, .. }, Self::Item { keys, .. }) if !wanted.is_empty() => wanted
                .iter()
                .all(|key| keys.contains(key) || is_tcp(key) && keys.iter().all(|(name, _)| name != "protocol")),
            (Self::Item { index: wanted, .. }, Self::Item { index, .. }) => wanted.is_none() || wanted == index,
            _ => false,
        }
    }
}

/// An item's own keys leave this one out, but a user may spell it out.
fn is_tcp((key, value): &(String, String)) -> bool {
    key == "protocol" && value == "TCP"
}

fn keys_of(schema: Schema, item: &Value) -> Keys {
    let keys = schema.item_id(item).into_iter().flat_map(ItemId::keys);
    keys.map(|(key, value)| (key.into(), scalar_text(value))).collect()
}

/// Whether `item` is the one with these keys. In a list that has no keys of its own, any fields will do.
fn has_keys(schema: Schema, item: &Value, wanted: &Keys) -> bool {
    let own = keys_of(schema, item);
    match own.first() {
        Some((first, _)) if wanted.iter().any(|(key, _)| key == first) => {
            own.iter().eq(wanted.iter().filter(|key| !is_tcp(key)))
        }
        _ => wanted.iter().all(|(key, value)| scalar_text(&item[key]) == *value),
    }
}

fn scalar_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

#[derive(Clone, Debug, Default, Deserialize, Eq, Hash, PartialEq, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct Path(pub Vec<Segment>);

impl Path {
    pub fn join(&self, segment: Segment) -> Self {
        Self(self.0.iter().cloned().chain([segment]).collect())
    }

    pub fn key(&self, key: &str) -> Self {
        self.join(Segment::Key(key.into()))
    }

    /// The last key, which names the list or map that the path ends in.
    pub fn last_key(&self) -> &str {
        self.0
            .iter()
            .rev()
            .find_map(|segment| if let Segment::Key(key) = segment { Some(key.as_str()) } else { None })
            .unwrap_or_default()
    }

    /// The place in Kubernetes's schema that the path leads to, in the object `root`.
    pub fn schema(&self, root: &Value) -> Schema {
        self.0.iter().fold(Schema::of(root), |schema, segment| match segment {
            Segment::Key(key) => schema.field(key),
            Segment::Item { .. } => schema,
        })
    }

    /// The path of an item of the list that this path leads to, in the object `root`.
    pub fn item(&self, root: &Value, index: usize, item: &Value) -> Self {
        self.join(Segment::item(self.schema(root), index, item))
    }

    /// Follows the path, by keys where it has them.
    pub fn get<'a>(&self, root: &'a Value) -> Option<&'a Value> {
        let mut schema = Schema::of(root);
        self.0.iter().try_fold(root, |value, segment| match segment {
            Segment::Key(key) => {
                schema = schema.field(key);
                value.get(key)
            }
            Segment::Item { index, keys } if keys.is_empty() => value.get((*index)?),
            Segment::Item { keys, .. } => items(value).iter().find(|item| has_keys(schema, item, keys)),
        })
    }

    /// The same place in `other`, another version of `root`, where an item without keys may have another index.
    pub fn carried_over(&self, root: &Value, other: &Value) -> Self {
        let (mut here, mut there) = (Self::default(), Self::default());
        for segment in &self.0 {
            here = here.join(segment.clone());
            there = there.join(match (segment, here.get(root)) {
                (Segment::Item { index: Some(index), keys }, Some(item)) if keys.is_empty() => {
                    let others = there.get(other).map_or(&[][..], items);
                    let moved =
                        others.iter().position(|other| other == item).filter(|_| others.get(*index) != Some(item));
                    moved.map_or(segment.clone(), Segment::index)
                }
                _ => segment.clone(),
            });
        }
        there
    }

    /// As a pattern: whether `path` is at or below it. A pattern need not mention list items.
    pub fn covers(&self, path: &Self) -> bool {
        self.unmatched(path) == Some(0)
    }

    /// As a pattern: whether `path` is above, at or below it.
    pub fn meets(&self, path: &Self) -> bool {
        self.unmatched(path).is_some()
    }

    fn unmatched(&self, path: &Self) -> Option<usize> {
        let mut pattern = self.0.as_slice();
        for segment in &path.0 {
            match (pattern, segment) {
                ([], _) => break,
                ([wanted, rest @ ..], _) if wanted.accepts(segment) => pattern = rest,
                ([Segment::Key(_), ..], Segment::Item { .. }) => {}
                _ => return None,
            }
        }
        Some(pattern.len())
    }
}

impl FromStr for Path {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse(text).ok_or_else(|| format!("`{text}` is no path; write it like `spec.template.spec.containers[*].env` or `metadata.labels[\"a.b/c\"]`"))
    }
}

fn parse(text: &str) -> Option<Path> {
    let mut segments = Vec::new();
    let mut rest = text.strip_prefix('.').unwrap_or(text);
    loop {
        let (segment, tail) = match rest.strip_prefix('[') {
            Some(inner) => {
                let (segment, tail) = parse_bracketed(inner)?;
                (segment, tail.strip_prefix(']')?)
            }
            None => {
                let (key, tail) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
                let is_plain = !key.is_empty() && !key.contains([' ', ']']);
                (is_plain.then(|| Segment::Key(key.into()))?, tail)
            }
        };
        segments.push(segment);
        if tail.is_empty() {
            return Some(Path(segments));
        }
        rest = tail.strip_prefix('.').unwrap_or(tail);
    }
}

/// Reads what follows a `[`, and gives the rest from the `]` on.
fn parse_bracketed(text: &str) -> Option<(Segment, &str)> {
    if let Some((key, tail)) = parse_quoted(text) {
        return Some((Segment::Key(key), tail));
    }
    let (inner, tail) = text.split_at(text.find(']')?);
    match inner {
        "" | "*" => Some((Segment::Item { index: None, keys: Keys::new() }, tail)),
        _ if starts_with_key(inner) => parse_keys(text).map(|(keys, tail)| (Segment::Item { index: None, keys }, tail)),
        _ => Some((Segment::index(inner.parse().ok()?), tail)),
    }
}

fn parse_quoted(text: &str) -> Option<(String, &str)> {
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<String>();
    let quoted = stream.next().filter(|_| text.starts_with('"'))?.ok()?;
    Some((quoted, &text[stream.byte_offset()..]))
}

fn starts_with_key(text: &str) -> bool {
    text.split_once('=').is_some_and(|(key, _)| !key.is_empty() && key.bytes().all(|b| b.is_ascii_alphanumeric()))
}

/// Reads `KEY=VALUE,KEY=VALUE`. A comma that no key follows is part of a value.
fn parse_keys(mut text: &str) -> Option<(Keys, &str)> {
    let mut keys = Keys::new();
    loop {
        let (key, rest) = text.split_once('=').filter(|_| starts_with_key(text))?;
        let (value, tail) = parse_quoted(rest).or_else(|| {
            let ends_value = |(at, mark): &(usize, &str)| *mark == "]" || starts_with_key(&rest[at + 1..]);
            let (end, _) = rest.match_indices([',', ']']).find(ends_value)?;
            Some((rest[..end].into(), &rest[end..]))
        })?;
        keys.push((key.into(), value));
        match tail.strip_prefix(',') {
            Some(more) => text = more,
            None => return Some((keys, tail)),
        }
    }
}

fn key_text((key, value): &(String, String)) -> String {
    let needs_quotes = value.contains([',', ']']) || value.starts_with('"');
    if needs_quotes { format!("{key}={}", Value::from(value.as_str())) } else { format!("{key}={value}") }
}

impl TryFrom<String> for Path {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Path> for String {
    fn from(path: Path) -> Self {
        path.to_string()
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().fold(String::new(), |path, segment| match segment {
            Segment::Key(key) => field(&path, key),
            Segment::Item { keys, .. } if !keys.is_empty() => {
                format!("{path}[{}]", keys.iter().map(key_text).collect::<Vec<_>>().join(","))
            }
            Segment::Item { index: Some(index), .. } => format!("{path}[{index}]"),
            Segment::Item { .. } => format!("{path}[*]"),
        }))
    }
}

#[cfg(test)]
mod tests;
