//! One Function, from its cached form to its status.

pub(crate) mod apply;
pub(crate) mod converge;
pub(crate) mod health;
pub(crate) mod hold;
pub(crate) mod status;
mod swaps;
pub(crate) mod write_log;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use fnsmith_cluster::{ApiError, why_untouched};
use fnsmith_object::{Cause, Object, Reason, Workload, printable};
use fnsmith_pipeline::{Pipeline, PluginLog, Rendered, Ruling};
use fnsmith_plan::{Failure, Motive, Outcome, rollout::Delivery, server::Outage, untouched};
use fnsmith_sdk::Diagnostic;
use jiff::Timestamp;
use serde_json::json;
use tokio::task::AbortHandle;

use self::{
    converge::{Converged, Converger},
    hold::Holder,
    status::Reporter,
    write_log::WriteLog,
};
use crate::{
    function::Function,
    interests::Interests,
    memory::{Breach, Memories, Memory},
    metrics::Metrics,
    queue::{Key, Priority, Queue},
    renderer::{Answered, Renderer},
    rollout::{
        assignment::{Assignment, Lack},
        placement::Placements,
        revision::Revision,
        takeovers::Takeovers,
    },
    watches::Watches,
    writer::{Operation, Writer},
};

const FROZEN: &str = "its last good revision or lookup is lost, so nothing of it is written until its turn; see `fnsmith rollout status`";
const NO_STAGE: &str =
    "its stage is not known, since its Namespace cannot be read; grant the operator list and watch on it";

/// A timer does not follow the clock, which may be set, or stand still with its machine.
const LONGEST_WAIT_FOR_DATE: Duration = Duration::from_secs(3600);
const CLEAN_UP_RETRY: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(crate) struct Reconciled {
    /// The Function is to be tried again, and will most likely fail again.
    pub(crate) has_failed: bool,
}

pub(crate) struct Reconciler {
    pub(crate) watches: Arc<Watches>,
    pub(crate) interests: Arc<Interests>,
    pub(crate) memories: Arc<Memories>,
    pub(crate) placements: Arc<Placements>,
    pub(crate) takeovers: Arc<Takeovers>,
    pub(crate) queue: Arc<Queue>,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) writer: Writer,
    pub(crate) renderer: Renderer,
    pub(crate) converger: Converger,
    pub(crate) holder: Holder,
    pub(crate) reporter: Reporter,
}

impl Reconciler {
    pub(crate) async fn reconcile(&self, key: &Key) -> Reconciled {
        let Some(mut function) = Function::read(&self.watches, key).await else {
            self.forget(key).await;
            return Reconciled::default();
        };
        // Every Function is queued again once the leader knows its revision.
        let Some(assignment) = self.placements.for_worker(key, &function.object) else {
            return Reconciled::default();
        };
        let mut memory = self.memories.take(key, function.object.uid());
        // Or else each change of a child's status would be another try.
        match memory.outage.as_ref().and_then(|outage| outage.wait(function.content_hash, Instant::now())) {
            Some(wait) => memory.history.backoff.look_again_in(wait),
            None => self.try_once(&mut function, &assignment, &mut memory).await,
        }
        self.schedule_retry(key, &mut memory);
        let has_failed = memory.outage.is_some() || memory.history.backoff.has_failed();
        self.memories.put_back(key, memory);
        Reconciled { has_failed }
    }

    async fn try_once(&self, function: &mut Function, assignment: &Assignment, memory: &mut Memory) {
        let started = Instant::now();
        self.interests.clear(&function.key);
        let mut answered = Answered::default();
        let (result, is_reported) = match self.deploy(function, assignment, &mut answered, memory).await {
            Ok(converged) => (self.conclude(function, assignment, &answered, converged, memory).await, true),
            Err(error) => (Err(error), false),
        };
        match &result {
            Ok(()) => {
                memory.outage = None;
                memory.history.backoff.succeed();
            }
            Err(ApiError::NotLeader) => {}
            Err(error) => {
                if let Some(cause) = note_failure(function, error, started, memory) {
                    if !is_reported {
                        let waiting = Outcome::Waiting(cause.clone()).into();
                        // If the status cannot be written either, the event and the log still say it.
                        let _ = self.conclude(function, assignment, &answered, waiting, memory).await;
                    }
                    self.reporter.warn(function, memory, cause).await;
                }
            }
        }
        self.placements.touch(&function.key);
        self.touch_maker(function);
        self.placements.visited(&function.key);
        self.metrics.reconciles.get_or_create(&[("result", if result.is_ok() { "done" } else { "retry" })]).inc();
        self.metrics.reconcile_seconds.observe(started.elapsed().as_secs_f64());
    }

    /// A rollout judges a Function by its parts' workloads too.
    fn touch_maker(&self, part: &Function) {
        let Some(owner) = part.object.controller() else { return };
        if let Some(maker) = self.watches.key_of(&owner.group_kind(), &part.key.namespace, owner.name) {
            self.placements.touch(&maker);
        }
    }

