//! Between JSON and the engine's values. Boa's own conversion rounds large integers, and turns a `Map` or `NaN`
//! into something else in silence.

use boa_engine::{
    Context, JsBigInt, JsError, JsObject, JsResult, JsString, JsValue, JsVariant, js_error, js_string,
    object::builtins::JsArray,
    property::{PropertyDescriptor, PropertyKey},
};
use fnsmith_sdk::{Value, field};
use serde_json::{Map, Number};

/// Beyond it, a JavaScript number is no longer exact.
const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;
/// Far deeper than any manifest. An object that holds itself reaches it.
const MAX_DEPTH: usize = 100;

pub(super) fn to_js(value: &Value, context: &mut Context) -> JsValue {
    match value {
        Value::Null => JsValue::null(),
        Value::Bool(value) => (*value).into(),
        Value::Number(number) => match number.as_i128() {
            Some(large) if large.unsigned_abs() > MAX_SAFE_INTEGER.into() => JsBigInt::from(large).into(),
            _ => number.as_f64().unwrap_or(f64::NAN).into(),
        },
        Value::String(text) => JsString::from(text.as_str()).into(),
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(|item| to_js(item, context)).collect();
            JsArray::from_iter(items, context).into()
        }
        Value::Object(fields) => {
            let object = JsObject::with_object_proto(context.intrinsics());
            for (key, value) in fields {
                let plain = PropertyDescriptor::builder().writable(true).enumerable(true).configurable(true);
                object.insert_property(JsString::from(key.as_str()), plain.value(to_js(value, context)));
            }
            object.into()
        }
    }
}

/// As in `JSON.stringify`, a field that is `undefined` is left out.
pub(super) fn from_js(value: &JsValue, context: &mut Context) -> JsResult<Value> {
    read(value, 0, context).map_err(|unfit| match unfit {
        Unfit::Thrown(error) => error,
        Unfit::TooDeep => js_error!(TypeError: "an object holds itself, or is nested over {} deep", MAX_DEPTH),
        Unfit::NoJson { what, way } => {
            let path = way.iter().rev().fold(String::new(), |path, key| match key {
                PropertyKey::Index(index) => format!("{path}[{}]", index.get()),
                key => field(&path, &key.to_string()),
            });
            let subject = if path.is_empty() { "the value".into() } else { format!("`{path}`") };
            js_error!(TypeError: "{} is {}, which JSON cannot hold", subject, what)
        }
    })
}

enum Unfit {
    Thrown(JsError),
    TooDeep,
    /// `way` leads from the value up to the root.
    NoJson {
        what: String,
        way: Vec<PropertyKey>,
    },
}

impl From<JsError> for Unfit {
    fn from(error: JsError) -> Self {
        Self::Thrown(error)
    }
}

impl Unfit {
    fn no_json(what: impl Into<String>) -> Self {
        Self::NoJson { what: what.into(), way: Vec::new() }
    }

    fn under(mut self, key: impl Into<PropertyKey>) -> Self {
        if let Self::NoJson { way, .. } = &mut self {
            way.push(key.into());
        }
        self
    }
}

fn read(value: &JsValue, depth: usize, context: &mut Context) -> Result<Value, Unfit> {
    let number =
        |number: Option<Number>| number.map(Value::from).ok_or_else(|| Unfit::no_json(value.display().to_string()));
    match value.variant() {
        JsVariant::Null | JsVariant::Undefined => Ok(Value::Null),
        JsVariant::Boolean(value) => Ok(value.into()),
        JsVariant::String(text) => Ok(text.to_std_string_lossy().into()),
        JsVariant::Integer32(small) => Ok(small.into()),
        JsVariant::Float64(whole) if whole.fract() == 0.0 && whole.abs() < i64::MAX as f64 => Ok((whole as i64).into()),
        JsVariant::Float64(fraction) => number(Number::from_f64(fraction)),
        JsVariant::BigInt(large) => number(Number::from_i128(large.to_i128())),
        JsVariant::Symbol(_) => Err(Unfit::no_json("a symbol")),
        JsVariant::Object(_) if depth > MAX_DEPTH => Err(Unfit::TooDeep),
        JsVariant::Object(list) if list.is_array() => {
            let is_name = |key: &PropertyKey| matches!(key, PropertyKey::String(name) if name != "length");
            // What `match` gives has names too, but those are the engine's.
            let is_match = list.has_own_property(js_string!("input"), context)?;
            if let Some(name) = list.own_property_keys(context)?.into_iter().find(is_name).filter(|_| !is_match) {
                return Err(Unfit::no_json(format!("a list with the key `{name}`")));
            }
            let list = JsArray::from_object(list)?;
            let indexes = 0..list.length(context)?;
            indexes
                .map(|index| read(&list.get(index, context)?, depth + 1, context).map_err(|unfit| unfit.under(index)))
                .collect()
        }
        JsVariant::Object(object) if object.is_ordinary() => read_fields(&object, depth, context),
        JsVariant::Object(other) => {
            let class = other.get(js_string!("constructor"), context)?.as_object();
            let name = class.map(|class| class.get(js_string!("name"), context)).transpose()?;
            let name = name.and_then(|name| name.as_string()).unwrap_or(js_string!("special object"));
            Err(Unfit::no_json(format!("a {}", name.to_std_string_lossy())))
        }
    }
}

fn read_fields(object: &JsObject, depth: usize, context: &mut Context) -> Result<Value, Unfit> {
    let mut fields = Map::new();
    for key in object.own_property_keys(context)? {
        let value = object.get(key.clone(), context)?;
        let name = match &key {
            _ if value.is_undefined() => continue,
            PropertyKey::String(name) => name.to_std_string_lossy(),
            PropertyKey::Index(index) => index.get().to_string(),
            PropertyKey::Symbol(_) => continue,
        };
        fields.insert(name, read(&value, depth + 1, context).map_err(|unfit| unfit.under(key))?);
    }
    Ok(fields.into())
}
