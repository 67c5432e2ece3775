//! `metadata.managedFields`: the server's record of who set which field.
//!
//! Each entry names a manager and holds a *field set*: a tree whose members are `f:KEY` for a field,
//! `k:{...}` or `v:...` for a list item, and `.` for the node itself. An empty set is a value owned whole.

use fnsmith_object::{
    Object, items,
    path::{Path, Segment},
    text,
};
use serde_json::{Map, Value, json};

use crate::marks::{APPLIED_ANNOTATION, FIELD_MANAGER};

/// What people change on purpose while a workload runs.
const THEIRS_TO_KEEP: [&[&str]; 5] = [
    &["f:spec", "f:replicas"],
    &["f:spec", "f:paused"],
    &["f:spec", "f:template", "f:metadata", "f:annotations", "f:kubectl.kubernetes.io/restartedAt"],
    &["f:metadata", "f:finalizers"],
    &["f:status"],
];

/// The managers, other than us, that wrote to the object itself and not to its status or scale.
pub(crate) fn other_managers(live: &Value) -> Vec<&str> {
    let of_object = live.managed_fields().iter().filter(|entry| entry["subresource"].is_null());
    of_object.map(|entry| text(&entry["manager"])).filter(|manager| *manager != FIELD_MANAGER).collect()
}

pub(crate) fn is_ours(entry: &Value) -> bool {
    entry["manager"] == FIELD_MANAGER && entry["operation"] == "Apply" && entry["subresource"].is_null()
}

pub(crate) fn ours(live: &Value) -> &Value {
    live.managed_fields().iter().find(|entry| is_ours(entry)).map_or(&Value::Null, |entry| &entry["fieldsV1"])
}

fn applied_key() -> String {
    format!("f:{APPLIED_ANNOTATION}")
}

/// False between absorbing and applying, when we own fields whose values are not ours.
pub(crate) fn apply_is_complete(live: &Value) -> bool {
    ours(live)["f:metadata"]["f:annotations"].get(applied_key()).is_some()
}

/// The list item that a `k:` or `v:` member of a field set stands for.
pub(crate) fn find_item<'a>(list: &'a Value, member: &str) -> Option<(usize, &'a Value)> {
    let wanted: Value = serde_json::from_str(member.get(2..)?).ok()?;
    items(list).iter().enumerate().find(|(_, item)| match (member.starts_with("k:"), wanted.as_object()) {
        // The server fills in the one key that has a default.
        (true, Some(keys)) => keys
            .iter()
            .all(|(key, value)| item.get(key).map_or(key == "protocol" && value == "TCP", |own| own == value)),
        _ => **item == wanted,
    })
}

/// Whether a field set holds `path` of `live`, or something below it.
pub(crate) fn holds(mut set: &Value, live: &Value, path: &Path) -> bool {
    let mut so_far = Path::default();
    for segment in &path.0 {
        let Some(members) = set.as_object().filter(|members| !members.is_empty()) else { return set.is_object() };
        let next = so_far.join(segment.clone());
        let member = match segment {
            Segment::Key(key) => members.get(&format!("f:{key}")),
            Segment::Item { .. } => members.iter().find_map(|(member, inner)| {
                (find_item(so_far.get(live)?, member)?.1 == next.get(live)?).then_some(inner)
            }),
        };
        (set, so_far) = (member.unwrap_or(&Value::Null), next);
    }
    set.is_object()
}

fn is_editor(entry: &Value, editors: &[String]) -> bool {
    let manager = text(&entry["manager"]);
    editors
        .iter()
        .any(|editor| editor.strip_suffix('*').map_or(manager == editor, |prefix| manager.starts_with(prefix)))
}

/// Whoever made the object: the old operator, or the tool that applied it.
fn is_creator(entry: &Value) -> bool {
    let fields = &entry["fieldsV1"];
    [&fields["f:metadata"]["f:ownerReferences"], &fields["f:spec"]["f:selector"], &fields["f:data"]["."]]
        .iter()
        .any(|field| field.is_object())
}

/// Another manager's field set, in two parts.
pub(crate) struct Division {
    pub(crate) taken: Value,
    pub(crate) kept: Value,
}

/// Which of another manager's fields we take. `None` if we take none.
pub(crate) fn divide(entry: &Value, live: &Value, editors: &[String], is_takeover: bool) -> Option<Division> {
    let eligible = !is_ours(entry) && entry["subresource"].is_null() && entry["apiVersion"] == live.api_version();
    let is_predecessor = is_takeover && is_creator(entry);
    if !eligible || !(is_predecessor || is_editor(entry, editors)) {
        return None;
    }
    let mut taken = entry["fieldsV1"].clone();
    let mut kept = json!({});
    // A label or annotation on the object itself restarts nothing, so an editor's stays.
    let own_marks: &[&[&str]] = if is_predecessor { &[] } else { &[&["f:metadata"]] };
    for path in THEIRS_TO_KEEP.iter().chain(own_marks) {
        if let Some(set) = cut(&mut taken, path) {
            union(path.iter().fold(&mut kept, |node, key| &mut node[key]), &set);
        }
    }
    taken.as_object().is_some_and(|members| !members.is_empty()).then_some(Division { taken, kept })
}

/// Removes a member, and the parents that only led to it: left empty, they would mean "all of this".
fn cut(set: &mut Value, path: &[&str]) -> Option<Value> {
    let (members, (first, rest)) = (set.as_object_mut()?, path.split_first()?);
    if rest.is_empty() {
        return members.remove(*first);
    }
    let removed = cut(members.get_mut(*first)?, rest)?;
    if members[*first].as_object().is_some_and(|inner| inner.keys().all(|key| key == ".")) {
        members.remove(*first);
    }
    Some(removed)
}