    /// For a Function that is not in the cache. If that is only for want of a watch, it keeps its revision.
    async fn forget(&self, key: &Key) {
        self.interests.clear(key);
        self.memories.forget(key);
        self.renderer.recall.forget(key);
        self.placements.visited(key);
        if self.watches.knows_functions(key) {
            self.placements.forget(key);
            self.renderer.answers.forget(key);
            self.takeovers.forget(key);
            if let Err(error) = self.holder.store.delete_if_gone(key).await {
                tracing::debug!(
                    error = printable(&error.to_string()),
                    "what was last accepted of {key} is not deleted yet"
                );
                self.queue_later(key, CLEAN_UP_RETRY);
            }
        }
    }

    /// Renders the Function into `answered`, and brings its children to that.
    async fn deploy(
        &self,
        function: &Function,
        assignment: &Assignment,
        answered: &mut Answered,
        memory: &mut Memory,
    ) -> Result<Converged, ApiError> {
        let revision = &assignment.revision;
        let unrendered = untouched::before_render(&function.object, function.is_partial);
        if unrendered == Some(Outcome::Gone) {
            return Ok(Outcome::Gone.into());
        }
        match assignment.lack {
            Some(Lack::Stage) => return Err(ApiError::Unwatched(NO_STAGE.into())),
            Some(Lack::Revision) => return self.announce_arrival(function, memory).await.map(Into::into),
            None => {}
        }
        let mut log = WriteLog { function: &function.key, revision: revision.id.as_ref(), motive: Motive::Drift };
        let mut converged: Converged = if let Some(outcome) = unrendered {
            outcome.into()
        } else {
            *answered = self.renderer.render_to_deploy(&revision.pipeline, function).await?;
            let Answered { rendered, used } = answered;
            log_plugin_output(&function.key, rendered);
            note_rulings(rendered, memory);
            log.motive =
                memory.motives.now(function.content_hash, assignment.inputs(used), assignment.ordered_motive(used));
            match why_untouched(&function.object, rendered, self.watches.config.owner_overrides) {
                Some(Outcome::Failed(cause)) => {
                    note_refusal(&cause, rendered, memory);
                    let mut refused: Converged = Outcome::Failed(cause).into();
                    if !rendered.prerequisites.is_empty() && !assignment.is_frozen {
                        refused.warnings =
                            self.converger.write_prerequisites(function, rendered, log, &mut memory.history).await?;
                    }
                    refused
                }
                Some(outcome) => outcome.into(),
                None if assignment.is_frozen => Outcome::Waiting(Cause::new(Reason::RolloutPending, FROZEN)).into(),
                None => self.converge(function, rendered, assignment.orders(used), log, memory).await?,
            }
        };
        let rendered = &mut answered.rendered;
        rendered.findings.extend(converged.warnings.drain(..).map(|warning| Diagnostic::warning(warning).into()));
        self.holder.hold(&self.converger, function, &converged, rendered, log, memory).await;
        if let Outcome::Failed(cause) = &mut converged.outcome {
            rendered.explain(cause);
        }
        if let Outcome::Suspended(cause) = &converged.outcome
            && self.lacks_its_spec(function, revision, rendered).await?
        {
            converged.outcome = Outcome::SuspendedWithChanges(cause.clone());
        }
        Ok(converged)
    }

    /// For a Function whose children another shard has written. Once that has let go, the rollout finds out which
    /// revision they have, and queues the Function again.
    async fn announce_arrival(&self, function: &Function, memory: &mut Memory) -> Result<Outcome, ApiError> {
        let mut children = Vec::new();
        for child in self.watches.children_from_siblings(function.object.uid()) {
            children.extend(self.writer.api.object(&child).await?);
        }
        if let Some(obstacle) = self.converger.forecaster.other_operator(function, &children) {
            return Ok(obstacle.retry(&mut memory.history.backoff, Instant::now()));
        }
        self.placements.announce_arrival(&function.key, children);
        Ok(Outcome::Gone)
    }

    /// Tells the rollout and the Function's owner how it went.
    async fn conclude(
        &self,
        function: &mut Function,
        assignment: &Assignment,
        answered: &Answered,
        converged: Converged,
        memory: &mut Memory,
    ) -> Result<(), ApiError> {
        let revision = &assignment.revision;
        self.tell_rollout(function, assignment, answered, &converged.outcome);
        if function.object.is_being_deleted() {
            return self.clear_stale_finalizers(function, revision).await;
        }
        let is_applied = converged.outcome == Outcome::Applied;
        self.reporter.report(function, &revision.pipeline, answered, converged, memory).await?;
        if is_applied {
            self.clear_stale_finalizers(function, revision).await?;
        }
        Ok(())
    }

    fn tell_rollout(&self, function: &Function, assignment: &Assignment, answered: &Answered, outcome: &Outcome) {
        self.renderer.answers.reconciled(&function.key, &answered.used, outcome);
        self.placements.reconciled(&function.key, assignment, Delivery::of(outcome));
        self.takeovers.reconciled(&function.key, outcome);
    }

