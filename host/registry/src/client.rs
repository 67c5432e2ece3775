//! The connection to a registry.

use std::time::Duration;

use oci_client::{
    Client, Reference,
    client::{ClientConfig, ClientProtocol},
};

pub(crate) const LAYER_TYPE: &str = "application/wasm";

/// Only a registry on this machine is spoken to without TLS.
pub(crate) fn client(reference: &Reference) -> anyhow::Result<Client> {
    // This fails only if a provider is installed already.
    #[allow(deprecated, reason = "kube is built on ring too, and one provider is enough")]
    let _ = rustls::crypto::ring::default_provider().install_default();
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
