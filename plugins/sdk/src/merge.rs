use serde_json::{Map, Value};

/// The field by which Kubernetes tells apart the items of the list named `list`, if it has one.
/// `item` is any of them: a container's ports and a Service's have different keys.
pub fn merge_key(list: &str, item: &Value) -> Option<&'static str> {
    let key = match list {
        "containers"
        | "initContainers"
        | "ephemeralContainers"
        | "env"
        | "volumes"
        | "imagePullSecrets"
        | "resourceClaims"
        | "schedulingGates"
        | "claims" => "name",
        "volumeMounts" => "mountPath",
        "volumeDevices" => "devicePath",
        "hostAliases" => "ip",
        "topologySpreadConstraints" => "topologyKey",
        "ownerReferences" => "uid",
        "ports" if item.get("containerPort").is_some() => "containerPort",
        "ports" => "port",
        _ => return None,
    };
    item.get(key).map(|_| key)
}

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
/// Maps merge by key and `null` removes one. Lists with a [`merge_key`] merge item by item, and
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
        let position = match merge_key(name, item) {
            Some(key) => target.iter().position(|other| other[key] == item[key] && same_protocol(other, item)),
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

fn same_protocol(a: &Value, b: &Value) -> bool {
    a["protocol"].as_str().unwrap_or("TCP") == b["protocol"].as_str().unwrap_or("TCP")
}

#[cfg(test)]
mod tests {
    use super::merge;
    use serde_json::{Value, json};

    fn merged(mut target: Value, patch: Value) -> Value {
        merge(&mut target, &patch);
        let once = target.clone();
        merge(&mut target, &patch);
        assert_eq!(once, target, "merging twice must change nothing more");
        target
    }

    #[test]
    fn keyed_items_keep_their_place() {
        assert_eq!(
            merged(
                json!({"containers": [{"name": "fn", "image": "a"}]}),
                json!({"containers": [{"name": "side", "image": "b"}, {"name": "fn", "tty": true}]})
            ),
            json!({"containers": [{"name": "fn", "image": "a", "tty": true}, {"name": "side", "image": "b"}]})
        );
    }

    #[test]
    fn tolerations_add_up_and_args_are_replaced() {
        assert_eq!(
            merged(
                json!({"tolerations": [{"key": "a"}], "args": ["1", "2"]}),
                json!({"tolerations": [{"key": "b"}], "args": ["3", "3"]})
            ),
            json!({"tolerations": [{"key": "a"}, {"key": "b"}], "args": ["3", "3"]})
        );
    }

    #[test]
    fn directives_delete_and_replace() {
        assert_eq!(
            merged(
                json!({"env": [{"name": "A"}, {"name": "B"}], "volumes": [{"name": "v"}], "m": {"a": 1}}),
                json!({
                    "env": [{"name": "A", "$patch": "delete"}],
                    "volumes": [{"$patch": "replace"}, {"name": "w"}],
                    "m": {"$patch": "replace", "b": 2},
                })
            ),
            json!({"env": [{"name": "B"}], "volumes": [{"name": "w"}], "m": {"b": 2}})
        );
    }

    #[test]
    fn one_alternative_displaces_the_other() {
        assert_eq!(
            merged(
                json!({"livenessProbe": {"httpGet": {}, "periodSeconds": 2}, "env": [{"name": "A", "value": "1"}]}),
                json!({"livenessProbe": {"exec": {}}, "env": [{"name": "A", "valueFrom": {}}]})
            ),
            json!({"livenessProbe": {"exec": {}, "periodSeconds": 2}, "env": [{"name": "A", "valueFrom": {}}]})
        );
    }
}
