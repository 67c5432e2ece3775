//! The way from a reference's digest to its module: through any index to a manifest, and to that one's layer.

use anyhow::{Context, ensure};
use fnsmith_object::{items, text};
use oci_client::manifest::{
    IMAGE_MANIFEST_LIST_MEDIA_TYPE, IMAGE_MANIFEST_MEDIA_TYPE, OCI_IMAGE_INDEX_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE,
    OciDescriptor, OciImageManifest,
};
use serde_json::Value;

pub(crate) const LAYER_TYPE: &str = "application/wasm";
pub(crate) const MEDIA_TYPES: &[&str] =
    &[OCI_IMAGE_MEDIA_TYPE, OCI_IMAGE_INDEX_MEDIA_TYPE, IMAGE_MANIFEST_MEDIA_TYPE, IMAGE_MANIFEST_LIST_MEDIA_TYPE];
/// Two indexes and a manifest.
const MAX_DEPTH: usize = 3;

pub(crate) struct Way {
    /// The reference's own comes first.
    pub(crate) manifests: Vec<String>,
    pub(crate) layer: OciDescriptor,
}

impl Way {
    /// `read` gives the manifest with a digest, and has checked it against that.
    pub(crate) async fn follow(
        digest: &str,
        read: impl AsyncFn(&str) -> anyhow::Result<Vec<u8>>,
    ) -> anyhow::Result<Self> {
        let mut manifests = Vec::new();
        let mut digest = digest.to_owned();
        loop {
            ensure!(manifests.len() < MAX_DEPTH, "its indexes are nested too deep");
            let manifest = String::from_utf8(read(&digest).await?).context("it is no plugin")?;
            let document: Value = serde_json::from_str(&manifest).context("it is no plugin")?;
            manifests.push(manifest);
            if document["manifests"].is_null() {
                return Ok(Self { manifests, layer: module_layer(document)? });
            }
            digest =
                for_wasm(items(&document["manifests"])).context("its index has no manifest for WebAssembly")?.into();
        }
    }
}

/// The digest of an index's entry for a component, or else of one that names no platform.
fn for_wasm(entries: &[Value]) -> Option<&str> {
    let rank = |entry: &Value| match (text(&entry["platform"]["architecture"]), text(&entry["platform"]["os"])) {
        (_, "wasip2") => Some(0),
        _ if text(&entry["artifactType"]).contains("wasm") => Some(1),
        ("wasm" | "wasm32", _) => Some(2),
        ("", "") => Some(3),
        _ => None,
    };
    let ranked = entries.iter().filter_map(|entry| Some((rank(entry)?, entry["digest"].as_str()?)));
    ranked.min_by_key(|(rank, _)| *rank).map(|(_, digest)| digest)
}

fn module_layer(manifest: Value) -> anyhow::Result<OciDescriptor> {
    let manifest: OciImageManifest = serde_json::from_value(manifest).context("it is no plugin")?;
    let layer = manifest.layers.into_iter().find(|layer| layer.media_type.contains("wasm"));
    layer.with_context(|| format!("it has no layer of the type {LAYER_TYPE}"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::for_wasm;

    #[test]
    fn an_index_gives_its_component_and_never_a_container() {
        let entry =
            |os: &str, architecture: &str| json!({"digest": os, "platform": {"os": os, "architecture": architecture}});
        let all =
            [entry("linux", "amd64"), json!({"digest": "bare"}), entry("wasip1", "wasm"), entry("wasip2", "wasm")];
        let chosen: Vec<_> = (1..=all.len()).map(|count| for_wasm(&all[..count])).collect();
        assert_eq!(chosen, [None, Some("bare"), Some("wasip1"), Some("wasip2")]);
    }
}
