//! Tells the Function's owner how it stands: in its status, and by events.

use fnsmith_pipeline::{
    Rendered,
    identity::{ObjectRef, items, text},
    printable,
};
use fnsmith_sdk::{Cause, Observed};
use http::Method;
use serde_json::{Map, Value, json};

use crate::{
    ApiError, Resource,
    api::{FIELD_MANAGER, MERGE},
    cache::Purpose,
    events::{Level, clipped, now},
    hash, lookups,
    metrics::FunctionState,
    reconcile::{LONGEST_RETRY, Outcome, Pass},
    rollout::TAKEOVER_PENDING,
};

const MAX_MESSAGE_BYTES: usize = 4096;
const MAX_WARNINGS: usize = 8;

/// The merge patch that turns `old` into `new`.
fn merge_patch(old: &Value, new: &Value) -> Value {
    let (Some(old), Some(new)) = (old.as_object(), new.as_object()) else { return new.clone() };
    let removed = old.keys().filter(|key| !new.contains_key(*key)).map(|key| (key.clone(), Value::Null));
    let set = new.iter().map(|(key, value)| (key.clone(), merge_patch(old.get(key).unwrap_or(&Value::Null), value)));
    removed.chain(set).collect::<Map<_, _>>().into()
}

fn no_pods(child: &Value, why: &str) -> Cause {
    Cause::new("PodsNotCreated", format!("{} cannot create pods: {why}", ObjectRef::of(child)))
}

