//! What a planned change would store, by server-side dry run.

use fnsmith_pipeline::identity::ObjectRef;
use http::Method;
use serde_json::{Value, json};

use crate::{
    Api, ApiError, Resource,
    api::APPLY,
    apply::apply_path,
    plan::{Change, without_our_fields},
};

/// Writes nothing.
pub async fn preview(api: &Api, resource: &Resource, change: &Change, live: Option<&Value>) -> Result<Value, ApiError> {
    let id = ObjectRef::of(&change.body);
    let path = resource.path(&id.namespace, &id.name);
    let mut body = change.body.clone();
    // The object may have moved on since it was read, which is no reason to fail a preview.
    fnsmith_sdk::merge(&mut body, &json!({"metadata": {"resourceVersion": null}}));
    let (Some(live), Some(managed_fields)) = (live, &change.managed_fields) else {
        return api.send(Method::PATCH, &apply_path(&path, true), APPLY, &body).await?.json();
    };
    // Absorbing and applying are two writes, and dry runs do not build on each other. So their sum is
    // worked out here, and the server defaults and judges that.
    let mut sum = without_our_fields(live, managed_fields);
    fnsmith_sdk::merge(&mut sum, &body);
    let top = sum.as_object().into_iter().flatten().filter(|(key, _)| !["metadata", "status"].contains(&key.as_str()));
    let marks = ["labels", "annotations"].map(|key| (format!("/metadata/{key}"), &sum["metadata"][key]));
    let parts = top.map(|(key, value)| (format!("/{key}"), value)).chain(marks);
    let patch = parts.map(|(path, value)| json!({"op": "add", "path": path, "value": value})).collect();
    api.send(Method::PATCH, &format!("{path}?dryRun=All"), "application/json-patch+json", &patch).await?.json()
}