    /// Whether a suspended Function's spec has changed since it was applied. `rendered` is empty unless a plugin
    /// suspended it.
    async fn lacks_its_spec(
        &self,
        function: &Function,
        revision: &Revision,
        rendered: &Rendered,
    ) -> Result<bool, ApiError> {
        // Plugins may have changed meanwhile, so the status is believed, unless somebody has deleted the workload.
        let children = self.watches.children_of(function.object.uid());
        if children.iter().any(|child| Workload::of(child).is_some())
            && status_shows_spec_applied(function, &revision.pipeline)
        {
            return Ok(false);
        }
        let forecaster = &self.converger.forecaster;
        let was_applied = if rendered.suspend.is_some() {
            forecaster.was_applied(function, rendered).await?
        } else {
            forecaster.was_applied(function, &self.renderer.render(&revision.pipeline, function).await?).await?
        };
        Ok(!was_applied)
    }

    /// Each Function has one timer at most: a new one replaces the last.
    fn schedule_retry(&self, key: &Key, memory: &mut Memory) {
        if let Some(timer) = memory.retry_timer.take() {
            timer.abort();
        }
        let Some(delay) = memory.history.backoff.take_retry() else { return };
        memory.retry_timer = Some(self.queue_later(key, delay));
    }

    fn queue_later(&self, key: &Key, delay: Duration) -> AbortHandle {
        let (queue, key) = (self.queue.clone(), key.clone());
        let timer = tokio::spawn(async move {
            tokio::time::sleep(delay).await;
            queue.push(key, Priority::Background);
        });
        timer.abort_handle()
    }

    /// With the old controller gone, its finalizer would block deletion for good.
    async fn clear_stale_finalizers(&self, function: &Function, revision: &Revision) -> Result<(), ApiError> {
        let mut kept: Vec<_> = function.object.finalizers().collect();
        let count = kept.len();
        if count == 0 {
            return Ok(());
        }
        let stale = revision.pipeline.stale_finalizers(&function.input, &self.renderer.resolver(&function.key));
        kept.retain(|finalizer| !stale.iter().any(|name| name == finalizer));
        if kept.len() < count {
            let patch =
                json!({"metadata": {"finalizers": kept, "resourceVersion": function.object.resource_version()}});
            self.writer.write(Operation::Finalizer, function.collection().merge(&function.key.name, &patch)).await?;
        }
        Ok(())
    }
}

/// Asks for another try, and gives what to tell the Function's owner if the trouble has lasted.
fn note_failure(function: &Function, error: &ApiError, started: Instant, memory: &mut Memory) -> Option<Cause> {
    let Function { key, content_hash, .. } = function;
    let text = printable(&error.to_string());
    tracing::debug!(namespace = key.namespace, name = key.name, error = text, "a reconcile failed, and is tried again");
    let earlier = memory.outage.take().map(|outage| *outage);
    let outage = memory.outage.insert(Outage::after(earlier, error.as_try(*content_hash, started)).into());
    memory.history.backoff.look_again_in(outage.pause());
    outage.cause()
}

/// For a Function that is suspended now.
fn status_shows_spec_applied(function: &Function, pipeline: &Pipeline) -> bool {
    let object = &function.object;
    let Some(ready) = object.condition("Ready").filter(|_| function.has_current_status()) else { return false };
    // While it is suspended, any other reason is about its pods.
    let is_about_pods = || pipeline.family(&object.group_kind()).cause_of(ready).reason != Reason::Suspended;
    ready["status"] == "True" || object.true_condition("Suspended").is_some() && is_about_pods()
}

/// Asks for another try, if the refusal may end with no change that a watch would see.
fn note_refusal(cause: &Cause, rendered: &Rendered, memory: &mut Memory) {
    if rendered.transient {
        memory.history.backoff.fail(Failure::SlowPlugin, Instant::now());
    } else if cause.reason == Reason::LookupDenied {
        memory.history.backoff.fail(Failure::Mendable, Instant::now());
    }
}

/// For the metrics, and so that the Function is rendered again when an exception ends.
fn note_rulings(rendered: &Rendered, memory: &mut Memory) {
    let breach =
        |Ruling { plugin, rule, verdict, .. }: Ruling<'_>| Breach { plugin: plugin.into(), rule: rule.into(), verdict };
    memory.breaches = rendered.rulings().into_iter().map(breach).collect();
    if let Some(expires) = rendered.expires {
        // A plugin that names a time in the past must not keep a worker busy.
        let left = Duration::try_from(Timestamp::now().duration_until(expires)).unwrap_or_default();
        memory.history.backoff.look_again_in(left.clamp(Duration::from_secs(1), LONGEST_WAIT_FOR_DATE));
    }
}

fn log_plugin_output(function: &Key, rendered: &Rendered) {
    for PluginLog { plugin, text } in &rendered.logs {
        tracing::info!(namespace = function.namespace, name = function.name, plugin, "{}", printable(text.trim_end()));
    }
}
