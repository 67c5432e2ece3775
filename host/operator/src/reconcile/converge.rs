//! Brings one Function's children to what was rendered: all of them, or none.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use fnsmith_cluster::{Api, ApiError, Forecast, ForecastError, cache::Purpose};
use fnsmith_object::{Cause, Object, ObjectKey, ObjectRef, Reason};
use fnsmith_pipeline::{Rendered, for_plugins};
use fnsmith_plan::{Accepted, Decision, DriftMode, Facts, History, Outcome, Plan, reload};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    apply::{Applier, Attempt},
    write_log::WriteLog,
};
use crate::{
    forecaster::Forecaster,
    function::Function,
    memory::Memory,
    queue::Queue,
    rollout::{orders::Orders, takeovers::Takeovers},
    watches::Watches,
};

/// More waiting Functions than this are a backlog.
const BACKLOG: usize = 32;

/// After a swap of names, the other Function gets this long to take the children that this one has given up.
const SWAP_PATIENCE: Duration = Duration::from_secs(30);

const NEW_KEY: &str =
    "the key for Secrets' revisions is new, so it waits for its turn to restart; see `fnsmith rollout status`";

pub(crate) struct Converged {
    pub(crate) outcome: Outcome,
    /// The children of another operator, while they wait to be taken over. The status counts their pods.
    pub(crate) inherited: Vec<Value>,
    /// The applied hash of each child, if they have what was rendered.
    pub(crate) written: Option<Vec<String>>,
    /// One for each optional child that is left out.
    pub(crate) warnings: Vec<String>,
}

impl Converged {
    /// For when the writes of `plan` have been decided, and made if they could be.
    fn after(plan: &Plan<'_>, outcome: Outcome, history: &History) -> Self {
        let is_written = !history.was_refused() && outcome != Outcome::Gone;
        Self { written: is_written.then(|| plan.applied_hashes()), warnings: plan.warnings(), ..outcome.into() }
    }
}

impl From<Outcome> for Converged {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, inherited: Vec::new(), written: None, warnings: Vec::new() }
    }
}

pub(crate) struct Converger {
    pub(crate) api: Api,
    pub(crate) watches: Arc<Watches>,
    pub(crate) queue: Arc<Queue>,
    pub(crate) takeovers: Arc<Takeovers>,
    pub(crate) forecaster: Forecaster,
    pub(crate) applier: Applier,
}

impl Converger {
    pub(super) async fn converge(
        &self,
        function: &Function,
        rendered: &mut Rendered,
        orders: &Orders<'_>,
        log: WriteLog<'_>,
        memory: &mut Memory,
    ) -> Result<Converged, ApiError> {
        let awaits_turn = self.holds_new_key(function, rendered);
        let (first, retries) = Attempt::series(function, log);
        let mut result = self.attempt(first, rendered, orders, memory).await;
        for retry in retries {
            if !result.as_ref().is_err_and(|error| error.is(409)) {
                break;
            }
            result = self.attempt(retry, rendered, orders, memory).await;
        }
        let mut converged = result?;
        if awaits_turn && converged.outcome == Outcome::Applied {
            converged.outcome = Outcome::Waiting(Cause::new(Reason::CorrectionPending, NEW_KEY));
        }
        Ok(converged)
    }

    /// A new key gives every Secret a new revision, so those restarts go through the same waves as takeovers.
    fn holds_new_key(&self, function: &Function, rendered: &mut Rendered) -> bool {
        let live = |id: &ObjectRef| {
            Some(self.watches.covering(Purpose::Child, id).get(&id.namespace, &id.name)?.without_managed_fields())
        };
        let held = reload::with_new_keys_held(&rendered.resources, live).filter(|_| self.watches.config.pace.is_some());
        let Some(held) = held.filter(|_| !self.takeovers.ask(function, None)) else { return false };
        rendered.resources = held;
        true
    }

