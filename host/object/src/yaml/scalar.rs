//! What an unquoted scalar means. kubectl follows YAML 1.1, so `yes` is true and `0644` is octal.

use serde_json::{Number, Value};

/// The value of a plain scalar, unless it is a string.
pub(super) fn resolve(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Some(true.into()),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => Some(false.into()),
        _ if text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => number(&text.replace('_', "")),
        _ => None,
    }
}

fn number(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let prefixes = [("0x", 16), ("0X", 16), ("0o", 8), ("0O", 8), ("0b", 2), ("0B", 2), ("0", 8), ("", 10)];
    let integer = prefixes.into_iter().find_map(|(prefix, radix)| {
        let digits = unsigned.strip_prefix(prefix).filter(|digits| !digits.starts_with(['+', '-']))?;
        let magnitude = i128::from_str_radix(digits, radix).ok()?;
        Number::from_i128(if text.starts_with('-') { -magnitude } else { magnitude })
    });
    if let Some(integer) = integer {
        return Some(integer.into());
    }
    let float: f64 = text.parse().ok().filter(|_| text.bytes().all(|b| b.is_ascii_digit() || b"+-.eE".contains(&b)))?;
    // kubectl sends `2.0` as `2`, which an integer field accepts.
    if float.fract() == 0.0 && float.abs() < 1e15 {
        Some((float as i64).into())
    } else {
        Number::from_f64(float).map(Value::Number)
    }
}
