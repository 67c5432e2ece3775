//! A short way through a List in JSON that has nothing to remark on, as a cluster or a generator gives it.
//!
//! It reads the items in parallel, and keeps no places. At the first doubt it leaves the whole document to the
//! [collector](super::collector), which can say where and why.

use std::fmt;

use fnsmith_object::{Object, path::Path};
use rayon::prelude::*;
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor},
};
use serde_json::{Map, Value, value::RawValue};

use super::{
    document::{Document, Read},
    manifest::Origin,
    shapes::Shapes,
};

/// These are well within the YAML reader's limits.
const MAX_DEPTH: usize = 64;
const MAX_ITEM_BYTES: usize = 1 << 20;
const MAX_KEY_BYTES: usize = 160;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct List<'a> {
    #[serde(rename = "apiVersion")]
    _api_version: &'a str,
    kind: &'a str,
    metadata: Option<&'a RawValue>,
    items: Vec<&'a RawValue>,
}

pub(super) fn objects(document: &Document<'_>, shapes: &Shapes) -> Option<Vec<Read>> {
    let text = Some(document.text()).filter(|text| text.trim_start().starts_with('{'))?;
    let List { kind, metadata, items, .. } = serde_json::from_str(text).ok()?;
    if !kind.ends_with("List") || metadata.is_some_and(|metadata| plain_value(metadata.get()).is_none()) {
        return None;
    }
    let read = |item: &&RawValue| {
        let mut value = plain_value(item.get()).filter(is_one_object)?;
        let (shape, _) = shapes.find(value.api_version(), value.kind());
        let start = document.range.start + (item.get().as_ptr().addr() - text.as_ptr().addr());
        let own = Document { file: document.file, range: start..start + item.get().len() };
        shape.fit(&mut value).is_empty().then(|| Ok(own.manifest(&value, Origin::At(Path::default()), Vec::new())))
    };
    items.par_iter().map(read).collect()
}

fn is_one_object(value: &Value) -> bool {
    let is_list = value.kind().ends_with("List") || value.get("items").is_some();
    !value.api_version().is_empty() && !value.kind().is_empty() && !is_list
}

/// `None` where the YAML reader might give something else: for a repeated key, a fraction, a control character
/// or past a limit.
fn plain_value(json: &str) -> Option<Value> {
    let json = Some(json).filter(|json| json.len() <= MAX_ITEM_BYTES && !has_control_character(json))?;
    Plain { depth: 0 }.deserialize(&mut serde_json::Deserializer::from_str(json)).ok()
}

/// Those that JSON allows in a string, and YAML does not.
fn has_control_character(json: &str) -> bool {
    let is_control = |c| matches!(c, '\u{7f}'..='\u{9f}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}');
    if json.is_ascii() { json.contains('\u{7f}') } else { json.contains(is_control) }
}

#[derive(Clone, Copy)]
struct Plain {
    depth: usize,
}

impl<'de> DeserializeSeed<'de> for Plain {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        match self.depth {
            MAX_DEPTH.. => Err(Error::custom("too deep")),
            depth => deserializer.deserialize_any(Self { depth: depth + 1 }),
        }
    }
}

macro_rules! scalars {
    ($($method:ident: $type:ty),*) => {
        $(fn $method<E>(self, value: $type) -> Result<Value, E> {
            Ok(value.into())
        })*
    };
}

impl<'de> Visitor<'de> for Plain {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("JSON with whole numbers")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(key) = map.next_key::<String>()? {
            if key.len() > MAX_KEY_BYTES || fields.insert(key, map.next_value_seed(self)?).is_some() {
                return Err(Error::custom("a long or repeated key"));
            }
        }
        Ok(fields.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| list.next_element_seed(self).transpose()).collect()
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_str: &str);
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::{super::collector, *};
    use crate::text_file::TextFile;

    /// What each way makes of a List with this item after a sound one.
    fn both_ways(item: &str) -> [Option<Vec<String>>; 2] {
        let sound = r#"{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}}"#;
        let text = format!("\n{{\"apiVersion\": \"v1\", \"items\": [\n  {sound},\n  {item}\n], \"kind\": \"List\"}}\n");
        let file = Arc::new(TextFile::new("list.json".into(), text));
        let (document, shapes) = (Document { file: &file, range: 1..file.text.len() }, Shapes::new([].into_iter()));
        let describe = |read: Read| match read {
            Ok(found) => format!("{} {:?} {:?}", found.json, found.document, found.diagnostics),
            Err(_) => "an error".into(),
        };
        [objects(&document, &shapes), Some(collector::objects(&document, &shapes))]
            .map(|found| Some(found?.into_iter().map(describe).collect()))
    }

    fn function(spec: &str) -> String {
        format!(
            r#"{{"apiVersion": "openfaas.com/v1", "kind": "Function", "metadata": {{"name": "f"}}, "spec": {spec}}}"#
        )
    }

    #[test]
    fn it_gives_what_the_collector_gives() {
        for item in [
            function(r#"{"name": "f", "image": "i", "handler": null, "readOnlyRootFilesystem": true}"#),
            function(r#"{"environment": {"no": "1e3", "<<": "\u00e9\ud83d\ude00\/\n\"", "": "é"}}"#),
            r#"{"apiVersion": "a.b/v1", "kind": "C", "d": [-1, 18446744073709551615, null, {}, []]}"#.into(),
        ] {
            let [short, long] = both_ways(&item);
            assert_eq!(short, long, "{item}");
        }
    }

    #[test]
    fn what_calls_for_a_message_or_another_reading_is_left_to_the_collector() {
        let with = |value: &str| format!(r#"{{"apiVersion": "a.b/v1", "kind": "C", "d": {value}}}"#);
        for item in [
            function(r#"{"name": "f", "name": "g"}"#),
            function(r#"{"nmae": "f"}"#),
            function(r#"{"environment": {"A": 1}}"#),
            function(r#"{"environment": {"A": null}}"#),
            with("2.0"),
            with("\"\u{7f}\""),
            with("\"\u{80}\""),
            with(&format!(r#"{{"{}": 1}}"#, "k".repeat(1100))),
            with(&format!("{}{}", "[".repeat(101), "]".repeat(101))),
            r#"{"metadata": {"name": "untyped"}}"#.into(),
            r#"{"apiVersion": "v1", "kind": "List", "items": []}"#.into(),
            "[]".into(),
        ] {
            assert_eq!(both_ways(&item)[0], None, "{item}");
        }
    }
}
