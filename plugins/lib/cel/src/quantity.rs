//! Kubernetes's quantities, with its arithmetic: exact, down to a billionth.

use std::{cmp::Ordering, fmt, str::FromStr};

use num_bigint::{BigInt, Sign};

use crate::opaque::opaque;

const BINARY_UNITS: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL_UNITS: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
/// The power of ten of the smallest unit.
const NANO: i32 = -9;
/// Longer numbers and larger exponents would take long, and mean nothing.
const MAX_DIGITS: usize = 1000;

#[derive(Clone, Debug)]
pub(crate) struct Quantity {
    nanos: BigInt,
    /// Whether it is written with `Ki` and the like.
    is_binary: bool,
    /// Kubernetes keeps a short number as 64 bits times ten to this power. Only such a one can be an integer
    /// there, and only if the power is not negative: `1000m` and `1.5Gi` are none.
    power: Option<i32>,
}

opaque!(Quantity, "kubernetes.Quantity");

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.nanos == other.nanos
    }
}

fn ten_to(power: i32) -> BigInt {
    BigInt::from(10).pow(power.unsigned_abs())
}

impl FromStr for Quantity {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let invalid = || format!("`{text}` is no quantity such as `500m` or `128Mi`");
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (whole, rest) = split_digits(unsigned);
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        let (binary, decimal) = powers(suffix).filter(|_| (1..MAX_DIGITS).contains(&text.len())).ok_or_else(invalid)?;

        let digits: BigInt = format!("0{whole}{fraction}").parse().map_err(|_| invalid())?;
        let power = decimal - fraction.len() as i32;
        let scaled = digits << (10 * binary);
        let mut nanos = match power - NANO {
            shift @ 0.. => scaled * ten_to(shift),
            shift => (scaled + ten_to(shift) - 1) / ten_to(shift),
        };
        if binary > 0 {
            nanos = nanos.min(i64::MAX * ten_to(NANO));
        }
        let length = whole.trim_start_matches('0').len().max(1) + fraction.len();
        let is_short = match binary {
            0 => length <= 18 && power >= NANO,
            _ => fraction.is_empty() && length + 3 * binary <= 14,
        };
        // Kubernetes takes a number that has no digit for zero, but only where it is short.
        if !is_short && whole.is_empty() && fraction.is_empty() {
            return Err(invalid());
        }
        let nanos = if text.starts_with('-') { -nanos } else { nanos };
        Ok(Self { nanos, is_binary: binary > 0, power: is_short.then_some(power) })
    }
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()))
}

/// The powers of 1024 and of ten that a suffix stands for.
fn powers(suffix: &str) -> Option<(usize, i32)> {
    if let Some(index) = BINARY_UNITS.iter().position(|unit| *unit == suffix) {
        return Some((index, 0));
    }
    if let Some(index) = DECIMAL_UNITS.iter().position(|unit| *unit == suffix) {
        return Some((0, NANO + 3 * index as i32));
    }
    let exponent: i32 = suffix.strip_prefix(['e', 'E'])?.parse().ok()?;
    (exponent.unsigned_abs() as usize <= MAX_DIGITS).then_some((0, exponent))
}

impl From<i64> for Quantity {
    fn from(number: i64) -> Self {
        Self { nanos: number * ten_to(NANO), is_binary: false, power: Some(0) }
    }
}

impl Quantity {
    pub(crate) fn compare(&self, other: &Self) -> Ordering {
        self.nanos.cmp(&other.nanos)
    }

    pub(crate) fn as_integer(&self) -> Option<i64> {
        self.power.filter(|power| *power >= 0)?;
        (&self.nanos / ten_to(NANO)).try_into().ok()
    }

    pub(crate) fn as_float(&self) -> f64 {
        format!("{}e{NANO}", self.nanos).parse().unwrap_or(f64::NAN)
    }

    pub(crate) fn negated(&self) -> Self {
        Self { nanos: -&self.nanos, ..*self }
    }

    pub(crate) fn plus(&self, other: &Self) -> Self {
        let nanos = &self.nanos + &other.nanos;
        let power = self.power.zip(other.power).map(|(own, others)| match (self.is_zero(), other.is_zero()) {
            (_, true) => own,
            (true, false) => others,
            (false, false) => own.min(others),
        });
        let fits = |power: &i32| i64::try_from(&nanos / ten_to(power - NANO)).is_ok();
        let is_binary = if self.is_zero() { other.is_binary } else { self.is_binary };
        Self { power: power.filter(fits), nanos, is_binary }
    }

    fn is_zero(&self) -> bool {
        self.nanos.sign() == Sign::NoSign
    }
}

/// With the largest unit that leaves a whole number.
impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let binary = (1..BINARY_UNITS.len()).rev().map(|index| (ten_to(NANO) << (10 * index), BINARY_UNITS[index]));
        let decimal = (0..DECIMAL_UNITS.len()).rev().map(|index| (ten_to(3 * index as i32), DECIMAL_UNITS[index]));
        let mut units = binary.filter(|_| self.is_binary).chain(decimal);
        match units.find(|(size, _)| !self.is_zero() && (&self.nanos % size).sign() == Sign::NoSign) {
            Some((size, unit)) => write!(f, "{}{unit}", &self.nanos / size),
            None => f.write_str("0"),
        }
    }
}
