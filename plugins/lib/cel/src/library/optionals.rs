//! What the `cel` crate lacks of cel-go's optional values.

use cel::{
    Env,
    common::{
        types::{CelBool, CelList, CelOptional, DYN_TYPE, LIST_TYPE},
        value::{CowVal, Val},
    },
};

use super::call::{Added, Arguments, Outcome, add_method, failure, items};

/// `or` and `orValue` are rewritten to these two, which take plain values too.
pub(crate) const IS_NONE: &str = "@isNone";
pub(crate) const UNWRAPPED: &str = "@unwrapped";

pub(super) fn add(env: &mut Env) -> Added {
    env.add_overload(IS_NONE, IS_NONE, vec![DYN_TYPE], is_none)?;
    env.add_overload(UNWRAPPED, UNWRAPPED, vec![DYN_TYPE], unwrapped)?;
    env.add_overload("optional.unwrap", "optional.unwrap", vec![LIST_TYPE], present_items)?;
    add_method(env, "unwrapOpt", [LIST_TYPE], present_items)?;
    add_method(env, "first", [LIST_TYPE], |list| Ok(optional(items(list[0].as_ref()).first().map(AsRef::as_ref))))?;
    add_method(env, "last", [LIST_TYPE], |list| Ok(optional(items(list[0].as_ref()).last().map(AsRef::as_ref))))
}

fn optional<'b, 'v>(value: Option<&(dyn Val + 'v)>) -> CowVal<'b, 'v> {
    CowVal::owned(CelOptional::from(value.map(Val::clone_as_boxed)))
}

fn is_none<'b, 'v>(arguments: Arguments<'b, 'v>) -> Outcome<CowVal<'b, 'v>> {
    let optional = arguments[0].downcast_ref::<CelOptional<'v>>();
    Ok(CowVal::owned(CelBool::from(optional.is_some_and(|optional| optional.option().is_none()))))
}

fn unwrapped<'b, 'v>(mut arguments: Arguments<'b, 'v>) -> Outcome<CowVal<'b, 'v>> {
    let value = arguments.remove(0);
    match value.downcast_ref::<CelOptional<'v>>().and_then(CelOptional::option) {
        Some(inner) => Ok(CowVal::Owned(inner.clone_as_boxed())),
        None => Ok(value),
    }
}

fn present_items<'b, 'v>(arguments: Arguments<'b, 'v>) -> Outcome<CowVal<'b, 'v>> {
    let mut present = Vec::new();
    for item in items(arguments[0].as_ref()) {
        let optional = item.downcast_ref::<CelOptional<'v>>().ok_or_else(|| failure("an item is no optional"))?;
        present.extend(optional.option().map(Val::clone_as_boxed));
    }
    Ok(CowVal::owned(CelList::from(present)))
}
