//! From a kubeconfig to an HTTP client.
//!
//! kube gives the credentials and TLS. The connections are ours, since kube's have no keepalive, stay in the pool
//! long after they have died, and choose their proxy in another way than kubectl.

use std::{error::Error, path::Path, time::Duration};

use anyhow::{Context, bail};
use http::Uri;
use hyper::rt::{Read, Write};
use hyper_util::{
    client::{
        legacy::{
            Client,
            connect::{
                Connection, HttpConnector,
                proxy::{SocksV5, Tunnel},
            },
        },
        proxy::matcher::{Intercept, Matcher},
    },
    rt::{TokioExecutor, TokioTimer},
};
use kube::{
    client::{Body, ConfigExt},
    config::{KubeConfigOptions, Kubeconfig},
};
use tower::{BoxError, Service, ServiceBuilder};

use super::{kubeconfig, proxy};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// As client-go's. It also keeps a NAT from forgetting a quiet connection.
const KEEPALIVE: Duration = Duration::from_secs(30);
const SOCKS_PORT: u16 = 1080;
/// By the time that a watch is found dead, the idle connections that died with it have to be gone.
const POOL_IDLE_LIMIT: Duration = Duration::from_secs(10);

/// Where the API server is, and how to reach it.
pub(super) struct Endpoint {
    config: kube::Config,
    proxy: Option<Intercept>,
}

impl Endpoint {
    pub(super) async fn find(kubeconfig: Option<&Path>, context: Option<String>) -> anyhow::Result<Self> {
        // This fails only if a provider is installed already.
        #[allow(deprecated, reason = "kube is built on ring too, and one provider is enough")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        if let Some(path) = kubeconfig {
            let file = Kubeconfig::read_from(path);
            return Self::of(file.with_context(|| format!("cannot read the kubeconfig {}", path.display()))?, context)
                .await;
        }
        // Only the lack of a kubeconfig leads to the pod's own cluster. One that is faulty is meant for another.
        let paths = kubeconfig::paths();
        let file = kubeconfig::merge(&paths).context("the kubeconfig cannot be used")?;
        if context.is_some() || file.current_context.as_ref().is_some_and(|name| !name.is_empty()) {
            return Self::of(file, context).await.context("the kubeconfig cannot be used");
        }
        let Ok(config) = kube::Config::incluster() else {
            bail!("found no cluster; pass --kubeconfig or set KUBECONFIG: {}", kubeconfig::lack(&paths));
        };
        // A pod's proxy is meant for registries. Were it used here, the operator might never reach its own cluster.
        Ok(Self { config, proxy: None })
    }

    async fn of(file: Kubeconfig, context: Option<String>) -> anyhow::Result<Self> {
        let from_kubeconfig = proxy_url(&file, context.as_ref());
        let options = KubeConfigOptions { context, ..KubeConfigOptions::default() };
        let config = kube::Config::from_custom_kubeconfig(file, &options).await?;
        let chosen = proxy::choose(&config.cluster_url, from_kubeconfig, |name| std::env::var(name).ok());
        let proxy = chosen.map(|url| parse_proxy(url, &config.cluster_url)).transpose()?;
        Ok(Self { config, proxy })
    }

    /// Its connections are its own, and belong to the present runtime.
    pub(super) fn client(&self) -> anyhow::Result<kube::Client> {
        let mut direct = HttpConnector::new();
        direct.enforce_http(false);
        direct.set_connect_timeout(Some(CONNECT_TIMEOUT));
        direct.set_keepalive(Some(KEEPALIVE));
        direct.set_nodelay(true);
        let Some(proxy) = &self.proxy else { return self.client_over(direct) };
        if matches!(proxy.uri().scheme_str(), Some("http" | "https")) {
            // As in kubectl, the cluster's certificate authority also vouches for a proxy that speaks TLS.
            let mut tunnel =
                Tunnel::new(proxy.uri().clone(), self.config.rustls_https_connector_with_connector(direct)?);
            if let Some(credentials) = proxy.basic_auth() {
                tunnel = tunnel.with_auth(credentials.clone());
            }
            return self.client_over(tunnel);
        }
        let mut socks = SocksV5::new(with_socks_port(proxy.uri())?, direct);
        if let Some((user, password)) = proxy.raw_auth() {
            socks = socks.with_auth(user.into(), password.into());
        }
        self.client_over(socks)
    }

    /// The proxy's address without its credentials, for a message.
    pub(super) fn proxy_address(&self) -> Option<&str> {
        Some(self.proxy.as_ref()?.uri().authority()?.as_str())
    }

    fn client_over<C>(&self, connector: C) -> anyhow::Result<kube::Client>
    where
        C: Service<Uri> + Clone + Send + Sync + 'static,
        C::Response: Connection + Read + Write + Send + Unpin + 'static,
        C::Future: Send + 'static,
        C::Error: Error + Send + Sync + 'static,
    {
        let config = &self.config;
        let http: Client<_, Body> = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(POOL_IDLE_LIMIT)
            .build(config.rustls_https_connector_with_connector(connector)?);
        let service = ServiceBuilder::new()
            .layer(config.base_uri_layer())
            .option_layer(config.auth_layer()?)
            .layer(config.extra_headers_layer()?)
            .map_err(BoxError::from)
            .service(http);
        Ok(kube::Client::new(service, &config.default_namespace))
    }
}

fn proxy_url(file: &Kubeconfig, context: Option<&String>) -> Option<String> {
    let name = context.or(file.current_context.as_ref())?;
    let context = file.contexts.iter().find(|context| context.name == *name)?.context.as_ref()?;
    let cluster = file.clusters.iter().find(|cluster| cluster.name == context.cluster)?;
    cluster.cluster.as_ref()?.proxy_url.clone()
}

/// The connector would take HTTP's port for one that has none.
fn with_socks_port(proxy: &Uri) -> anyhow::Result<Uri> {
    let (host, port) = (proxy.host().unwrap_or_default(), proxy.port_u16().unwrap_or(SOCKS_PORT));
    Ok(format!("socks5://{host}:{port}").parse()?)
}

/// The message leaves the URL out, since it may hold a password.
fn parse_proxy(url: String, server: &Uri) -> anyhow::Result<Intercept> {
    // As in Go, the credentials end at the last `@`, so a password may hold one.
    let url = match url.rsplit_once('@') {
        Some((credentials, address)) => format!("{}@{address}", credentials.replace('@', "%40")),
        None => url,
    };
    match Matcher::builder().all(url).build().intercept(server) {
        Some(proxy) if !proxy.uri().scheme_str().is_some_and(|scheme| scheme.starts_with("socks4")) => Ok(proxy),
        _ => bail!("the proxy in `proxy-url` or HTTPS_PROXY is unusable; write a URL with `http`, `https` or `socks5`"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_may_hold_an_at_sign() {
        let server = "https://api".parse().unwrap();
        let proxy = parse_proxy("socks5://user:p@ss@proxy:1".into(), &server).unwrap();
        assert_eq!(proxy.raw_auth(), Some(("user", "p@ss")));
        assert_eq!(proxy.uri().authority().unwrap(), "proxy:1");
    }

    #[test]
    fn a_socks_proxy_has_its_own_default_port() {
        let address = |url: &str| with_socks_port(&url.parse().unwrap()).unwrap().authority().unwrap().to_string();
        assert_eq!(["socks5://proxy", "socks5h://[::1]:9"].map(address), ["proxy:1080", "[::1]:9"]);
    }
}
