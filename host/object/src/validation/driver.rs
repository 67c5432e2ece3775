//! The volume sources of storage drivers that are built into Kubernetes.

use fnsmith_sdk::names;

use super::field::{Field, check, relative_path};

/// The fields that each cannot do without.
const NEEDS: &[(&str, &[&str])] = &[
    ("awsElasticBlockStore", &["volumeID"]),
    ("azureDisk", &["diskName", "diskURI"]),
    ("azureFile", &["secretName", "shareName"]),
    ("cephfs", &["monitors"]),
    ("cinder", &["volumeID"]),
    ("flexVolume", &["driver"]),
    ("gcePersistentDisk", &["pdName"]),
    ("gitRepo", &["repository"]),
    ("glusterfs", &["endpoints", "path"]),
    ("iscsi", &["targetPortal", "iqn"]),
    ("photonPersistentDisk", &["pdID"]),
    ("portworxVolume", &["volumeID"]),
    ("quobyte", &["registry", "volume"]),
    ("rbd", &["monitors", "image"]),
    ("scaleIO", &["gateway", "system", "volumeName"]),
    ("storageos", &["volumeName"]),
    ("vsphereVolume", &["volumePath"]),
];

pub(super) fn source(name: &str, source: &Field<'_>) {
    let needs = NEEDS.iter().find(|(known, _)| *known == name);
    source.requires(needs.map_or(&[], |(_, needs)| needs));
    match name {
        "awsElasticBlockStore" | "gcePersistentDisk" => source.get("partition").within(0..=255),
        "azureDisk" => azure_disk(source),
        "cinder" => source.with("secretRef", |secret| secret.requires(&["name"])),
        "fc" => {
            source.exactly_one_of(&["targetWWNs", "wwids"]);
            if source.has("targetWWNs") {
                source.get("lun").required().within(0..=255);
            }
        }
        "flocker" => {
            source.exactly_one_of(&["datasetName", "datasetUUID"]);
            source.get("datasetName").fits(|name| check(!name.contains('/'), "leave out `/`"));
        }
        "gitRepo" => source.get("directory").fits(relative_path),
        "iscsi" => iscsi(source),
        "quobyte" => source
            .get("registry")
            .fits(|hosts| check(hosts.split(',').all(|host| host.contains(':')), "write `HOST:PORT`")),
        "storageos" => {
            source.get("volumeName").fits(names::dns_label);
            source.get("volumeNamespace").fits(names::dns_label);
            source.with("secretRef", |secret| secret.requires(&["name"]));
        }
        _ => {}
    }
}

fn azure_disk(disk: &Field<'_>) {
    disk.get("cachingMode").among_even_if_empty(&["None", "ReadOnly", "ReadWrite"]);
    disk.get("kind").among_even_if_empty(&["Shared", "Dedicated", "Managed"]);
    let (start, rule) = match disk.get("kind").text() {
        "Managed" => ("/subscriptions/", "start a managed disk's with `/subscriptions/`"),
        _ => ("https://", "start it with `https://`"),
    };
    disk.get("diskURI").fits(|uri| check(uri.starts_with(start), rule));
}

fn iscsi(disk: &Field<'_>) {
    let iscsi_name = |name: &str| {
        check(["iqn", "eui", "naa"].iter().any(|start| name.starts_with(start)), "start it with `iqn`, `eui` or `naa`")
    };
    disk.get("iqn").fits(iscsi_name);
    disk.get("initiatorName").fits_even_if_empty(iscsi_name);
    disk.get("lun").within(0..=255);
    if disk.value["chapAuthDiscovery"] == true || disk.value["chapAuthSession"] == true {
        disk.requires(&["secretRef"]);
    }
}
