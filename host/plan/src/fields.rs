//! `metadata.managedFields`: the server's record of who set which field.
//!
//! Each entry names a manager and holds a *field set*: a tree whose members are `f:KEY` for a field,
//! `k:{...}` or `v:...` for a list item, and `.` for the node itself. An empty set is a value owned whole.

use fnsmith_object::{
    Object,
    path::{Path, Segment},
    text,
};
use serde_json::{Map, Value};

use crate::{
    item_finder::ItemFinder,
    marks::{APPLIED_ANNOTATION, FIELD_MANAGER},
};

/// The managers, other than us, that wrote to the object itself and not to its status or scale.
pub(crate) fn other_managers(live: &Value) -> Vec<&str> {
    let of_object = live.managed_fields().iter().filter(|entry| entry["subresource"].is_null());
    of_object.map(|entry| text(&entry["manager"])).filter(|manager| *manager != FIELD_MANAGER).collect()
}

/// Who has set one field of a live object.
pub struct Setters<'a> {
    pub is_ours: bool,
    /// The other field managers.
    pub others: Vec<&'a str>,
}

pub fn setters<'a>(live: &'a Value, path: &Path) -> Setters<'a> {
    let (ours, others): (Vec<_>, Vec<_>) = live
        .managed_fields()
        .iter()
        .filter(|entry| holds(&entry["fieldsV1"], live, path))
        .map(|entry| text(&entry["manager"]))
        .partition(|manager| *manager == FIELD_MANAGER);
    Setters { is_ours: !ours.is_empty(), others }
}

pub(crate) fn is_ours(entry: &Value) -> bool {
    entry["manager"] == FIELD_MANAGER && entry["operation"] == "Apply" && entry["subresource"].is_null()
}

pub(crate) fn ours(live: &Value) -> &Value {
    ours_among(live.managed_fields())
}

pub(crate) fn ours_among(entries: &[Value]) -> &Value {
    entries.iter().find(|entry| is_ours(entry)).map_or(&Value::Null, |entry| &entry["fieldsV1"])
}

pub(crate) fn applied_key() -> String {
    format!("f:{APPLIED_ANNOTATION}")
}

/// False between absorbing and applying, when we own fields whose values are not ours.
pub(crate) fn apply_is_complete(live: &Value) -> bool {
    ours(live)["f:metadata"]["f:annotations"].get(applied_key()).is_some()
}

/// Whether it is another manager's, and has the annotation that only we set. That one has made the child from a copy.
pub(crate) fn is_copier(entry: &Value) -> bool {
    !is_ours(entry) && entry["fieldsV1"]["f:metadata"]["f:annotations"].get(applied_key()).is_some()
}

/// Whether a field set holds `path` of `live`, or something below it.
pub(crate) fn holds(mut set: &Value, live: &Value, path: &Path) -> bool {
    let mut so_far = Path::default();
    for segment in &path.0 {
        let Some(members) = set.as_object().filter(|members| !members.is_empty()) else { return set.is_object() };
        let next = so_far.join(segment.clone());
        let inner = match segment {
            Segment::Key(key) => members.get(&format!("f:{key}")),
            Segment::Item { .. } => {
                so_far.get(live).zip(next.get(live)).and_then(|(list, item)| set_of(members, list, item))
            }
        };
        (set, so_far) = (inner.unwrap_or(&Value::Null), next);
    }
    set.is_object()
}

/// The part of a list's field set that is about one of its items.
fn set_of<'a>(members: &'a Map<String, Value>, list: &Value, item: &Value) -> Option<&'a Value> {
    let mut finder = ItemFinder::default();
    let is_for_item =
        |(member, _): &(&String, &Value)| finder.find(list, member).is_some_and(|(_, found)| found == item);
    members.iter().find(is_for_item).map(|(_, inner)| inner)
}

/// The members that lead to `path` of `live` in a field set.
pub(crate) fn members(live: &Value, path: &Path) -> Vec<String> {
    let member = |(depth, segment): (usize, &Segment)| match segment {
        Segment::Key(key) => format!("f:{key}"),
        Segment::Item { keys, .. } => {
            let item = Path(path.0[..=depth].into()).get(live).unwrap_or(&Value::Null);
            // A path leaves a port's protocol out if it is the default.
            let names = keys.iter().map(|(key, _)| key.as_str()).chain(["protocol"]);
            let keys: Map<_, _> = names.filter_map(|name| Some((name.to_owned(), item.get(name)?.clone()))).collect();
            format!("k:{}", Value::Object(keys))
        }
    };
    path.0.iter().enumerate().map(member).collect()
}

/// Whether a field set names these very members. An empty map above them does not count.
pub(crate) fn names(set: &Value, members: &[String]) -> bool {
    members.iter().fold(set, |set, member| &set[member]).is_object()
}

/// Removes a member, and the parents that only led to it: left empty, they would mean "all of this".
pub(crate) fn cut(set: &mut Value, path: &[&str]) -> Option<Value> {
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

pub(crate) fn union(set: &mut Value, other: &Value) {
    if !set.is_object() {
        *set = Value::Object(Map::new());
    }
    for (member, inner) in other.as_object().into_iter().flatten() {
        union(&mut set[member], inner);
    }
}
