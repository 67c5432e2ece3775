//! The watch caches. A watch starts on first use and is shared from then on. A lookup's stops when nothing reads it.
//!
//! These are not kube's watcher and reflector, for two reasons. Those decode and keep every object whole,
//! where we keep JSON text, and only the names of objects that are not ours. And they hide the
//! resourceVersion that a watch has reached, which we need to put our own writes into the cache ahead of it.

mod follow;
mod object;
mod store;
mod stream;
mod target;
mod watch;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use fnsmith_pipeline::PLUGIN_SELECTOR;
use fnsmith_plan::{
    ACCEPTED_LABEL,
    rollout::{BLOB_LABEL, LOOKUP_LABEL, STATE_SELECTOR},
};
use parking_lot::Mutex;
use tokio::{
    runtime::Handle,
    sync::{Notify, mpsc},
    task::{AbortHandle, JoinHandle},
};

use self::follow::Follower;
pub use self::{
    object::{Cached, ControllerRef},
    target::{Purpose, Target},
    watch::{Change, Notice, Watch, WatchState},
};
use crate::api::Api;

struct Started {
    watch: Arc<Watch>,
    follower: AbortHandle,
    /// Somebody has asked for it since the last look for idle watches.
    is_used: bool,
}

pub struct Cache {
    api: Api,
    identity: Arc<str>,
    function_selector: Option<String>,
    notices: mpsc::UnboundedSender<Notice>,
    /// Wakes the watches to look at discovery again.
    rediscover: Arc<Notify>,
    watches: Mutex<HashMap<Target, Started>>,
    /// A plugin's lookup may start a watch, and plugins run outside the runtime.
    runtime: Handle,
}

impl Cache {
    /// Children marked with `identity` are kept whole. Every change is sent to `notices`.
    pub fn new(
        api: Api,
        identity: &str,
        function_selector: Option<String>,
        notices: mpsc::UnboundedSender<Notice>,
    ) -> Self {
        Self {
            api,
            identity: identity.into(),
            function_selector,
            notices,
            rediscover: Arc::default(),
            watches: Mutex::default(),
            runtime: Handle::current(),
        }
    }

    pub fn watch(&self, target: Target) -> Arc<Watch> {
        let mut watches = self.watches.lock();
        let started = watches.entry(target).or_insert_with_key(|target| self.start(target));
        started.is_used = true;
        started.watch.clone()
    }

    /// Stops the watches for lookups that are not `needed`, and that nobody has asked for since the last call.
    pub fn stop_idle_lookups(&self, needed: &HashSet<Target>) {
        self.watches.lock().retain(|target, started| {
            // Besides this map and its follower, whoever waits for its first list holds it.
            let is_awaited = Arc::strong_count(&started.watch) > 2;
            let was_used = std::mem::take(&mut started.is_used);
            let stays = target.purpose != Purpose::Lookup || was_used || is_awaited || needed.contains(target);
            if !stays {
                tracing::debug!(
                    kind = target.kind,
                    namespace = target.namespace,
                    "nothing reads this kind, so its watch stops"
                );
                started.follower.abort();
            }
            stays
        });
    }

    fn start(&self, target: &Target) -> Started {
        let watch = Arc::new(Watch::new(target.clone(), self.identity.clone(), self.notices.clone()));
        let selector = match target.purpose {
            Purpose::Function => self.function_selector.clone(),
            Purpose::Plugin => Some(PLUGIN_SELECTOR.into()),
            Purpose::Rollout => Some(STATE_SELECTOR.into()),
            Purpose::Blob => Some(BLOB_LABEL.into()),
            Purpose::Record => Some(LOOKUP_LABEL.into()),
            Purpose::Accepted => Some(ACCEPTED_LABEL.into()),
            Purpose::Child | Purpose::Lookup | Purpose::Lease | Purpose::Definition => None,
            Purpose::Stages | Purpose::Namespace => None,
        };
        let follower = Follower::new(watch.clone(), self.api.clone(), selector, self.rediscover.clone());
        let task = self.runtime.spawn(follower.run());
        let follower = task.abort_handle();
        self.runtime.spawn(report_end(task, self.notices.clone()));
        Started { watch, follower, is_used: true }
    }

    /// Those that have been started for this purpose.
    pub fn watches(&self, purpose: Purpose) -> Vec<Arc<Watch>> {
        self.watches
            .lock()
            .iter()
            .filter(|(target, _)| target.purpose == purpose)
            .map(|(_, started)| started.watch.clone())
            .collect()
    }

    /// Has the watches ask again which kinds are served.
    pub fn rediscover(&self) {
        self.api.forget_discovery();
        self.rediscover.notify_waiters();
    }
}

/// Unless it is stopped, a follower ends only by a panic. Its cache would then look current for good.
async fn report_end(follower: JoinHandle<()>, notices: mpsc::UnboundedSender<Notice>) {
    if let Err(error) = follower.await
        && error.is_panic()
    {
        let _ = notices.send(Notice::Broken(error));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_follower_that_panics_is_reported() {
        let (sender, mut notices) = mpsc::unbounded_channel();
        report_end(tokio::spawn(async { panic!("a bug") }), sender).await;
        assert!(matches!(notices.try_recv(), Ok(Notice::Broken(error)) if error.is_panic()));
    }
}
