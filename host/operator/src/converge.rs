//! Brings one Function's children to what was rendered: all of them, or none.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use fnsmith_pipeline::{
    Rendered,
    identity::{ObjectRef, text},
    path::Path,
};
use fnsmith_sdk::Cause;
use serde_json::Value;

use crate::{
    ApiError, DriftMode, Resource,
    cache::{Purpose, State, Watch},
    events::Level,
    hash,
    memory::id_of,
    plan::{self, APPLIED_ANNOTATION, Action, Change, Claim, Obstacle},
    reconcile::{LONGEST_RETRY, Outcome, Pass},
    rivalry::TRUCE,
};

const DRIFT_ANNOTATION: &str = "fnsmith.dev/drift";
/// A 409 means that the cache was behind. Each further attempt reads the children afresh.
const ATTEMPTS: usize = 6;
/// How often to see whether another operator in our namespace has stopped.
const OTHER_OPERATOR_RETRY: Duration = Duration::from_secs(10);
const MAX_DRIFTS_NAMED: usize = 5;

pub(crate) struct Child<'a> {
    pub(crate) id: ObjectRef,
    pub(crate) rendered: &'a Value,
    pub(crate) watch: Arc<Watch>,
    pub(crate) resource: Arc<Resource>,
    pub(crate) live: Option<Value>,
    /// Of the cached object.
    essence: Option<u64>,
}

/// A change that only undoes somebody else's.
#[derive(Clone)]
pub(crate) struct Repair {
    child: u64,
    fields: Vec<u64>,
    description: String,
}

