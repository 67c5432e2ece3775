//! Leader election.
//!
//! kube has none, and ours must do two particular things. It takes the Lease only by a PUT with the
//! resourceVersion that it saw, which no two replicas can both win. And it tells each write, without a
//! request, whether this replica still leads by its own clock.

mod record;

use std::{
    hash::{BuildHasher, RandomState},
    time::Duration,
};

use fnsmith_object::printable;
use fnsmith_plan::{Instance, server::Trouble};
use jiff::Timestamp;
use serde_json::Value;
use tokio::{
    sync::{Notify, watch},
    time::{Instant, timeout, timeout_at},
};

use self::record::Renewals;
pub use self::record::{LeaseRecord, OWN_LABEL};
use crate::{api::Api, cache::Watch, error::ApiError, resource::Collection};

pub struct Lease {
    api: Api,
    namespace: String,
    instance: Instance,
    holder: String,
    /// `None` turns leader election off.
    duration: Option<Duration>,
    /// Until when this replica may write.
    valid_until: watch::Sender<Option<Instant>>,
    changed: Notify,
}

impl Lease {
    pub fn new(api: Api, namespace: &str, instance: Instance, duration: Option<Duration>) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or("fnsmith".into());
        let holder = format!("{host}_{:08x}", RandomState::new().hash_one(0) as u32);
        Self {
            api,
            namespace: namespace.into(),
            instance,
            holder,
            duration,
            valid_until: watch::Sender::new(None),
            changed: Notify::new(),
        }
    }

    /// This replica's name in the Lease.
    pub fn holder(&self) -> &str {
        &self.holder
    }

    pub fn is_ours(&self) -> bool {
        self.duration.is_none() || self.valid_until.borrow().is_some_and(|until| Instant::now() < until)
    }

    /// Says that the watch has seen some Lease change.
    pub fn notify_changed(&self) {
        self.changed.notify_one();
    }

    pub async fn acquired(&self) {
        let mut changes = self.valid_until.subscribe();
        while !self.is_ours() {
            let _ = changes.changed().await;
        }
    }

    pub async fn lost(&self) {
        if self.duration.is_none() {
            return std::future::pending().await;
        }
        let mut changes = self.valid_until.subscribe();
        while self.is_ours() {
            let until = changes.borrow_and_update().unwrap_or_else(Instant::now);
            let _ = timeout_at(until, changes.changed()).await;
        }
    }

    /// Takes the Lease when it is free, and renews it. Never returns.
    pub async fn campaign(&self, leases: &Watch) {
        let Some(duration) = self.duration else { return std::future::pending().await };
        let mut renewals = Renewals::since(Instant::now());
        let mut trouble = Trouble::default();
        leases.settled().await;
        loop {
            let lease = self.cached(leases);
            let record = LeaseRecord(&lease);
            if record.holder() != self.holder {
                self.valid_until.send_replace(None);
            }
            let mut pause = duration * 2 / 15;
            let began = Instant::now();
            if !renewals.allow_claim(record, &self.holder, began) {
                trouble.end();
            } else {
                match self.claim(record, duration, leases).await {
                    Ok(()) => trouble.end(),
                    Err(error) if error.is(409) => drop(timeout(duration / 3, self.refresh(leases)).await),
                    // Several tries fit into the time that is left, and most such errors pass within it.
                    Err(error) if error.is_passing() && self.is_ours() => pause /= 4,
                    Err(error) => self.complain(&error, record, &mut trouble),
                }
            }
            let _ = timeout_at(began + pause, self.changed_by_another(leases)).await;
        }
    }

    fn complain(&self, error: &ApiError, record: LeaseRecord<'_>, trouble: &mut Trouble) {
        let may_pass = error.is_passing();
        let remedy = if may_pass { "it is tried again" } else { "check the namespace and RBAC" };
        let (error, namespace) = (printable(&error.to_string()), &self.namespace);
        // What has cost a leader its Lease has lasted long enough.
        let can_wait = may_pass && record.holder() != self.holder;
        if trouble.is_news(&error, can_wait, Instant::now().into_std()) {
            tracing::error!(error, namespace, "cannot write the Lease, so nothing is reconciled; {remedy}");
        }
    }

    /// Lets a standby take over at once.
    pub async fn release(&self) -> Result<(), ApiError> {
        self.valid_until.send_replace(None);
        if self.duration.is_none() {
            return Ok(());
        }
        let mut lease = self.fetch().await?.unwrap_or_default();
        if LeaseRecord(&lease).holder() == self.holder {
            lease["spec"]["holderIdentity"] = "".into();
            self.api.send(Collection::leases(&self.namespace).replace(&lease)).await?;
        }
        Ok(())
    }

    fn cached(&self, leases: &Watch) -> Value {
        leases.get(&self.namespace, self.instance.name()).map_or(Value::Null, |lease| lease.value())
    }

    async fn fetch(&self) -> Result<Option<Value>, ApiError> {
        self.api.fetch(Collection::leases(&self.namespace).get(self.instance.name())).await
    }

    async fn refresh(&self, leases: &Watch) {
        if let Ok(Some(lease)) = self.fetch().await {
            leases.write_through(lease.to_string().as_bytes());
        }
    }

    /// Our own renewal comes back through the watch, and must not cause the next.
    async fn changed_by_another(&self, leases: &Watch) {
        loop {
            self.changed.notified().await;
            if LeaseRecord(&self.cached(leases)).holder() != self.holder {
                return;
            }
        }
    }

    async fn claim(&self, record: LeaseRecord<'_>, duration: Duration, leases: &Watch) -> Result<(), ApiError> {
        let started = Instant::now();
        let claimed = record.claimed_by(self.instance.name(), &self.holder, duration, Timestamp::now());
        let collection = Collection::leases(&self.namespace);
        let request = if record.0.is_null() { collection.create(&claimed) } else { collection.replace(&claimed) };
        let limit = duration / 3;
        let reply = timeout(limit, self.api.send(request)).await.map_err(|_| ApiError::TimedOut(limit))??;
        leases.write_through(&reply.body);
        // A third of the duration is the margin for a write that is under way.
        self.valid_until.send_replace(Some(started + duration * 2 / 3));
        Ok(())
    }
}
