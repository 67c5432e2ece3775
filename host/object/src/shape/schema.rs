//! A shape, and how it follows from a JSON Schema. The build script shares this file.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub enum Shape {
    Any,
    String,
    Integer,
    Number,
    Boolean,
    IntOrString,
    Quantity,
    List(Box<Shape>),
    Map(Box<Shape>),
    /// Known fields, and whether there may be others.
    Fields(BTreeMap<String, Shape>, bool),
}

impl Shape {
    pub(crate) fn from_schema(schema: &Value, definitions: &Value) -> Self {
        let inner = |schema: &Value| Self::from_schema(schema, definitions);
        if let Some(name) = schema["$ref"].as_str().and_then(|reference| reference.rsplit('/').next()) {
            return if name.ends_with(".Quantity") { Self::Quantity } else { inner(&definitions[name]) };
        }
        match (schema["type"].as_str().unwrap_or_default(), schema["properties"].as_object()) {
            _ if schema["x-kubernetes-int-or-string"] == true => Self::IntOrString,
            ("string", _) => Self::String,
            ("integer", _) => Self::Integer,
            ("number", _) => Self::Number,
            ("boolean", _) => Self::Boolean,
            ("array", _) => Self::List(inner(&schema["items"]).into()),
            ("object", Some(fields)) => Self::Fields(
                fields.iter().map(|(name, schema)| (name.clone(), inner(schema))).collect(),
                schema["x-kubernetes-preserve-unknown-fields"] == true,
            ),
            ("object", None) => Self::Map(inner(&schema["additionalProperties"]).into()),
            _ => Self::Any,
        }
    }
}
