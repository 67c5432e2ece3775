//! The watch caches. A watch starts on first use and is shared from then on.

mod object;
mod store;
mod watch;

use std::{collections::HashMap, sync::Arc};

pub(crate) use object::Cached;
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc};
pub(crate) use watch::{State, Watch};

use crate::{Api, Config};

/// Why a kind is watched, which decides what is kept of its objects.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) enum Purpose {
    Function,
    /// Whole if it is this operator's; of the rest, only that they exist.
    Child,
    /// As plugins see it.
    Lookup,
    Plugin,
    Lease,
    Rollout,
    /// Only that something changed.
    Definition,
}

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Target {
    pub(crate) purpose: Purpose,
    pub(crate) api_version: String,
    pub(crate) kind: String,
    /// Empty for all.
    pub(crate) namespace: String,
}

impl Target {
    pub(crate) fn new(purpose: Purpose, api_version: &str, kind: &str, namespace: &str) -> Self {
        Self { purpose, api_version: api_version.into(), kind: kind.into(), namespace: namespace.into() }
    }
}

pub(crate) enum Notice {
    /// An object came, changed or went. `listed` if a list showed it, so that it may be old news.
    Object { target: Arc<Target>, old: Option<Arc<Cached>>, new: Option<Arc<Cached>>, listed: bool },
    /// A kind became readable or unreadable, or its definition changed.
    Kind,
}

/// What every watch needs.
pub(crate) struct Shared {
    api: Api,
    identity: String,
    selector: Option<String>,
    notices: mpsc::UnboundedSender<Notice>,
    /// Wakes the watches to look at discovery again.
    rediscover: Notify,
}

pub(crate) struct Cache {
    shared: Arc<Shared>,
    watches: Mutex<HashMap<Target, Arc<Watch>>>,
    runtime: tokio::runtime::Handle,
}

impl Cache {
    pub(crate) fn new(api: Api, config: &Config) -> (Self, mpsc::UnboundedReceiver<Notice>) {
        let (notices, receiver) = mpsc::unbounded_channel();
        let shared = Shared {
            api,
            identity: config.identity(),
            selector: config.selector.clone(),
            notices,
            rediscover: Notify::new(),
        };
        (
            Self { shared: shared.into(), watches: Mutex::default(), runtime: tokio::runtime::Handle::current() },
            receiver,
        )
    }

    pub(crate) fn watch(&self, target: Target) -> Arc<Watch> {
        let mut watches = self.watches.lock();
        let watch = watches.entry(target).or_insert_with_key(|target| {
            let watch = Arc::new(Watch::new(target.clone(), self.shared.clone()));
            self.runtime.spawn(watch.clone().run());
            watch
        });
        watch.clone()
    }

    pub(crate) fn watches(&self, purpose: Purpose) -> Vec<Arc<Watch>> {
        self.watches.lock().values().filter(|watch| watch.target.purpose == purpose).cloned().collect()
    }

    pub(crate) async fn rediscover(&self) {
        self.shared.api.forget_discovery().await;
        self.shared.rediscover.notify_waiters();
    }
}
