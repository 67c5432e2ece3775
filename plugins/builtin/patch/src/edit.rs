//! The ways to change a resource.

use fnsmith_sdk::{CONTAINER_ANNOTATION, Diagnostic, Resource, Result, Schema, Value, field, json, pod_template};
use json_patch::{AddOperation, PatchOperation};

use crate::drops::OwnItems;

const OWN_CONTAINER: &str = "/containers/@function";

/// Where a container is in its pod.
#[derive(Clone, Copy)]
pub(crate) struct ContainerPlace {
    list: &'static str,
    index: usize,
}

impl ContainerPlace {
    pub(crate) fn get(self, resource: &Value) -> &Value {
        &pod(resource)[self.list][self.index]
    }
}

fn pod(resource: &Value) -> &Value {
    pod_template(resource).map_or(&Value::Null, |template| &template["spec"])
}

fn pod_path(resource: &Value) -> &'static str {
    if resource["kind"] == "CronJob" { "spec.jobTemplate.spec.template.spec" } else { "spec.template.spec" }
}

pub(crate) fn containers(resource: &Value) -> Vec<ContainerPlace> {
    let places =
        |list| (0..pod(resource)[list].as_array().map_or(0, Vec::len)).map(move |index| ContainerPlace { list, index });
    places("initContainers").chain(places("containers")).collect()
}

pub(crate) fn own_container(resource: &Value) -> Option<ContainerPlace> {
    let containers = pod(resource)["containers"].as_array().filter(|containers| !containers.is_empty())?;
    let name = &resource["metadata"]["annotations"][CONTAINER_ANNOTATION];
    let index = containers.iter().position(|container| container["name"] == *name).unwrap_or(0);
    Some(ContainerPlace { list: "containers", index })
}

fn own_name(resource: &Value) -> Option<Value> {
    own_container(resource).map(|place| place.get(resource)["name"].clone())
}

pub(crate) fn podless(resource: &Resource) -> Diagnostic {
    Diagnostic::error(format!("a {} has no container", resource.kind())).help("leave `target` out, or use `merge`")
}

#[derive(Default)]
pub(crate) struct Merger {
    pub(crate) if_absent: bool,
    pub(crate) findings: Vec<Diagnostic>,
    own_items: OwnItems,
}

impl Merger {
    /// A container without a name is the function's own.
    pub(crate) fn merge(&mut self, resource: &mut Resource, mut patch: Value) {
        let own = own_name(resource);
        let pointer = format!("/{}/containers", pod_path(resource).replace('.', "/"));
        let mut prepends = false;
        if let (Some(Value::Array(containers)), Some(name)) = (patch.pointer_mut(&pointer), &own) {
            prepends = containers.first().is_some_and(|first| first["$patch"] == "prepend");
            let named = containers.iter_mut().filter_map(Value::as_object_mut);
            for container in named.filter(|fields| !fields.contains_key("$patch")) {
                container.entry("name").or_insert_with(|| name.clone());
            }
        }
        let schema = Schema::of(resource);
        self.warn_of_drops(resource, schema, "", resource, &patch);
        self.merge_into(schema, resource, patch);
        // Later steps would otherwise take the new first container for the function's.
        if prepends && own_name(resource) != own {
            fnsmith_sdk::merge(resource, &json!({"metadata": {"annotations": {CONTAINER_ANNOTATION: own}}}));
        }
    }

    pub(crate) fn merge_container(&mut self, resource: &mut Resource, place: ContainerPlace, patch: Value) {
        let schema = Schema::of(&Value::Null).field("containers");
        let container = place.get(resource);
        let path = format!("{}.{}[name={}]", pod_path(resource), place.list, container["name"]);
        self.warn_of_drops(resource, schema, &path, container, &patch);
        if let Some(mut workload) = resource.as_workload() {
            self.merge_into(schema, &mut workload.pod_spec()[place.list][place.index], patch);
        }
    }

    pub(crate) fn json(&mut self, resource: &mut Resource, operations: &Value) -> Result<()> {
        // It had a value at load, so that was an expression which has given none.
        let is_left_out =
            |written: &Value| (written["op"] == "add" || written["op"] == "replace") && written.get("value").is_none();
        for mut written in operations.as_array().into_iter().flatten().filter(|written| !is_left_out(written)).cloned()
        {
            let own = own_container(resource).map(|place| format!("/containers/{}", place.index));
            for key in ["path", "from"] {
                if let (Some(Value::String(pointer)), Some(own)) = (written.get_mut(key), &own) {
                    *pointer = pointer.replace(OWN_CONTAINER, own);
                }
            }
            let operation = operation(&written)?;
            if let PatchOperation::Add(add) = &operation {
                self.warn_of_overwriting(resource, add);
            }
            json_patch::patch(resource, &[operation]).map_err(|error| {
                let error =
                    Diagnostic::error(format!("{} at {} failed: {}", written["op"], written["path"], error.kind));
                error.help("guard it with `when`, or use `merge`, which makes missing parents")
            })?;
        }
        Ok(())
    }

    fn warn_of_overwriting(&mut self, resource: &Value, add: &AddOperation) {
        let (mut path, mut old, mut is_insertion) = (String::new(), resource, false);
        for token in add.path.tokens() {
            let key = token.decoded();
            is_insertion = old.is_array();
            (path, old) = match key.parse::<usize>() {
                Ok(index) if is_insertion => (format!("{path}[{index}]"), &old[index]),
                _ => (field(&path, &key), &old[&*key]),
            };
        }
        if !is_insertion {
            let drops = self.own_items.overwritten(&path, old, &add.value);
            self.findings.extend(drops.into_iter().map(|loss| loss.warning(resource)));
        }
        self.own_items.add(json!([add.value]));
    }

    fn warn_of_drops(&mut self, resource: &Value, schema: Schema, path: &str, target: &Value, patch: &Value) {
        if !self.if_absent {
            let drops = self.own_items.drops(schema, path, target, patch);
            self.findings.extend(drops.into_iter().map(|loss| loss.warning(resource)));
        }
    }

    fn merge_into(&mut self, schema: Schema, target: &mut Value, patch: Value) {
        let findings = if self.if_absent { schema.merge_absent(target, &patch) } else { schema.merge(target, &patch) };
        self.findings.extend(findings);
        self.own_items.add(patch);
    }
}

pub(crate) fn operation(operation: &Value) -> Result<PatchOperation> {
    let invalid = |error| {
        Diagnostic::error(format!("this is no JSON patch operation: {error}"))
            .help("write it like `{op: add, path: /spec/x, value: 1}`")
    };
    serde::Deserialize::deserialize(operation).map_err(invalid)
}
