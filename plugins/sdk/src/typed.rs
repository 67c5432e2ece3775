//! Edits an object through a type that may not know all its fields.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{ItemId, OrRefuse, Result, parse};

/// Reads `object` as a `T`, such as a type of `k8s-openapi`, and writes back what `change` changes.
/// Fields that `T` does not have stay as they are.
///
/// ```
/// use fnsmith_sdk::{edit, json};
/// use k8s_openapi::api::core::v1::PodSpec;
///
/// let mut pod_spec = json!({"containers": [{"name": "echo", "fieldOfTomorrow": true}]});
/// edit(&mut pod_spec, |pod: &mut PodSpec| {
///     pod.containers[0].working_dir = Some("/app".into());
///     Ok(())
/// })?;
/// assert_eq!(pod_spec["containers"][0], json!({"name": "echo", "workingDir": "/app", "fieldOfTomorrow": true}));
/// # Ok::<(), fnsmith_sdk::Diagnostic>(())
/// ```
pub fn edit<T: DeserializeOwned + Serialize>(
    object: &mut Value,
    change: impl FnOnce(&mut T) -> Result<()>,
) -> Result<()> {
    let write = |typed: &T| serde_json::to_value(typed).or_refuse("the edited object is no JSON");
    // A diagnostic's field is one of the Function, so the path goes into the message.
    let mut typed = parse(object, "").or_refuse(format_args!("the object is no `{}`", std::any::type_name::<T>()))?;
    let before = write(&typed)?;
    change(&mut typed)?;
    carry_over("", object, &before, write(&typed)?);
    Ok(())
}

/// Does to `whole` what turned `before`, the part of it that the type knows, into `after`. `key` is its name.
fn carry_over(key: &str, whole: &mut Value, before: &Value, after: Value) {
    match (whole, before, after) {
        (_, before, after) if *before == after => {}
        (Value::Object(whole), Value::Object(before), Value::Object(after)) => {
            whole.retain(|key, _| after.contains_key(key) || !before.contains_key(key));
            for (key, after) in after {
                let before = before.get(&key).unwrap_or(&Value::Null);
                if *before != after {
                    carry_over(&key, whole.entry(&key).or_insert(Value::Null), before, after);
                }
            }
        }
        (Value::Array(whole), Value::Array(before), Value::Array(after)) if whole.len() == before.len() => {
            let origins = origins(key, before, &after);
            let items = after.into_iter().zip(origins).map(|(after, origin)| {
                let Some(index) = origin else { return after };
                let mut item = whole[index].take();
                carry_over("", &mut item, &before[index], after);
                item
            });
            *whole = items.collect();
        }
        (whole, _, after) => *whole = after,
    }
}

/// For each item of `after`, the index in `before` of the item that it was.
fn origins(list: &str, before: &[Value], after: &[Value]) -> Vec<Option<usize>> {
    let id = |item| ItemId::of(list, item);
    let is_equal = |old: usize, new: usize| before[old] == after[new];
    let has_same_id = |old: usize, new: usize| id(&before[old]).is_some_and(|old| Some(old) == id(&after[new]));
    let has_same_place =
        |old: usize, new: usize| old == new && before.len() == after.len() && id(&before[old]).is_none();
    let mut origins = vec![None; after.len()];
    for is_same in [&is_equal as &dyn Fn(usize, usize) -> bool, &has_same_id, &has_same_place] {
        for new in 0..after.len() {
            if origins[new].is_none() {
                origins[new] = (0..before.len()).find(|old| is_same(*old, new) && !origins.contains(&Some(*old)));
            }
        }
    }
    origins
}
