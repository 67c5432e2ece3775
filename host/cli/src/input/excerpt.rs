//! Finds where a part's spec was written in its maker, so that a message about the part can point there.

use fnsmith_object::{
    Object,
    path::{Path, Segment},
};
use serde_json::Value;

/// The field of `maker` that stands for `field` of `part`, if the part's spec was copied from it.
pub(super) fn field_in_maker(maker: &Value, part: &Value, field: Option<&str>) -> Option<Box<str>> {
    let (_, copied) = largest_source(maker.spec(), Path::default().key("spec"), part.spec())?;
    let field: Path = field.unwrap_or_default().parse().unwrap_or_default();
    let within = field.0.strip_prefix(&[Segment::Key("spec".into())]).unwrap_or_default();
    Some(Path([&copied.0, within].concat()).to_string().into())
}

/// Of the maps at or below `node` whose every entry is in `copy`, the one with the most, and their number.
fn largest_source(node: &Value, path: Path, copy: &Value) -> Option<(usize, Path)> {
    let below: Vec<_> = match node {
        Value::Object(fields) if fields.iter().all(|(key, value)| copy[key] == *value) => {
            return (!fields.is_empty()).then_some((fields.len(), path));
        }
        Value::Object(fields) => fields.iter().map(|(key, value)| (Segment::Key(key.clone()), value)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (Segment::index(index), item)).collect(),
        _ => return None,
    };
    let sources =
        below.into_iter().filter_map(|(segment, value)| largest_source(value, path.clone().join(segment), copy));
    sources.max_by_key(|(size, _)| *size)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_parts_field_is_found_in_the_entry_that_it_was_copied_from() {
        let maker =
            json!({"spec": {"sinks": [{"name": "a", "jar": "x"}, {"name": "b", "jar": "x"}], "other": {"jar": "x"}}});
        let part = json!({"spec": {"name": "b", "jar": "x", "replicas": 1}});
        let find = |part, field| super::field_in_maker(&maker, part, field);
        assert_eq!(&*find(&part, Some("spec.input.topics")).unwrap(), "spec.sinks[1].input.topics");
        assert_eq!(&*find(&part, Some("metadata.name")).unwrap(), "spec.sinks[1]");
        assert_eq!(find(&json!({"spec": {"name": "c"}}), None), None);
    }
}
