//! JSON that is parsed only along some keys. All else stays text, which costs a fraction to read and to write.
//!
//! The host has checked the text, so this only looks for where values end. `serde_json` would check what it skips
//! again, which in the sandbox takes almost as long as parsing it.

use std::borrow::Cow;

use serde_json::Value;

use crate::plugin::{read_json, to_json};

/// Room that is set aside, since growing a buffer is slow in the sandbox.
const USUAL_FIELDS: usize = 8;
const USUAL_BYTES: usize = 2048;

pub(crate) enum Outline<'a> {
    Text(Cow<'a, str>),
    /// In the order of the text. Of a repeated key the last counts, as in a parser.
    Fields(Vec<(Cow<'a, str>, Self)>),
    Items(Vec<Self>),
}

impl<'a> Outline<'a> {
    /// Opens the root, the value of each of `keys` in what is open, and the items of an open list.
    pub(crate) fn read(json: &'a str, keys: &[&str]) -> Self {
        Scanner { rest: json }.opened(keys).unwrap_or(Self::Text(json.into()))
    }

    /// Every key but the last must have been opened.
    pub(crate) fn get(&self, path: &[&str]) -> Option<&Self> {
        path.iter().try_fold(self, |outline, key| match outline {
            Self::Fields(fields) => fields.iter().rfind(|(name, _)| name == key).map(|(_, value)| value),
            _ => None,
        })
    }

    pub(crate) fn get_mut(&mut self, path: &[&str]) -> Option<&mut Self> {
        path.iter().try_fold(self, |outline, key| match outline {
            Self::Fields(fields) => fields.iter_mut().rfind(|(name, _)| name == key).map(|(_, value)| value),
            _ => None,
        })
    }

    /// Null if there is nothing at `path`.
    pub(crate) fn value_at(&self, path: &[&str]) -> Value {
        match self.get(path) {
            None => Value::Null,
            Some(Self::Text(text)) => read_json(text).unwrap_or_default(),
            Some(opened) => read_json(&opened.to_json()).unwrap_or_default(),
        }
    }

    /// Gives `edit` an object with those of `keys` that this one has, and takes what it leaves there.
    pub(crate) fn edit(&mut self, keys: &[&str], edit: impl FnOnce(&mut Value)) {
        let Self::Fields(fields) = self else { return };
        let taken = fields.extract_if(.., |(name, _)| keys.contains(&&**name));
        let mut part = Value::Object(serde_json::Map::new());
        taken.for_each(|(name, value)| part[&*name] = value.value_at(&[]));
        edit(&mut part);
        for (key, value) in part.as_object().into_iter().flatten() {
            fields.retain(|(name, _)| name != key);
            // Sorted text stays sorted.
            let place = fields.iter().take_while(|(name, _)| **name < **key).count();
            fields.insert(place, (key.clone().into(), Self::Text(to_json(value).into())));
        }
    }

    pub(crate) fn to_json(&self) -> String {
        let mut json = String::with_capacity(USUAL_BYTES);
        self.write(&mut json);
        json
    }

    fn write(&self, json: &mut String) {
        match self {
            Self::Text(text) => json.push_str(text),
            Self::Fields(fields) => {
                json.push('{');
                for (index, (key, value)) in fields.iter().enumerate() {
                    json.push_str(if index == 0 { "\"" } else { ",\"" });
                    json.push_str(&escaped(key));
                    json.push_str("\":");
                    value.write(json);
                }
                json.push('}');
            }
            Self::Items(items) => {
                json.push('[');
                for (index, item) in items.iter().enumerate() {
                    json.push_str(if index == 0 { "" } else { "," });
                    item.write(json);
                }
                json.push(']');
            }
        }
    }
}

/// As it stands between quotes.
fn escaped(key: &str) -> Cow<'_, str> {
    if key.bytes().all(|byte| byte >= b' ' && byte != b'"' && byte != b'\\') {
        return key.into();
    }
    let quoted = to_json(&key);
    quoted[1..quoted.len() - 1].to_owned().into()
}

/// Its methods give `None` for text that is no JSON.
struct Scanner<'a> {
    rest: &'a str,
}

impl<'a> Scanner<'a> {
    /// The first byte of the next token. Colons and commas say nothing in valid JSON.
    fn peek(&mut self) -> Option<u8> {
        let start = self.rest.bytes().position(|byte| byte > b' ' && byte != b':' && byte != b',')?;
        self.take(start)?;
        self.rest.bytes().next()
    }

