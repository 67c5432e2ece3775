//! A container's variables, and the pod's own fields that they and volumes may read.

use fnsmith_sdk::names::{self, Check};

use super::field::{Field, check, data_key};

const FIELDS_FOR_VARIABLES: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
    // An old name for `spec.nodeName`.
    "spec.host",
];

fn variable_name(name: &str) -> Check {
    check(
        name.bytes().all(|b| (b' '..=b'~').contains(&b) && b != b'='),
        "use printable ASCII characters other than `=`",
    )
}

pub(super) fn variable(variable: &Field<'_>) {
    variable.get("name").required().fits(variable_name);
    variable.at_most_one_of(&["value", "valueFrom"]);
    variable.with("valueFrom", |from| {
        if !from.has("fileKeyRef") {
            from.exactly_one_of(&["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef"]);
        }
        from.with("fieldRef", |reference| pod_field(reference, FIELDS_FOR_VARIABLES));
        from.with("resourceFieldRef", resource_field);
        for key in ["configMapKeyRef", "secretKeyRef"] {
            from.with(key, |reference| {
                reference.get("name").required().fits(names::object_name);
                reference.get("key").required().fits(data_key);
            });
        }
    });
}

pub(super) fn source(source: &Field<'_>) {
    source.get("prefix").fits(variable_name);
    source.exactly_one_of(&["configMapRef", "secretRef"]);
    // The server checks these as it does the start of a generated name.
    let prefix = |name: &str| {
        let mut start = name.strip_suffix('-').unwrap_or_default().to_owned();
        if start.pop().is_some() { names::object_name(&(start + "a")) } else { names::object_name(name) }
    };
    for key in ["configMapRef", "secretRef"] {
        source.with(key, |reference| reference.get("name").required().fits(prefix));
    }
}

pub(super) fn pod_field(reference: &Field<'_>, supported: &[&str]) {
    reference.get("apiVersion").among(&["v1"]);
    let path = reference.get("fieldPath");
    path.required();
    match path.text().strip_suffix("']").and_then(|start| start.split_once("['")) {
        Some(("metadata.labels", key)) => path.fits(|_| names::label_key(key)),
        Some(("metadata.annotations", key)) => path.fits(|_| names::label_key(&key.to_ascii_lowercase())),
        _ => path.among(supported),
    }
}

pub(super) fn resource_field(reference: &Field<'_>) {
    let resource = reference.get("resource");
    let name =
        resource.text().strip_prefix("limits.").or(resource.text().strip_prefix("requests.")).unwrap_or_default();
    let is_known = ["cpu", "memory", "ephemeral-storage"].contains(&name) || name.starts_with("hugepages-");
    resource.required().fits(|_| check(is_known, "write it like `limits.cpu` or `requests.memory`"));

    let divisor = reference.get("divisor");
    let Some(millis) = divisor.amount().filter(|millis| *millis != 0) else { return };
    let is_unit = |base: i128| (0..=6).any(|power| millis == 1000 * base.pow(power));
    let fits = if name == "cpu" { millis == 1 || millis == 1000 } else { is_unit(1000) || is_unit(1024) };
    if !fits {
        divisor.refuse(format!("{} is no unit of {name}", divisor.shown()), "give one such as `1m`, `1` or `1Mi`");
    }
}
