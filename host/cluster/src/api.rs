//! Sends requests to the API server, and follows [the rule for its errors](fnsmith_plan::server).

mod connection;
mod discovery;
mod kubeconfig;
mod proxy;

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use bytes::Bytes;
use fnsmith_object::{LocalHash, Object, ObjectRef, text};
use fnsmith_plan::server::{Patience, Setbacks, Status};
use http::{HeaderValue, Response, header};
use http_body_util::BodyExt;
use kube::{client::Body, core::request::Error as RequestError};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::{sleep, timeout};

use self::{connection::Endpoint, discovery::Discovery};
use crate::{
    error::ApiError,
    resource::{Collection, Filter, Request},
};

const USER_AGENT: &str = concat!("fnsmith/", env!("CARGO_PKG_VERSION"));
/// The server gives a write 34 s.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(35);
/// Every user may read it, once the server has loaded its roles.
const OPEN_PATH: &str = "/api";

type HttpRequest = http::Request<Vec<u8>>;

pub struct Reply {
    pub body: Bytes,
    /// What admission had to say.
    pub warnings: Vec<String>,
}

impl Reply {
    pub fn json(&self) -> Result<Value, ApiError> {
        serde_json::from_slice(&self.body).map_err(ApiError::unanswered)
    }
}

/// Who sends the requests, which decides who tries them again.
#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Caller {
    /// Each request is tried until its trouble has passed, or has lasted. So it must be safe to repeat.
    Command,
    /// Each is tried once, since a worker has other Functions to see to and must check the Lease again.
    Operator,
}

#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    is_patient: bool,
    shared: Arc<Shared>,
}

struct Shared {
    endpoint: Endpoint,
    caller: Caller,
    discovery: Discovery,
    setbacks: Mutex<Setbacks>,
    has_reached_server: AtomicBool,
    has_lost_patience: AtomicBool,
}

impl Api {
    pub async fn connect(kubeconfig: Option<&Path>, context: Option<String>, caller: Caller) -> anyhow::Result<Self> {
        let endpoint = Endpoint::find(kubeconfig, context).await?;
        let client = endpoint.client()?;
        let shared = Shared {
            endpoint,
            caller,
            discovery: Discovery::default(),
            setbacks: Mutex::default(),
            has_reached_server: AtomicBool::new(false),
            has_lost_patience: AtomicBool::new(false),
        };
        Ok(Self { client, is_patient: caller == Caller::Command, shared: shared.into() })
    }

    /// The namespace of the kubeconfig's context.
    pub fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    /// The same, with connections of its own that belong to the present runtime.
    pub fn apart(&self) -> anyhow::Result<Self> {
        Ok(Self { client: self.shared.endpoint.client()?, ..self.clone() })
    }

    /// The same, but it tries a request again as a command does. It is for reads of which all must succeed.
    pub fn patient(&self) -> Self {
        Self { is_patient: true, ..self.clone() }
    }

    pub async fn send(&self, request: Request) -> Result<Reply, ApiError> {
        let request = prepare(request)?;
        if self.is_patient { self.send_patiently(request).await } else { self.send_once(request).await }
    }

