use serde_json::{Map, Value};

use crate::item::{ItemId, merge_key};

/// The list in `slot`, which is made if it is missing.
///
/// ```
/// use fnsmith_sdk::{json, list};
///
/// let mut pod = json!({});
/// list(&mut pod["tolerations"]).push(json!({"key": "spot"}));
/// assert_eq!(pod, json!({"tolerations": [{"key": "spot"}]}));
/// ```
pub fn list(slot: &mut Value) -> &mut Vec<Value> {
    match slot {
        Value::Array(items) => items,
        _ => {
            *slot = Value::Array(Vec::new());
            list(slot)
        }
    }
}

/// Merges `patch` into `target`, much as `kubectl patch` does.
///
/// Maps merge by key and `null` removes one. Lists whose items have an [`ItemId`] merge item by item, and
/// new items go last. Tolerations are added unless already there; other lists are replaced.
/// `$patch: delete` removes a list item, and `$patch: replace` replaces a map or, as an item of
/// its own, a list.
///
/// ```
/// use fnsmith_sdk::{json, merge};
///
/// let mut container = json!({"env": [{"name": "A", "value": "1"}], "args": ["x"]});
/// merge(&mut container, &json!({"env": [{"name": "B", "value": "2"}], "args": null}));
/// assert_eq!(container, json!({"env": [{"name": "A", "value": "1"}, {"name": "B", "value": "2"}]}));
/// ```
pub fn merge(target: &mut Value, patch: &Value) {
    merge_field(target, patch, "");
}

const DIRECTIVE: &str = "$patch";

/// Fields of which the API server takes only one, so that setting one must remove the others.
fn alternatives(parent: &str) -> &'static [&'static str] {
    match parent {
        "env" => &["value", "valueFrom"],
        "livenessProbe" | "readinessProbe" | "startupProbe" => &["httpGet", "exec", "tcpSocket", "grpc"],
        _ => &[],
    }
}

fn merge_field(target: &mut Value, patch: &Value, name: &str) {
    match patch {
        Value::Object(fields) => {
            let mut merged = match target.take() {
                Value::Object(existing) if patch[DIRECTIVE] != "replace" => existing,
                _ => Map::new(),
            };
            let alternatives = alternatives(name);
            if alternatives.iter().any(|key| !patch[key].is_null()) {
                merged.retain(|key, _| !alternatives.contains(&key.as_str()) || fields.contains_key(key));
            }
            if name == "strategy" && patch["type"] == "Recreate" {
                merged.remove("rollingUpdate");
            }
            for (key, value) in fields.iter().filter(|(key, _)| *key != DIRECTIVE) {
                if value.is_null() || value.get(DIRECTIVE).is_some_and(|directive| directive == "delete") {
                    merged.remove(key);
                } else {
                    merge_field(merged.entry(key).or_insert(Value::Null), value, key);
                }
            }
            *target = Value::Object(merged);
        }
        Value::Array(items) => merge_list(list(target), items, name),
        scalar => *target = scalar.clone(),
    }
}

fn merge_list(target: &mut Vec<Value>, patch: &[Value], name: &str) {
    let is_marker = |item: &Value| item[DIRECTIVE] == "replace" && item.as_object().is_some_and(|m| m.len() == 1);
    let additive = matches!(name, "tolerations" | "envFrom");
    // An item that lacks its key is added too, so that the mistake is reported, not obeyed.
    let keyed = target.iter().chain(patch).any(|item| merge_key(name, item).is_some());
    if patch.iter().any(is_marker) || !(keyed || additive) {
        target.clear();
    }
    for item in patch.iter().filter(|item| !is_marker(item)) {
        let mut fresh = Value::Null;
        merge_field(&mut fresh, item, name);
        let position = match ItemId::of(name, item) {
            Some(id) => target.iter().position(|other| ItemId::of(name, other).is_some_and(|other| id.selects(other))),
            None if additive => target.iter().position(|other| *other == fresh),
            None => None,
        };
        match (position, item[DIRECTIVE] == "delete") {
            (Some(index), true) => drop(target.remove(index)),
            (Some(index), false) => merge_field(&mut target[index], item, name),
            (None, true) => {}
            (None, false) => target.push(fresh),
        }
    }
}

#[cfg(test)]
mod tests;