impl Pass<'_> {
    pub(crate) fn live_children(&self) -> Vec<Value> {
        self.operator.children_of(&self.memory.uid)
    }

    async fn pod_failure(&mut self, children: &[Value]) -> Option<Cause> {
        for child in children {
            let (status, metadata) = (&child["status"], &child["metadata"]);
            let mut conditions = items(&status["conditions"]).iter();
            if let Some(failure) =
                conditions.find(|condition| condition["type"] == "ReplicaFailure" && condition["status"] == "True")
            {
                return Some(no_pods(child, text(&failure["message"])));
            }
            // A StatefulSet has no such condition, and says it only in an event.
            let is_short = status["replicas"].as_i64().unwrap_or(0) < child["spec"]["replicas"].as_i64().unwrap_or(0);
            if child["kind"] == "StatefulSet" && is_short {
                self.back_off(LONGEST_RETRY * 20);
                let selector = format!("involvedObject.uid={},reason=FailedCreate", text(&metadata["uid"]));
                let events = self
                    .operator
                    .api
                    .list(&Resource::built_in("v1", "Event"), &self.key.namespace, Some(("fieldSelector", &selector)))
                    .await;
                if let Some(event) = events.unwrap_or_default().iter().max_by_key(|event| text(&event["lastTimestamp"]))
                {
                    return Some(no_pods(child, text(&event["message"])));
                }
            }
        }
        None
    }

    pub(crate) async fn report(&mut self, outcome: Outcome, rendered: &Rendered) -> Result<(), ApiError> {
        let mut observed = Observed::default();
        self.operator.placements.reconciled(self.key, &self.revision, &outcome);
        self.operator.takeovers.reconciled(self.key, &outcome);
        observed.children =
            if self.inherited.is_empty() { self.live_children() } else { std::mem::take(&mut self.inherited) };
        let outcome = match outcome {
            Outcome::Applied => self.pod_failure(&observed.children).await.map_or(Outcome::Applied, Outcome::Failed),
            other => other,
        };
        let tidy =
            |cause: Cause| Some(Cause::new(&cause.reason, clipped(&printable(&cause.message), MAX_MESSAGE_BYTES)));
        let mut standing = Vec::new();
        self.memory.state = match outcome {
            Outcome::Gone => return Ok(()),
            Outcome::Elsewhere(cause) => {
                self.memory.told.get_or_insert_default();
                self.tell(vec![(Level::Warning, cause)], false).await;
                return Ok(());
            }
            Outcome::Applied => FunctionState::Ready,
            Outcome::Failed(cause) => {
                observed.failure = tidy(cause);
                FunctionState::Stalled
            }
            Outcome::Waiting(cause) => {
                observed.waiting = tidy(cause);
                FunctionState::Pending
            }
            Outcome::Suspended(cause) => {
                observed.suspended = tidy(cause);
                FunctionState::Suspended
            }
            Outcome::Drifted(cause) => {
                observed.drift = tidy(cause);
                FunctionState::Drifted
            }
        };
        let warnings = rendered.findings.iter().filter(|finding| !finding.is_error()).map(ToString::to_string);
        observed.warnings = warnings
            .chain(self.misspelt_drift_mode())
            .take(MAX_WARNINGS)
            .map(|warning| clipped(&printable(&warning), 1024))
            .collect();
        standing.extend(observed.failure.iter().chain(&observed.waiting).chain(&observed.drift).map(|cause| {
            (if cause.reason == TAKEOVER_PENDING { Level::Normal } else { Level::Warning }, cause.clone())
        }));
        standing.extend(observed.suspended.iter().map(|cause| (Level::Normal, cause.clone())));
        standing.extend(observed.warnings.iter().map(|warning| (Level::Warning, Cause::new("PluginWarning", warning))));
        observed.lookups = lookups::found(self.operator, self.key, &rendered.lookups);

        let written = self.write_status(observed).await?;
        if let Err(cause) = &written {
            standing.push((Level::Warning, cause.clone()));
        }
        self.tell(standing, written == Ok(false)).await;
        Ok(())
    }

    /// Each message gets its event when it first stands. After a restart, an unchanged status shows that it had one.
    async fn tell(&mut self, standing: Vec<(Level, Cause)>, status_is_unchanged: bool) {
        let earlier = self.memory.told.replace(standing.iter().map(|(_, cause)| hash(cause)).collect());
        if earlier.is_none() && status_is_unchanged {
            return;
        }
        for (level, cause) in
            standing.iter().filter(|(_, cause)| !earlier.iter().flatten().any(|told| *told == hash(cause)))
        {
            self.operator.event(&self.function, *level, cause).await;
        }
    }

    /// Whether the status had to be written, or why it cannot be.
    async fn write_status(&mut self, mut observed: Observed) -> Result<Result<bool, Cause>, ApiError> {
        let unwritten = |why: String| Ok(Err(Cause::new("StatusNotWritten", why)));
        if !self.resource.has_status {
            return unwritten("the CRD has no status subresource, so fnsmith reports by events only; `fnsmith crds` prints one that has".into());
        }
        observed.function = serde_json::from_value(Value::clone(&self.input)).unwrap_or_default();
        observed.generation = self.function["metadata"]["generation"].as_i64().unwrap_or(0);
        observed.previous = self.memory.sent_status.clone().unwrap_or_else(|| self.function["status"].clone());
        observed.now = now();
        let pipeline = self.revision.pipeline.clone();
        let made = tokio::task::spawn_blocking(move || (pipeline.status(&observed), observed.previous)).await;
        let status = match made.map_err(ApiError::unreachable)? {
            (Ok(Value::Null), _) => return Ok(Ok(true)),
            (Ok(status), previous) if status == previous => return Ok(Ok(false)),
            (Ok(status), _) => status,
            (Err(finding), _) => return unwritten(finding.to_string()),
        };
        let patch =
            json!({"metadata": {"uid": self.memory.uid}, "status": merge_patch(&self.function["status"], &status)});
        let path = format!("{}/status?fieldManager={FIELD_MANAGER}", self.path());
        match self.operator.write("status", Method::PATCH, &path, MERGE, &patch).await {
            Ok(reply) => {
                if let Some(stored) = self.operator.watch(Purpose::Function, self.key).write_through(&reply.body) {
                    // The answer may bring an edit that the watch will now pass over.
                    if stored.essence != self.essence {
                        self.operator.queue.push(self.key.clone(), crate::queue::Priority::Urgent);
                    }
                    let mut stored = stored.value();
                    self.memory.sent_status = (stored["status"] != status).then_some(status);
                    if stored["metadata"]["finalizers"] == self.function["metadata"]["finalizers"] {
                        self.function["metadata"]["resourceVersion"] = stored["metadata"]["resourceVersion"].take();
                    }
                }
                Ok(Ok(true))
            }
            Err(error) if error.is(404) => Ok(Ok(true)),
            Err(error) => {
                let cause = crate::apply::rejection(self.key, error)?;
                self.back_off(LONGEST_RETRY * 4);
                unwritten(cause.message)
            }
        }
    }
}
