//! Requests to the API server, in plain JSON: the host knows no kind well enough to type it.

use std::{
    collections::HashMap,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Context;
use bytes::Bytes;
use fnsmith_pipeline::identity::{GroupKind, ObjectRef, items, text};
use http::{Method, Request, Response, header};
use http_body_util::BodyExt;
use kube::{
    client::Body,
    config::{KubeConfigOptions, Kubeconfig},
};
use serde_json::Value;
use tokio::sync::Mutex;

pub(crate) const FIELD_MANAGER: &str = "fnsmith";
pub(crate) const JSON: &str = "application/json";
pub(crate) const APPLY: &str = "application/apply-patch+yaml";
pub(crate) const MERGE: &str = "application/merge-patch+json";
const REQUEST_TIMEOUT: Duration = Duration::from_secs(35);
/// How long "this kind is not served" is believed.
const MISS_LIFETIME: Duration = Duration::from_millis(500);
pub(crate) const PAGE_SIZE: usize = 250;

#[derive(Clone, Debug, thiserror::Error)]
pub enum ApiError {
    #[error("{message}")]
    Refused { code: u16, message: String },
    #[error("the API server cannot be reached: {0}")]
    Unreachable(String),
    #[error("this replica does not hold the Lease")]
    NotLeader,
}

impl ApiError {
    pub fn is(&self, wanted: u16) -> bool {
        matches!(self, Self::Refused { code, .. } if *code == wanted)
    }

    pub(crate) fn unreachable(error: impl Into<anyhow::Error>) -> Self {
        Self::Unreachable(error.into().root_cause().to_string())
    }

    pub(crate) fn from_status(code: u16, status: &[u8]) -> Self {
        let parsed: Value = serde_json::from_slice(status).unwrap_or_default();
        let message =
            parsed["message"].as_str().map_or_else(|| String::from_utf8_lossy(status).trim().into(), str::to_owned);
        Self::Refused { code: parsed["code"].as_u64().and_then(|code| code.try_into().ok()).unwrap_or(code), message }
    }
}

/// A kind, as the server serves it.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Resource {
    pub api_version: String,
    pub kind: String,
    pub plural: String,
    pub namespaced: bool,
    pub has_status: bool,
}

fn api_root(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}

impl Resource {
    /// A namespaced kind that every cluster has.
    pub fn built_in(api_version: &str, kind: &str) -> Self {
        let plural = format!("{}s", kind.to_lowercase());
        Self { api_version: api_version.into(), kind: kind.into(), plural, namespaced: true, has_status: false }
    }

    /// An empty name gives the collection, and an empty namespace all of them.
    pub fn path(&self, namespace: &str, name: &str) -> String {
        let scope = if namespace.is_empty() || !self.namespaced {
            String::new()
        } else {
            format!("/namespaces/{}", encode(namespace))
        };
        let slash = if name.is_empty() { "" } else { "/" };
        format!("{}{scope}/{}{slash}{}", api_root(&self.api_version), self.plural, encode(name))
    }
}

pub(crate) fn encode(text: &str) -> String {
    percent_encoding::utf8_percent_encode(text, &const { percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'.') })
        .to_string()
}

#[allow(deprecated, reason = "kube is built on ring too, and one provider is enough")]
pub(crate) fn install_crypto() {
    // Fails only if it is installed already.
    let _ = rustls::crypto::ring::default_provider().install_default();
}

pub struct Reply {
    pub body: Bytes,
    /// What admission had to say.
    pub warnings: Vec<String>,
}

impl Reply {
    pub fn json(&self) -> Result<Value, ApiError> {
        serde_json::from_slice(&self.body).map_err(|error| ApiError::Refused {
            code: 502,
            message: format!("the API server's answer is unreadable: {error}"),
        })
    }
}

#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    discovery: Arc<Mutex<HashMap<String, (Instant, Value)>>>,
}

impl Api {
    pub async fn connect(kubeconfig: Option<&Path>, context: Option<String>) -> anyhow::Result<Self> {
        install_crypto();
        let options = KubeConfigOptions { context, ..KubeConfigOptions::default() };
        let mut config = match kubeconfig {
            Some(path) => {
                let file = Kubeconfig::read_from(path)
                    .with_context(|| format!("cannot read the kubeconfig {}", path.display()))?;
                kube::Config::from_custom_kubeconfig(file, &options).await?
            }
            None if options.context.is_some() => kube::Config::from_kubeconfig(&options).await?,
            None => kube::Config::infer().await.context("found no cluster; pass --kubeconfig or set KUBECONFIG")?,
        };
        // Every caller has its own retries, and checks the Lease again before each.
        config.default_retry = false;
        Ok(Self { client: config.try_into()?, discovery: Arc::default() })
    }

    pub(crate) async fn open(
        &self,
        request: http::request::Builder,
        body: Vec<u8>,
    ) -> Result<Response<Body>, ApiError> {
        let request = request.header(header::USER_AGENT, concat!("fnsmith/", env!("CARGO_PKG_VERSION")));
        let request = request.body(Body::from(body)).map_err(ApiError::unreachable)?;
        let sent = tokio::time::timeout(REQUEST_TIMEOUT, self.client.send(request)).await;
        let response = sent.map_err(ApiError::unreachable)?.map_err(ApiError::unreachable)?;
        if response.status().is_success() {
            return Ok(response);
        }
        let code = response.status().as_u16();
        Err(ApiError::from_status(code, &read_body(response).await?))
    }

