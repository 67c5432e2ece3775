//! `/healthz`, `/readyz` and `/metrics`.

use std::{convert::Infallible, sync::Arc, time::Duration};

use fnsmith_cluster::Lease;
use fnsmith_plan::FunctionState;
use http::{Response, StatusCode, header};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use strum::VariantArray;
use tokio::net::TcpListener;

use crate::{
    memory::Memories, metrics::Metrics, plugins::LatestPlugins, queue::Queue, rollout::placement::Placements,
    signals::Signals,
};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

#[derive(Clone)]
pub(crate) struct Server {
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) signals: Arc<Signals>,
    pub(crate) lease: Arc<Lease>,
    pub(crate) queue: Arc<Queue>,
    pub(crate) memories: Arc<Memories>,
    pub(crate) plugins: LatestPlugins,
    pub(crate) placements: Arc<Placements>,
}

impl Server {
    pub(crate) async fn serve(self, listener: TcpListener) {
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let server = self.clone();
            let service =
                service_fn(move |request| std::future::ready(Ok::<_, Infallible>(server.answer(request.uri().path()))));
            // The timer ends connections that send nothing.
            tokio::spawn(
                http1::Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), service),
            );
        }
    }

    fn answer(&self, path: &str) -> Response<String> {
        let (status, content_type, body) = match path {
            "/readyz" if !self.signals.is_ready() => {
                (StatusCode::SERVICE_UNAVAILABLE, "text/plain", "caches and plugins are loading\n".into())
            }
            "/healthz" | "/readyz" => (StatusCode::OK, "text/plain", "ok\n".into()),
            "/metrics" => (StatusCode::OK, OPEN_METRICS, self.metrics_now()),
            _ => (StatusCode::NOT_FOUND, "text/plain", "try /healthz, /readyz or /metrics\n".into()),
        };
        Response::builder().status(status).header(header::CONTENT_TYPE, content_type).body(body).unwrap_or_default()
    }

    fn metrics_now(&self) -> String {
        let is_leader = self.lease.is_ours();
        self.metrics.leader.set(is_leader.into());
        self.metrics.queue_depth.set(if is_leader { self.queue.depth() as i64 } else { 0 });
        for &state in FunctionState::VARIANTS {
            let count = self.memories.count(|memory| memory.state == state);
            self.metrics.functions.get_or_create(&[("state", state.into())]).set(count as i64);
        }
        self.metrics.functions_unavailable.set(self.memories.count(|memory| memory.is_unavailable) as i64);
        let latest = self.plugins.borrow().clone();
        let rules = latest.iter().flat_map(|latest| &latest.rules).map(|(plugin, rule)| (&**plugin, &**rule));
        self.metrics.show_rules(rules, &self.memories.breaches());
        let mut revisions = self.placements.revisions();
        revisions.extend(latest.as_ref().map(|latest| latest.revision.clone()));
        let entries = || revisions.iter().flat_map(|revision| revision.pipeline.entries());
        self.metrics.retain_plugins(|plugin| entries().any(|entry| entry.name == plugin));
        self.metrics.encode()
    }
}
