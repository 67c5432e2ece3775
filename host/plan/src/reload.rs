//! The annotation of a pod template that names the revision of each Secret and ConfigMap that its pods read.
//!
//! A new revision restarts the pods. They then read what the object holds at that moment, so only the present
//! revision is worth a restart. In the place of any other stands a word that keeps what the workload has.

use std::{borrow::Cow, collections::BTreeMap};

use fnsmith_object::{Object, ObjectRef};
use fnsmith_sdk::{HELD_REVISION, RELOAD_ANNOTATION, UNKNOWN_REVISION, pod_template};
use serde_json::{Value, json};

/// By `KIND/NAME`.
type Revisions = BTreeMap<String, String>;

fn revisions(workload: &Value) -> Revisions {
    let text = pod_template(workload).and_then(|template| template.annotation(RELOAD_ANNOTATION));
    text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

/// `replace` gets each name and revision, and gives the revision to put in its place.
fn rewrite(workload: &mut Value, replace: impl Fn(&str, &str) -> Option<String>) {
    let mut revisions = revisions(workload);
    let mut is_changed = false;
    for (name, revision) in &mut revisions {
        if let Some(new) = replace(name, revision) {
            *revision = new;
            is_changed = true;
        }
    }
    let spec = if workload.kind() == "CronJob" { "/spec/jobTemplate/spec" } else { "/spec" };
    if let Some(spec) = workload.pointer_mut(spec).filter(|_| is_changed) {
        spec["template"]["metadata"]["annotations"][RELOAD_ANNOTATION] = json!(revisions).to_string().into();
    }
}

fn is_placeholder(revision: &str) -> bool {
    revision == HELD_REVISION || revision == UNKNOWN_REVISION
}

/// Keeps `object`, which was not looked up as it is now, from restarting any pod of `resources`.
pub fn hold(resources: &mut [Value], object: &ObjectRef) {
    let held = format!("{}/{}", object.kind, object.name);
    for workload in resources.iter_mut().filter(|resource| resource.namespace() == object.namespace) {
        rewrite(workload, |name, _| (name == held).then(|| HELD_REVISION.into()));
    }
}

/// Whether two renders differ in the revision of `object`, and in nothing else.
pub fn is_only_restart(mut one: Vec<Value>, mut other: Vec<Value>, object: &ObjectRef) -> bool {
    let differ = one != other;
    hold(&mut one, object);
    hold(&mut other, object);
    differ && one == other
}

/// `rendered`, with what `live` has in the place of each placeholder.
pub(crate) fn settle<'a>(rendered: &'a Value, live: Option<&Value>) -> Cow<'a, Value> {
    let Some(live) = live.filter(|_| revisions(rendered).values().any(|revision| is_placeholder(revision))) else {
        return Cow::Borrowed(rendered);
    };
    let (mut settled, kept) = (rendered.clone(), revisions(live));
    rewrite(&mut settled, |name, revision| kept.get(name).filter(|_| is_placeholder(revision)).cloned());
    Cow::Owned(settled)
}

/// The objects whose changes restart nothing, since their revision cannot be told.
pub fn unknown(resources: &[Value]) -> Vec<String> {
    let all = resources.iter().flat_map(revisions);
    all.filter(|(_, revision)| revision == UNKNOWN_REVISION).map(|(name, _)| name).collect()
}

/// Names the key that a Secret's revision was made with.
fn key_of(revision: &str) -> Option<&str> {
    revision.split_once('.').map(|(key, _)| key)
}

/// `resources`, with the Secrets held that `live` knows under another key or under none, if there are any. Their
/// content may not have changed at all, and the same is true of every Function, so those restarts need waves.
pub fn with_new_keys_held(resources: &[Value], live: impl Fn(&ObjectRef) -> Option<Value>) -> Option<Vec<Value>> {
    let mut held = None;
    for (index, workload) in resources.iter().enumerate() {
        let new = revisions(workload);
        if !new.values().any(|revision| key_of(revision).is_some()) {
            continue;
        }
        let old = live(&workload.id()).map(|live| revisions(&live)).unwrap_or_default();
        let has_new_key = |name: &str, revision: &str| {
            let (Some(key), Some(old)) = (key_of(revision), old.get(name)) else { return false };
            old == UNKNOWN_REVISION || key_of(old).is_some_and(|old_key| old_key != key)
        };
        if new.iter().any(|(name, revision)| has_new_key(name, revision)) {
            let workload = &mut held.get_or_insert_with(|| resources.to_vec())[index];
            rewrite(workload, |name, revision| has_new_key(name, revision).then(|| HELD_REVISION.into()));
        }
    }
    held
}

#[cfg(test)]
mod tests {
    use super::*;

    fn workload(revisions: Value) -> Value {
        let template = json!({"metadata": {"annotations": {RELOAD_ANNOTATION: revisions.to_string()}}, "spec": {"containers": []}});
        json!({"kind": "Deployment", "metadata": {"namespace": "ns"}, "spec": {"template": template}})
    }

    #[test]
    fn only_a_present_revision_restarts_pods() {
        let mut rendered =
            [workload(json!({"Secret/a": "k.1", "Secret/b": "unknown", "Secret/c": "k.2", "Secret/new": "unknown"}))];
        hold(&mut rendered, &ObjectRef::new("v1", "Secret", "ns", "a"));
        hold(&mut rendered, &ObjectRef::new("v1", "Secret", "other", "c"));
        let live = workload(json!({"Secret/a": "k.2", "Secret/b": "k.1", "Secret/c": "k.1", "Secret/gone": "k.1"}));
        let expected =
            workload(json!({"Secret/a": "k.2", "Secret/b": "k.1", "Secret/c": "k.2", "Secret/new": "unknown"}));
        assert_eq!(*settle(&rendered[0], Some(&live)), expected);
        assert_eq!(unknown(&rendered), ["Secret/b", "Secret/new"]);
    }

    #[test]
    fn a_new_key_is_told_from_new_content() {
        for (old, is_held) in [("k.0", false), ("absent", false), ("held", false), ("lost.1", true), ("unknown", true)]
        {
            let rendered = [workload(json!({"Secret/a": "k.1"}))];
            let held = with_new_keys_held(&rendered, |_| Some(workload(json!({"Secret/a": old}))));
            assert_eq!(held, is_held.then(|| vec![workload(json!({"Secret/a": "held"}))]), "{old}");
        }
    }
}
