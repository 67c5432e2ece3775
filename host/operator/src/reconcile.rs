//! One Function, from its cached form to its status.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use fnsmith_pipeline::{
    Rendered, for_plugins,
    identity::{items, text},
    printable,
};
use fnsmith_sdk::Cause;
use http::Method;
use serde_json::{Value, json};

use crate::{
    ApiError, Resource,
    api::MERGE,
    cache::{Purpose, State},
    lookups,
    memory::Memory,
    operator::Operator,
    queue::{Key, Priority},
    rollout::Revision,
};

/// For causes that no watch reports the end of, such as quota and RBAC.
pub(crate) const LONGEST_RETRY: Duration = Duration::from_secs(15);
/// For a plugin that ran out of time, which it most likely does again.
const LONGEST_PLUGIN_RETRY: Duration = Duration::from_secs(600);

/// How a reconcile left the children.
#[derive(Clone, Debug)]
pub(crate) enum Outcome {
    Applied,
    Failed(Cause),
    Waiting(Cause),
    Suspended(Cause),
    Drifted(Cause),
    /// Another fnsmith has the Function, and writes its status.
    Elsewhere(Cause),
    /// There is nothing to say: the Function or its namespace is going away.
    Gone,
}

impl Outcome {
    /// Whether the children have what was rendered, but for drift that is only reported.
    pub(crate) fn result(&self) -> Result<(), Cause> {
        match self {
            Self::Applied | Self::Drifted(_) | Self::Gone => Ok(()),
            Self::Failed(cause) | Self::Waiting(cause) | Self::Suspended(cause) | Self::Elsewhere(cause) => {
                Err(cause.clone())
            }
        }
    }
}

/// One reconcile.
pub(crate) struct Pass<'a> {
    pub(crate) operator: &'a Arc<Operator>,
    pub(crate) revision: Arc<Revision>,
    pub(crate) key: &'a Key,
    pub(crate) resource: Arc<Resource>,
    pub(crate) function: Value,
    /// Part of it is nested too deeply to read.
    pub(crate) is_partial: bool,
    pub(crate) essence: u64,
    /// As plugins see it.
    pub(crate) input: Arc<Value>,
    pub(crate) memory: Memory,
    /// The children of another operator, while they wait to be taken over.
    pub(crate) inherited: Vec<Value>,
    retry: Option<Duration>,
}

pub(crate) async fn function(operator: &Arc<Operator>, key: &Key) {
    let started = Instant::now();
    // Every Function is queued again once the leader knows its revision.
    let Some(revision) = operator.placements.revision_of(key) else { return };
    operator.interests.clear(key);
    let Some(mut pass) = Pass::open(operator, key, revision).await else {
        operator.memories.lock().remove(key);
        operator.placements.forget(key);
        operator.takeovers.forget(key);
        return;
    };
    let memory = operator.memories.lock().get_mut(key).map(|memory| {
        let state = memory.state;
        std::mem::replace(memory, Memory { state, ..Memory::default() })
    });
    if let Some(memory) = memory.filter(|memory| memory.uid == pass.memory.uid) {
        pass.memory = memory;
    }

    let result = pass.run().await;
    match &result {
        Ok(()) if pass.retry.is_none() => pass.memory.failures = 0,
        Ok(()) | Err(ApiError::NotLeader) => {}
        Err(error) => {
            if !error.is(409) {
                tracing::warn!(
                    namespace = key.namespace,
                    name = key.name,
                    error = printable(&error.to_string()),
                    "a reconcile failed, and is tried again"
                );
            }
            pass.back_off(LONGEST_RETRY);
        }
    }
    operator.metrics.reconciles.get_or_create(&[("result", if result.is_ok() { "done" } else { "retry" })]).inc();
    operator.metrics.reconcile_seconds.observe(started.elapsed().as_secs_f64());
    // One timer for each Function: a new one replaces the last.
    pass.memory.timer.take().inspect(tokio::task::AbortHandle::abort);
    if let Some(delay) = pass.retry {
        let (operator, key) = (operator.clone(), key.clone());
        let timer = tokio::spawn(async move {
            tokio::time::sleep(delay).await;
            operator.queue.push(key, Priority::Background);
        });
        pass.memory.timer = Some(timer.abort_handle());
    }
    operator.memories.lock().insert(key.clone(), pass.memory);
}

