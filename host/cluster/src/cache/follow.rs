//! Keeps one [`Watch`] filled: list, watch, and start again after whatever goes wrong.

use std::{sync::Arc, time::Duration};

use fnsmith_object::printable;
use fnsmith_plan::server::{DOUBT, LASTING, Status};
use tokio::{
    sync::{Notify, futures::Notified},
    time::{Instant, sleep},
};

use super::{
    stream::{End, Stream},
    target::{Purpose, Target},
    watch::{Listed, Watch, WatchState},
};
use crate::{api::Api, error::ApiError, resource::Filter};

/// Whatever has closed a watch is most likely closing the idle connections too, so none is used before that.
const CLOSING_TIME: Duration = Duration::from_millis(200);
const FIRST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(2);
/// For a kind that is missing or forbidden.
const RETRY_NEEDED: Duration = Duration::from_secs(5);
/// For one that nothing needs until a Function asks for it.
const RETRY_UNNEEDED: Duration = Duration::from_secs(300);

/// What has to come before the next watch request.
#[derive(Clone, Copy, Eq, PartialEq)]
enum Start {
    /// The server was away. If its etcd was restored, it may have passed our version again with other changes.
    List,
    /// A connection broke, but nothing shows that the server did.
    Check,
    Resume,
}

/// The failures since the watch last worked.
#[derive(Default)]
struct Failures {
    since: Option<Instant>,
    /// Since when all of them have said that the kind is not served.
    missing_since: Option<Instant>,
    is_logged: bool,
}

pub(super) struct Follower {
    watch: Arc<Watch>,
    api: Api,
    selector: Option<String>,
    rediscover: Arc<Notify>,
}

/// How far a [`Follower`] has come.
struct Progress {
    start: Start,
    failures: Failures,
}

impl Follower {
    pub(super) fn new(watch: Arc<Watch>, api: Api, selector: Option<String>, rediscover: Arc<Notify>) -> Self {
        Self { watch, api, selector, rediscover }
    }

    /// Never returns.
    pub(super) async fn run(self) {
        let mut progress = Progress { start: Start::List, failures: Failures::default() };
        let mut was_prompted = true;
        loop {
            let rediscovered = self.rediscover.notified();
            let Err(error) = self.follow(&mut progress).await else { continue };
            self.watch.set_current(false);
            let Some(state) = self.verdict(&error, &mut progress.failures) else {
                self.wait_out(&error, &mut progress.failures).await;
                continue;
            };
            if self.watch.state() != state {
                self.give_up(state.clone(), &error);
            }
            progress.failures.since = None;
            was_prompted = self.wait_to_retry(&state, rediscovered, was_prompted).await;
        }
    }

    /// Lists if it must, then follows one watch request to its end.
    async fn follow(&self, progress: &mut Progress) -> Result<(), ApiError> {
        let Target { purpose, api_version, kind, namespace, name } = &*self.watch.target;
        let rediscovered = self.rediscover.notified();
        let start = std::mem::replace(&mut progress.start, Start::List);
        let Some(resource) = self.api.resource(api_version, kind).await? else {
            return Err(Status::new(404, "the kind is not served").into());
        };
        let fields = name.as_ref().map(|name| format!("metadata.name={name}"));
        let filter = Filter {
            labels: self.selector.as_deref(),
            fields: fields.as_deref(),
            only_metadata: purpose.needs_only_metadata(),
        };
        let stream = Stream { watch: &self.watch, api: &self.api, collection: resource.within(namespace), filter };
        let version = match (start, self.watch.version()) {
            (Start::Resume, Some(version)) => version,
            (Start::Check, Some(version)) => {
                stream.check(version).await.inspect_err(|error| progress.check_again_if(error.is(429)))?;
                version
            }
            _ => stream.list().await?,
        };
        // A server that serves lists and no watch is not sent a list at every try.
        let is_only_refused = |error: &ApiError| error.status().is_some() && !error.is(410);
        let body = stream.open(version).await.inspect_err(|error| progress.check_again_if(is_only_refused(error)))?;
        self.watch.set_open(true);
        self.watch.set_current(true);
        self.watch.set_state(WatchState::Ready(resource.into()));
        progress.failures.missing_since = None;
        if std::mem::take(&mut progress.failures.is_logged) {
            tracing::info!(kind, namespace, "the watch works again");
        }

        let opened = Instant::now();
        let end = tokio::select! {
            end = stream.read_events(body) => end,
            // Its CRD may have gained or lost the status subresource.
            () = rediscovered, if *purpose == Purpose::Function => Ok(End::Dropped),
        };
        self.watch.set_open(false);
        let end = end.inspect_err(|error| progress.check_again_if(is_only_refused(error)))?;
        progress.failures.since = None;
        progress.start = if end == End::InTime { Start::Resume } else { Start::Check };
        if end == End::Untimely {
            // A server that ends every watch at once is not asked in a tight loop.
            sleep(FIRST_RETRY.saturating_sub(opened.elapsed()).max(CLOSING_TIME)).await;
        }
        Ok(())
    }

