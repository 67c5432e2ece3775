//! Leader election. Only PUT with a resourceVersion is safe for it, so it is written out here.

use std::{
    hash::{BuildHasher, RandomState},
    sync::Arc,
    time::Duration,
};

use fnsmith_pipeline::identity::text;
use http::Method;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};
use tokio::{
    sync::{Notify, watch},
    time::{Instant, sleep, timeout},
};

use crate::{Api, ApiError, Config, Resource, api::JSON, cache::Watch};

pub(crate) const API_VERSION: &str = "coordination.k8s.io/v1";

/// Whether a Lease is held and was renewed in time, by this machine's clock.
pub fn is_held(lease: &Value) -> bool {
    let spec = &lease["spec"];
    let expiry = text(&spec["renewTime"])
        .parse::<Timestamp>()
        .map(|at| at.as_second() + spec["leaseDurationSeconds"].as_i64().unwrap_or(0));
    !text(&spec["holderIdentity"]).is_empty() && expiry.is_ok_and(|expiry| expiry >= Timestamp::now().as_second())
}

pub(crate) struct Lease {
    api: Api,
    namespace: String,
    name: String,
    pub(crate) holder: String,
    duration: Option<Duration>,
    /// Until when this replica may write.
    valid_until: watch::Sender<Option<Instant>>,
    pub(crate) changed: Notify,
}

impl Lease {
    pub(crate) fn new(api: Api, config: &Config) -> Self {
        let holder = format!(
            "{}_{:08x}",
            std::env::var("HOSTNAME").unwrap_or("fnsmith".into()),
            RandomState::new().hash_one(0) as u32
        );
        let (namespace, name) = (config.namespace.clone(), config.instance());
        Self {
            api,
            namespace,
            name,
            holder,
            duration: config.lease_duration,
            valid_until: watch::Sender::new(None),
            changed: Notify::new(),
        }
    }

    pub(crate) fn is_ours(&self) -> bool {
        self.duration.is_none() || self.valid_until.borrow().is_some_and(|until| Instant::now() < until)
    }

    pub(crate) async fn acquired(&self) {
        let mut changes = self.valid_until.subscribe();
        while !self.is_ours() {
            let _ = changes.changed().await;
        }
    }

    pub(crate) async fn lost(&self) {
        let mut changes = self.valid_until.subscribe();
        while self.is_ours() {
            let until = changes.borrow_and_update().unwrap_or_else(|| Instant::now() + Duration::from_secs(3600));
            let _ = tokio::time::timeout_at(until, changes.changed()).await;
        }
    }

    /// Takes the Lease when it is free, and renews it. Never returns.
    pub(crate) async fn campaign(&self, leases: Arc<Watch>) {
        let Some(duration) = self.duration else { return std::future::pending().await };
        let interval = duration * 2 / 15;
        // Clocks differ, so another's Lease expires when we have seen no renewal for its duration.
        let mut seen = (0, Instant::now());
        let mut last_error = String::new();
        leases.settled().await;
        loop {
            let cached = leases.get(&self.namespace, &self.name);
            let version = cached.as_ref().map_or(0, |lease| lease.version);
            if version != seen.0 {
                seen = (version, Instant::now());
            }
            let lease = cached.map_or(Value::Null, |lease| lease.value());
            let holder = text(&lease["spec"]["holderIdentity"]);
            let theirs = Duration::from_secs(lease["spec"]["leaseDurationSeconds"].as_u64().unwrap_or(0));
            if holder != self.holder {
                self.valid_until.send_replace(None);
            }
            if holder.is_empty() || holder == self.holder || seen.1.elapsed() >= theirs {
                let started = Instant::now();
                match timeout(duration / 3, self.claim(&lease, duration, &leases))
                    .await
                    .map_err(ApiError::unreachable)
                    .flatten()
                {
                    // A third of the duration is the margin for a write that is under way.
                    Ok(()) => drop(self.valid_until.send_replace(Some(started + duration * 2 / 3))),
                    Err(error) if error.is(409) => self.refresh(&leases).await,
                    Err(error) if last_error == error.to_string() => {}
                    Err(error) => {
                        tracing::error!(%error, namespace = self.namespace, "cannot write the Lease, so nothing is reconciled; check the namespace and RBAC");
                        last_error = error.to_string();
                    }
                }
            }
            let changed = async {
                // Our own renewal comes back through the watch, and must not cause the next.
                loop {
                    self.changed.notified().await;
                    let now = leases.get(&self.namespace, &self.name).map(|lease| lease.value());
                    if now.is_none_or(|lease| lease["spec"]["holderIdentity"] != self.holder) {
                        break;
                    }
                }
            };
            tokio::select! { () = sleep(interval) => {}, () = changed => {} }
        }
    }

    fn path(&self, name: &str) -> String {
        Resource::built_in(API_VERSION, "Lease").path(&self.namespace, name)
    }

    async fn refresh(&self, leases: &Watch) {
        if let Ok(Some(lease)) = self.api.get(&self.path(&self.name)).await {
            leases.write_through(lease.to_string().as_bytes());
        }
    }

    async fn claim(&self, lease: &Value, duration: Duration, leases: &Watch) -> Result<(), ApiError> {
        let now = format!("{:.6}", Timestamp::now());
        let old = &lease["spec"];
        let is_renewal = old["holderIdentity"] == self.holder;
        let body = json!({
            "metadata": {"name": self.name, "resourceVersion": lease["metadata"]["resourceVersion"], "labels": {"app.kubernetes.io/name": "fnsmith"}},
            "spec": {
                "holderIdentity": self.holder,
                "leaseDurationSeconds": duration.as_secs().max(1),
                "acquireTime": if is_renewal { text(&old["acquireTime"]) } else { &now },
                "renewTime": now,
                "leaseTransitions": old["leaseTransitions"].as_i64().map_or(0, |count| count + i64::from(!is_renewal)),
            },
        });
        let (method, name) = if lease.is_null() { (Method::POST, "") } else { (Method::PUT, &*self.name) };
        leases.write_through(&self.api.send(method, &self.path(name), JSON, &body).await?.body);
        Ok(())
    }

    /// Lets a standby take over at once.
    pub(crate) async fn release(&self) -> Result<(), ApiError> {
        self.valid_until.send_replace(None);
        let path = self.path(&self.name);
        if self.duration.is_some()
            && let Some(mut lease) =
                self.api.get(&path).await?.filter(|lease| lease["spec"]["holderIdentity"] == self.holder)
        {
            lease["spec"]["holderIdentity"] = "".into();
            self.api.send(Method::PUT, &path, JSON, &lease).await?;
        }
        Ok(())
    }
}