fn union(set: &mut Value, other: &Value) {
    if !set.is_object() {
        *set = Value::Object(Map::new());
    }
    for (member, inner) in other.as_object().into_iter().flatten() {
        union(&mut set[member], inner);
    }
}

/// The managedFields in which editors' fields have become ours, so that an apply removes them.
pub(crate) fn absorb(live: &Value, editors: &[String], is_takeover: bool) -> Option<Value> {
    let mut own = ours(live).clone();
    let mut others = Vec::new();
    let mut took_any = false;
    for entry in live.managed_fields().iter().filter(|entry| !is_ours(entry)) {
        let mut entry = entry.clone();
        if let Some(Division { taken, kept }) = divide(&entry, live, editors, is_takeover) {
            union(&mut own, &taken);
            entry["fieldsV1"] = kept;
            took_any = true;
        }
        if entry["fieldsV1"] != json!({}) {
            others.push(entry);
        }
    }
    // Should the apply never follow, `apply_is_complete` finds this missing.
    cut(&mut own, &["f:metadata", "f:annotations", &applied_key()]);
    others.push(json!({"manager": FIELD_MANAGER, "operation": "Apply", "apiVersion": live.api_version(), "fieldsType": "FieldsV1", "fieldsV1": own}));
    took_any.then(|| others.into())
}

/// The object less the fields that `managed_fields` gives to us alone: where an apply starts from.
pub fn without_our_fields(live: &Value, managed_fields: &Value) -> Value {
    let (mut own, mut others) = (Value::Null, Value::Null);
    for entry in items(managed_fields) {
        union(if is_ours(entry) { &mut own } else { &mut others }, &entry["fieldsV1"]);
    }
    let mut object = live.clone();
    strip(&mut object, &own, &others);
    object
}

fn strip(value: &mut Value, own: &Value, others: &Value) {
    for (member, inner) in own.as_object().into_iter().flatten() {
        let is_whole = others.get(member).is_none() && (inner.get(".").is_some() || *inner == json!({}));
        let index = find_item(value, member).map(|(index, _)| index);
        match (&mut *value, member.strip_prefix("f:"), index) {
            (Value::Object(fields), Some(key), _) if is_whole => drop(fields.remove(key)),
            (Value::Object(fields), Some(key), _) => {
                fields.get_mut(key).into_iter().for_each(|field| strip(field, inner, &others[member]))
            }
            (Value::Array(list), None, Some(index)) if is_whole => drop(list.remove(index)),
            (Value::Array(list), None, Some(index)) => strip(&mut list[index], inner, &others[member]),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        claim::editors,
        samples::{entry, managed},
    };

    fn fields_of<'a>(managed_fields: &'a Value, manager: &str) -> &'a Value {
        items(managed_fields)
            .iter()
            .find(|entry| entry["manager"] == manager)
            .map_or(&Value::Null, |entry| &entry["fieldsV1"])
    }

    fn edited_by(manager: &str, fields: Value) -> Value {
        managed(
            json!({"spec": {"extra": 1, "own": 1, "replicas": 5}}),
            json!({"f:spec": {"f:own": {}}}),
            &[entry(manager, fields)],
        )
    }

    #[test]
    fn an_editors_fields_become_ours_but_for_the_scale_and_its_own_labels() {
        let labels = json!({"f:labels": {"f:mine": {}}});
        let live =
            edited_by("kubectl-edit", json!({"f:metadata": labels, "f:spec": {"f:extra": {}, "f:replicas": {}}}));
        let absorbed = absorb(&live, &editors(&[]), false).unwrap();
        assert_eq!(fields_of(&absorbed, "fnsmith"), &json!({"f:spec": {"f:extra": {}, "f:own": {}}}));
        assert_eq!(fields_of(&absorbed, "kubectl-edit"), &json!({"f:metadata": labels, "f:spec": {"f:replicas": {}}}));
        assert_eq!(without_our_fields(&live, &absorbed)["spec"], json!({"replicas": 5}));
    }

    #[test]
    fn an_absorb_without_its_apply_is_noticed() {
        let mut live = edited_by("kubectl-edit", json!({"f:spec": {"f:extra": {}}}));
        assert!(apply_is_complete(&live));
        live["metadata"]["managedFields"] = absorb(&live, &editors(&[]), false).unwrap();
        assert!(!apply_is_complete(&live));
    }

    #[test]
    fn a_controllers_fields_are_taken_only_from_the_creator_in_a_takeover() {
        let injected = edited_by("injector", json!({"f:spec": {"f:extra": {}}}));
        assert_eq!(absorb(&injected, &editors(&[]), true), None);
        assert!(absorb(&injected, &editors(&["inject*".into()]), false).is_some());

        let created = edited_by("old-operator", json!({"f:spec": {"f:selector": {}}}));
        assert_eq!(absorb(&created, &editors(&[]), false), None);
        assert_eq!(fields_of(&absorb(&created, &editors(&[]), true).unwrap(), "old-operator"), &Value::Null);
    }

    #[test]
    fn a_list_item_is_found_by_all_its_keys_with_tcp_as_the_default() {
        let ports = json!([{"port": 53, "protocol": "UDP"}, {"port": 53}]);
        let index = |member: &str| find_item(&ports, member).map(|(index, _)| index);
        assert_eq!(index(r#"k:{"port":53,"protocol":"TCP"}"#), Some(1));
        assert_eq!(index(r#"k:{"port":53,"protocol":"UDP"}"#), Some(0));
        assert_eq!(index(r#"k:{"port":54,"protocol":"TCP"}"#), None);
        assert_eq!(find_item(&json!(["a", "b"]), r#"v:"b""#), Some((1, &json!("b"))));
    }
}