/// All of a refused Function's errors, under the first one's reason.
pub fn refusal(rendered: &Rendered) -> Option<Cause> {
    let errors: Vec<_> = rendered.findings.iter().filter(|finding| finding.is_error()).collect();
    let is_word = |reason: &&str| (1..=64).contains(&reason.len()) && reason.bytes().all(|b| b.is_ascii_alphabetic());
    let reason = errors.first()?.diagnostic.reason.as_deref().filter(is_word).unwrap_or("InvalidFunction");
    Some(Cause::new(reason, errors.iter().map(ToString::to_string).collect::<Vec<_>>().join(". ")))
}

impl<'a> Pass<'a> {
    /// With no memory of earlier passes. `None` if the Function is gone.
    pub(crate) async fn open(operator: &'a Arc<Operator>, key: &'a Key, revision: Arc<Revision>) -> Option<Self> {
        let watch = operator.watch(Purpose::Function, key);
        let State::Ready(resource) = watch.settled().await else { return None };
        let cached = watch.get(&key.namespace, &key.name)?;
        let (function, is_partial) = cached.decode();
        Some(Self {
            memory: Memory { uid: text(&function["metadata"]["uid"]).into(), ..Memory::default() },
            input: Arc::new(for_plugins(function.clone())),
            essence: cached.essence,
            inherited: Vec::new(),
            retry: None,
            operator,
            revision,
            key,
            resource,
            function,
            is_partial,
        })
    }

    pub(crate) async fn render(&self) -> Rendered {
        lookups::render(self.operator, &self.revision.pipeline, self.key, &self.input).await
    }

    pub(crate) fn retry_in(&mut self, delay: Duration) {
        self.retry = Some(self.retry.map_or(delay, |earlier| earlier.min(delay)));
    }

    pub(crate) fn back_off(&mut self, longest: Duration) {
        let delay = self.memory.back_off(longest);
        self.retry_in(delay);
    }

    pub(crate) fn annotation(&self, key: &str) -> Option<&str> {
        self.function["metadata"]["annotations"][key].as_str()
    }

    pub(crate) fn path(&self) -> String {
        self.resource.path(&self.key.namespace, &self.key.name)
    }

    async fn run(&mut self) -> Result<(), ApiError> {
        if !self.function["metadata"]["deletionTimestamp"].is_null() {
            return self.clear_stale_finalizers().await;
        }
        if let Some(cause) = crate::plan::suspension(&self.function) {
            return self.report(Outcome::Suspended(cause), &Rendered::default()).await;
        }
        if self.is_partial {
            let cause = Cause::new("InvalidFunction", "the spec is nested past the limit of 127 levels; flatten it");
            return self.report(Outcome::Failed(cause), &Rendered::default()).await;
        }
        let rendered = self.render().await;
        for (plugin, log) in &rendered.logs {
            tracing::info!(
                namespace = self.key.namespace,
                name = self.key.name,
                plugin,
                "{}",
                printable(log.trim_end())
            );
        }
        let outcome = match (&rendered.suspend, refusal(&rendered)) {
            (Some(why), _) => Outcome::Suspended(Cause::new("Suspended", printable(why))),
            (None, Some(cause)) => {
                if rendered.transient {
                    self.back_off(LONGEST_PLUGIN_RETRY);
                } else if cause.reason == "LookupDenied" {
                    self.back_off(LONGEST_RETRY);
                }
                Outcome::Failed(cause)
            }
            (None, None) => self.converge(&rendered).await?,
        };
        let is_applied = matches!(outcome, Outcome::Applied);
        self.report(outcome, &rendered).await?;
        if is_applied { self.clear_stale_finalizers().await } else { Ok(()) }
    }

    /// With the old controller gone, its finalizer would block deletion for good.
    async fn clear_stale_finalizers(&mut self) -> Result<(), ApiError> {
        let finalizers = items(&self.function["metadata"]["finalizers"]);
        if finalizers.is_empty() {
            return Ok(());
        }
        let stale = self.revision.pipeline.stale_finalizers(&self.input);
        let kept: Vec<_> = finalizers.iter().filter(|finalizer| !stale.iter().any(|name| *finalizer == name)).collect();
        if kept.len() < finalizers.len() {
            let patch = json!({"metadata": {"finalizers": kept, "resourceVersion": self.function["metadata"]["resourceVersion"]}});
            self.operator.write("finalizer", Method::PATCH, &self.path(), MERGE, &patch).await?;
        }
        Ok(())
    }
}
