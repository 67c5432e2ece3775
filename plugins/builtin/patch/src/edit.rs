//! The three ways to change a resource.

use fnsmith_sdk::{CONTAINER_ANNOTATION, Diagnostic, Resource, Result, Schema, Value};
use json_patch::PatchOperation;

const CONTAINERS: &str = "/spec/template/spec/containers";
const OWN_CONTAINER: &str = "/containers/@function";

/// The index and the name of the function's container.
fn own_container(resource: &Value) -> Option<(usize, Value)> {
    let containers = resource.pointer(CONTAINERS)?.as_array()?;
    let name = &resource["metadata"]["annotations"][CONTAINER_ANNOTATION];
    let index = containers.iter().position(|container| container["name"] == *name).unwrap_or(0);
    Some((index, containers.get(index)?["name"].clone()))
}

/// A container without a name is the function's own. Gives the merge's findings.
pub(crate) fn merge(resource: &mut Resource, mut patch: Value) -> Vec<Diagnostic> {
    if let (Some(Value::Array(containers)), Some((_, name))) = (patch.pointer_mut(CONTAINERS), own_container(resource))
    {
        for container in
            containers.iter_mut().filter_map(Value::as_object_mut).filter(|fields| !fields.contains_key("$patch"))
        {
            container.entry("name").or_insert_with(|| name.clone());
        }
    }
    Schema::of(resource).merge(resource, &patch)
}

pub(crate) fn merge_container(resource: &mut Resource, patch: &Value) -> Result<Vec<Diagnostic>> {
    let podless =
        Diagnostic::error(format!("a {} has no container", resource.kind())).help("leave `target` out, or use `merge`");
    let schema = Schema::of(&Value::Null).field("containers");
    Ok(schema.merge(resource.as_workload().ok_or(podless)?.container(), patch))
}

pub(crate) fn operation(operation: &Value) -> Result<PatchOperation> {
    let invalid = |error| {
        Diagnostic::error(format!("this is no JSON patch operation: {error}"))
            .help("write it like `{op: add, path: /spec/x, value: 1}`")
    };
    serde::Deserialize::deserialize(operation).map_err(invalid)
}

pub(crate) fn json(resource: &mut Resource, operations: &Value) -> Result<()> {
    for mut written in operations.as_array().into_iter().flatten().cloned() {
        let own = own_container(resource).map(|(index, _)| format!("/containers/{index}"));
        for key in ["path", "from"] {
            if let (Some(Value::String(pointer)), Some(own)) = (written.get_mut(key), &own) {
                *pointer = pointer.replace(OWN_CONTAINER, own);
            }
        }
        json_patch::patch(resource, &[operation(&written)?]).map_err(|error| {
            let error = Diagnostic::error(format!("{} at {} failed: {}", written["op"], written["path"], error.kind));
            error.help("guard it with `when`, or use `merge`, which makes missing parents")
        })?;
    }
    Ok(())
}
