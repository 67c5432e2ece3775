//! Kubernetes's functions on lists.

use std::cmp::Ordering;

use cel::{
    Env,
    common::{
        types::{CelBool, CelInt, DYN_TYPE, Kind, LIST_TYPE},
        value::{CowVal, Val},
    },
};

use super::call::{Added, Arguments, Outcome, add_method, failure, items};

pub(super) fn add(env: &mut Env) -> Added {
    add_method(env, "isSorted", [LIST_TYPE], is_sorted)?;
    add_method(env, "sum", [LIST_TYPE], sum)?;
    add_method(env, "min", [LIST_TYPE], |list| extreme(&list, Ordering::Less))?;
    add_method(env, "max", [LIST_TYPE], |list| extreme(&list, Ordering::Greater))?;
    add_method(env, "indexOf", [LIST_TYPE, DYN_TYPE], |arguments| Ok(index(places(&arguments).first())))?;
    add_method(env, "lastIndexOf", [LIST_TYPE, DYN_TYPE], |arguments| Ok(index(places(&arguments).last())))
}

fn compare(left: &dyn Val, right: &dyn Val) -> Outcome<Ordering> {
    let unordered = || failure(format!("items of the type `{}` have no order", left.get_type().name()));
    left.as_comparer().ok_or_else(unordered)?.compare(right)
}

fn is_sorted<'b, 'v>(arguments: Arguments<'b, 'v>) -> Outcome<CowVal<'b, 'v>> {
    for pair in items(arguments[0].as_ref()).windows(2) {
        if compare(pair[0].as_ref(), pair[1].as_ref())?.is_gt() {
            return Ok(CowVal::owned(CelBool::from(false)));
        }
    }
    Ok(CowVal::owned(CelBool::from(true)))
}

fn sum<'b, 'v>(arguments: Arguments<'b, 'v>) -> Outcome<CowVal<'b, 'v>> {
    let Some((first, others)) = items(arguments[0].as_ref()).split_first() else {
        return Ok(CowVal::owned(CelInt::from(0)));
    };
    let no_number = || failure(format!("items of the type `{}` have no sum", first.get_type().name()));
    if !matches!(first.get_type().kind(), Kind::Int | Kind::UInt | Kind::Double | Kind::Duration) {
        return Err(no_number());
    }
    let mut total = first.clone_as_boxed();
    for item in others {
        total = total.as_adder().ok_or_else(no_number)?.add(item.as_ref())?.into_owned();
    }
    Ok(CowVal::Owned(total))
}

/// The first item that no other goes beyond in this `direction`.
fn extreme<'b, 'v>(arguments: &Arguments<'b, 'v>, direction: Ordering) -> Outcome<CowVal<'b, 'v>> {
    let items = items(arguments[0].as_ref());
    let mut best = items.first().ok_or_else(|| failure("an empty list has no least or greatest item"))?;
    for item in items {
        if compare(item.as_ref(), best.as_ref())? == direction {
            best = item;
        }
    }
    Ok(CowVal::Owned(best.clone_as_boxed()))
}

/// Where the list has the item.
fn places(arguments: &Arguments<'_, '_>) -> Vec<i64> {
    let numbered = (0..).zip(items(arguments[0].as_ref()));
    numbered.filter(|(_, item)| item.equals(arguments[1].as_ref())).map(|(place, _)| place).collect()
}

fn index<'b, 'v>(place: Option<&i64>) -> CowVal<'b, 'v> {
    CowVal::owned(CelInt::from(place.copied().unwrap_or(-1)))
}
