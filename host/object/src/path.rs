//! Paths into documents, such as `spec.containers[name=echo].env` and `metadata.labels["a.b/c"]`.

use std::{fmt, str::FromStr};

use fnsmith_sdk::{field, merge_key};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub enum Segment {
    Key(String),
    /// A list item: its index, and its merge key with that key's value. A pattern may give neither.
    Item {
        index: Option<usize>,
        key: Option<(String, String)>,
    },
}

impl Segment {
    pub fn index(index: usize) -> Self {
        Self::Item { index: Some(index), key: None }
    }

    /// The item at `index` of the list named `list`.
    pub fn item(list: &str, index: usize, item: &Value) -> Self {
        let key = merge_key(list, item).map(|key| (key.to_owned(), scalar_text(&item[key])));
        Self::Item { index: Some(index), key }
    }

    fn accepts(&self, actual: &Self) -> bool {
        match (self, actual) {
            (Self::Key(wanted), Self::Key(key)) => wanted == key || wanted == "*",
            (Self::Item { key: wanted @ Some(_), .. }, Self::Item { key, .. }) => wanted == key,
            (Self::Item { index: wanted, .. }, Self::Item { index, .. }) => wanted.is_none() || wanted == index,
            _ => false,
        }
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

    /// Follows the path, by merge key where it has one.
    pub fn get<'a>(&self, root: &'a Value) -> Option<&'a Value> {
        self.0.iter().try_fold(root, |value, segment| match segment {
            Segment::Key(key) => value.get(key),
            Segment::Item { key: Some((key, wanted)), .. } => {
                value.as_array()?.iter().find(|item| scalar_text(&item[key]) == *wanted)
            }
            Segment::Item { index, .. } => value.get((*index)?),
        })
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
        let (segment, tail) = if rest.starts_with("[\"") {
            let mut stream = serde_json::Deserializer::from_str(&rest[1..]).into_iter::<String>();
            (Segment::Key(stream.next()?.ok()?), rest[1 + stream.byte_offset()..].strip_prefix(']')?)
        } else if let Some(inner) = rest.strip_prefix('[') {
            let (inner, tail) = inner.split_once(']')?;
            let segment = match inner.split_once('=') {
                Some((key, value)) => Segment::Item { index: None, key: Some((key.into(), value.into())) },
                None if inner.is_empty() || inner == "*" => Segment::Item { index: None, key: None },
                None => Segment::index(inner.parse().ok()?),
            };
            (segment, tail)
        } else {
            let (key, tail) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
            (Segment::Key(Some(key).filter(|key| !key.is_empty() && !key.contains([' ', ']']))?.into()), tail)
        };
        segments.push(segment);
        if tail.is_empty() {
            return Some(Path(segments));
        }
        rest = tail.strip_prefix('.').unwrap_or(tail);
    }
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
            Segment::Item { key: Some((key, value)), .. } => format!("{path}[{key}={value}]"),
            Segment::Item { index: Some(index), .. } => format!("{path}[{index}]"),
            Segment::Item { .. } => format!("{path}[*]"),
        }))
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::{Path, Segment};

    #[test]
    fn paths_read_back_as_written() {
        for text in ["a.b[0].c", r#"a["x.y/z"].b"#, "a[name=n].b", "a[*]", r#"["]"]"#] {
            assert_eq!(text.parse::<Path>().unwrap().to_string(), text);
        }
        for text in ["", "a..b", "a[", "a[x]", "a.", "a b"] {
            assert!(text.parse::<Path>().is_err(), "{text}");
        }
    }

    fn segments() -> impl Strategy<Value = Segment> {
        prop_oneof![
            any::<String>().prop_map(Segment::Key),
            r#"[a.*"=\[\]\\ ]{0,4}"#.prop_map(Segment::Key),
            any::<usize>().prop_map(Segment::index),
            Just(Segment::Item { index: None, key: None }),
            ("[a-z]{1,4}", "[a-z/.=]{0,4}").prop_map(|key| Segment::Item { index: None, key: Some(key) }),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_path_is_parsed_from_its_own_text(segments in prop::collection::vec(segments(), 1..5)) {
            let path = Path(segments);
            prop_assert_eq!(path.to_string().parse(), Ok(path));
        }

        #[test]
        fn any_text_is_refused_or_means_one_path(text in r#"[ab1é.*"=\[\]\\ ]{0,10}"#) {
            if let Ok(path) = text.parse::<Path>() {
                prop_assert_eq!(path.to_string().parse(), Ok(path));
            }
        }
    }
}
