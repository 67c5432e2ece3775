//! `metadata.managedFields`: the server's record of who set which field.

use fnsmith_pipeline::{
    identity::{items, text},
    path::{Path, Segment},
};
use serde_json::{Map, Value, json};

use super::APPLIED_ANNOTATION;
use crate::api::FIELD_MANAGER;

/// What people change on purpose while a workload runs.
const THEIRS_TO_KEEP: [&[&str]; 5] = [
    &["f:spec", "f:replicas"],
    &["f:spec", "f:paused"],
    &["f:spec", "f:template", "f:metadata", "f:annotations", "f:kubectl.kubernetes.io/restartedAt"],
    &["f:metadata", "f:finalizers"],
    &["f:status"],
];

pub(super) fn entries(live: &Value) -> impl Iterator<Item = &Value> {
    items(&live["metadata"]["managedFields"]).iter()
}

pub(super) fn is_ours(entry: &Value) -> bool {
    entry["manager"] == FIELD_MANAGER && entry["operation"] == "Apply" && entry["subresource"].is_null()
}

pub(super) fn ours(live: &Value) -> &Value {
    entries(live).find(|entry| is_ours(entry)).map_or(&Value::Null, |entry| &entry["fieldsV1"])
}

fn applied_key() -> String {
    format!("f:{APPLIED_ANNOTATION}")
}

/// False between absorbing and applying, when we own fields whose values are not ours.
pub(super) fn apply_is_complete(live: &Value) -> bool {
    ours(live)["f:metadata"]["f:annotations"].get(applied_key()).is_some()
}

/// The list item that a `k:` or `v:` member of a field set stands for.
pub(super) fn find_item<'a>(list: &'a Value, member: &str) -> Option<(usize, &'a Value)> {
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
pub(super) fn holds(mut set: &Value, live: &Value, path: &Path) -> bool {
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

/// Splits another manager's fields into those that we take and those that it keeps.
pub(super) fn divide(entry: &Value, live: &Value, editors: &[String], is_takeover: bool) -> Option<(Value, Value)> {
    let eligible = !is_ours(entry) && entry["subresource"].is_null() && entry["apiVersion"] == live["apiVersion"];
    let is_predecessor = is_takeover && is_creator(entry);
    if !eligible || !(is_predecessor || is_editor(entry, editors)) {
        return None;
    }
    let (mut taken, mut kept) = (entry["fieldsV1"].clone(), json!({}));
    // A label or annotation on the object itself restarts nothing, so an editor's stays.
    let own_marks: &[&[&str]] = if is_predecessor { &[] } else { &[&["f:metadata"]] };
    for path in THEIRS_TO_KEEP.iter().chain(own_marks) {
        if let Some(set) = cut(&mut taken, path) {
            union(path.iter().fold(&mut kept, |node, key| &mut node[key]), &set);
        }
    }
    taken.as_object().is_some_and(|members| !members.is_empty()).then_some((taken, kept))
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
pub(super) fn absorb(live: &Value, editors: &[String], is_takeover: bool) -> Option<Value> {
    let mut own = ours(live).clone();
    let (mut others, mut took_any) = (Vec::new(), false);
    for entry in entries(live).filter(|entry| !is_ours(entry)) {
        let mut entry = entry.clone();
        if let Some((taken, kept)) = divide(&entry, live, editors, is_takeover) {
            union(&mut own, &taken);
            entry["fieldsV1"] = kept;
            took_any = true;
        }
        others.extend((entry["fieldsV1"] != json!({})).then_some(entry));
    }
    // Should the apply never follow, `apply_is_complete` finds this missing.
    cut(&mut own, &["f:metadata", "f:annotations", &applied_key()]);
    others.push(json!({"manager": FIELD_MANAGER, "operation": "Apply", "apiVersion": live["apiVersion"], "fieldsType": "FieldsV1", "fieldsV1": own}));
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
