//! Between JSON and CEL values.

use std::sync::Arc;

use cel::objects::{Key, Map};
use fnsmith_sdk::Value;

use crate::usage::{ITEMS, Usage};

/// Only what `usage` reaches.
pub(crate) fn used(value: &Value, usage: &Usage) -> cel::Value {
    match value {
        Value::Array(items) => used_items(items, usage),
        // A loop over a map sees all its keys.
        Value::Object(fields) if !usage.whole && !usage.parts.contains_key(ITEMS) => {
            let entries = usage
                .parts
                .iter()
                .filter_map(|(key, inner)| Some((Key::String(Arc::new(key.clone())), used(fields.get(key)?, inner))));
            cel::Value::Map(Map { map: Arc::new(entries.collect()) })
        }
        whole => to_cel(whole),
    }
}

pub(crate) fn used_items<'a>(items: impl IntoIterator<Item = &'a Value>, usage: &Usage) -> cel::Value {
    let inner = usage.parts.get(ITEMS).filter(|_| !usage.whole);
    let converted = items.into_iter().map(|item| inner.map_or_else(|| to_cel(item), |inner| used(item, inner)));
    cel::Value::List(Arc::new(converted.collect()))
}

/// Whole numbers become `int`, as in Kubernetes's CEL; the library's own conversion makes them `uint`.
fn to_cel(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(flag) => cel::Value::Bool(*flag),
        Value::Number(number) => {
            number.as_i64().map_or_else(|| cel::Value::Float(number.as_f64().unwrap_or_default()), cel::Value::Int)
        }
        Value::String(text) => cel::Value::String(Arc::new(text.clone())),
        Value::Array(items) => cel::Value::List(Arc::new(items.iter().map(to_cel).collect())),
        Value::Object(fields) => {
            let entries = fields.iter().map(|(key, value)| (Key::String(Arc::new(key.clone())), to_cel(value)));
            cel::Value::Map(Map { map: Arc::new(entries.collect()) })
        }
    }
}

pub(crate) fn to_json(value: &cel::Value) -> Option<Value> {
    Some(match value {
        cel::Value::Null => Value::Null,
        cel::Value::Bool(flag) => (*flag).into(),
        cel::Value::Int(number) => (*number).into(),
        cel::Value::UInt(number) => (*number).into(),
        cel::Value::Float(number) => serde_json::Number::from_f64(*number)?.into(),
        cel::Value::String(text) => text.as_str().into(),
        cel::Value::List(items) => items.iter().map(to_json).collect::<Option<_>>()?,
        cel::Value::Map(Map { map }) => {
            let entry = |(key, value): (&Key, _)| {
                if let Key::String(key) = key { Some((key.to_string(), to_json(value)?)) } else { None }
            };
            map.iter().map(entry).collect::<Option<_>>()?
        }
        _ => return None,
    })
}
