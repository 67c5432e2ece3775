//! ConfigMaps and claims.

use fnsmith_sdk::names;
use serde_json::json;

use super::{
    field::{Field, data_key},
    labels,
};
use crate::json::items;

const MAX_CONFIG_MAP_BYTES: usize = 1 << 20;

pub(super) fn config_map(config_map: &Field<'_>) {
    let (data, binary) = (config_map.get("data"), config_map.get("binaryData"));
    for (key, value) in data.entries().chain(binary.entries()) {
        if let Err(rule) = data_key(key) {
            value.refuse("this key is invalid", rule);
        }
    }
    let mut bytes: usize = data.entries().map(|(_, value)| value.text().len()).sum();
    for (key, value) in binary.entries() {
        if !data.value[key].is_null() {
            value.refuse_beside(data.get(key).path(), "this key is in `data` too", "keep one");
        }
        let encoded = value.text().replace(['\r', '\n'], "");
        let digits = encoded.trim_end_matches('=');
        if encoded.len() % 4 != 0 || !digits.bytes().all(|b| b.is_ascii_alphanumeric() || b"+/".contains(&b)) {
            value.refuse("it is not base64", "encode it, or move it to `data`");
        }
        bytes += digits.len() * 3 / 4;
    }
    if bytes > MAX_CONFIG_MAP_BYTES {
        data.refuse(format!("the values have {bytes} bytes, past the limit of 1 MiB"), "shorten them");
    }
}

pub(super) fn claim(spec: &Field<'_>) {
    let modes = spec.get("accessModes");
    modes.required();
    spec.each("accessModes", |mode| {
        mode.among_even_if_empty(&["ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"]);
    });
    let alone = json!("ReadWriteOncePod");
    if items(modes.value).contains(&alone) && items(modes.value).iter().any(|mode| *mode != alone) {
        modes.refuse("`ReadWriteOncePod` goes with no other mode", "keep one");
    }
    above_zero(spec.get("resources").get("requests").get("storage").required());
    spec.get("storageClassName").fits(names::object_name);
    spec.get("volumeAttributesClassName").fits(names::object_name);
    spec.get("volumeMode").among_even_if_empty(&["Block", "Filesystem"]);
    spec.with("selector", labels::selector);
}

/// In a claim itself, the server would drop a bad source.
pub(super) fn claim_template(spec: &Field<'_>) {
    claim(spec);
    let (old, new) = (spec.get("dataSource"), spec.get("dataSourceRef"));
    if old.is_set() && new.is_set() && ["kind", "name"].iter().any(|key| old.value[key] != new.value[key]) {
        old.refuse_beside(new.path(), "it differs from `dataSourceRef`", "keep one");
    }
    for key in ["dataSource", "dataSourceRef"] {
        spec.with(key, |source| {
            source.requires(&["name", "kind"]);
            source.get("apiGroup").fits(names::object_name);
            source.get("namespace").fits(names::dns_label);
            if !source.has("apiGroup") {
                source.get("kind").among(&["PersistentVolumeClaim"]);
            }
        });
    }
}

pub(super) fn above_zero(amount: &Field<'_>) {
    if amount.amount().is_some_and(|amount| amount <= 0) {
        amount.refuse(format!("{} is not above zero", amount.shown()), "raise it");
    }
}
