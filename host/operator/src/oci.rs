//! Plugin modules in OCI registries, as Wasm OCI artifacts.

mod credentials;

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use fnsmith_pipeline::{ModuleBytes, Pipeline};
use fnsmith_sandbox::{Bytes, sha256};
use futures::TryStreamExt;
use oci_client::{
    Client, Reference,
    client::{ClientConfig, ClientProtocol, Config, ImageLayer},
    manifest::{OCI_IMAGE_MEDIA_TYPE, OciImageManifest},
    secrets::RegistryAuth,
};
use serde_json::json;

use crate::{Api, Resource};

const LAYER_TYPE: &str = "application/wasm";
const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const PULL_TIMEOUT: Duration = Duration::from_secs(120);

/// Only a registry on this machine is spoken to without TLS.
fn client(reference: &Reference) -> anyhow::Result<Client> {
    crate::api::install_crypto();
    let registry = reference.registry();
    let host = registry.rsplit_once(':').map_or(registry, |(host, _)| host);
    let is_loopback =
        host == "localhost" || host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback());
    Ok(Client::try_from(ClientConfig {
        protocol: if is_loopback { ClientProtocol::Http } else { ClientProtocol::Https },
        connect_timeout: Some(Duration::from_secs(5)),
        read_timeout: Some(Duration::from_secs(20)),
        use_monolithic_push: true,
        ..ClientConfig::default()
    })?)
}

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

/// Pulls with the user's `docker login`. It must not be called from async code.
pub fn pull_as_user(
    cache: Option<PathBuf>,
    limit: Bytes,
) -> impl Fn(&str, Option<&str>) -> Result<ModuleBytes, String> {
    move |reference, _| {
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|error| error.to_string())?;
        runtime.block_on(pull(reference, async |registry| credentials::of_user(registry), cache.as_deref(), limit))
    }
}

/// Pulls with a Secret in `namespace`, unless one of `earlier` has the module. It is for a blocking thread.
pub(crate) fn pull_in_cluster(
    api: Api,
    namespace: String,
    earlier: Vec<Arc<Pipeline>>,
    cache: Option<PathBuf>,
    limit: Bytes,
) -> impl Fn(&str, Option<&str>) -> Result<ModuleBytes, String> {
    move |reference, secret| {
        let module = Some(format!("oci://{reference}"));
        let mut same =
            earlier.iter().flat_map(|pipeline| pipeline.entries()).filter(|entry| entry.settings.module == module);
        if let Some(module) = same.find_map(|entry| entry.module.clone().ok()) {
            return Ok(module);
        }
        let credentials = async |registry: &str| {
            let Some(name) = secret else { return Ok(RegistryAuth::Anonymous) };
            let found = api.get(&Resource::built_in("v1", "Secret").path(&namespace, name)).await?;
            credentials::in_secret(
                &found.with_context(|| format!("there is no Secret `{namespace}/{name}`"))?,
                registry,
            )
        };
        tokio::runtime::Handle::current().block_on(pull(reference, credentials, cache.as_deref(), limit))
    }
}

async fn pull(
    reference: &str,
    credentials: impl AsyncFnOnce(&str) -> anyhow::Result<RegistryAuth>,
    cache: Option<&Path>,
    limit: Bytes,
) -> Result<ModuleBytes, String> {
    let pulled = async {
        let reference: Reference = reference.parse()?;
        let digest = reference.digest().context("it has no digest")?;
        let cache = BlobCache(cache.map(|dir| dir.join("oci")));
        let cached = cache.get(digest).and_then(|manifest| cache.get(&module_layer(&manifest, limit).ok()?.digest));
        if let Some(module) = cached {
            return Ok(module);
        }
        let (client, auth) = (client(&reference)?, credentials(reference.registry()).await?);
        let (manifest, _) = client.pull_manifest_raw(&reference, &auth, &[OCI_IMAGE_MEDIA_TYPE]).await?;
        ensure!(has_digest(&manifest, digest), "the manifest does not match its digest");
        let layer = module_layer(&manifest, limit)?;
        let (mut stream, mut module) = (client.pull_blob_stream(&reference, &layer).await?, Vec::new());
        while let Some(chunk) = stream.try_next().await? {
            module.extend_from_slice(&chunk);
            ensure!(module.len() <= limit.0, "it runs past the module size limit of {limit} (--plugin-size-limit)");
        }
        ensure!(has_digest(&module, &layer.digest), "the module does not match its digest");
        cache.put(&module);
        cache.put(&manifest);
        Ok(module)
    };
    match tokio::time::timeout(PULL_TIMEOUT, pulled).await {
        Ok(pulled) => pulled.map(|module| Arc::new(module.into())).map_err(|error: anyhow::Error| format!("{error:#}")),
        Err(_) => Err(format!("the registry did not finish within {PULL_TIMEOUT:?}")),
    }
}

fn has_digest(bytes: &[u8], digest: &str) -> bool {
    digest.strip_prefix("sha256:") == Some(&sha256(bytes))
}

fn module_layer(manifest: &[u8], limit: Bytes) -> anyhow::Result<oci_client::manifest::OciDescriptor> {
    let manifest: OciImageManifest = serde_json::from_slice(manifest).context("it is no plugin")?;
    let Some(layer) = manifest.layers.into_iter().find(|layer| layer.media_type.contains("wasm")) else {
        bail!("it has no layer of the type {LAYER_TYPE}");
    };
    ensure!(layer.size <= limit.0 as i64, "it runs past the module size limit of {limit} (--plugin-size-limit)");
    // A manifest must not send us to another host.
    Ok(oci_client::manifest::OciDescriptor { urls: None, ..layer })
}

/// Blobs by digest, checked on every read. It is only ever a shortcut.
struct BlobCache(Option<PathBuf>);

impl BlobCache {
    fn get(&self, digest: &str) -> Option<Vec<u8>> {
        let hex = digest.strip_prefix("sha256:").filter(|hex| hex.bytes().all(|b| b.is_ascii_hexdigit()))?;
        fs::read(self.0.as_ref()?.join(hex)).ok().filter(|blob| has_digest(blob, digest))
    }

    fn put(&self, blob: &[u8]) -> Option<()> {
        let dir = self.0.as_ref()?;
        fs::create_dir_all(dir).ok()?;
        fs::File::create(dir.join(sha256(blob))).ok()?.write_all(blob).ok()
    }
}
