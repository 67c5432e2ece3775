//! What the OpenFaaS plugins share: the kinds that they serve, annotations and durations.

use fnsmith_sdk::{Description, Function, Value, field};

pub const GROUP: &str = "openfaas.com";
pub const API_VERSION: &str = "openfaas.com/v1";
pub const DEPRECATED_API_VERSION: &str = "openfaas.com/v1alpha2";

/// Limits a plugin to OpenFaaS Functions.
pub fn for_functions(description: Description) -> Description {
    description.for_kind(API_VERSION, "Function").for_kind(DEPRECATED_API_VERSION, "Function")
}

/// `spec.annotations`. OpenFaaS ignores those in the Function's own metadata.
pub fn annotations(function: &Function) -> Value {
    function.field(&["spec", "annotations"])
}

pub fn annotation_field(key: &str) -> String {
    field("spec.annotations", key)
}

/// The strings of a list, with their indexes.
pub fn strings(list: &Value) -> impl Iterator<Item = (usize, &str)> {
    let items = list.as_array().into_iter().flatten();
    items.enumerate().filter_map(|(index, item)| Some((index, item.as_str()?)))
}

/// Whole seconds in a Go duration (`1m30s`), or in a bare number, as the watchdog reads it.
pub fn seconds(text: &str) -> Option<i32> {
    let mut rest = text.trim();
    if let Ok(seconds) = rest.parse::<i32>() {
        return (seconds >= 0).then_some(seconds);
    }
    let is_number = |c: char| c.is_ascii_digit() || c == '.';
    let mut nanoseconds: u128 = 0;
    loop {
        let (number, tail) = rest.split_at(rest.find(|c| !is_number(c))?);
        let (unit, tail) = tail.split_at(tail.find(is_number).unwrap_or(tail.len()));
        let unit: u128 = match unit {
            "ns" => 1,
            "us" | "µs" | "μs" => 1_000,
            "ms" => 1_000_000,
            "s" => 1_000_000_000,
            "m" => 60_000_000_000,
            "h" => 3_600_000_000_000,
            _ => return None,
        };
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
        let scale = 10_u128.checked_pow(fraction.len().try_into().ok()?)?;
        nanoseconds = nanoseconds.checked_add(digits.checked_mul(unit)? / scale)?;
        if tail.is_empty() {
            return (nanoseconds / 1_000_000_000).try_into().ok();
        }
        rest = tail;
    }
}

#[cfg(test)]
mod tests {
    use super::seconds;

    #[test]
    fn durations_are_truncated_to_seconds() {
        for (text, expected) in [("5", 5), ("5s", 5), ("1m30s", 90), ("10500ms", 10), ("1.5h", 5400), ("0", 0)] {
            assert_eq!(seconds(text), Some(expected), "{text}");
        }
        for text in ["", "s", "-5", "-5s", "5 s", "1m30", "5d", "1.2.3s", "99999999999h"] {
            assert_eq!(seconds(text), None, "{text}");
        }
    }
}
