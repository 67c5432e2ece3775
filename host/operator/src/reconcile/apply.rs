//! Carries out the writes that were decided for a Function's children, and prunes.

use std::{sync::Arc, time::Instant};

use fnsmith_cluster::{
    ApiError, Collection, Forecast,
    cache::{Purpose, WatchState},
};
use fnsmith_object::{Cause, Object, Reason, Treatment};
use fnsmith_plan::{
    Action, Event, Failure, Handover, History, Motive, Outcome, Plan, Step, Writes, differs_only_in_status,
    server::Status,
};
use serde_json::{Value, json};

use super::write_log::WriteLog;
use crate::{
    events::Events,
    forecaster::Reading,
    function::Function,
    metrics::Metrics,
    queue::Queue,
    watches::Watches,
    writer::{Operation, Writer},
};

/// A write that did not go through.
struct FailedWrite<'a> {
    step: Step<'a>,
    error: ApiError,
}

/// What keeps a write from undoing somebody else's.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Guard {
    /// The child's resourceVersion, which takes one request.
    Version,
    /// A [`Handover`], for when that version keeps changing.
    Handover,
}

/// How one try at a Function's writes is made.
#[derive(Clone, Copy)]
pub(super) struct Attempt<'a> {
    pub(super) function: &'a Function,
    pub(super) reading: Reading,
    pub(super) guard: Guard,
    pub(super) log: WriteLog<'a>,
}

/// How each try after a conflict is guarded. It reads the children from the server, and most conflicts end with that.
const CONFLICT_RETRIES: [Guard; 4] = [Guard::Version, Guard::Handover, Guard::Handover, Guard::Handover];

impl<'a> Attempt<'a> {
    /// The first, and one for after each conflict.
    pub(super) fn series(function: &'a Function, log: WriteLog<'a>) -> (Self, [Self; 4]) {
        let first = Self { function, reading: Reading::Cache, guard: Guard::Version, log };
        (first, CONFLICT_RETRIES.map(|guard| Self { reading: Reading::Server, guard, ..first }))
    }
}

pub(crate) struct Applier {
    pub(crate) writer: Writer,
    pub(crate) watches: Arc<Watches>,
    pub(crate) events: Arc<Events>,
    pub(crate) queue: Arc<Queue>,
    pub(crate) metrics: Arc<Metrics>,
}

impl Applier {
    pub(super) async fn carry_out(
        &self,
        attempt: Attempt<'_>,
        forecast: &Forecast<'_>,
        writes: Writes<'_>,
        history: &mut History,
    ) -> Result<Outcome, ApiError> {
        let function = attempt.function;
        if let Err(FailedWrite { step, error }) = self.write_all(attempt, forecast, &writes, history).await {
            let cause =
                forecast.refusal(&self.writer.api, step, error).await.map_err(|error| error.about(&step.child.id))?;
            if writes.skips_dry_runs && cause.reason != Reason::NamespaceTerminating {
                self.prune(attempt, &Plan::empty(), "was made before a sibling was refused", history).await?;
            }
            return Ok(history.refused(&writes, cause, Instant::now()));
        }
        for repair in history.wrote_all(Instant::now()) {
            self.metrics.drift_repairs.inc();
            self.events.record(&function.object, &Event::warning(Reason::DriftRepaired, repair)).await;
        }
        if let Some(cause) = self.prune(attempt, &forecast.plan, "is no longer rendered", history).await? {
            return Ok(Outcome::Failed(cause));
        }
        Ok(history.conclude(writes))
    }

