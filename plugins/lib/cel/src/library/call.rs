//! What the functions in this folder share.

use cel::{
    DeclarationError, Env, ExecutionError,
    common::{
        functions::Function,
        types::{CelList, CelString, Type},
        value::{CowVal, Val},
    },
};

pub(super) type Added = Result<(), DeclarationError>;
pub(super) type Outcome<T> = Result<T, ExecutionError>;
pub(super) type Arguments<'b, 'v> = Vec<CowVal<'b, 'v>>;

pub(super) fn failure(message: impl ToString) -> ExecutionError {
    ExecutionError::function_error("", message)
}

/// Adds a method that takes its arguments as they are. The first of `types` is its receiver's.
pub(super) fn add_method(env: &mut Env, name: &str, types: impl Into<Vec<Type>>, function: Function) -> Added {
    let mut types = types.into();
    let receiver = types.remove(0);
    let id = format!("{}.{name}/{}", receiver.name(), types.len());
    env.add_member_overload(name, &id, receiver, types, function)
}

pub(super) fn items<'b, 'v>(list: &'b (dyn Val + 'v)) -> &'b [Box<dyn Val + 'v>] {
    list.downcast_ref::<CelList<'v>>().map_or(&[], CelList::inner)
}

pub(super) fn text(text: impl Into<String>) -> CelString<'static> {
    CelString::from(text.into())
}

pub(super) fn texts<T: Into<String>>(texts: impl IntoIterator<Item = T>) -> CelList<'static> {
    let items = texts.into_iter().map(|item| Box::new(text(item)) as Box<dyn Val>);
    CelList::from(items.collect::<Vec<_>>())
}
