//! The dry runs that show what one planned write would store, and what a new child would be.

use std::collections::BTreeSet;

use fnsmith_object::{Object, sha256};
use fnsmith_plan::{Step, without_our_fields};
use fnsmith_sdk::merge;
use serde_json::{Map, Value, json};

use crate::resource::{Collection, Request};

/// With a suffix, the name still suits every kind.
const MAX_PREFIX: usize = 40;

pub(crate) fn request(collection: &Collection, step: Step<'_>) -> Request {
    let (child, mut body) = (step.child, step.change.body.clone());
    // The object may have moved on since it was read, which is no reason to fail a preview.
    merge(&mut body, &json!({"metadata": {"resourceVersion": null}}));
    let (Some(live), Some(managed_fields)) = (&child.live, &step.managed_fields()) else {
        return collection.dry_run_apply(&body);
    };
    // Absorbing and applying are two writes, and dry runs do not build on each other. So their sum is
    // worked out here, and the server defaults and judges that.
    let mut sum = without_our_fields(live, managed_fields, &body);
    merge(&mut sum, &body);
    collection.dry_run_patch(&child.id, replacing_content(live, &sum))
}

/// Creates the step's child under another name. It asks for no node port, since the live child has it.
pub(crate) fn fresh_request(collection: &Collection, step: Step<'_>) -> Request {
    let mut body = step.change.body.clone();
    let prefix: String = step.child.id.name.chars().take(MAX_PREFIX).collect();
    // Not `generateName`, which would leave a webhook with no name to read.
    let name = format!("{}-{}", prefix.trim_end_matches('.'), &sha256(body.uid().as_bytes())[..8]);
    merge(&mut body, &json!({"metadata": {"name": name, "uid": null, "resourceVersion": null}}));
    if body.api_version() == "v1" && body.kind() == "Service" {
        merge(&mut body, &json!({"spec": {"healthCheckNodePort": null}}));
        for port in body.pointer_mut("/spec/ports").and_then(Value::as_array_mut).into_iter().flatten() {
            merge(port, &json!({"nodePort": null}));
        }
    }
    collection.dry_run_create(&body)
}

/// The JSON patch that gives `live` the content, labels and annotations of `wanted`.
fn replacing_content(live: &Value, wanted: &Value) -> Value {
    let set = |path: &str, value: &Value| json!({"op": "add", "path": path, "value": value});
    let keys = [live, wanted].into_iter().filter_map(Value::as_object).flat_map(Map::keys);
    let content = keys.filter(|key| !["metadata", "status"].contains(&key.as_str())).collect::<BTreeSet<_>>();
    let marks = [set("/metadata/labels", wanted.labels()), set("/metadata/annotations", wanted.annotations())];
    content.into_iter().map(|key| set(&format!("/{key}"), &wanted[key])).chain(marks).collect()
}
