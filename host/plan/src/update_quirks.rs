//! Where the server reads a body differently in an update than in a create, the body makes up for it.

use fnsmith_object::{Object, items, shape::Shape};
use serde_json::{Value, json};

use crate::{addresses::family_policy, fields, item_finder::ItemFinder};

/// `entries` are the managed fields that the apply meets.
pub(crate) fn make_up_for(body: &mut Value, live: &Value, entries: &[Value]) {
    if let Some(shape) = Shape::standard(body.api_version(), body.kind()) {
        keep_empty_structs(shape, body, live, fields::ours_among(entries));
    }
    match (live.api_version(), live.kind()) {
        ("v1", "Service") => keep_second_family(&mut body["spec"], live.spec()),
        ("batch/v1", "Job") => keep_generated_label(&mut body["spec"], live.spec()),
        _ => {}
    }
}

/// In a custom resource, an apply that removes the last key of a map leaves null there, which its schema refuses. So
/// these maps, each given by the keys that lead to it, must be emptied by a patch first.
pub(crate) fn emptied_maps(body: &Value, live: &Value, entries: &[Value]) -> Vec<Vec<String>> {
    let mut found = Vec::new();
    if body.group_kind().group.contains('.') && Shape::standard(body.api_version(), body.kind()).is_none() {
        find_emptied(body.spec(), live.spec(), &fields::ours_among(entries)["f:spec"], &["spec".into()], &mut found);
    }
    found
}

fn find_emptied(wanted: &Value, live: &Value, own: &Value, keys: &[String], found: &mut Vec<Vec<String>>) {
    let (Some(fields), Some(live_fields)) = (wanted.as_object(), live.as_object()) else { return };
    let is_ours = |key: &String| own.get(format!("f:{key}")).is_some();
    if fields.is_empty() && !live_fields.is_empty() && live_fields.keys().all(is_ours) {
        found.push(keys.into());
    }
    for (key, value) in fields.iter().filter(|(key, value)| live[key] != **value) {
        find_emptied(value, &live[key], &own[format!("f:{key}")], &[keys, std::slice::from_ref(key)].concat(), found);
    }
}

/// The server adds a label to a new Job's selector, and refuses an update whose selector lacks it.
fn keep_generated_label(spec: &mut Value, live: &Value) {
    const LABEL: &str = "batch.kubernetes.io/controller-uid";
    if let Some(uid) = live["selector"]["matchLabels"].get(LABEL).filter(|_| spec["selector"].is_object()) {
        spec["selector"]["matchLabels"][LABEL] = uid.clone();
    }
}

/// An apply that removes the last field of a struct removes the struct, even if the body has it as `{}`.
/// With one of its fields as null, the struct stays, and is empty.
fn keep_empty_structs(shape: &Shape, body: &mut Value, live: &Value, own: &Value) {
    match (shape, body) {
        (Shape::Fields(..), Value::Object(fields)) if fields.is_empty() => {
            let live_fields = live.as_object().into_iter().flatten();
            let ours = live_fields.filter(|(key, _)| own.get(format!("f:{key}")).is_some());
            // Null clears a scalar for certain. Of a map it clears only what is ours.
            if let Some((key, _)) = ours.min_by_key(|(_, value)| value.is_object()) {
                fields.insert(key.clone(), Value::Null);
            }
        }
        (Shape::Fields(shapes, _), Value::Object(fields)) => {
            for (key, value) in fields {
                if let Some(shape) = shapes.get(key) {
                    keep_empty_structs(shape, value, &live[key], &own[format!("f:{key}")]);
                }
            }
        }
        (Shape::List(shape), list) => {
            let (mut in_body, mut in_live) = (ItemFinder::default(), ItemFinder::default());
            for (member, inner) in own.as_object().into_iter().flatten() {
                let index = in_body.find(list, member).map(|(index, _)| index);
                if let Some((index, (_, live))) = index.zip(in_live.find(live, member)) {
                    keep_empty_structs(shape, &mut list[index], live, inner);
                }
            }
        }
        _ => {}
    }
}

/// A new dual-stack Service may name only its first family or address. In an update that asks to release the second.
fn keep_second_family(spec: &mut Value, live: &Value) {
    if family_policy(spec) == "SingleStack" {
        return;
    }
    for (key, alone) in [("ipFamilies", Value::Null), ("clusterIPs", spec["clusterIP"].clone())] {
        let named = match items(&spec[key]) {
            [] => &alone,
            [only] => only,
            _ => continue,
        };
        spec[key] = match items(&live[key]) {
            [first, second] if named == first => json!([first, second]),
            [first, second] if named == second => json!([second, first]),
            _ => continue,
        };
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::make_up_for;

    #[test]
    fn an_emptied_struct_gets_a_null_and_an_emptied_map_does_not() {
        let object =
            |spec| json!({"apiVersion": "apps/v1", "kind": "Deployment", "spec": {"template": {"spec": spec}}});
        let live = object(json!({"dnsConfig": {"searches": ["a"]}, "nodeSelector": {"a": "b"}}));
        let own = json!({"f:dnsConfig": {"f:searches": {}}, "f:nodeSelector": {"f:a": {}}});
        let entry = json!({"manager": "fnsmith", "operation": "Apply", "fieldsV1": {"f:spec": {"f:template": {"f:spec": own}}}});
        let mut body = object(json!({"dnsConfig": {}, "nodeSelector": {}}));
        make_up_for(&mut body, &live, &[entry]);
        assert_eq!(body, object(json!({"dnsConfig": {"searches": null}, "nodeSelector": {}})));
    }
}
