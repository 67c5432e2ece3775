//! Kubernetes quantities, such as `500m` and `128Mi`.

/// The quantity in thousandths of its unit, rounded away from zero as the API server rounds it.
/// `None` if the text is no quantity, or too large for any use.
///
/// ```
/// use fnsmith_sdk::quantity::millis;
///
/// assert_eq!(millis("0.5"), Some(500));
/// assert_eq!(millis("1Ki"), Some(1_024_000));
/// assert_eq!(millis("1e3"), millis("1k"));
/// assert_eq!(millis("128MB"), None);
/// ```
pub fn millis(text: &str) -> Option<i128> {
    let (sign, text) = match text.strip_prefix('-') {
        Some(rest) => (-1, rest),
        None => (1, text.strip_prefix('+').unwrap_or(text)),
    };
    let (number, suffix) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    let power = |units: &[&str]| (1..).zip(units).find(|(_, unit)| **unit == suffix).map(|(power, _)| power);
    let (binary, decimal): (i32, i32) = if let Some(power) = power(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]) {
        (power, 0)
    } else if let Some(power) = power(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]) {
        (0, (power - 4) * 3)
    } else {
        (0, i32::from(suffix.strip_prefix(['e', 'E'])?.parse::<i8>().ok()?))
    };
    let scaled = digits.checked_mul(1 << (10 * binary))?;
    let exponent = decimal + 3 - i32::try_from(fraction.len()).ok()?;
    let factor = 10_u128.checked_pow(exponent.unsigned_abs())?;
    let millis = if exponent >= 0 { scaled.checked_mul(factor)? } else { scaled.div_ceil(factor) };
    Some(sign * i128::try_from(millis).ok()?)
}
