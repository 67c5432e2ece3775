//! Tells the Function's owner how it stands: in its status, and by events.

use std::{sync::Arc, time::Instant};

use fnsmith_cluster::{ApiError, Reply, cache::Purpose};
use fnsmith_object::{Cause, Object, Reason, Workload};
use fnsmith_pipeline::Pipeline;
use fnsmith_plan::{DriftMode, Event, Failure, Level, MissingObject, Outcome, PartTrouble, Report, child_failure};
use fnsmith_sdk::Observed;
use serde_json::{Map, Value, json};

use super::{converge::Converged, health::Examiner};
use crate::{
    compute::try_compute,
    events::{Events, timestamp},
    function::Function,
    memory::Memory,
    queue::{Priority, Queue},
    renderer::{Answered, Renderer},
    watches::Watches,
    writer::{Operation, Writer},
};

const NO_SUBRESOURCE: &str =
    "the CRD has no status subresource, so fnsmith reports by events only; `fnsmith crds` prints one that has";

/// What became of the status.
#[derive(PartialEq)]
enum StatusWrite {
    /// It said the same already.
    Unchanged,
    /// It was written, or there is none to write.
    Done,
    /// It cannot be written, and the text says why.
    Impossible(String),
}

pub(crate) struct Reporter {
    pub(crate) examiner: Examiner,
    pub(crate) writer: Writer,
    pub(crate) watches: Arc<Watches>,
    pub(crate) events: Arc<Events>,
    pub(crate) queue: Arc<Queue>,
    pub(crate) renderer: Renderer,
}

impl Reporter {
    pub(super) async fn report(
        &self,
        function: &mut Function,
        pipeline: &Arc<Pipeline>,
        answered: &Answered,
        converged: Converged,
        memory: &mut Memory,
    ) -> Result<(), ApiError> {
        let Converged { outcome, inherited, .. } = converged;
        let children = if inherited.is_empty() { self.watches.children_of(function.object.uid()) } else { inherited };
        memory.is_unavailable = Workload::counting_pods(&children).any(Workload::lacks_all_pods);
        let (rendered, lookups) = (&answered.rendered, answered.found());
        let some_lookup_is_absent = lookups.len() < rendered.lookups.len();
        let stall = current_stall(function, pipeline);
        let outcome = with_patience(outcome, some_lookup_is_absent, function, stall.as_ref(), memory);
        let workloads = if outcome.leaves_it_to_pods() {
            Some(self.examiner.examine(&children, stall.is_some_and(|reason| reason.is_pod_fault()), memory).await?)
        } else {
            memory.workloads.clear();
            None
        };
        let warnings = rendered.warnings(outcome.leaves_it_to_pods()).into_iter();
        let warnings =
            warnings.chain(DriftMode::misspelling(&function.object)).chain(function.ignored_overrides.clone());
        let Some(mut report) = Report::of(&outcome, workloads.as_ref(), warnings) else {
            if let Outcome::OtherOperator(cause) = outcome {
                self.announce(function, memory, vec![Event { level: Level::Warning, cause }], false).await;
            }
            return Ok(());
        };
        let parts = children.iter().filter(|child| outcome.leaves_it_to_pods() && self.watches.is_part(child));
        let cause_of = |part: &Value, condition: &Value| pipeline.family(&part.group_kind()).cause_of(condition);
        if let Some(trouble) = PartTrouble::worst(parts, cause_of) {
            report.add_part(&trouble);
        }
        // One that is no longer rendered is kept, or is about to go.
        let is_wanted = |child: &&Value| {
            let mut wanted = rendered.resources.iter().chain(&rendered.prerequisites);
            !self.watches.is_part(child) && wanted.any(|resource| resource.id().key() == child.id().key())
        };
        for (cause, _) in children
            .iter()
            .filter_map(|child| Some((child_failure(child)?, child)))
            .filter(|(_, child)| is_wanted(child))
        {
            report.add_failing_child(&cause);
        }
        let Report { state, mut observed, mut events } = report;
        memory.state = state;
        observed.children = children;
        observed.lookups = lookups;

        let written = self.write_status(function, pipeline, observed, memory).await?;
        if let StatusWrite::Impossible(why) = &written {
            events.push(Event::warning(Reason::StatusNotWritten, why));
        }
        self.announce(function, memory, events, written == StatusWrite::Unchanged).await;
        Ok(())
    }

    /// For when the status cannot say it.
    pub(super) async fn warn(&self, function: &Function, memory: &mut Memory, cause: Cause) {
        if let Some(event) = memory.announced.add(Event { level: Level::Warning, cause }) {
            self.events.record(&function.object, &event).await;
        }
    }

    async fn announce(&self, function: &Function, memory: &mut Memory, events: Vec<Event>, status_is_unchanged: bool) {
        for event in memory.announced.news(events, status_is_unchanged) {
            self.events.record(&function.object, &event).await;
        }
    }

