//! The one spelling that the API server has for each quantity.

use fnsmith_sdk::{Value, quantity::millis};

const BINARY_UNITS: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL_UNITS: [&str; 8] = ["m", "", "k", "M", "G", "T", "P", "E"];

/// Leaves alone what is no quantity.
pub(crate) fn respell(value: &mut Value) {
    let written = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned());
    if let Some(amount) = millis(&written) {
        *value = spelling(amount, &written).into();
    }
}

/// The largest unit that leaves a whole number, of the family that it was `written` in.
fn spelling(millis: i128, written: &str) -> String {
    if millis == 0 {
        return "0".into();
    }
    if written.ends_with('i') && millis % 1000 == 0 && millis.abs() >= 1024 * 1000 {
        let (number, power) = divided(millis / 1000, 1024, BINARY_UNITS.len());
        return format!("{number}{}", BINARY_UNITS[power]);
    }
    let (number, power) = divided(millis, 1000, DECIMAL_UNITS.len());
    let has_exponent = written.contains(['e', 'E']) && written.ends_with(|c: char| c.is_ascii_digit());
    match has_exponent && power != 1 {
        true => format!("{number}e{}", 3 * power as i32 - 3),
        false => format!("{number}{}", DECIMAL_UNITS[power]),
    }
}

/// Divides by `base` for as long as that leaves a whole number and a unit for it, and counts how often.
fn divided(mut number: i128, base: i128, units: usize) -> (i128, usize) {
    let mut power = 0;
    while number % base == 0 && power + 1 < units {
        (number, power) = (number / base, power + 1);
    }
    (number, power)
}

#[cfg(test)]
mod tests {
    use fnsmith_sdk::json;

    #[test]
    fn quantities_are_spelt_as_the_server_spells_them() {
        let mut written =
            json!([0.5, 2, "1024Mi", "1.5Gi", "1.1Gi", "0.5Ki", "1000m", "1500M", "12e3", "0.0", "1n", "x"]);
        written.as_array_mut().unwrap().iter_mut().for_each(super::respell);
        let spelt = ["500m", "2", "1Gi", "1536Mi", "1181116006400m", "512", "1", "1500M", "12e3", "0", "1m", "x"];
        assert_eq!(written, json!(spelt));
    }
}
