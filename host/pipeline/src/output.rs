//! The last check, on what the last step left: every field must be one that the API server takes.

use fnsmith_object::{
    Object,
    path::{Path, Segment},
    shape::{Problem, Shape},
    text,
    validation::{Violation, repeated_item, violations},
};
use fnsmith_sdk::{Diagnostic, REPLICAS_ANNOTATION};
use serde_json::Value;

use crate::{env_order, source::PLUGIN_LABEL};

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
            let (cause, mut help) = misfit.describe(resource);
            if matches!(misfit.problem, Problem::Unquoted) {
                help += ", or in `string(…)` if an expression gives it";
            }
            fault(keyed(&misfit.path, resource), (cause, help));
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
    if let Some(path) = standard.and_then(|_| repeated_item(resource)) {
        fault(path, ("the list has this item twice".into(), "keep one".into()));
    }
    env_order::sort(resource);
    faults
}

/// What the API server would refuse in a finished resource, each with the fields that are at odds.
pub(crate) fn rejections(resource: &Value) -> Vec<(Vec<Path>, Diagnostic)> {
    let rejection = |Violation { path, other, cause, help }| {
        let paths: Vec<_> = [path].iter().chain(&other).map(|path| keyed(path, resource)).collect();
        let error = Diagnostic::error(format!("`{}`: {cause}", paths[0])).help(help);
        (paths, error)
    };
    violations(resource).into_iter().map(rejection).collect()
}

/// The same path with merge keys, by which earlier steps' output can be searched.
pub(crate) fn keyed(path: &Path, root: &Value) -> Path {
    path.0.iter().fold(Path::default(), |so_far, segment| match segment {
        Segment::Item { index: Some(index), .. } => {
            let item = so_far.get(root).map_or(&Value::Null, |list| &list[index]);
            so_far.item(root, *index, item)
        }
        other => so_far.join(other.clone()),
    })
}
