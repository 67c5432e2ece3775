//! Reading JSON whose shape is not certain, and writing it.

use serde_json::Value;

/// The text of a string, or `""` for anything else.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The items of a list, or none for anything else.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// What `to_string` gives, without the formatter that each small piece passes through there.
pub fn to_json(value: &Value) -> String {
    serde_json::to_string(value).expect("a value's keys are strings")
}
