//! A pod's volumes.

use std::collections::HashSet;

use fnsmith_sdk::names::{self, Check};
use serde_json::Value;

use super::{
    driver, env,
    field::{Field, check, relative_path, without_steps_up},
    labels, storage,
};
use crate::accessors::Object;

const FIELDS_FOR_FILES: &[&str] =
    &["metadata.name", "metadata.namespace", "metadata.uid", "metadata.labels", "metadata.annotations"];
const HOST_PATH_TYPES: &[&str] =
    &["DirectoryOrCreate", "Directory", "FileOrCreate", "File", "Socket", "CharDevice", "BlockDevice"];
const MODES: std::ops::RangeInclusive<i64> = 0..=0o777;

pub(super) fn volumes(pod: &Field<'_>, claims: &[Value]) {
    pod.each("volumes", |one| {
        // A StatefulSet's claim takes the place of a volume of its name. One from an image is behind a feature gate.
        if claims.iter().all(|claim| one.value["name"] != claim.name()) && !one.has("image") {
            volume(one);
        }
    });
}

fn volume(volume: &Field<'_>) {
    volume.get("name").required().fits(names::dns_label);
    let sources: Vec<_> = volume.entries().map(|(key, _)| key).filter(|key| *key != "name").collect();
    volume.at_most_one_of(&sources);
    for name in sources {
        let source = volume.get(name);
        match name {
            "configMap" => source.requires(&["name"]),
            "csi" => source.requires(&["driver"]),
            "ephemeral" => source.requires(&["volumeClaimTemplate"]),
            "hostPath" => source.requires(&["path"]),
            "nfs" => source.requires(&["server", "path"]),
            "persistentVolumeClaim" => source.requires(&["claimName"]),
            "secret" => source.requires(&["secretName"]),
            _ => driver::source(name, &source),
        }
    }
    for source in ["configMap", "secret", "downwardAPI"] {
        volume.with(source, |source| {
            source.get("defaultMode").within(MODES);
            files(source);
        });
    }
    volume.with("projected", projected);
    volume.with("emptyDir", |directory| directory.get("sizeLimit").not_negative());
    volume.with("nfs", |nfs| nfs.get("path").fits(|path| check(path.starts_with('/'), "give an absolute path")));
    volume.with("hostPath", |host| {
        host.get("path").fits(without_steps_up);
        host.get("type").among(HOST_PATH_TYPES);
    });
    volume.with("csi", |csi| {
        csi.get("driver").fits(|name| {
            names::object_name(&name.to_ascii_lowercase()).and(check(name.len() <= 63, "use at most 63 characters"))
        });
        csi.with("nodePublishSecretRef", |secret| secret.get("name").required().fits(names::object_name));
    });
    volume.get("ephemeral").with("volumeClaimTemplate", |claim| {
        claim.with("metadata", labels::metadata);
        storage::claim_template(&claim.get("spec"));
    });
}

fn file_path(path: &str) -> Check {
    relative_path(path).and(check(!path.starts_with(".."), "do not start it with `..`"))
}

fn files(source: &Field<'_>) {
    let is_downward = source.path().last_key() == "downwardAPI";
    source.each("items", |file| {
        file.get("path").required().fits(file_path);
        file.get("mode").within(MODES);
        if !is_downward {
            return file.requires(&["key"]);
        }
        file.exactly_one_of(&["fieldRef", "resourceFieldRef"]);
        file.with("fieldRef", |reference| env::pod_field(reference, FIELDS_FOR_FILES));
        file.with("resourceFieldRef", |reference| {
            reference.requires(&["containerName"]);
            env::resource_field(reference);
        });
    });
}

fn projected(volume: &Field<'_>) {
    volume.get("defaultMode").within(MODES);
    let mut paths = HashSet::new();
    volume.each("sources", |source| {
        source.at_most_one_of(&["secret", "configMap", "downwardAPI", "serviceAccountToken"]);
        for key in ["secret", "configMap", "downwardAPI"] {
            source.with(key, |projection| {
                if key != "downwardAPI" {
                    projection.requires(&["name"]);
                }
                files(projection);
                projection.each("items", |file| file.get("path").unique(&mut paths));
            });
        }
        source.with("serviceAccountToken", |token| {
            token.get("path").required().fits(file_path);
            token.get("expirationSeconds").within(600..=1 << 32);
        });
    });
}
