//! The connection to one repository of a registry.

use std::time::Duration;

use anyhow::{Context, ensure};
use fnsmith_pipeline::Trust;
use futures::TryStreamExt;
use oci_client::{
    Client, Reference,
    client::{Certificate, CertificateEncoding, ClientConfig, ClientProtocol},
    errors::{OciDistributionError, OciErrorCode},
    manifest::OciDescriptor,
    secrets::RegistryAuth,
};
use reqwest::{StatusCode, header::WWW_AUTHENTICATE};
use serde_json::Value;

use crate::{blobs::has_digest, credentials::Login, manifests};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const READ_TIMEOUT: Duration = Duration::from_secs(20);

pub(crate) struct Connection {
    pub(crate) client: Client,
    pub(crate) auth: RegistryAuth,
    pub(crate) reference: Reference,
}

impl Connection {
    /// `actions` are those of a token's scope, such as `pull,push`.
    pub(crate) async fn open(
        reference: &Reference,
        login: &Login,
        actions: &str,
        trust: &Trust,
    ) -> anyhow::Result<Self> {
        // This fails only if a provider is installed already.
        #[allow(deprecated, reason = "kube is built on ring too, and one provider is enough")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let authorities: Result<Vec<_>, _> =
            trust.authorities.iter().map(|der| reqwest::Certificate::from_der(der)).collect();
        let http = reqwest::Client::builder().connect_timeout(CONNECT_TIMEOUT).timeout(READ_TIMEOUT);
        let http = http.tls_certs_merge(authorities?).build()?;
        let is_plain = is_plain_loopback(&http, reference.registry()).await;
        let auth = match login {
            Login::Anonymous(_) => RegistryAuth::Anonymous,
            Login::Password(user, password) => RegistryAuth::Basic(user.clone(), password.clone()),
            Login::AccessToken(token) => RegistryAuth::Bearer(token.clone()),
            Login::RefreshToken(token) => {
                let token = access_token(&http, is_plain, reference, actions, token).await;
                RegistryAuth::Bearer(token.context("the login's identity token was not taken")?)
            }
        };
        let certificate = |der: &Vec<u8>| Certificate { encoding: CertificateEncoding::Der, data: der.clone() };
        let client = Client::try_from(ClientConfig {
            protocol: if is_plain { ClientProtocol::Http } else { ClientProtocol::Https },
            extra_root_certificates: trust.authorities.iter().map(certificate).collect(),
            connect_timeout: Some(CONNECT_TIMEOUT),
            read_timeout: Some(READ_TIMEOUT),
            use_monolithic_push: true,
            ..ClientConfig::default()
        })?;
        Ok(Self { client, auth, reference: reference.clone() })
    }

    /// The manifest or index with this digest, checked against it.
    pub(crate) async fn manifest(&self, digest: &str) -> anyhow::Result<Vec<u8>> {
        let manifest = self.raw_manifest(&self.reference.clone_with_digest(digest.into())).await?;
        ensure!(has_digest(&manifest, digest), "the manifest does not match its digest");
        Ok(manifest)
    }

    pub(crate) async fn tagged_manifest(&self, tag: String) -> anyhow::Result<Vec<u8>> {
        let (registry, repository) = (self.reference.registry(), self.reference.repository());
        self.raw_manifest(&Reference::with_tag(registry.into(), repository.into(), tag)).await
    }

    async fn raw_manifest(&self, reference: &Reference) -> anyhow::Result<Vec<u8>> {
        Ok(self.client.pull_manifest_raw(reference, &self.auth, manifests::MEDIA_TYPES).await?.0.into())
    }

    /// It is checked against its digest, and may be no larger than `layer` says.
    pub(crate) async fn blob(&self, layer: &OciDescriptor) -> anyhow::Result<Vec<u8>> {
        // A manifest must not send us to another host.
        let layer = OciDescriptor { urls: None, ..layer.clone() };
        let mut stream = self.client.pull_blob_stream(&self.reference, &layer).await?;
        let mut blob = Vec::new();
        while let Some(chunk) = stream.try_next().await? {
            blob.extend_from_slice(&chunk);
            ensure!(blob.len() as i64 <= layer.size, "a layer is larger than its manifest says");
        }
        ensure!(has_digest(&blob, &layer.digest), "a layer does not match its digest");
        Ok(blob)
    }
}

/// Whether the registry has answered that it has no such manifest, blob or repository.
pub(crate) fn is_missing(error: &anyhow::Error) -> bool {
    use OciErrorCode::{BlobUnknown, ManifestUnknown, NameUnknown, NotFound};
    match error.downcast_ref() {
        Some(OciDistributionError::RegistryError { envelope, .. }) => envelope
            .errors
            .iter()
            .any(|error| matches!(error.code, BlobUnknown | ManifestUnknown | NameUnknown | NotFound)),
        Some(OciDistributionError::ServerError { code, .. }) => *code == 404,
        _ => false,
    }
}

/// Only a registry on this machine is spoken to without TLS. One with TLS answers plain HTTP with a 400, or hangs up.
async fn is_plain_loopback(http: &reqwest::Client, registry: &str) -> bool {
    let host = registry.rsplit_once(':').map_or(registry, |(host, _)| host);
    if host != "localhost" && !host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback()) {
        return false;
    }
    match http.get(format!("http://{registry}/v2/")).send().await {
        Ok(answer) => answer.status() != StatusCode::BAD_REQUEST,
        Err(error) => error.is_connect(),
    }
}

/// Trades a refresh token for an access token, at the server that the registry names.
async fn access_token(
    http: &reqwest::Client,
    is_plain: bool,
    reference: &Reference,
    actions: &str,
    refresh_token: &str,
) -> anyhow::Result<String> {
    let scheme = if is_plain { "http" } else { "https" };
    let answer = http.get(format!("{scheme}://{}/v2/", reference.resolve_registry())).send().await?;
    let header = answer.headers().get(WWW_AUTHENTICATE).and_then(|header| header.to_str().ok());
    let challenges = http_auth::parse_challenges(header.unwrap_or_default()).unwrap_or_default();
    let mut parameters =
        challenges.iter().filter(|it| it.scheme.eq_ignore_ascii_case("bearer")).flat_map(|it| &it.params);
    let service = parameters.clone().find(|(name, _)| *name == "service").map(|(_, value)| value.to_unescaped());
    let (_, realm) = parameters.find(|(name, _)| *name == "realm").context("the registry names no token server")?;
    let realm = realm.to_unescaped();
    ensure!(is_plain || realm.starts_with("https://"), "the registry's token server has no TLS");
    let form = [
        ("grant_type", "refresh_token"),
        ("refresh_token", refresh_token),
        ("client_id", "fnsmith"),
        ("service", &service.unwrap_or_default()),
        ("scope", &format!("repository:{}:{actions}", reference.repository())),
    ];
    let answer: Value = http.post(realm).form(&form).send().await?.error_for_status()?.json().await?;
    answer["access_token"].as_str().map(Into::into).context("the token server has sent no `access_token`")
}