    async fn write_all<'a>(
        &self,
        attempt: Attempt<'_>,
        forecast: &Forecast<'_>,
        writes: &Writes<'a>,
        history: &mut History,
    ) -> Result<(), FailedWrite<'a>> {
        let failed = |step: Step<'a>| move |error| FailedWrite { step, error };
        let handovers: Vec<_> = writes
            .steps
            .iter()
            .map(|step| if attempt.guard == Guard::Handover { step.handover() } else { None })
            .collect();
        // A child that is absorbed and then refused would look overwritten to the repair of a refused Function.
        let absorbs_for_update =
            |step: &Step<'_>| step.change.action == Action::Update && step.managed_fields().is_some();
        if handovers.iter().flatten().any(|handover| handover.changes_child)
            || writes.steps.iter().any(absorbs_for_update)
        {
            for &step in &writes.steps {
                self.writer.write(Operation::DryRun, forecast.preview_of(step)).await.map_err(failed(step))?;
            }
        }
        let mut ready = Vec::new();
        for (&step, handover) in writes.steps.iter().zip(handovers) {
            let body = match handover {
                Some(handover) => self.hand_over(forecast, step, handover).await,
                None => self.absorb(forecast, step).await,
            };
            ready.push((step, body.map_err(failed(step))?));
        }
        if !writes.skips_dry_runs {
            // The first write is its own dry run: if it is refused, nothing has changed.
            for (step, body) in ready.iter().skip(1) {
                let request = forecast.collection_of(step.child).dry_run_apply(body);
                self.writer.write(Operation::DryRun, request).await.map_err(failed(*step))?;
            }
        }
        for (step, body) in &ready {
            self.apply(attempt, forecast, *step, body, history).await.map_err(failed(*step))?;
        }
        Ok(())
    }

    /// Makes editors' fields and leftovers ours if the step needs that, and gives the body to apply afterwards.
    async fn absorb(&self, forecast: &Forecast<'_>, step: Step<'_>) -> Result<Value, ApiError> {
        let (child, mut body) = (step.child, step.change.body.clone());
        let Some(managed_fields) = step.managed_fields() else { return Ok(body) };
        let mut patch = step.emptying_patch();
        patch["metadata"] = json!({"managedFields": managed_fields, "resourceVersion": body.resource_version()});
        let reply =
            self.writer.write(Operation::Absorb, forecast.collection_of(child).merge(&child.id.name, &patch)).await?;
        let absorbed = self.watches.covering(Purpose::Child, &child.id).write_through(&reply.body);
        body["metadata"]["resourceVersion"] = absorbed.map(|object| object.version.to_string()).into();
        Ok(body)
    }

    /// The same, for an apply that has no resourceVersion.
    async fn hand_over(&self, forecast: &Forecast<'_>, step: Step<'_>, handover: Handover) -> Result<Value, ApiError> {
        let id = &step.child.id;
        let Some(patch) = handover.patch else { return Ok(handover.body) };
        match self.writer.write(Operation::Absorb, forecast.collection_of(step.child).patch(id, patch)).await {
            Ok(reply) => drop(self.watches.covering(Purpose::Child, id).write_through(&reply.body)),
            Err(error) if error.status().is_some_and(Status::is_failed_test) => {
                return Err(Status::new(409, "somebody else has changed it before each write").into());
            }
            Err(error) => return Err(error),
        }
        Ok(handover.body)
    }

    async fn apply(
        &self,
        Attempt { function, log, .. }: Attempt<'_>,
        forecast: &Forecast<'_>,
        step: Step<'_>,
        body: &Value,
        history: &mut History,
    ) -> Result<(), ApiError> {
        let id = &step.child.id;
        let reply = self.writer.write(Operation::Apply, forecast.collection_of(step.child).apply(body)).await?;
        let stored = self.watches.covering(Purpose::Child, id).write_through(&reply.body);
        history.wrote(step, stored.as_ref().map(|stored| stored.content_hash));
        let undoes_change = history.is_repairing(step) || step.change.action == Action::Correct;
        let motive = if undoes_change { Motive::Drift } else { log.motive };
        WriteLog { motive, ..log }.record(if step.child.live.is_some() { "updated" } else { "created" }, id);
        match step.change.action {
            Action::Create => {
                // Only a creation needs no second reconcile to check that the write did its job.
                if let Some(stored) = stored {
                    self.queue.wrote(&function.key, stored.version);
                }
            }
            Action::TakeOver => {
                self.events.record(&function.object, &Event::normal(Reason::TookOver, format!("took over {id}"))).await
            }
            Action::Reclaim => {
                let is_kept = Treatment::Keep.applies_to(step.child.rendered);
                let message = format!(
                    "took {id} back, which {}",
                    if is_kept { "was kept" } else { "had lost its owner reference" }
                );
                self.events.record(&function.object, &Event::normal(Reason::TookOver, message)).await;
            }
            Action::Correct => {
                let paths: Vec<_> = step.change.removed_leftovers().map(ToString::to_string).collect();
                let message = format!("{id}: reset {}, which an earlier state had left", paths.join(", "));
                self.events.record(&function.object, &Event::normal(Reason::Corrected, message)).await;
            }
            Action::Update | Action::Repair(_) | Action::Unscale => {}
        }
        if step.change.is_unscaling {
            let message = format!("set {id} to its floor, since its scaler is no longer rendered");
            self.events.record(&function.object, &Event::normal(Reason::Unscaled, message)).await;
        }
        for warning in reply.warnings {
            self.events
                .record(&function.object, &Event::warning(Reason::AdmissionWarning, format!("{id}: {warning}")))
                .await;
        }
        Ok(())
    }

    /// Deletes the children that `plan` does not have. Gives a cause only if the server refuses that.
    async fn prune(
        &self,
        Attempt { function, log, .. }: Attempt<'_>,
        plan: &Plan<'_>,
        why: &str,
        history: &mut History,
    ) -> Result<Option<Cause>, ApiError> {
        for watch in self.watches.cache.watches(Purpose::Child) {
            let WatchState::Ready(resource) = watch.state() else { continue };
            for cached in watch.controlled_by(function.object.uid()) {
                let id = watch.target.id(&cached.namespace, &cached.name);
                // Most children are rendered, and need not be decoded.
                if id.namespace != function.key.namespace || plan.renders(&id) {
                    continue;
                }
                let child = cached.value();
                if !plan.prunes(&child) {
                    continue;
                }
                match self.delete(&resource.within(&id.namespace), &child).await {
                    Ok(()) => {
                        history.forget(id.key());
                        log.record("deleted", &id);
                        self.events
                            .record(
                                &function.object,
                                &Event::normal(Reason::Pruned, format!("deleted {id}, which {why}")),
                            )
                            .await;
                    }
                    // The watch is about to tell us what became of it.
                    Err(error) if error.is(404) || error.is(409) => {}
                    Err(error) => {
                        let cause = error.into_refusal(&id).map_err(|error| error.about(format!("deleting {id}")))?;
                        history.backoff.fail(Failure::Mendable, Instant::now());
                        return Ok(Some(cause));
                    }
                }
            }
        }
        Ok(None)
    }

    /// It fails with a conflict if more than the child's status has changed since it was read.
    async fn delete(&self, collection: &Collection, child: &Value) -> Result<(), ApiError> {
        let conflict = match self.writer.write(Operation::Delete, collection.delete_unchanged(child)).await {
            Err(error) if error.is(409) => error,
            deleted => return deleted.map(drop),
        };
        let live = self.writer.api.fetch(collection.get(child.name())).await?;
        if !live.is_some_and(|live| differs_only_in_status(child, &live)) {
            return Err(conflict);
        }
        // A delete has no precondition but the uid and the version, and the version would be old again.
        let any_version = json!({"metadata": {"name": child.name(), "uid": child.uid()}});
        self.writer.write(Operation::Delete, collection.delete_unchanged(&any_version)).await.map(drop)
    }
}
