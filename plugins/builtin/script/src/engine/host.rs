//! The prelude's `host`: lookups, the log and copies.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

use boa_engine::{
    Context, JsArgs, JsObject, JsResult, JsValue, NativeFunction, js_error, js_string, object::ObjectInitializer,
};
use fnsmith_sdk::{Lookup, Reader};

use super::json;

type Answers = BTreeMap<[String; 4], fnsmith_sdk::Result<Lookup>>;

/// Starts the message of a lookup that was denied.
pub(super) const DENIED: &str = "the lookup was denied: ";

#[derive(Clone)]
pub(super) struct Host {
    reader: Option<Reader>,
    /// The sandbox counts lookups, so a repeated run must not ask again.
    answers: Rc<RefCell<Answers>>,
    is_repeat: bool,
}

impl Host {
    pub(super) fn new(reader: Option<Reader>) -> Self {
        Self { reader, answers: Rc::default(), is_repeat: false }
    }

    /// For a second run, which prints nothing.
    pub(super) fn for_repeat(&self) -> Self {
        Self { is_repeat: true, ..self.clone() }
    }

    fn lookup(&self, wanted: [String; 4]) -> Option<fnsmith_sdk::Result<Lookup>> {
        let reader = self.reader.as_ref()?;
        let ask =
            |[api_version, kind, namespace, name]: &[String; 4]| reader.lookup(api_version, kind, namespace, name);
        Some(self.answers.borrow_mut().entry(wanted).or_insert_with_key(ask).clone())
    }
}

pub(super) fn object(context: &mut Context) -> JsObject {
    ObjectInitializer::new(context)
        .function(NativeFunction::from_fn_ptr(lookup), js_string!("lookup"), 4)
        .function(NativeFunction::from_fn_ptr(print), js_string!("print"), 1)
        .function(NativeFunction::from_fn_ptr(copy), js_string!("copy"), 1)
        .build()
}

fn text(arguments: &[JsValue], index: usize) -> String {
    arguments.get_or_undefined(index).as_string().map(|text| text.to_std_string_lossy()).unwrap_or_default()
}

fn lookup(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let wanted = std::array::from_fn(|index| text(arguments, index));
    match context.get_data::<Host>().and_then(|host| host.lookup(wanted)) {
        Some(Ok(Lookup::Found(object))) => Ok(json::to_js(&object, context)),
        Some(Ok(Lookup::Absent)) => Ok(JsValue::null()),
        Some(Ok(Lookup::Unknown)) | None => Ok(JsValue::undefined()),
        Some(Err(denial)) => Err(js_error!(Error: "{}{}", DENIED, denial.message)),
    }
}

fn print(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    if context.get_data::<Host>().is_some_and(|host| !host.is_repeat) {
        eprintln!("{}", text(arguments, 0));
    }
    Ok(JsValue::undefined())
}

fn copy(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    match arguments.get_or_undefined(0) {
        object if object.is_object() => Ok(json::to_js(&json::from_js(object, context)?, context)),
        plain => Ok(plain.clone()),
    }
}
