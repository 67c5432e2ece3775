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

/// For each item of `new`, its earlier self in `old`: by merge key, else by content, else by position.
pub fn pair_items(list: &str, old: &[Value], new: &[Value]) -> Vec<Option<usize>> {
    let mut taken = vec![false; old.len()];
    let mut take = |wanted: &dyn Fn(usize) -> bool, first: usize| {
        let found = (first..old.len()).take(1).chain(0..old.len()).find(|&index| !taken[index] && wanted(index))?;
        taken[found] = true;
        Some(found)
    };
    let mut pairs: Vec<_> = (new.iter().enumerate())
        .map(|(position, item)| match merge_key(list, item) {
            Some(key) => take(&|index| old[index][key] == item[key], position),
            None => take(&|index| old[index] == *item, position),
        })
        .collect();
    for (position, pair) in pairs.iter_mut().enumerate() {
        if pair.is_none() && merge_key(list, &new[position]).is_none() {
            *pair = take(&|index| index == position, position);
        }
    }
    pairs
}

/// The innermost paths at which two documents differ.
pub fn changes(old: &Value, new: &Value) -> Vec<Path> {
    let mut found = Vec::new();
    compare(old, new, &Path::default(), &mut found);
    found
}

fn compare(old: &Value, new: &Value, path: &Path, found: &mut Vec<Path>) {
    if old == new {
        return;
    }
    let before = found.len();
    let are = |is: fn(&Value) -> bool| [old, new].iter().all(|side| is(side) || side.is_null());
    if are(Value::is_object) {
        let old_keys = old.as_object().into_iter().flat_map(|map| map.keys());
        let added = new.as_object().into_iter().flat_map(|map| map.keys()).filter(|key| old.get(key).is_none());
        old_keys.chain(added).for_each(|key| compare(&old[key], &new[key], &path.key(key), found));
    } else if are(Value::is_array) {
        let (old, new, list) = (crate::identity::items(old), crate::identity::items(new), path.last_key());
        let pairs = pair_items(list, old, new);
        for (index, (item, pair)) in new.iter().zip(&pairs).enumerate() {
            let item_path = path.join(Segment::item(list, index, item));
            match pair {
                Some(earlier) => compare(&old[*earlier], item, &item_path, found),
                None => found.push(item_path),
            }
        }
        let removed = old.iter().enumerate().filter(|(index, _)| !pairs.contains(&Some(*index)));
        found.extend(removed.map(|(index, item)| path.join(Segment::item(list, index, item))));
        if !pairs.iter().flatten().is_sorted() {
            found.push(path.clone());
        }
    }
    if found.len() == before {
        found.push(path.clone());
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
    use serde_json::json;

    use super::{Path, changes};

    #[test]
    fn paths_read_back_as_written() {
        for text in ["a.b[0].c", r#"a["x.y/z"].b"#, "a[name=n].b", "a[*]", r#"["]"]"#] {
            assert_eq!(text.parse::<Path>().unwrap().to_string(), text);
        }
        for text in ["", "a..b", "a[", "a[x]", "a.", "a b"] {
            assert!(text.parse::<Path>().is_err(), "{text}");
        }
    }

    #[test]
    fn list_items_are_matched_by_merge_key() {
        let old = json!({"env": [{"name": "B", "value": "1"}, {"name": "C"}]});
        let new = json!({"env": [{"name": "A"}, {"name": "B", "value": "2"}], "m": {"k": 1}});
        let found = changes(&old, &new);
        assert_eq!(
            found.iter().map(Path::to_string).collect::<Vec<_>>(),
            ["env[name=A]", "env[name=B].value", "env[name=C]", "m.k"]
        );
        for (pattern, covers) in
            [("env", true), ("env.value", true), ("env[*].value", true), ("env[name=A]", false), ("en", false)]
        {
            assert_eq!(pattern.parse::<Path>().unwrap().covers(&found[1]), covers, "{pattern}");
        }
    }
}