    fn take(&mut self, length: usize) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        Some(taken)
    }

    fn opened(&mut self, keys: &[&str]) -> Option<Outline<'a>> {
        match self.peek()? {
            b'{' => {
                self.take(1)?;
                let mut fields = Vec::with_capacity(USUAL_FIELDS);
                while self.peek()? != b'}' {
                    let key = self.key()?;
                    let value = if keys.contains(&&*key) { self.opened(keys)? } else { self.text()? };
                    fields.push((key, value));
                }
                self.take(1).map(|_| Outline::Fields(fields))
            }
            b'[' => {
                self.take(1)?;
                let mut items = Vec::new();
                while self.peek()? != b']' {
                    items.push(self.opened(keys)?);
                }
                self.take(1).map(|_| Outline::Items(items))
            }
            _ => self.text(),
        }
    }

    fn key(&mut self) -> Option<Cow<'a, str>> {
        let quoted = self.take(end_of_string(self.rest.as_bytes(), 0)?)?;
        if quoted.bytes().any(|byte| byte == b'\\') {
            return Some(read_json(quoted).ok()?.as_str()?.to_owned().into());
        }
        quoted.get(1..quoted.len() - 1).map(Into::into)
    }

    fn text(&mut self) -> Option<Outline<'a>> {
        let first = self.peek()?;
        let bytes = self.rest.as_bytes();
        let length = match first {
            b'"' => end_of_string(bytes, 0)?,
            b'{' | b'[' => end_of_brackets(bytes)?,
            _ => bytes.iter().position(|byte| matches!(byte, b',' | b'}' | b']')).filter(|length| *length > 0)?,
        };
        self.take(length).map(|text| Outline::Text(text.into()))
    }
}

#[inline]
fn end_of_string(bytes: &[u8], start: usize) -> Option<usize> {
    let mut at = start + 1;
    loop {
        match bytes.get(at)? {
            b'"' => return Some(at + 1),
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
}

fn end_of_brackets(bytes: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (1, 1_usize);
    while depth > 0 {
        let byte = *bytes.get(at)?;
        depth = depth + usize::from(matches!(byte, b'{' | b'[')) - usize::from(matches!(byte, b'}' | b']'));
        at = if byte == b'"' { end_of_string(bytes, at)? } else { at + 1 };
    }
    Some(at)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    const KEYS: [&str; 5] = ["a", "b", "é", "\"}\\", "\n"];

    fn any_json() -> impl Strategy<Value = Value> {
        let text = r#"[a"\\\[\]{},: é\n]{0,6}"#.prop_map(Value::from);
        let leaf = prop_oneof![text, any::<i32>().prop_map(Value::from), Just(Value::Null), Just(json!(-1.5e30))];
        leaf.prop_recursive(4, 40, 4, |inner| {
            let fields = prop::collection::vec((prop::sample::select(&KEYS[..]), inner.clone()), 0..4);
            prop_oneof![fields.prop_map(Value::from_iter), prop::collection::vec(inner, 0..4).prop_map(Value::from)]
        })
    }

    #[test]
    fn of_a_repeated_key_the_last_is_read_and_edited() {
        let mut outline = Outline::read(r#"{"a":{"b":1},"a":{"z":0,"b":2,"b":3,"c":4,"c":5}}"#, &["a"]);
        assert_eq!(outline.value_at(&["a", "b"]), 3);
        outline.get_mut(&["a"]).unwrap().edit(&["b"], |part| part["c"] = part["b"].clone());
        assert_eq!(read_json(&outline.to_json()).unwrap(), json!({"a": {"b": 3, "c": 3, "z": 0}}));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn an_outline_holds_what_a_parser_finds(value in any_json()) {
            let compact = value.to_string();
            for json in [compact.clone(), format!(" {value:#}\n"), compact.replace('a', "\\u0061")] {
                let outline = Outline::read(&json, &KEYS[1..]);
                prop_assert_eq!(&read_json(&outline.to_json()).unwrap(), &value);
                for key in KEYS {
                    prop_assert_eq!(&outline.value_at(&[KEYS[3], key]), &value[KEYS[3]][key]);
                }
            }
        }

        #[test]
        fn text_that_is_no_json_ends_the_scan(text in r#"[a"\\\[\]{},: é]{0,12}"#) {
            prop_assert!(Outline::read(&text, &["a"]).to_json().len() <= 3 * text.len());
        }
    }
}