    async fn write_status(
        &self,
        function: &mut Function,
        pipeline: &Arc<Pipeline>,
        mut observed: Observed,
        memory: &mut Memory,
    ) -> Result<StatusWrite, ApiError> {
        if !function.resource.has_status {
            return Ok(StatusWrite::Impossible(NO_SUBRESOURCE.into()));
        }
        observed.function = serde_json::from_value(Value::clone(&function.input)).unwrap_or_default();
        observed.generation = function.object.generation().unwrap_or(0);
        observed.previous = memory.sent_status.clone().unwrap_or_else(|| function.object.status().clone());
        observed.now = timestamp();
        let (pipeline, resolver) = (pipeline.clone(), self.renderer.resolver(&function.key));
        let (status, previous) =
            match try_compute(move || (pipeline.status(&observed, &resolver), observed.previous)).await {
                Ok(made) => made,
                Err(error) => return Ok(StatusWrite::Impossible(format!("making the status failed: {error}"))),
            };
        let status = match status {
            Ok(Value::Null) if has_only_default(function) => {
                json!({"observedGeneration": function.object.generation()})
            }
            Ok(Value::Null) => return Ok(StatusWrite::Done),
            Ok(status) => status,
            Err(finding) => return Ok(StatusWrite::Impossible(finding.to_string())),
        };
        if status == previous {
            return Ok(StatusWrite::Unchanged);
        }

        let patch = json!({"metadata": {"uid": function.object.uid()}, "status": merge_patch(function.object.status(), &status)});
        match self.writer.write(Operation::Status, function.collection().merge_status(&function.key.name, &patch)).await
        {
            Ok(reply) => self.record_stored_status(function, memory, status, &reply),
            Err(error) if error.is(404) => {}
            Err(error) => {
                let cause = error.into_refusal(&function.key)?;
                memory.history.backoff.fail(Failure::Refused, Instant::now());
                return Ok(StatusWrite::Impossible(cause.message));
            }
        }
        Ok(StatusWrite::Done)
    }

    fn record_stored_status(&self, function: &mut Function, memory: &mut Memory, sent: Value, reply: &Reply) {
        let Some(stored) = self.watches.covering(Purpose::Function, &function.key).write_through(&reply.body) else {
            return;
        };
        // The answer may bring an edit that the watch will now pass over.
        if stored.content_hash != function.content_hash {
            self.queue.push(function.key.clone(), Priority::Urgent);
        }
        let stored = stored.value();
        memory.sent_status = (*stored.status() != sent).then_some(sent);
        // Removing a stale finalizer comes next, and must not conflict with this write.
        if stored.finalizers().eq(function.object.finalizers()) {
            function.object["metadata"]["resourceVersion"] = stored.resource_version().into();
        }
    }
}

/// Why the status says that the Function is stalled with its present spec, if it does.
fn current_stall(function: &Function, pipeline: &Pipeline) -> Option<Reason> {
    let stall = pipeline.family(&function.object.group_kind()).stall(&function.object)?;
    function.has_current_status().then_some(stall.reason)
}

/// A refusal for want of an object is a wait at first, since the object may be on its way.
fn with_patience(
    outcome: Outcome,
    some_lookup_is_absent: bool,
    function: &Function,
    stall: Option<&Reason>,
    memory: &mut Memory,
) -> Outcome {
    let cause = match outcome {
        Outcome::Failed(cause) if MissingObject::explains(&cause, some_lookup_is_absent) => cause,
        other => {
            memory.missing = MissingObject::default();
            return other;
        }
    };
    let is_stalled = stall == Some(&cause.reason);
    let Some(left) = memory.missing.patience_left(function.object.generation(), is_stalled, Instant::now()) else {
        return Outcome::Failed(cause);
    };
    memory.history.backoff.look_again_in(left);
    Outcome::Waiting(cause)
}

/// Such a status makes Helm and Flux wait, so it is kept current even for a renderer that gives none.
fn has_only_default(function: &Function) -> bool {
    let has_one_field = function.object.status().as_object().is_some_and(|fields| fields.len() == 1);
    has_one_field && function.object.observed_generation().is_some()
}

/// The merge patch that turns `old` into `new`.
fn merge_patch(old: &Value, new: &Value) -> Value {
    let (Some(old), Some(new)) = (old.as_object(), new.as_object()) else { return new.clone() };
    let removed = old.keys().filter(|key| !new.contains_key(*key)).map(|key| (key.clone(), Value::Null));
    let set = new.iter().map(|(key, value)| (key.clone(), merge_patch(old.get(key).unwrap_or(&Value::Null), value)));
    removed.chain(set).collect::<Map<_, _>>().into()
}
