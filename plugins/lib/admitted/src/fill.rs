//! Edits that never panic, whatever shape an earlier step has given a resource.

use fnsmith_sdk::Value;

/// The stand-in for every uid.
pub(crate) const UID: &str = "00000000-0000-0000-0000-000000000000";

/// Sets what `target` lacks of `defaults`, at any depth.
pub(crate) fn fill(target: &mut Value, defaults: Value) {
    let (Value::Object(fields), Value::Object(defaults)) = (target, defaults) else { return };
    for (key, default) in defaults.into_iter().filter(|(_, default)| !default.is_null()) {
        match fields.get_mut(&key) {
            Some(value) => fill(value, default),
            None => drop(fields.insert(key, default)),
        }
    }
}

/// The items of the list at `pointer`, if there is one.
pub(crate) fn each<'a>(value: &'a mut Value, pointer: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    value.pointer_mut(pointer).and_then(Value::as_array_mut).into_iter().flatten()
}

pub(crate) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Adds `item` to the list at `key`, which it makes if need be.
pub(crate) fn push(parent: &mut Value, key: &str, item: Value) {
    if let Some(fields) = parent.as_object_mut() {
        fnsmith_sdk::list(fields.entry(key).or_insert(Value::Null)).push(item);
    }
}

/// Calls `visit` on each container and init container of a pod's spec.
pub(crate) fn for_containers(pod: &mut Value, mut visit: impl FnMut(&mut Value)) {
    for list in ["/containers", "/initContainers"] {
        each(pod, list).for_each(&mut visit);
    }
}
