//! A write that no change of a child's status can defeat.
//!
//! A usual apply names the child's resourceVersion, so that it can neither undo a scale nor give an orphan its owner
//! back. But each change of status is a new version too, and a slow write may never find its own. So a JSON patch,
//! which tests only what matters, first hands the replica count and the owner to a second entry in the managed
//! fields. The apply then leaves both out, and so needs no version.

use fnsmith_object::Object;
use fnsmith_sdk::merge;
use serde_json::{Value, json};

use crate::{
    fields::{cut, is_ours, union},
    marks::FIELD_MANAGER,
};

const REPLICAS: &[&str] = &["f:spec", "f:replicas"];
const OWNERS: &[&str] = &["f:metadata", "f:ownerReferences"];

pub struct Handover {
    /// The JSON patch to send first, if one is needed. A test that fails means that the plan is out of date.
    pub patch: Option<Value>,
    /// Whether the patch sets the scale or the owner, so that the server must first have accepted all the rest.
    pub changes_child: bool,
    /// For server-side apply.
    pub body: Value,
}

impl Handover {
    /// `body` is that of the usual apply, and `entries` are the managed fields that it has to meet.
    pub(crate) fn of(live: &Value, body: &Value, entries: &[Value], emptied: &[Vec<String>]) -> Self {
        let has_replicas = body.replicas().is_some();
        let entries = hand_over(entries, if has_replicas { &[OWNERS, REPLICAS] } else { &[OWNERS] }, live);
        let mut changes = Vec::new();
        if entries != live.managed_fields() {
            changes.push(set("/metadata/managedFields", entries.into()));
        }
        let bookkeeping = changes.len();
        for keys in emptied {
            changes.push(set(&keys.iter().map(|key| step_to(key)).collect::<String>(), json!({})));
        }
        if has_replicas && body.replicas() != live.replicas() {
            changes.push(test("/spec/replicas", &live.spec()["replicas"]));
            changes.push(set("/spec/replicas", body.replicas().into()));
        }
        let owner = &body.metadata()["ownerReferences"][0];
        let owners = fnsmith_object::items(&live.metadata()["ownerReferences"]);
        if !owners.contains(owner) {
            let others = owners.iter().filter(|other| other["controller"] != true && other["uid"] != owner["uid"]);
            changes.push(set("/metadata/ownerReferences", others.chain([owner]).cloned().collect()));
        }

        let mut body = body.clone();
        merge(&mut body, &json!({"metadata": {"resourceVersion": null, "ownerReferences": null}}));
        if has_replicas {
            merge(&mut body, &json!({"spec": {"replicas": null}}));
        }
        let changes_child = changes.len() > bookkeeping;
        let patch = (!changes.is_empty()).then(|| unchanged(live).into_iter().chain(changes).collect());
        Self { patch, changes_child, body }
    }
}

/// Whether two versions of an object differ in nothing but their status and the server's bookkeeping.
pub fn differs_only_in_status(one: &Value, other: &Value) -> bool {
    let content = |object: &Value| {
        let mut content = object.clone();
        merge(&mut content, &json!({"status": null, "metadata": {"resourceVersion": null, "managedFields": null}}));
        content
    };
    content(one) == content(other)
}

/// `entries`, with `fields` moved from our applies to our updates. There no apply can remove them, however late.
fn hand_over(entries: &[Value], fields: &[&[&str]], live: &Value) -> Vec<Value> {
    let mut entries = entries.to_vec();
    let mut moved = Value::Null;
    for own in entries.iter_mut().filter(|entry| is_ours(entry)) {
        for members in fields {
            if let Some(set) = cut(&mut own["fieldsV1"], members) {
                union(members.iter().fold(&mut moved, |node, member| &mut node[member]), &set);
            }
        }
    }
    if moved.is_null() {
        return entries;
    }
    let keeper = json!({"manager": FIELD_MANAGER, "operation": "Update", "apiVersion": live.api_version(), "fieldsType": "FieldsV1"});
    let is_keeper = |entry: &Value| {
        ["manager", "operation", "apiVersion", "subresource"].iter().all(|key| entry[key] == keeper[key])
    };
    let index = entries.iter().position(is_keeper).unwrap_or(entries.len());
    if index == entries.len() {
        entries.push(keeper);
    }
    union(&mut entries[index]["fieldsV1"], &moved);
    entries
}

/// The tests that it is the same object, with the same owner and spec. Its status and its scale may have changed.
fn unchanged(live: &Value) -> Vec<Value> {
    let of_metadata = |key: &str| test(&format!("/metadata/{key}"), &live.metadata()[key]);
    let of_spec = |(key, value): (&String, &Value)| test(&format!("/spec{}", step_to(key)), value);
    let spec = live.spec().as_object().into_iter().flatten().filter(|(key, _)| *key != "replicas");
    ["uid", "ownerReferences", "deletionTimestamp"].into_iter().map(of_metadata).chain(spec.map(of_spec)).collect()
}

/// One step of a JSON pointer.
fn step_to(key: &str) -> String {
    format!("/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// Null stands for a field that is not there.
fn test(path: &str, value: &Value) -> Value {
    json!({"op": "test", "path": path, "value": value})
}

fn set(path: &str, value: Value) -> Value {
    json!({"op": "add", "path": path, "value": value})
}

#[cfg(test)]
mod tests {
    use fnsmith_object::{items, text};

    use super::*;
    use crate::samples::{applied, deployment, managed, plan};

    /// The patch's operations, but for those that every patch has.
    fn operations(rendered: &Value, live: &Value) -> (Vec<String>, Handover) {
        let plan = plan(std::slice::from_ref(rendered), std::slice::from_ref(live));
        let handover = plan.steps().next().unwrap().handover().unwrap();
        let patch = handover.patch.clone().unwrap_or_default();
        let own = items(&patch).iter().skip(unchanged(live).len());
        (own.map(|operation| format!("{} {}", text(&operation["op"]), text(&operation["path"]))).collect(), handover)
    }

    fn scaled_to(count: i64) -> Value {
        let own = json!({"f:metadata": {"f:ownerReferences": {"k:{\"uid\":\"1\"}": {}}}, "f:spec": {"f:replicas": {}}});
        let mut live = managed(applied(&deployment("f", "a")), own, &[]);
        live["spec"]["replicas"] = count.into();
        live
    }

    #[test]
    fn the_apply_has_no_version_scale_or_owner_and_a_second_one_needs_no_patch() {
        let (rendered, mut live) = (deployment("f", "b"), scaled_to(4));
        let (changes, Handover { patch, body, .. }) = operations(&rendered, &live);
        assert_eq!(changes, ["add /metadata/managedFields"]);
        for pointer in ["/metadata/resourceVersion", "/metadata/ownerReferences", "/spec/replicas"] {
            assert_eq!(body.pointer(pointer), None, "{pointer}");
        }
        live["metadata"]["managedFields"] = items(&patch.unwrap()).last().unwrap()["value"].clone();
        assert_eq!(live.managed_fields()[1]["fieldsV1"]["f:spec"], json!({"f:replicas": {}}));
        assert_eq!(operations(&rendered, &live).1.patch, None);
    }

    #[test]
    fn a_rising_floor_changes_the_scale_only_if_nobody_else_has() {
        let mut rendered = deployment("f", "a");
        rendered["spec"]["replicas"] = 3.into();
        let (changes, _) = operations(&rendered, &scaled_to(2));
        assert_eq!(changes[1..], ["test /spec/replicas", "add /spec/replicas"]);
    }
}
