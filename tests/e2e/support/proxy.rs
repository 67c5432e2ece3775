//! A proxy on loopback that puts faults between fnsmith and a real API server.

use std::{
    io::{BufRead, BufReader},
    net::SocketAddr,
    process::{Child, Stdio},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use bytes::Bytes;
use http::{Request, Response, header};
use http_body_util::{BodyExt, Either, Full};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::{TokioExecutor, TokioIo},
};
use serde_json::json;
use tokio::{
    net::{TcpListener, TcpStream},
    runtime::Runtime,
    sync::{Notify, broadcast},
    time::sleep,
};

use super::Cluster;

/// One request, as the proxy saw it.
#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub(crate) method: String,
    /// With its query.
    pub(crate) path: String,
    pub(crate) at: Instant,
    pub(crate) fault: Option<Fault>,
}

impl Call {
    pub(crate) fn has(&self, words: &str) -> bool {
        self.path.contains(words)
    }

    /// Dry runs count, and the Lease does not.
    pub(crate) fn is_write(&self) -> bool {
        self.method != "GET" && !self.has("/leases")
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Fault {
    /// Answers with this code and message, and passes nothing on.
    Answer(u16, &'static str),
    /// Answers 429, with this `Retry-After`.
    Throttle(u64),
    /// Passes the request on after this time.
    Delay(Duration),
    /// Says nothing until the rule changes, and then closes the connection.
    Hang,
    /// Passes the request on, and closes the connection in place of the answer.
    LoseReply,
}

/// What happens to the connections that are open.
#[derive(Clone, Copy)]
enum Fate {
    Closed,
    /// They stay open and carry nothing, as behind a NAT that has forgotten them.
    Dead,
}

type Rule = Box<dyn FnMut(&Call) -> Option<Fault> + Send>;
type Reply = Response<Either<Incoming, Full<Bytes>>>;

struct Shared {
    upstream: String,
    client: Client<HttpConnector, Full<Bytes>>,
    rule: Mutex<Rule>,
    rule_changed: Notify,
    calls: Mutex<Vec<Call>>,
    fates: broadcast::Sender<Fate>,
}

/// It speaks plain HTTP. `kubectl proxy` adds TLS and the administrator's token behind it.
pub(crate) struct Proxy {
    address: SocketAddr,
    shared: Arc<Shared>,
    kubectl: Child,
    _runtime: Runtime,
}

impl Proxy {
    pub(crate) fn start(cluster: &Cluster) -> Self {
        let mut command = cluster.kubectl_command("proxy --address 127.0.0.1 --port 0");
        let mut kubectl = command.env_remove("GOGC").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(kubectl.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let shared = Arc::new(Shared {
            upstream: line.split_whitespace().last().unwrap().into(),
            client: Client::builder(TokioExecutor::new()).build_http(),
            rule: Mutex::new(Box::new(|_| None)),
            rule_changed: Notify::new(),
            calls: Mutex::default(),
            fates: broadcast::Sender::new(16),
        });
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let (address, serving) = (listener.local_addr().unwrap(), shared.clone());
        runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(serving.clone().serve(stream));
            }
        });
        Self { address, shared, kubectl, _runtime: runtime }
    }

    /// A kubeconfig that leads through it, as the administrator.
    pub(crate) fn kubeconfig(&self) -> String {
        format!(
            "current-context: c
clusters: [{{name: c, cluster: {{server: 'http://{}'}}}}]
contexts: [{{name: c, context: {{cluster: c, user: u}}}}]
users: [{{name: u, user: {{token: unused}}}}]",
            self.address
        )
    }

    /// From now on, `rule` says what becomes of each request.
    pub(crate) fn set(&self, rule: impl FnMut(&Call) -> Option<Fault> + Send + 'static) {
        *self.shared.rule.lock().unwrap() = Box::new(rule);
        self.shared.rule_changed.notify_waiters();
    }

    /// Gives `fault` to the next `count` requests that `picks`.
    pub(crate) fn fail(&self, mut count: usize, fault: Fault, picks: impl Fn(&Call) -> bool + Send + 'static) {
        self.set(move |call| {
            count = count.checked_sub(usize::from(picks(call)))?;
            picks(call).then(|| fault.clone())
        });
    }

    pub(crate) fn heal(&self) {
        self.set(|_| None);
    }

    /// That drops every watch.
    pub(crate) fn close_connections(&self) {
        let _ = self.shared.fates.send(Fate::Closed);
    }

    pub(crate) fn deaden_connections(&self) {
        let _ = self.shared.fates.send(Fate::Dead);
    }

    /// Those that `picks`, in the order in which they came.
    pub(crate) fn calls(&self, picks: impl Fn(&Call) -> bool) -> Vec<Call> {
        self.shared.calls.lock().unwrap().iter().filter(|call| picks(call)).cloned().collect()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        let _ = (self.kubectl.kill(), self.kubectl.wait());
    }
}

impl Shared {
    async fn serve(self: Arc<Self>, stream: TcpStream) {
        let mut fates = self.fates.subscribe();
        stream.set_nodelay(true).unwrap();
        let service = service_fn(|request| self.answer(request));
        let mut connection = std::pin::pin!(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        tokio::select! {
            _ = &mut connection => {}
            fate = fates.recv() => if let Ok(Fate::Dead) = fate {
                std::future::pending().await
            }
        }
    }

    /// An error closes the connection.
    async fn answer(&self, request: Request<Incoming>) -> anyhow::Result<Reply> {
        let (mut head, body) = request.into_parts();
        let body = body.collect().await?.to_bytes();
        let mut call =
            Call { method: head.method.to_string(), path: head.uri.to_string(), at: Instant::now(), fault: None };
        let rule_changed = self.rule_changed.notified();
        call.fault = self.rule.lock().unwrap()(&call);
        self.calls.lock().unwrap().push(call.clone());
        match call.fault {
            Some(Fault::Answer(code, message)) => return Ok(failure(code, message)),
            Some(Fault::Throttle(seconds)) => {
                let mut reply = failure(429, "Too many requests, please try again later.");
                reply.headers_mut().insert(header::RETRY_AFTER, seconds.into());
                return Ok(reply);
            }
            Some(Fault::Delay(delay)) => sleep(delay).await,
            Some(Fault::Hang) => {
                rule_changed.await;
                anyhow::bail!("it has hung");
            }
            Some(Fault::LoseReply) | None => {}
        }
        head.uri = format!("http://{}{}", self.upstream, call.path).parse()?;
        head.headers.remove(header::AUTHORIZATION);
        let reply = self.client.request(Request::from_parts(head, Full::new(body))).await?;
        anyhow::ensure!(!matches!(call.fault, Some(Fault::LoseReply)), "the reply is lost");
        Ok(reply.map(Either::Left))
    }
}

fn failure(code: u16, message: &str) -> Reply {
    let status = json!({"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code, "message": message});
    Response::builder().status(code).body(Either::Right(Full::from(status.to_string()))).unwrap()
}