impl Pass<'_> {
    pub(crate) async fn converge(&mut self, rendered: &Rendered) -> Result<Outcome, ApiError> {
        let mut attempt = 0;
        loop {
            let result = match self.observe(rendered, attempt > 0).await? {
                Ok(children) => self.attempt(rendered, &children).await,
                Err(cause) => {
                    self.back_off(LONGEST_RETRY);
                    Ok(Outcome::Failed(cause))
                }
            };
            attempt += 1;
            if attempt == ATTEMPTS || !result.as_ref().is_err_and(|error| error.is(409)) {
                return result;
            }
        }
    }

    pub(crate) async fn observe<'a>(
        &self,
        rendered: &'a Rendered,
        afresh: bool,
    ) -> Result<Result<Vec<Child<'a>>, Cause>, ApiError> {
        let mut children = Vec::new();
        for resource in &rendered.resources {
            let id = ObjectRef::of(resource);
            self.operator.interests.add(self.key, id_of(&id));
            let watch = self.operator.watch(Purpose::Child, &id);
            let served = match watch.settled().await {
                State::Ready(served) if served.namespaced => served,
                state => {
                    watch.want();
                    return Ok(Err(match state {
                        State::Forbidden(why) => Cause::new(
                            "Forbidden",
                            format!("{id} cannot be watched: {why}; grant the operator this kind"),
                        ),
                        State::Ready(_) => Cause::new(
                            "OutputRefused",
                            format!("{id} is cluster-scoped, and a Function's children live in its namespace"),
                        ),
                        _ => Cause::new(
                            "KindMissing",
                            format!(
                                "{id}: the cluster does not serve `{}` `{}`; install its CRD, or do not render it",
                                id.api_version, id.kind
                            ),
                        ),
                    }));
                }
            };
            let cached = watch.get(&id.namespace, &id.name);
            let (live, essence) = match cached {
                None if !afresh => (None, None),
                Some(ours) if !afresh && ours.json.is_some() => (Some(ours.value()), Some(ours.essence)),
                _ => (self.operator.api.get(&served.path(&id.namespace, &id.name)).await?, None),
            };
            children.push(Child { id, rendered: resource, watch, resource: served, live, essence });
        }
        Ok(Ok(children))
    }

    pub(crate) fn plan<'c, 'a>(&self, children: &'c [Child<'a>]) -> Result<Vec<(&'c Child<'a>, Change)>, Obstacle> {
        let operator = self.operator;
        let claim = Claim {
            function: &self.function,
            identity: &operator.identity,
            selector: operator.config.selector.as_deref(),
            editors: &operator.config.editors,
            is_running: &|instance| operator.is_running(instance),
        };
        let planned = children
            .iter()
            .map(|child| Ok(plan::child(child.rendered, child.live.as_ref(), &claim)?.map(|change| (child, change))));
        planned.filter_map(Result::transpose).collect()
    }

    async fn attempt(&mut self, rendered: &Rendered, children: &[Child<'_>]) -> Result<Outcome, ApiError> {
        let mut changes = match self.plan(children) {
            Ok(changes) => changes,
            Err(Obstacle::OtherOperator(cause)) => {
                self.retry_in(OTHER_OPERATOR_RETRY);
                return Ok(Outcome::Elsewhere(cause));
            }
            // Deleting a Function frees or deletes its children first, so we may hear of them first.
            Err(_) if self.is_going().await? => return Ok(Outcome::Gone),
            Err(Obstacle::Conflict(cause)) => return Ok(Outcome::Failed(cause)),
            Err(Obstacle::Terminating(cause)) => return Ok(Outcome::Waiting(cause)),
        };
        // What still differs straight after our own write is admission's doing, and no write would mend it.
        changes.retain(|(child, change)| {
            let written = self.memory.applied(id_of(&child.id)).and_then(|(_, essence)| essence);
            !(matches!(change.action, Action::Repair(_)) && written.is_some() && written == child.essence)
        });
        if let Some(outcome) = self.hold_takeover(children, &changes).await? {
            return Ok(outcome);
        }
        let is_new = self.memory.told.is_none() && self.function["status"].is_null();
        let needs_owner = changes
            .iter()
            .any(|(_, change)| change.action == Action::TakeOver || change.action == Action::Create && !is_new);
        if needs_owner && self.is_going().await? {
            return Ok(Outcome::Gone);
        }
        for child in children.iter().filter(|child| changes.iter().all(|(changed, _)| changed.id != child.id)) {
            let applied = child.live.as_ref().map(|live| text(&live["metadata"]["annotations"][APPLIED_ANNOTATION]));
            let essence = self.memory.applied(id_of(&child.id)).and_then(|(_, essence)| essence);
            self.memory.note_applied(id_of(&child.id), hash(applied.unwrap_or_default()), essence);
        }

        let mut held = None;
        if self.drift_mode() == DriftMode::Report {
            let mut reports = Vec::new();
            // A missing child is made again in any mode: after a restart it looks like one that never was.
            changes.retain(|(child, change)| {
                let repair = self.as_repair(rendered, child, change).filter(|_| change.action != Action::Create);
                repair.map(|repair| reports.push(repair.description)).is_none()
            });
            held = (!reports.is_empty()).then(|| {
                Outcome::Drifted(Cause::new("DriftDetected", format!("{}; drift is only reported", reports.join("; "))))
            });
        }
        let repairs: Vec<_> =
            changes.iter().filter_map(|(child, change)| self.as_repair(rendered, child, change)).collect();
        let fields: Vec<_> = repairs.iter().flat_map(|repair| repair.fields.clone()).collect();
        // A change to the Function itself never waits.
        if !repairs.is_empty()
            && repairs.len() == changes.len()
            && let Some(delay) = self.memory.rivalry.delay(&fields, Instant::now())
        {
            self.retry_in(delay);
            let message = format!(
                "another controller keeps undoing repairs, so they are slowed down: {}; stop it, or have it leave this Function alone",
                repairs[0].description
            );
            return Ok(Outcome::Failed(
                self.memory.rival.get_or_insert(Cause::new("RivalController", message)).clone(),
            ));
        }

        self.memory.unfinished = repairs;
        if let Some(outcome) = self.apply(&changes).await? {
            return Ok(outcome);
        }
        let repairs = std::mem::take(&mut self.memory.unfinished);
        match repairs.is_empty() {
            true => self.memory.rivalry.at_peace(Instant::now()),
            false => self.memory.rivalry.repaired(fields, Instant::now()),
        }
        for repair in repairs {
            self.operator.metrics.drift_repairs.inc();
            self.operator.event(&self.function, Level::Warning, &Cause::new("DriftRepaired", repair.description)).await;
        }
        if let Some(outcome) = self.prune(children, "is no longer rendered").await? {
            return Ok(outcome);
        }
        match self.memory.rival.clone().filter(|_| self.memory.rivalry.is_fighting()) {
            Some(cause) => {
                self.retry_in(TRUCE);
                Ok(Outcome::Failed(cause))
            }
            None => {
                self.memory.rival = None;
                Ok(held.unwrap_or(Outcome::Applied))
            }
        }
    }

    fn drift_mode(&self) -> DriftMode {
        match self.annotation(DRIFT_ANNOTATION) {
            Some("report") => DriftMode::Report,
            Some("repair") => DriftMode::Repair,
            _ => self.operator.config.drift,
        }
    }

    pub(crate) fn misspelt_drift_mode(&self) -> Option<String> {
        let mode = self.annotation(DRIFT_ANNOTATION).filter(|mode| !["report", "repair"].contains(mode))?;
        Some(format!("{DRIFT_ANNOTATION}: `{mode}` is no mode, so it is ignored; write `report` or `repair`"))
    }

    /// Asks the server, not the cache.
    async fn is_going(&self) -> Result<bool, ApiError> {
        let metadata = self.operator.api.get(&self.path()).await?.unwrap_or_default()["metadata"].clone();
        Ok(metadata["uid"] != self.memory.uid || !metadata["deletionTimestamp"].is_null())
    }

    fn as_repair(&self, rendered: &Rendered, child: &Child<'_>, change: &Change) -> Option<Repair> {
        let (id, name) = (id_of(&child.id), format!("{} {}", child.id.kind, child.id.name));
        let author = |path: &Path| rendered.author(child.rendered, path).unwrap_or("fnsmith");
        let was_applied = self.memory.applied(id).is_some_and(|(applied, _)| applied == hash(change.hash()));
        let whole = |what: String| Repair {
            child: id,
            fields: vec![id],
            description: format!("{name} was {what} (wanted by plugin {})", author(&Path::default())),
        };
        match &change.action {
            Action::Repair(drifts) => {
                let named = drifts.iter().take(MAX_DRIFTS_NAMED).map(|drift| match drift.difference {
                    plan::Difference::Added => format!("{drift} (no plugin wants it)"),
                    _ => format!("{drift} (wanted by plugin {})", author(&drift.path)),
                });
                let more = drifts.len().checked_sub(MAX_DRIFTS_NAMED + 1).map(|more| format!("{} more", more + 1));
                let description = format!("{name}: {}", named.chain(more).collect::<Vec<_>>().join(", "));
                Some(Repair {
                    child: id,
                    fields: drifts.iter().map(|drift| hash((id, &drift.path))).collect(),
                    description,
                })
            }
            Action::Create if was_applied => Some(whole("deleted".into())),
            _ if was_applied => {
                self.memory.unfinished.iter().find(|repair| repair.child == id).cloned().or_else(|| {
                    let managers = crate::apply::other_managers(child);
                    Some(whole(if managers.is_empty() {
                        "overwritten".into()
                    } else {
                        format!("overwritten by {}", managers.join(", "))
                    }))
                })
            }
            _ => None,
        }
    }
}
