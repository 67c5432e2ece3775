//! Finds a manifest's signatures where cosign puts them.

use base64::{Engine, prelude::BASE64_STANDARD};
use fnsmith_object::{items, text};
use fnsmith_pipeline::Trust;
use oci_client::manifest::{OciDescriptor, OciImageManifest};
use serde_json::Value;

use crate::{
    connection::{Connection, is_missing},
    signature::Signature,
};

const BUNDLE_TYPE: &str = "application/vnd.dev.sigstore.bundle";
const SIGNATURE_ANNOTATION: &str = "dev.cosignproject.cosign/signature";
/// A real one has a few kilobytes.
const MAX_LAYER_BYTES: i64 = 256 << 10;
/// Of the manifests that refer to the module, and of the layers of each.
const MAX_TRIED: usize = 100;

/// A signature that approves the manifest with `digest`.
pub(crate) async fn find(connection: &Connection, digest: &str, trust: &Trust) -> anyhow::Result<Option<Signature>> {
    let search = Search { connection, digest, trust };
    // A registry that fails for one format may still have the other.
    match search.among_referrers().await {
        Ok(Some(signature)) => Ok(Some(signature)),
        Ok(None) => search.under_tag().await,
        Err(error) => search.under_tag().await?.map(Some).ok_or(error),
    }
}

struct Search<'a> {
    connection: &'a Connection,
    digest: &'a str,
    trust: &'a Trust,
}

impl Search<'_> {
    /// As cosign 3 does by default. It does not always give them their artifact type, so all are read.
    async fn among_referrers(&self) -> anyhow::Result<Option<Signature>> {
        let Connection { client, auth, reference } = self.connection;
        client.store_auth_if_needed(reference.resolve_registry(), auth).await;
        let referrers = client.pull_referrers(reference, None).await?.manifests;
        for referrer in referrers.iter().rev().take(MAX_TRIED) {
            if let Some(signature) = self.in_manifest(self.connection.manifest(&referrer.digest).await).await? {
                return Ok(Some(signature));
            }
        }
        Ok(None)
    }

    /// As cosign 2 does.
    async fn under_tag(&self) -> anyhow::Result<Option<Signature>> {
        self.in_manifest(self.connection.tagged_manifest(format!("{}.sig", self.digest.replace(':', "-"))).await).await
    }

    async fn in_manifest(&self, manifest: anyhow::Result<Vec<u8>>) -> anyhow::Result<Option<Signature>> {
        let manifest = match manifest {
            Err(error) if is_missing(&error) => return Ok(None),
            manifest => manifest?,
        };
        let layers = serde_json::from_slice::<OciImageManifest>(&manifest).map(|manifest| manifest.layers);
        for layer in layers.iter().flatten().filter(|layer| layer.size <= MAX_LAYER_BYTES).take(MAX_TRIED) {
            let signatures = self.in_layer(layer).await?;
            if let Some(signature) = signatures.into_iter().find(|it| it.approves(self.digest, self.trust)) {
                return Ok(Some(signature));
            }
        }
        Ok(None)
    }

    async fn in_layer(&self, layer: &OciDescriptor) -> anyhow::Result<Vec<Signature>> {
        if let Some(signature) =
            layer.annotations.as_ref().and_then(|annotations| annotations.get(SIGNATURE_ANNOTATION))
        {
            let payload = BASE64_STANDARD.encode(self.connection.blob(layer).await?);
            return Ok(vec![Signature { payload, payload_type: None, signature: signature.clone() }]);
        }
        if !layer.media_type.starts_with(BUNDLE_TYPE) {
            return Ok(Vec::new());
        }
        let bundle: Value = serde_json::from_slice(&self.connection.blob(layer).await?).unwrap_or_default();
        let envelope = &bundle["dsseEnvelope"];
        let signature = |entry: &Value| Signature {
            payload: text(&envelope["payload"]).into(),
            payload_type: Some(text(&envelope["payloadType"]).into()),
            signature: text(&entry["sig"]).into(),
        };
        Ok(items(&envelope["signatures"]).iter().map(signature).collect())
    }
}
