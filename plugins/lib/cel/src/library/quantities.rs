//! Kubernetes's functions on quantities.

use cel::{
    Env, add_member_overload, add_overload,
    common::types::{CelBool, CelDouble, CelInt, CelString},
};

use super::call::{Added, Outcome, failure, text};
use crate::quantity::Quantity;

pub(super) fn add(env: &mut Env) -> Added {
    add_overload!(env, fn quantity: (CelString) -> Result<Quantity>)?;
    add_overload!(env, fn of_int: (CelInt) -> Quantity, name = "quantity")?;
    add_overload!(env, fn of_double: (CelDouble) -> Result<Quantity>, name = "quantity")?;
    add_overload!(env, fn is_quantity: (CelString) -> CelBool)?;
    add_overload!(env, fn string: (Quantity) -> CelString)?;
    // Kubernetes documents a method, and has a function.
    add_overload!(env, fn sign: (Quantity) -> CelInt)?;
    add_member_overload!(env, fn sign: (Quantity) -> CelInt)?;
    add_member_overload!(env, fn is_integer: (Quantity) -> CelBool)?;
    add_member_overload!(env, fn as_integer: (Quantity) -> Result<CelInt>)?;
    add_member_overload!(env, fn as_approximate_float: (Quantity) -> CelDouble)?;
    add_member_overload!(env, fn compare_to: (Quantity, Quantity) -> CelInt)?;
    add_member_overload!(env, fn is_greater_than: (Quantity, Quantity) -> CelBool)?;
    add_member_overload!(env, fn is_less_than: (Quantity, Quantity) -> CelBool)?;
    add_member_overload!(env, fn sum: (Quantity, Quantity) -> Quantity, name = "add")?;
    add_member_overload!(env, fn sum_with_int: (Quantity, CelInt) -> Quantity, name = "add")?;
    add_member_overload!(env, fn difference: (Quantity, Quantity) -> Quantity, name = "sub")?;
    add_member_overload!(env, fn difference_from_int: (Quantity, CelInt) -> Quantity, name = "sub")
}

fn quantity(text: &CelString<'_>) -> Outcome<Quantity> {
    text.inner().parse().map_err(failure)
}

/// A patch may write `cpu: 1`. The API server makes that a string before a policy sees it, and we do not.
fn of_int(number: &CelInt) -> Quantity {
    Quantity::from(*number.inner())
}

fn of_double(number: &CelDouble) -> Outcome<Quantity> {
    number.inner().to_string().parse().map_err(failure)
}

fn is_quantity(text: &CelString<'_>) -> CelBool {
    quantity(text).is_ok().into()
}

fn string(amount: &Quantity) -> CelString<'static> {
    text(amount.to_string())
}

fn sign(amount: &Quantity) -> CelInt {
    compare_to(amount, &Quantity::from(0))
}

fn is_integer(amount: &Quantity) -> CelBool {
    amount.as_integer().is_some().into()
}

fn as_integer(amount: &Quantity) -> Outcome<CelInt> {
    let inexact = || failure(format!("the quantity {amount} is not kept as an integer; use `asApproximateFloat()`"));
    amount.as_integer().map(CelInt::from).ok_or_else(inexact)
}

fn as_approximate_float(amount: &Quantity) -> CelDouble {
    amount.as_float().into()
}

fn compare_to(amount: &Quantity, other: &Quantity) -> CelInt {
    (amount.compare(other) as i64).into()
}

fn is_greater_than(amount: &Quantity, other: &Quantity) -> CelBool {
    amount.compare(other).is_gt().into()
}

fn is_less_than(amount: &Quantity, other: &Quantity) -> CelBool {
    amount.compare(other).is_lt().into()
}

fn sum(amount: &Quantity, other: &Quantity) -> Quantity {
    amount.plus(other)
}

fn sum_with_int(amount: &Quantity, other: &CelInt) -> Quantity {
    amount.plus(&of_int(other))
}

fn difference(amount: &Quantity, other: &Quantity) -> Quantity {
    amount.plus(&other.negated())
}

fn difference_from_int(amount: &Quantity, other: &CelInt) -> Quantity {
    difference(amount, &of_int(other))
}
