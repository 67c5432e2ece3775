//! The last check, on what the last step left: every field must be one that the API server takes.

use fnsmith_object::{
    Object, items,
    path::{Path, Segment},
    shape::{Problem, Shape},
    text,
};
use fnsmith_sdk::{Diagnostic, REPLICAS_ANNOTATION, Schema};
use serde_json::Value;

use crate::source::PLUGIN_LABEL;

/// Sets the namespace, drops what only the server may set, and lists what is wrong and where.
pub(crate) fn finish(resource: &mut Value, namespace: &str) -> Vec<(Path, Diagnostic)> {
    let mut faults = Vec::new();
    let mut fault = |path: Path, (cause, help): (String, String)| {
        let error = Diagnostic::error(format!("`{path}`: {cause}")).help(help);
        faults.push((path, error));
    };
    let metadata_path = || Path::default().key("metadata");
    if let Some(fields) = resource.as_object_mut() {
        fields.remove("status");
    }
    if let Some(metadata) = resource.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.retain(|_, value| !value.is_null());
        metadata.insert("namespace".into(), namespace.into());
        for key in metadata.keys().filter(|key| !["name", "namespace", "labels", "annotations"].contains(&key.as_str()))
        {
            fault(
                metadata_path().key(key),
                ("a plugin may not set this".into(), "set only name, labels and annotations".into()),
            );
        }
    }
    static ANY_OBJECT: std::sync::LazyLock<Shape> = std::sync::LazyLock::new(Shape::any_object);
    let standard = Shape::standard(resource.api_version(), resource.kind());
    for misfit in standard.unwrap_or(&ANY_OBJECT).fit(resource) {
        let dropped = matches!((&misfit.problem, misfit.path.0.last()), (Problem::Null, Some(Segment::Key(_))));
        if !dropped {
            fault(keyed(&misfit.path, resource), misfit.describe(resource));
        }
    }
    if resource.labels().get(PLUGIN_LABEL).is_some() {
        fault(
            metadata_path().key("labels").key(PLUGIN_LABEL),
            ("a plugin may not make plugins".into(), "remove the label".into()),
        );
    }
    if resource
        .annotations()
        .get(REPLICAS_ANNOTATION)
        .is_some_and(|mode| !["floor", "declared", "exact"].contains(&text(mode)))
    {
        fault(
            metadata_path().key("annotations").key(REPLICAS_ANNOTATION),
            ("unknown mode".into(), "write `floor`, `declared` or `exact`".into()),
        );
    }
    if let Some(path) = standard.and_then(|_| repeated_item(resource, Schema::of(resource))) {
        let path = Path(path.into_iter().rev().collect());
        fault(path, ("the list has this item twice".into(), "keep one".into()));
    }
    faults
}

/// The same path with merge keys, by which earlier steps' output can be searched.
fn keyed(path: &Path, root: &Value) -> Path {
    path.0.iter().fold(Path::default(), |so_far, segment| match segment {
        Segment::Item { index: Some(index), .. } => {
            let item = so_far.get(root).map_or(&Value::Null, |list| &list[index]);
            so_far.item(root, *index, item)
        }
        other => so_far.join(other.clone()),
    })
}

/// Server-side apply refuses a list that has a key twice. The path comes innermost first.
fn repeated_item(value: &Value, schema: Schema) -> Option<Vec<Segment>> {
    if let Some(fields) = value.as_object() {
        return fields.iter().find_map(|(key, value)| {
            Some([repeated_item(value, schema.field(key))?, vec![Segment::Key(key.clone())]].concat())
        });
    }
    let list = items(value);
    let mut seen = std::collections::HashSet::new();
    list.iter().enumerate().find_map(|(index, item)| {
        let is_repeat = list.len() > 1 && schema.item_id(item).is_some_and(|id| !seen.insert(id));
        let inner = if is_repeat { Vec::new() } else { repeated_item(item, schema)? };
        Some([inner, vec![Segment::item(schema, index, item)]].concat())
    })
}
