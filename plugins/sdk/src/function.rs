use std::ops::Deref;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{Result, parse};

/// The Function being rendered, of whatever kind. It indexes like a [`Value`].
///
/// Its metadata holds name, namespace, labels and annotations, and nothing that the server sets.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(transparent)]
pub struct Function(pub(crate) Value);

impl Function {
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
}

impl Deref for Function {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}
