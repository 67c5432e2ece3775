//! `/healthz`, `/readyz` and `/metrics`.

use std::{
    convert::Infallible,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use http::{Response, StatusCode, header};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;

use crate::{metrics::FunctionState, operator::Operator};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub(crate) async fn serve(listener: TcpListener, operator: Arc<Operator>) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let operator = operator.clone();
        let service =
            service_fn(move |request| std::future::ready(Ok::<_, Infallible>(answer(&operator, request.uri().path()))));
        // The timer ends connections that send nothing.
        tokio::spawn(http1::Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), service));
    }
}

fn answer(operator: &Operator, path: &str) -> Response<String> {
    let (status, content_type, body) = match path {
        "/readyz" if !operator.is_ready.load(Ordering::Relaxed) => {
            (StatusCode::SERVICE_UNAVAILABLE, "text/plain", "caches and plugins are loading\n".into())
        }
        "/healthz" | "/readyz" => (StatusCode::OK, "text/plain", "ok\n".into()),
        "/metrics" => (StatusCode::OK, OPEN_METRICS, metrics(operator)),
        _ => (StatusCode::NOT_FOUND, "text/plain", "try /healthz, /readyz or /metrics\n".into()),
    };
    Response::builder().status(status).header(header::CONTENT_TYPE, content_type).body(body).unwrap_or_default()
}

fn metrics(operator: &Operator) -> String {
    let metrics = &operator.metrics;
    let is_leader = operator.lease.is_ours();
    metrics.leader.set(is_leader.into());
    metrics.queue_depth.set(if is_leader { operator.queue.depth() as i64 } else { 0 });
    let memories = operator.memories.lock();
    for (state, label) in FunctionState::LABELS {
        metrics
            .functions
            .get_or_create(&[("state", label)])
            .set(memories.values().filter(|memory| memory.state == state).count() as i64);
    }
    metrics.encode()
}