    async fn attempt(
        &self,
        attempt: Attempt<'_>,
        rendered: &Rendered,
        orders: &Orders<'_>,
        memory: &mut Memory,
    ) -> Result<Converged, ApiError> {
        let function = attempt.function;
        let is_new = !memory.announced.has_reported() && function.has_no_status();
        let history = &mut memory.history;
        let mut forecast = match self.forecast(attempt, &rendered.resources, orders.swapped, history).await {
            Ok(forecast) => forecast,
            Err(error) => return self.stop(function, error, history).await.map(Into::into),
        };
        if !forecast.plan.was_written() {
            self.confirm_spec(function).await?;
        }
        if let Some(held) = self.hold_takeover(function, &forecast, history).await? {
            return Ok(held);
        }
        if forecast.plan.looks_like_deletion(is_new) && self.is_deleted_on_server(function).await? {
            return Ok(Outcome::Gone.into());
        }
        if self.correction_waits(function, &forecast.plan) {
            forecast.plan.defer_corrections();
        }
        let dropped = self.watches.dropped_children(function.object.uid(), &forecast.plan);
        forecast.plan.keep_serving(&dropped);
        forecast.plan.hold_pruning(orders.holds);
        let wait_for_partner = memory.swapped_at.and_then(|time| SWAP_PATIENCE.checked_sub(time.elapsed()));
        if let Some(wait) = wait_for_partner.filter(|_| !dropped.is_empty()) {
            forecast.plan.prune_nothing();
            history.backoff.look_again_in(wait);
        }
        let scalers = self.deletable_scalers(&forecast.plan, dropped).await?;
        if !scalers.is_empty() {
            self.forecaster.unscale(function, &mut forecast.plan, &scalers);
        }
        if let Some(mark) = self.takeovers.mark(&function.key).as_ref().or(orders.mark.as_deref()) {
            forecast.plan.mark(mark);
        } else if let Some(placement) = orders.placement_in_doubt {
            forecast.plan.mark_edit(placement, function.object.generation().unwrap_or(0), Timestamp::now());
        }
        let outcome = match self.decide(function, rendered, &forecast.plan, history) {
            Decision::Hold(outcome) => outcome,
            Decision::Write(writes) => self.applier.carry_out(attempt, &forecast, writes, history).await?,
        };
        Ok(Converged::after(&forecast.plan, outcome, history))
    }

    /// A scaler that cannot be deleted would undo each write of the floor, and so cause the next.
    async fn deletable_scalers(&self, plan: &Plan<'_>, dropped: Vec<Value>) -> Result<Vec<Value>, ApiError> {
        let mut deletable = Vec::new();
        for scaler in dropped.into_iter().filter(|child| plan.prunes_scaler(child)) {
            let id = scaler.id();
            let Some(resource) = self.api.resource(&id.api_version, &id.kind).await? else { continue };
            match self.api.send(resource.within(&id.namespace).dry_run_delete(&id.name)).await {
                Ok(_) => deletable.push(scaler),
                Err(error) if error.is(404) => {}
                // The deletion itself reports that.
                Err(error) => drop(error.into_refusal(&id)?),
            }
        }
        Ok(deletable)
    }

    /// For a Function that waits for a Secret. It gives a warning for each that is not written.
    pub(super) async fn write_prerequisites(
        &self,
        function: &Function,
        rendered: &Rendered,
        log: WriteLog<'_>,
        history: &mut History,
    ) -> Result<Vec<String>, ApiError> {
        let (attempt, _) = Attempt::series(function, log);
        let (outcome, mut warnings) = match self.forecast(attempt, &rendered.prerequisites, &[], history).await {
            Ok(mut forecast) => {
                forecast.plan.prune_nothing();
                if forecast.plan.looks_like_deletion(false) && self.is_deleted_on_server(function).await? {
                    return Ok(Vec::new());
                }
                let outcome = match self.decide(function, rendered, &forecast.plan, history) {
                    Decision::Hold(outcome) => outcome,
                    Decision::Write(writes) => self.applier.carry_out(attempt, &forecast, writes, history).await?,
                };
                (outcome, forecast.plan.warnings())
            }
            Err(error) => (self.stop(function, error, history).await?, Vec::new()),
        };
        warnings
            .extend(outcome.why_not_applied().map(|cause| format!("a prerequisite is not written: {}", cause.message)));
        Ok(warnings)
    }

    /// Repairs the children of a refused Function toward `accepted`. `None` if they do not come from that.
    pub(super) async fn restore(
        &self,
        function: &Function,
        accepted: &Accepted,
        log: WriteLog<'_>,
        history: &mut History,
    ) -> Result<Option<Converged>, ApiError> {
        let (first, retries) = Attempt::series(function, log);
        let mut result = self.try_to_restore(first, accepted, history).await;
        for retry in retries {
            if result.as_ref().is_err_and(|error| error.is(409)) {
                result = self.try_to_restore(retry, accepted, history).await;
            }
        }
        result
    }

    async fn try_to_restore(
        &self,
        attempt: Attempt<'_>,
        accepted: &Accepted,
        history: &mut History,
    ) -> Result<Option<Converged>, ApiError> {
        let function = attempt.function;
        let mut forecast = match self.forecast(attempt, &accepted.resources, &[], history).await {
            Ok(forecast) => forecast,
            Err(error) => return self.stop(function, error, history).await.map(|outcome| Some(outcome.into())),
        };
        if accepted.is_outdated(&forecast.plan) {
            return Ok(None);
        }
        if forecast.plan.looks_like_deletion(false) && self.is_deleted_on_server(function).await? {
            return Ok(Some(Outcome::Gone.into()));
        }
        let dropped = self.watches.dropped_children(function.object.uid(), &forecast.plan);
        forecast.plan.keep_serving(&dropped);
        forecast.plan.only_repair();
        history.recall(&forecast.plan, &accepted.hashes);
        let drift_mode = self.drift_mode(function);
        let facts = || Facts { drift_mode, is_new_in_backlog: false, authors: &|_, _| None, now: Instant::now() };
        let decision = history.decide(&forecast.plan, &facts());
        let outcome = match decision {
            Decision::Hold(outcome) => outcome,
            Decision::Write(writes) => self.applier.carry_out(attempt, &forecast, writes, history).await?,
        };
        Ok(Some(Converged::after(&forecast.plan, outcome, history)))
    }