    /// Gives the response as soon as it starts, if it is a success. It is tried once.
    pub(crate) async fn open(&self, request: Request) -> Result<Response<Body>, ApiError> {
        self.open_once(prepare(request)?).await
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

    /// Reads every page, or fails.
    pub async fn list(&self, collection: &Collection, filter: Filter<'_>) -> Result<Vec<Value>, ApiError> {
        let read = async || {
            let mut all = Vec::new();
            self.for_each(collection, filter, |object| all.push(object)).await.map(|()| all)
        };
        match read().await {
            // The server no longer has the state that the first page was of.
            Err(error) if error.is(410) => read().await,
            listed => listed,
        }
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
            let mut page = self.send(collection.page(filter, &token)).await?.json()?;
            let objects = page.get_mut("items").and_then(Value::as_array_mut).map(std::mem::take);
            for mut object in objects.unwrap_or_default().into_iter().filter(Value::is_object) {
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

    async fn send_patiently(&self, request: HttpRequest) -> Result<Reply, ApiError> {
        let Shared { caller, has_reached_server, has_lost_patience, .. } = &*self.shared;
        let mut patience = Patience::new(has_lost_patience.load(Ordering::Relaxed));
        let started = Instant::now();
        loop {
            let error = match self.send_once(request.clone()).await {
                Err(error) if error.is_passing() => error,
                settled => return settled,
            };
            // A server that was never there is more likely a wrong address than one that restarts.
            if matches!(error, ApiError::Unreachable(_)) && !has_reached_server.load(Ordering::Relaxed) {
                return Err(error);
            }
            let Some(pause) = patience.next_pause(error.retry_after(), started.elapsed()) else {
                // An operator outlives the trouble, so each of its reads gets the full patience.
                has_lost_patience.store(*caller == Caller::Command, Ordering::Relaxed);
                // A wait that counts down would make each failure look new in the operator's log.
                let delay = error.retry_after().filter(|_| *caller == Caller::Command);
                let wish = delay.map(|delay| format!(", and the server asks for a wait of {delay:?}"));
                let (method, path) = (request.method(), request.uri().path());
                return Err(error.about(format_args!("{method} {path} has failed{}", wish.unwrap_or_default())));
            };
            sleep(pause).await;
        }
    }

    async fn send_once(&self, request: HttpRequest) -> Result<Reply, ApiError> {
        let response = self.open_once(request).await?;
        let warnings = response.headers().get_all(header::WARNING).iter().filter_map(read_warning).collect();
        Ok(Reply { body: read_body(response).await?, warnings })
    }

    async fn open_once(&self, request: HttpRequest) -> Result<Response<Body>, ApiError> {
        let (id, setbacks) = (identity(&request), &self.shared.setbacks);
        if let Some(status) = setbacks.lock().standing_answer(id, Instant::now()) {
            return Err(status.into());
        }
        let response = self.exchange(request).await?;
        if response.status().is_success() {
            setbacks.lock().succeeded(id);
            return Ok(response);
        }
        let mut status = read_status(response).await?;
        status.is_doubted = status.may_come_from_starting_server() && self.denies_everything().await;
        if self.shared.caller == Caller::Operator {
            setbacks.lock().failed(id, &mut status, Instant::now());
        }
        Err(status.into())
    }

    async fn denies_everything(&self) -> bool {
        let Ok(request) = prepare(Request::get_path(OPEN_PATH)) else { return false };
        self.exchange(request).await.is_ok_and(|response| response.status() == 403)
    }

    /// Any answer is a success here.
    async fn exchange(&self, request: HttpRequest) -> Result<Response<Body>, ApiError> {
        let sent = timeout(REQUEST_TIMEOUT, self.client.send(request.map(Body::from))).await;
        let response = sent.map_err(|_| ApiError::TimedOut(REQUEST_TIMEOUT))?.map_err(|error| self.explain(error))?;
        self.shared.has_reached_server.store(true, Ordering::Relaxed);
        Ok(response)
    }

    fn explain(&self, error: kube::Error) -> ApiError {
        let error = anyhow::Error::from(error);
        let mut from_client =
            error.chain().filter_map(|cause| cause.downcast_ref::<hyper_util::client::legacy::Error>());
        if from_client.any(|cause| !cause.is_connect()) {
            return ApiError::unanswered(error);
        }
        let cause = error.root_cause();
        ApiError::Unreachable(match self.shared.endpoint.proxy_address() {
            Some(proxy) => format!("{cause}, by way of the proxy {proxy}"),
            None => cause.to_string(),
        })
    }
}

fn prepare(request: Request) -> Result<HttpRequest, ApiError> {
    let mut request = request.0.map_err(|error| match error {
        RequestError::Validation(why) => ApiError::Invalid(why),
        other => ApiError::Invalid(other.to_string()),
    })?;
    request.headers_mut().insert(header::USER_AGENT, HeaderValue::from_static(USER_AGENT));
    Ok(request)
}

/// The same for each try of a request, whatever its body and its resourceVersion.
fn identity(request: &HttpRequest) -> LocalHash {
    let has = |parameter: &str| request.uri().query().is_some_and(|query| query.contains(parameter));
    let style = (request.headers().get(header::CONTENT_TYPE), has("watch=true"), has("dryRun="));
    LocalHash::of((request.method(), request.uri().path(), style))
}

/// The header reads `299 - "text"`.
fn read_warning(header: &HeaderValue) -> Option<String> {
    let quoted = std::str::from_utf8(header.as_bytes()).ok()?.splitn(3, ' ').nth(2)?;
    serde_json::from_str(quoted).ok()
}

async fn read_status(response: Response<Body>) -> Result<Status, ApiError> {
    // Like client-go, we take only seconds, and no date.
    let seconds = |header: &HeaderValue| header.to_str().ok()?.trim().parse().ok();
    let retry_after = response.headers().get(header::RETRY_AFTER).and_then(seconds);
    Ok(Status::read(response.status().as_u16(), retry_after, &read_body(response).await?))
}

async fn read_body(response: Response<Body>) -> Result<Bytes, ApiError> {
    let collected = timeout(REQUEST_TIMEOUT, response.into_body().collect()).await;
    let collected = collected.map_err(|_| ApiError::TimedOut(REQUEST_TIMEOUT))?;
    Ok(collected.map_err(ApiError::unanswered)?.to_bytes())
}
