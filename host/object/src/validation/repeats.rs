//! Server-side apply refuses a list that has a key twice.

use fnsmith_sdk::Schema;
use serde_json::Value;

use crate::{
    json::items,
    path::{Path, Segment},
};

/// The first item of `object` that has the key of an earlier one.
pub fn repeated_item(object: &Value) -> Option<Path> {
    find(object, Schema::of(object)).map(|path| Path(path.into_iter().rev().collect()))
}

/// The path comes innermost first.
fn find(value: &Value, schema: Schema) -> Option<Vec<Segment>> {
    if let Some(fields) = value.as_object() {
        let mut nested = fields.iter().filter(|(_, value)| value.is_object() || value.is_array());
        return nested.find_map(|(key, value)| {
            Some([find(value, schema.field(key))?, vec![Segment::Key(key.clone())]].concat())
        });
    }
    let list = items(value);
    let mut seen = std::collections::HashSet::new();
    list.iter().enumerate().find_map(|(index, item)| {
        let is_repeat = list.len() > 1 && schema.item_id(item).is_some_and(|id| !seen.insert(id));
        let inner = if is_repeat { Vec::new() } else { find(item, schema)? };
        Some([inner, vec![Segment::item(schema, index, item)]].concat())
    })
}