    async fn forecast<'a>(
        &self,
        Attempt { function, reading, .. }: Attempt<'_>,
        resources: &'a [Value],
        swapped: &[ObjectKey],
        history: &History,
    ) -> Result<Forecast<'a>, ForecastError> {
        let mut forecast = self.forecaster.forecast_taking(function, resources, reading, swapped).await?;
        forecast.plan.skip_repairs(|child| history.is_as_written(child));
        forecast.confirm_leftovers(&self.api).await?;
        Ok(forecast)
    }

    fn decide<'a>(
        &self,
        function: &Function,
        rendered: &Rendered,
        plan: &'a Plan<'_>,
        history: &mut History,
    ) -> Decision<'a> {
        let facts = Facts {
            drift_mode: self.drift_mode(function),
            is_new_in_backlog: self.queue.depth() > BACKLOG && !self.watches.has_children(function.object.uid()),
            authors: &|resource, path| Some(rendered.author(resource, path).unwrap_or("fnsmith").into()),
            now: Instant::now(),
        };
        history.decide(plan, &facts)
    }

    fn drift_mode(&self, function: &Function) -> DriftMode {
        DriftMode::of(&function.object).unwrap_or(self.watches.config.drift)
    }

    /// An upgrade may find leftovers in the whole fleet, so they go through the same waves as takeovers.
    fn correction_waits(&self, function: &Function, plan: &Plan<'_>) -> bool {
        let is_paced = self.watches.config.pace.is_some() && plan.restarts_only_to_correct(self.drift_mode(function));
        is_paced && !self.takeovers.ask(function, None)
    }

    /// The outcome of a forecast that did not get through.
    async fn stop(
        &self,
        function: &Function,
        error: ForecastError,
        history: &mut History,
    ) -> Result<Outcome, ApiError> {
        let obstacle = error.into_obstacle()?;
        if obstacle.looks_like_deletion() && self.is_deleted_on_server(function).await? {
            return Ok(Outcome::Gone);
        }
        Ok(obstacle.retry(&mut history.backoff, Instant::now()))
    }

    /// Gives a result if the plan is a takeover that has to wait for its turn, or would be refused.
    async fn hold_takeover(
        &self,
        function: &Function,
        forecast: &Forecast<'_>,
        history: &mut History,
    ) -> Result<Option<Converged>, ApiError> {
        let is_paced = self.watches.config.pace.is_some() && forecast.plan.takes_over_workload();
        if !is_paced || self.takeovers.is_admitted(&function.key) {
            return Ok(None);
        }
        let mut inherited: Vec<_> = forecast.plan.children().filter_map(|child| child.live.clone()).collect();
        for child in &mut inherited {
            fnsmith_sdk::merge(child, &json!({"metadata": {"managedFields": null}}));
        }
        // Were refused ones let in, they would all restart together when the cause is mended.
        if let Err(error) = forecast.dry_run(&self.api, &inherited).await {
            return Ok(Some(Converged { inherited, ..self.stop(function, error, history).await?.into() }));
        }
        if self.takeovers.ask(function, Some(&inherited)) {
            return Ok(None);
        }
        let message =
            "it waits for its turn to be taken over, and its workload is untouched; see `fnsmith rollout status`";
        Ok(Some(Converged { inherited, ..Outcome::Waiting(Cause::new(Reason::TakeoverPending, message)).into() }))
    }

    /// After a restore of etcd, the children's watch may be back before the Function's, whose cached spec is then lost.
    async fn confirm_spec(&self, function: &Function) -> Result<(), ApiError> {
        if self.watches.covering(Purpose::Function, &function.key).is_open() {
            return Ok(());
        }
        match self.api.fetch(function.collection().get(&function.key.name)).await?.map(for_plugins) {
            Some(live) if live == *function.input => Ok(()),
            _ => Err(ApiError::Unwatched("the Function has changed, and its watch is behind".into())),
        }
    }

    /// Whether the Function is being deleted or gone. It asks the server, since the cache may not know yet.
    async fn is_deleted_on_server(&self, function: &Function) -> Result<bool, ApiError> {
        let live = self.api.fetch(function.collection().get(&function.key.name)).await?;
        Ok(live.is_none_or(|live| live.uid() != function.object.uid() || live.is_being_deleted()))
    }
}
