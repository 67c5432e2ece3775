//! Uploading a module.

use anyhow::Context;
use oci_client::{
    Reference,
    client::{Config, ImageLayer},
    manifest::{OCI_IMAGE_MEDIA_TYPE, OciImageManifest},
};
use serde_json::json;

use crate::{
    client::{LAYER_TYPE, client},
    credentials,
};

const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";

/// Pushes with the user's `docker login`, and gives the reference by digest.
pub async fn push(reference: &str, module: Vec<u8>) -> anyhow::Result<String> {
    let reference: Reference = reference
        .trim_start_matches("oci://")
        .parse()
        .context("write the reference like `registry.example/plugins/spot:1.0`")?;
    let layers = [ImageLayer::new(module, LAYER_TYPE.into(), None)];
    let config = json!({"architecture": "wasm", "os": "wasip2", "layerDigests": [layers[0].sha256_digest()]});
    let config = Config::new(config.to_string().into_bytes(), CONFIG_TYPE.into(), None);
    let manifest = OciImageManifest {
        media_type: Some(OCI_IMAGE_MEDIA_TYPE.into()),
        ..OciImageManifest::build(&layers, &config, None)
    };
    let (client, auth) = (client(&reference)?, credentials::of_user(reference.registry())?);
    let pushed = client.push(&reference, &layers, config, &auth, Some(manifest)).await;
    pushed.with_context(|| {
        format!("cannot push {reference}; check the registry, and `docker login {}`", reference.registry())
    })?;
    Ok(format!(
        "oci://{}/{}@{}",
        reference.registry(),
        reference.repository(),
        client.fetch_manifest_digest(&reference, &auth).await?
    ))
}
