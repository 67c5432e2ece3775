//! Tells the Function's owner how it stands: in its status, and by events.

use std::{sync::Arc, time::Instant};

use fnsmith_cluster::{Api, ApiError, Collection, Filter, Reply, cache::Purpose};
use fnsmith_object::{Cause, Object, Reason, Workload, text};
use fnsmith_pipeline::{Pipeline, Rendered};
use fnsmith_plan::{DriftMode, Event, Failure, Level, Outcome, Report};
use fnsmith_sdk::Observed;
use serde_json::{Map, Value, json};
use tokio::task::spawn_blocking;

use super::converge::Converged;
use crate::{
    events::{Events, timestamp},
    function::Function,
    memory::Memory,
    queue::{Priority, Queue},
    renderer::Renderer,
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
    pub(crate) api: Api,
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
        rendered: &Rendered,
        converged: Converged,
        memory: &mut Memory,
    ) -> Result<(), ApiError> {
        let Converged { mut outcome, inherited } = converged;
        let children = if inherited.is_empty() { self.watches.children_of(function.object.uid()) } else { inherited };
        if outcome == Outcome::Applied
            && let Some(cause) = self.pod_failure(&children, memory).await
        {
            outcome = Outcome::Failed(cause);
        }
        let warnings = rendered.findings.iter().filter(|finding| !finding.is_error()).map(ToString::to_string);
        let warnings = warnings.chain(DriftMode::misspelling(&function.object));
        let Some(Report { state, mut observed, mut events }) = Report::of(&outcome, warnings) else {
            if let Outcome::OtherOperator(cause) = outcome {
                self.announce(function, memory, vec![Event { level: Level::Warning, cause }], false).await;
            }
            return Ok(());
        };
        memory.state = state;
        observed.children = children;
        observed.lookups = self.renderer.found(&function.key, &rendered.lookups);

        let written = self.write_status(function, pipeline, observed, memory).await?;
        if let StatusWrite::Impossible(why) = &written {
            events.push(Event::warning(Reason::StatusNotWritten, why));
        }
        self.announce(function, memory, events, written == StatusWrite::Unchanged).await;
        Ok(())
    }

    async fn announce(&self, function: &Function, memory: &mut Memory, events: Vec<Event>, status_is_unchanged: bool) {
        for event in memory.announced.news(events, status_is_unchanged) {
            self.events.record(&function.object, &event).await;
        }
    }

    /// Why a workload's controller cannot create its pods, as under a quota or Pod Security.
    async fn pod_failure(&self, children: &[Value], memory: &mut Memory) -> Option<Cause> {
        for child in children {
            let mut why = child.true_condition("ReplicaFailure").map(|failure| text(&failure["message"]).to_owned());
            // A StatefulSet has no such condition, and says it only in an event.
            if why.is_none() && child.kind() == "StatefulSet" && lacks_pods(child) {
                memory.history.backoff.fail(Failure::MissingPods, Instant::now());
                why = self.last_failure_to_create(child).await;
            }
            if let Some(why) = why {
                return Some(Cause::new(Reason::PodsNotCreated, format!("{} cannot create pods: {why}", child.id())));
            }
        }
        None
    }

    async fn last_failure_to_create(&self, workload: &Value) -> Option<String> {
        let selector = format!("involvedObject.uid={},reason=FailedCreate", workload.uid());
        let filter = Filter { fields: Some(&selector), ..Filter::default() };
        let events = self.api.list(&Collection::events(workload.namespace()), filter).await.ok()?;
        let last = events.iter().max_by_key(|event| text(&event["lastTimestamp"]))?;
        Some(text(&last["message"]).into())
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
        let pipeline = pipeline.clone();
        let made = spawn_blocking(move || (pipeline.status(&observed), observed.previous));
        let (status, previous) = made.await.map_err(ApiError::unreachable)?;
        let status = match status {
            Ok(Value::Null) => return Ok(StatusWrite::Done),
            Ok(status) if status == previous => return Ok(StatusWrite::Unchanged),
            Ok(status) => status,
            Err(finding) => return Ok(StatusWrite::Impossible(finding.to_string())),
        };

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

fn lacks_pods(child: &Value) -> bool {
    Workload::of(child).is_some_and(|workload| workload.pods().all < child.replicas().unwrap_or(0))
}

/// The merge patch that turns `old` into `new`.
fn merge_patch(old: &Value, new: &Value) -> Value {
    let (Some(old), Some(new)) = (old.as_object(), new.as_object()) else { return new.clone() };
    let removed = old.keys().filter(|key| !new.contains_key(*key)).map(|key| (key.clone(), Value::Null));
    let set = new.iter().map(|(key, value)| (key.clone(), merge_patch(old.get(key).unwrap_or(&Value::Null), value)));
    removed.chain(set).collect::<Map<_, _>>().into()
}
