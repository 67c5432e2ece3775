//! Uploading a module.

use anyhow::{Context, anyhow};
use fnsmith_object::sha256;
use fnsmith_pipeline::Trust;
use fnsmith_sandbox::Module;
use oci_client::{
    Reference,
    client::{Config, ImageLayer},
    manifest::{OCI_IMAGE_MEDIA_TYPE, OciImageManifest},
};
use serde_json::json;

use crate::{connection::Connection, credentials, manifests::LAYER_TYPE, pull::in_words};

const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
/// Readers want a time. A fixed one gives the same module the same digest, and so keeps its signature.
const CREATED: &str = "1970-01-01T00:00:00Z";

/// Pushes `wasm`, which has compiled to `module`, with the user's `docker login`. It gives the reference by digest.
pub async fn push(reference: &str, wasm: Vec<u8>, module: &Module, trust: &Trust) -> anyhow::Result<String> {
    let reference: Reference = reference
        .trim_start_matches("oci://")
        .parse()
        .context("write the reference like `registry.example/plugins/spot:1.0`")?;
    let [imports, exports] = module.interface();
    let config = json!({
        "created": CREATED,
        "architecture": "wasm",
        "os": "wasip2",
        "layerDigests": [format!("sha256:{}", sha256(&wasm))],
        "component": {"imports": imports, "exports": exports},
    });
    let config = Config::new(config.to_string().into_bytes(), CONFIG_TYPE.into(), None);
    let layers = [ImageLayer::new(wasm, LAYER_TYPE.into(), None)];
    let manifest = OciImageManifest {
        media_type: Some(OCI_IMAGE_MEDIA_TYPE.into()),
        ..OciImageManifest::build(&layers, &config, None)
    };
    let login = credentials::of_user(&reference)?;
    let upload = async {
        let Connection { client, auth, .. } = Connection::open(&reference, &login, "pull,push", trust).await?;
        client.push(&reference, &layers, config, &auth, Some(manifest)).await?;
        Ok(client.fetch_manifest_digest(&reference, &auth).await?)
    };
    let (registry, repository) = (reference.registry(), reference.repository());
    let digest = upload.await.map_err(|error| {
        let cause = in_words(&login.explain(error));
        anyhow!("cannot push {reference}; check the registry, and `docker login {registry}`: {cause}")
    })?;
    Ok(format!("oci://{registry}/{repository}@{digest}"))
}
