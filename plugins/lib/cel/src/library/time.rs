//! Where the `cel` crate reads times in another way than Kubernetes. Calls are rewritten to go through these.

use cel::{
    Env,
    common::{
        types::{CelString, CelTimestamp, DYN_TYPE},
        value::CowVal,
    },
};

use super::call::{Added, Arguments, Outcome, text};

/// `getHours()` and the like count in UTC unless they are given a zone, whatever offset the time was written with.
pub(crate) const IN_UTC: &str = "@inUtc";
/// A duration may spell microseconds with a Greek letter.
pub(crate) const IN_ASCII: &str = "@inAscii";

pub(super) fn add(env: &mut Env) -> Added {
    env.add_overload(IN_UTC, IN_UTC, vec![DYN_TYPE], in_utc)?;
    env.add_overload(IN_ASCII, IN_ASCII, vec![DYN_TYPE], in_ascii)
}

fn in_utc<'b, 'v>(mut arguments: Arguments<'b, 'v>) -> Outcome<CowVal<'b, 'v>> {
    let value = arguments.remove(0);
    let time = value.downcast_ref::<CelTimestamp>().map(|time| time.inner().to_utc().fixed_offset());
    Ok(time.map_or(value, |time| CowVal::owned(CelTimestamp::from(time))))
}

fn in_ascii<'b, 'v>(mut arguments: Arguments<'b, 'v>) -> Outcome<CowVal<'b, 'v>> {
    let value = arguments.remove(0);
    let ascii = value.downcast_ref::<CelString<'v>>().map(|written| written.inner().replace(['µ', 'μ'], "u"));
    Ok(ascii.map_or(value, |ascii| CowVal::owned(text(ascii))))
}
