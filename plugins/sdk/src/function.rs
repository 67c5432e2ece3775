use std::{ops::Deref, sync::OnceLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{Result, outline::Outline, parse, plugin::read_json};

/// The Function being rendered, of whatever kind. It indexes like a [`Value`], and is parsed on first use.
///
/// Its metadata holds name, namespace, labels and annotations, and nothing that the server sets.
#[derive(Clone, Debug, Default)]
pub struct Function {
    /// Empty if it came as a value.
    json: String,
    value: OnceLock<Value>,
}

impl Function {
    pub(crate) fn received(json: String) -> Self {
        Self { json, value: OnceLock::new() }
    }

    /// `metadata.name`.
    pub fn name(&self) -> &str {
        self["metadata"]["name"].as_str().unwrap_or_default()
    }

    /// `metadata.namespace`.
    pub fn namespace(&self) -> &str {
        self["metadata"]["namespace"].as_str().unwrap_or_default()
    }

    /// The API group, such as `openfaas.com`.
    pub fn group(&self) -> &str {
        let api_version = self["apiVersion"].as_str().unwrap_or_default();
        api_version.split_once('/').map_or("", |(group, _)| group)
    }

    /// Reads `spec` as a typed struct. An error points at the field.
    pub fn spec<T: DeserializeOwned>(&self) -> Result<T> {
        match &self["spec"] {
            Value::Null => parse(&json!({}), "spec"),
            spec => parse(spec, "spec"),
        }
    }

    /// A copy of the field that these keys lead to, or null. It parses nothing else, so for a plugin that reads one
    /// field it is faster than indexing.
    pub fn field(&self, path: &[&str]) -> Value {
        match self.value.get() {
            Some(whole) => path.iter().fold(whole, |value, key| &value[key]).clone(),
            None => Outline::read(&self.json, &path[..path.len().saturating_sub(1)]).value_at(path),
        }
    }
}

impl Deref for Function {
    type Target = Value;

    fn deref(&self) -> &Value {
        self.value.get_or_init(|| match self.json.as_str() {
            "" => Value::Null,
            json => read_json(json).expect("the host sends JSON"),
        })
    }
}

impl Serialize for Function {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Value::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Function {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self { json: String::new(), value: Value::deserialize(deserializer)?.into() })
    }
}
