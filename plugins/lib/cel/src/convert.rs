//! Between JSON and CEL values.

use std::collections::HashMap;

use cel::{
    ExecutionError,
    common::{
        types::{CelBool, CelDouble, CelInt, CelList, CelMap, CelMapKey, CelNull, CelOptional, CelString, CelUInt},
        value::Val,
    },
};
use fnsmith_sdk::Value;

use crate::usage::{ITEMS, Usage};

pub(crate) type Boxed = Box<dyn Val>;

/// What becomes of a field that is null.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Nulls {
    Kept,
    /// For resources in the making, from which the host drops them in the end.
    Dropped,
}

impl Nulls {
    fn admits(self, field: &Value) -> bool {
        self == Self::Kept || !field.is_null()
    }
}

/// Only what `usage` reaches.
pub(crate) fn used(value: &Value, usage: &Usage, nulls: Nulls) -> Boxed {
    match value {
        Value::Array(items) => used_items(items, usage, nulls),
        // A loop over a map sees all its keys.
        Value::Object(fields) if !usage.whole && !usage.parts.contains_key(ITEMS) => {
            let field = |key: &String| fields.get(key).filter(|field| nulls.admits(field));
            map(usage.parts.iter().filter_map(|(key, inner)| Some((key, used(field(key)?, inner, nulls)))))
        }
        whole => to_cel(whole, nulls),
    }
}

pub(crate) fn used_items<'a>(items: impl IntoIterator<Item = &'a Value>, usage: &Usage, nulls: Nulls) -> Boxed {
    let inner = usage.parts.get(ITEMS).filter(|_| !usage.whole);
    list(items.into_iter().map(|item| inner.map_or_else(|| to_cel(item, nulls), |inner| used(item, inner, nulls))))
}

/// Whole numbers become `int`, as in Kubernetes's CEL.
pub(crate) fn to_cel(value: &Value, nulls: Nulls) -> Boxed {
    match value {
        Value::Null => Box::new(CelNull),
        Value::Bool(flag) => Box::new(CelBool::from(*flag)),
        Value::Number(number) => match number.as_i64() {
            Some(whole) => Box::new(CelInt::from(whole)),
            None => Box::new(CelDouble::from(number.as_f64().unwrap_or_default())),
        },
        Value::String(text) => Box::new(CelString::from(text.clone())),
        Value::Array(items) => list(items.iter().map(|item| to_cel(item, nulls))),
        Value::Object(fields) => {
            let fields = fields.iter().filter(|(_, field)| nulls.admits(field));
            map(fields.map(|(key, field)| (key, to_cel(field, nulls))))
        }
    }
}

fn list(items: impl Iterator<Item = Boxed>) -> Boxed {
    Box::new(CelList::from(items.collect::<Vec<_>>()))
}

fn map<'a>(entries: impl Iterator<Item = (&'a String, Boxed)>) -> Boxed {
    let entries = entries.map(|(key, value)| (CelMapKey::from(key.clone()), value));
    Box::new(CelMap::from(entries.collect::<HashMap<_, _>>()))
}

/// An optional stands for its value. One that has none gives `None`, and is left out of a list or map.
pub(crate) fn to_json(value: &dyn Val) -> Result<Option<Value>, ExecutionError> {
    if let Some(optional) = value.downcast_ref::<CelOptional<'_>>() {
        return optional.option().map_or(Ok(None), to_json);
    }
    if let Some(items) = value.downcast_ref::<CelList<'_>>() {
        let items = items.inner().iter().filter_map(|item| to_json(item.as_ref()).transpose());
        return items.collect::<Result<_, _>>().map(Some);
    }
    let Some(entries) = value.downcast_ref::<CelMap<'_>>() else {
        return scalar(value).map(Some).ok_or_else(|| no_json(value));
    };
    let mut fields = serde_json::Map::new();
    for (key, value) in entries.inner() {
        let key = key.inner().downcast_ref::<CelString<'_>>().ok_or_else(|| no_json(entries))?;
        fields.extend(to_json(value.as_ref())?.map(|value| (key.inner().into(), value)));
    }
    Ok(Some(fields.into()))
}

fn scalar(value: &dyn Val) -> Option<Value> {
    let null = || value.downcast_ref::<CelNull>().map(|_| Value::Null);
    let flag = || value.downcast_ref::<CelBool>().map(|flag| Value::from(*flag.inner()));
    let int = || value.downcast_ref::<CelInt>().map(|number| Value::from(*number.inner()));
    let uint = || value.downcast_ref::<CelUInt>().map(|number| Value::from(*number.inner()));
    let double = || serde_json::Number::from_f64(*value.downcast_ref::<CelDouble>()?.inner()).map(Value::from);
    let text = || value.downcast_ref::<CelString<'_>>().map(|text| Value::from(text.inner()));
    let quantity = || value.downcast_ref::<crate::quantity::Quantity>().map(|amount| Value::from(amount.to_string()));
    text().or_else(flag).or_else(int).or_else(null).or_else(uint).or_else(double).or_else(quantity)
}

fn no_json(value: &dyn Val) -> ExecutionError {
    ExecutionError::function_error(
        "",
        format!("its value, of the type `{}`, has no JSON form", value.get_type().name()),
    )
}