    pub async fn send(&self, method: Method, path: &str, content_type: &str, body: &Value) -> Result<Reply, ApiError> {
        let request = Request::builder().method(method).uri(path).header(header::CONTENT_TYPE, content_type);
        let response =
            self.open(request, if body.is_null() { Vec::new() } else { body.to_string().into_bytes() }).await?;
        let warnings = response.headers().get_all(header::WARNING).iter().filter_map(|warning| {
            let quoted = std::str::from_utf8(warning.as_bytes()).ok()?.splitn(3, ' ').nth(2)?;
            serde_json::from_str(quoted).ok()
        });
        let warnings = warnings.collect();
        Ok(Reply { body: read_body(response).await?, warnings })
    }

    pub async fn post(&self, path: &str, body: &Value) -> Result<Value, ApiError> {
        self.send(Method::POST, path, JSON, body).await?.json()
    }

    pub async fn merge(&self, path: &str, patch: &Value) -> Result<Value, ApiError> {
        self.send(Method::PATCH, path, MERGE, patch).await?.json()
    }

    /// The names in a collection, without fetching its objects.
    pub(crate) async fn names(&self, path: &str, labels: &str) -> Result<Vec<String>, ApiError> {
        let accept = format!("{JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1");
        let request = Request::get(format!("{path}?labelSelector={}", encode(labels))).header(header::ACCEPT, accept);
        let list =
            Reply { body: read_body(self.open(request, Vec::new()).await?).await?, warnings: Vec::new() }.json()?;
        Ok(items(&list["items"]).iter().map(|item| text(&item["metadata"]["name"]).into()).collect())
    }

    /// `None` for a 404.
    pub async fn get(&self, path: &str) -> Result<Option<Value>, ApiError> {
        match self.send(Method::GET, path, JSON, &Value::Null).await {
            Err(error) if error.is(404) => Ok(None),
            reply => reply?.json().map(Some),
        }
    }

    /// `None` also if the kind is not served.
    pub async fn object(&self, id: &ObjectRef) -> Result<Option<Value>, ApiError> {
        match self.resource(&id.api_version, &id.kind).await? {
            Some(resource) => self.get(&resource.path(&id.namespace, &id.name)).await,
            None => Ok(None),
        }
    }

    /// Every page. `selector` is a query parameter and its value, such as `("labelSelector", "a=b")`.
    pub async fn list(
        &self,
        resource: &Resource,
        namespace: &str,
        selector: Option<(&str, &str)>,
    ) -> Result<Vec<Value>, ApiError> {
        let filter = selector.map(|(name, value)| format!("&{name}={}", encode(value))).unwrap_or_default();
        let (mut all, mut token) = (Vec::new(), String::new());
        loop {
            let path =
                format!("{}?limit={PAGE_SIZE}&continue={}{filter}", resource.path(namespace, ""), encode(&token));
            let mut page = self.get(&path).await?.unwrap_or_default();
            for mut item in page.get_mut("items").and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default()
            {
                item["apiVersion"] = resource.api_version.as_str().into();
                item["kind"] = resource.kind.as_str().into();
                all.push(item);
            }
            token = text(&page["metadata"]["continue"]).into();
            if token.is_empty() {
                return Ok(all);
            }
        }
    }

    /// Reads a discovery document through the cache, and again if `find` finds nothing in an old one.
    async fn discover<T>(&self, path: String, find: impl Fn(&Value) -> Option<T>) -> Result<Option<T>, ApiError> {
        let mut discovery = self.discovery.lock().await;
        if let Some((at, document)) = discovery.get(&path) {
            let found = find(document);
            if found.is_some() || at.elapsed() < MISS_LIFETIME {
                return Ok(found);
            }
        }
        let document = self.get(&path).await?.unwrap_or_default();
        let found = find(&document);
        discovery.insert(path, (Instant::now(), document));
        Ok(found)
    }

    pub async fn resource(&self, api_version: &str, kind: &str) -> Result<Option<Resource>, ApiError> {
        if !api_version.splitn(2, '/').all(|part| fnsmith_sdk::names::object_name(part).is_ok()) {
            return Ok(None);
        }
        self.discover(api_root(api_version), |document| {
            let resources = items(&document["resources"]);
            let found =
                resources.iter().find(|resource| resource["kind"] == kind && !text(&resource["name"]).contains('/'))?;
            let plural = text(&found["name"]).to_owned();
            let has_status = resources.iter().any(|resource| resource["name"] == format!("{plural}/status"));
            Some(Resource {
                api_version: api_version.into(),
                kind: kind.into(),
                plural,
                namespaced: found["namespaced"] == true,
                has_status,
            })
        })
        .await
    }

    /// The kind at its group's most preferred version that has it.
    pub async fn preferred(&self, kind: &GroupKind) -> Result<Option<Resource>, ApiError> {
        let versions = match kind.group.as_str() {
            "" => Some(vec!["v1".to_owned()]),
            group => {
                let versions = |group: &Value| {
                    Some(
                        group["versions"]
                            .as_array()?
                            .iter()
                            .map(|version| text(&version["groupVersion"]).into())
                            .collect(),
                    )
                };
                self.discover(format!("/apis/{group}"), versions).await?
            }
        };
        for api_version in versions.unwrap_or_default() {
            if let Some(resource) = self.resource(&api_version, &kind.kind).await? {
                return Ok(Some(resource));
            }
        }
        Ok(None)
    }

    pub(crate) async fn forget_discovery(&self) {
        self.discovery.lock().await.clear();
    }
}

pub(crate) async fn read_body(response: Response<Body>) -> Result<Bytes, ApiError> {
    let collected = tokio::time::timeout(REQUEST_TIMEOUT, response.into_body().collect()).await;
    Ok(collected.map_err(ApiError::unreachable)?.map_err(ApiError::unreachable)?.to_bytes())
}
