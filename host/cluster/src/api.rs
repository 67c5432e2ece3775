//! The connection to the API server, and what it serves.

use std::{
    collections::HashMap,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Context;
use bytes::Bytes;
use fnsmith_object::{GroupKind, Object, ObjectRef, items, text};
use http::{HeaderValue, Response, header};
use http_body_util::BodyExt;
use kube::{
    client::Body,
    config::{KubeConfigOptions, Kubeconfig},
    core::request::Error as RequestError,
};
use serde_json::Value;
use tokio::{sync::Mutex, time::timeout};

use crate::{
    error::ApiError,
    resource::{Collection, Filter, Request, Resource},
};

const USER_AGENT: &str = concat!("fnsmith/", env!("CARGO_PKG_VERSION"));
const REQUEST_TIMEOUT: Duration = Duration::from_secs(35);
/// How long "this kind is not served" is believed.
const MISS_LIFETIME: Duration = Duration::from_millis(500);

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

struct DiscoveryDocument {
    fetched: Instant,
    content: Value,
}

#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    /// By path.
    discovery: Arc<Mutex<HashMap<String, DiscoveryDocument>>>,
}

impl Api {
    pub async fn connect(kubeconfig: Option<&Path>, context: Option<String>) -> anyhow::Result<Self> {
        // This fails only if a provider is installed already.
        #[allow(deprecated, reason = "kube is built on ring too, and one provider is enough")]
        let _ = rustls::crypto::ring::default_provider().install_default();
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

    /// Gives the response as soon as it starts, if it is a success.
    pub(crate) async fn open(&self, request: Request) -> Result<Response<Body>, ApiError> {
        let mut request = request.0.map_err(|error| match error {
            // The name is one that no object can have.
            RequestError::Validation(message) => ApiError::Refused { code: 404, message },
            other => ApiError::unreachable(other),
        })?;
        request.headers_mut().insert(header::USER_AGENT, HeaderValue::from_static(USER_AGENT));
        let sent = timeout(REQUEST_TIMEOUT, self.client.send(request.map(Body::from))).await;
        let response = sent.map_err(ApiError::unreachable)?.map_err(ApiError::unreachable)?;
        if response.status().is_success() {
            return Ok(response);
        }
        let code = response.status().as_u16();
        Err(ApiError::from_status(code, &read_body(response).await?))
    }

    pub async fn send(&self, request: Request) -> Result<Reply, ApiError> {
        let response = self.open(request).await?;
        let warnings = response.headers().get_all(header::WARNING).iter().filter_map(read_warning).collect();
        Ok(Reply { body: read_body(response).await?, warnings })
    }

    /// `None` for a 404.
    pub async fn fetch(&self, request: Request) -> Result<Option<Value>, ApiError> {
        match self.send(request).await {
            Err(error) if error.is(404) => Ok(None),
            reply => reply?.json().map(Some),
        }
    }

    /// `None` also if the kind is not served.
    pub async fn object(&self, id: &ObjectRef) -> Result<Option<Value>, ApiError> {
        match self.resource(&id.api_version, &id.kind).await? {
            Some(resource) => self.fetch(resource.within(&id.namespace).get(&id.name)).await,
            None => Ok(None),
        }
    }

    /// Reads every page.
    pub async fn list(&self, collection: &Collection, filter: Filter<'_>) -> Result<Vec<Value>, ApiError> {
        let mut all = Vec::new();
        self.for_each(collection, filter, |object| all.push(object)).await?;
        Ok(all)
    }

    /// The same, with only one page in memory at a time.
    pub(crate) async fn for_each(
        &self,
        collection: &Collection,
        filter: Filter<'_>,
        mut take: impl FnMut(Value),
    ) -> Result<(), ApiError> {
        let mut token = String::new();
        loop {
            let Some(mut page) = self.fetch(collection.page(filter, &token)).await? else { return Ok(()) };
            let objects = page.get_mut("items").and_then(Value::as_array_mut).map(std::mem::take);
            for mut object in objects.unwrap_or_default() {
                // The items of a list of a built-in kind do not say what they are.
                object["apiVersion"] = collection.api_version.as_str().into();
                object["kind"] = collection.kind.as_str().into();
                take(object);
            }
            token = text(&page.metadata()["continue"]).into();
            if token.is_empty() {
                return Ok(());
            }
        }
    }

    /// `None` if the kind is not served.
    pub async fn resource(&self, api_version: &str, kind: &str) -> Result<Option<Resource>, ApiError> {
        if !api_version.splitn(2, '/').all(|part| fnsmith_sdk::names::object_name(part).is_ok()) {
            return Ok(None);
        }
        let root = if api_version.contains('/') { "apis" } else { "api" };
        self.discover(format!("/{root}/{api_version}"), |document| find_resource(document, api_version, kind)).await
    }

    /// The kind at its group's most preferred version that has it.
    pub async fn preferred(&self, kind: &GroupKind) -> Result<Option<Resource>, ApiError> {
        let versions = match kind.group.as_str() {
            "" => vec!["v1".to_owned()],
            group => self.discover(format!("/apis/{group}"), group_versions).await?.unwrap_or_default(),
        };
        for api_version in versions {
            if let Some(resource) = self.resource(&api_version, &kind.kind).await? {
                return Ok(Some(resource));
            }
        }
        Ok(None)
    }

    /// Reads a discovery document through the cache, and again if `find` finds nothing in an old one.
    async fn discover<T>(&self, path: String, find: impl Fn(&Value) -> Option<T>) -> Result<Option<T>, ApiError> {
        let mut discovery = self.discovery.lock().await;
        if let Some(known) = discovery.get(&path) {
            let found = find(&known.content);
            if found.is_some() || known.fetched.elapsed() < MISS_LIFETIME {
                return Ok(found);
            }
        }
        let content = self.fetch(Request::get_path(&path)).await?.unwrap_or_default();
        let found = find(&content);
        discovery.insert(path, DiscoveryDocument { fetched: Instant::now(), content });
        Ok(found)
    }

    pub(crate) async fn forget_discovery(&self) {
        self.discovery.lock().await.clear();
    }
}

fn find_resource(document: &Value, api_version: &str, kind: &str) -> Option<Resource> {
    let resources = items(&document["resources"]);
    let found = resources.iter().find(|resource| resource["kind"] == kind && !text(&resource["name"]).contains('/'))?;
    let plural = text(&found["name"]).to_owned();
    let has_status = resources.iter().any(|resource| resource["name"] == format!("{plural}/status"));
    Some(Resource {
        api_version: api_version.into(),
        kind: kind.into(),
        plural,
        namespaced: found["namespaced"] == true,
        has_status,
    })
}

fn group_versions(group: &Value) -> Option<Vec<String>> {
    let versions = group["versions"].as_array()?;
    Some(versions.iter().map(|version| text(&version["groupVersion"]).into()).collect())
}

/// The header reads `299 - "text"`.
fn read_warning(header: &HeaderValue) -> Option<String> {
    let quoted = std::str::from_utf8(header.as_bytes()).ok()?.splitn(3, ' ').nth(2)?;
    serde_json::from_str(quoted).ok()
}

async fn read_body(response: Response<Body>) -> Result<Bytes, ApiError> {
    let collected = timeout(REQUEST_TIMEOUT, response.into_body().collect()).await;
    Ok(collected.map_err(ApiError::unreachable)?.map_err(ApiError::unreachable)?.to_bytes())
}
