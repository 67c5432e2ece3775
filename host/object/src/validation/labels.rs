//! Labels, annotations and label selectors.

use fnsmith_sdk::names;

use super::field::Field;

const MAX_ANNOTATION_BYTES: usize = 256 << 10;

pub(super) fn metadata(metadata: &Field<'_>) {
    metadata.with("labels", labels);
    metadata.with("annotations", |annotations| {
        let mut bytes = 0;
        for (key, value) in annotations.entries() {
            check_key(&key.to_ascii_lowercase(), &value);
            bytes += key.len() + value.text().len();
        }
        if bytes > MAX_ANNOTATION_BYTES {
            annotations.refuse(format!("they have {bytes} bytes, past the limit of 256 KiB"), "shorten them");
        }
    });
}

pub(super) fn labels(labels: &Field<'_>) {
    for (key, value) in labels.entries() {
        check_key(key, &value);
        value.fits(names::label_value);
    }
}

pub(super) fn check_key(key: &str, value: &Field<'_>) {
    if let Err(rule) = names::label_key(key) {
        value.refuse("this key is invalid", rule);
    }
}

pub(super) fn selector(selector: &Field<'_>) {
    selector.with("matchLabels", labels);
    selector.each("matchExpressions", |requirement| {
        requirement.get("operator").required().among(&["In", "NotIn", "Exists", "DoesNotExist"]);
        requirement_without_operator(requirement);
        requirement.each("values", |value| value.fits(names::label_value));
    });
}

/// What a label selector's requirement shares with a node selector's.
pub(super) fn requirement_without_operator(requirement: &Field<'_>) {
    requirement.get("key").required().fits(names::label_key);
    match requirement.get("operator").text() {
        "In" | "NotIn" => requirement.requires(&["values"]),
        "Exists" | "DoesNotExist" => requirement.get("values").forbidden("with this operator"),
        _ => {}
    }
}