    /// The state that `error` leaves the watch in, unless it may pass.
    fn verdict(&self, error: &ApiError, failures: &mut Failures) -> Option<WatchState> {
        if !error.is(404) {
            failures.missing_since = None;
            return error.is(403).then(|| WatchState::Forbidden(error.to_string()));
        }
        if !self.watch.is_ready() {
            return Some(WatchState::Missing);
        }
        self.api.forget_discovery();
        let missing_since = failures.missing_since.get_or_insert_with(Instant::now);
        (missing_since.elapsed() >= DOUBT).then_some(WatchState::Missing)
    }

    /// The cache keeps what it has meanwhile.
    async fn wait_out(&self, error: &ApiError, failures: &mut Failures) {
        let Target { kind, namespace, .. } = &*self.watch.target;
        // That our version has grown too old is no trouble: a list follows.
        if error.is(410) {
            return sleep(FIRST_RETRY).await;
        }
        let lasted = failures.since.get_or_insert_with(Instant::now).elapsed();
        self.watch.note_failure(error);
        let is_dead = matches!(error, ApiError::TimedOut(_));
        if (lasted >= LASTING || is_dead) && !std::mem::replace(&mut failures.is_logged, true) {
            tracing::warn!(kind, namespace, error = printable(&error.to_string()), "a watch fails, and is tried again");
        }
        // If the server has asked for longer still, the client holds the request back.
        let asked = error.retry_after().unwrap_or_default().min(RETRY_NEEDED);
        sleep(lasted.clamp(FIRST_RETRY, LONGEST_RETRY).max(asked)).await;
    }

    /// Empties the cache of a kind that cannot be watched.
    fn give_up(&self, state: WatchState, error: &ApiError) {
        let Target { purpose, kind, api_version, namespace, .. } = &*self.watch.target;
        match (purpose, &state) {
            (Purpose::Child | Purpose::Blob | Purpose::Record | Purpose::Accepted | Purpose::Definition, _) => {
                tracing::debug!(kind, namespace, %error, "not watched")
            }
            (_, WatchState::Missing) => {
                tracing::warn!(
                    kind,
                    api_version,
                    "the CRD is not installed, and is waited for; `fnsmith crds` prints it"
                );
            }
            _ => {
                tracing::error!(kind, namespace, %error, "cannot watch; grant the operator list and watch on this kind")
            }
        }
        self.watch.end_list(&Listed::default(), None);
        self.watch.set_state(state);
    }

    /// Waits until another try is worthwhile, and says whether a change of CRDs prompted it.
    async fn wait_to_retry(&self, state: &WatchState, rediscovered: Notified<'_>, was_prompted: bool) -> bool {
        let purpose = self.watch.target.purpose;
        let is_missing = *state == WatchState::Missing;
        let is_needed = !is_missing
            && matches!(
                purpose,
                Purpose::Function
                    | Purpose::Plugin
                    | Purpose::Lease
                    | Purpose::Rollout
                    | Purpose::Blob
                    | Purpose::Record
                    | Purpose::Accepted
            );
        // A rollout waits for any kind that could be watched before.
        let is_needed = is_needed || !is_missing && self.watch.has_worked();
        // Most clusters lack some Function CRD for good, so it is not polled for: the watch of CRDs prompts us.
        // Discovery may lag behind that watch, so each prompt is followed by one more try.
        let awaits_crd = is_missing && purpose == Purpose::Function;
        let delay = if is_needed || awaits_crd { RETRY_NEEDED } else { RETRY_UNNEEDED };
        let wanted = async {
            self.watch.wanted.notified().await;
            sleep(FIRST_RETRY).await;
        };
        tokio::select! {
            () = rediscovered => true,
            () = sleep(delay), if was_prompted || !awaits_crd => false,
            () = wanted => false,
        }
    }
}

impl Progress {
    /// For a failure that shows the server to be there. Any other calls for a list.
    fn check_again_if(&mut self, is_there: bool) {
        if is_there {
            self.start = Start::Check;
        }
    }
}
