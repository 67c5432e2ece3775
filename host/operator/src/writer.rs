//! The one way in which the operator writes, but for its Lease.

use std::sync::Arc;

use fnsmith_cluster::{Api, ApiError, Lease, Reply, Request};

use crate::metrics::Metrics;

/// What a write is for. The names are values of a metric's label.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Operation {
    Absorb,
    Accepted,
    Apply,
    Delete,
    DryRun,
    Event,
    Finalizer,
    Rollout,
    Status,
}

#[derive(Clone)]
pub(crate) struct Writer {
    pub(crate) api: Api,
    pub(crate) lease: Arc<Lease>,
    pub(crate) metrics: Arc<Metrics>,
}

impl Writer {
    /// Sends nothing unless this replica holds the Lease.
    pub(crate) async fn write(&self, operation: Operation, request: Request) -> Result<Reply, ApiError> {
        if !self.lease.is_ours() {
            return Err(ApiError::NotLeader);
        }
        self.metrics.writes.get_or_create(&[("operation", operation.into())]).inc();
        self.api.send(request).await
    }
}
