//! The writes to children.

use std::time::Instant;

use fnsmith_pipeline::identity::{ObjectRef, items, text};
use fnsmith_sdk::Cause;
use http::Method;
use serde_json::{Value, json};

use crate::{
    ApiError,
    api::{APPLY, FIELD_MANAGER, JSON, MERGE},
    cache::{Purpose, State},
    converge::Child,
    events::Level,
    hash,
    memory::id_of,
    plan::{Action, Change},
    reconcile::{LONGEST_RETRY, Outcome, Pass},
};

/// The API server's wordings for a field that cannot change.
const IMMUTABLE: [&str; 3] = ["field is immutable", "may not change once set", "updates to statefulset spec"];

/// More waiting Functions than this are a backlog.
const BACKLOG: usize = 32;

/// Those that wrote to the child itself, and not to its status or scale.
pub(crate) fn other_managers<'a>(child: &'a Child<'_>) -> Vec<&'a str> {
    let entries = child.live.iter().flat_map(|live| items(&live["metadata"]["managedFields"]));
    entries
        .filter(|entry| entry["manager"] != FIELD_MANAGER && entry["subresource"].is_null())
        .map(|entry| text(&entry["manager"]))
        .collect()
}

/// Why the server refused a write, or the error again if it was no verdict on the object.
pub fn rejection(id: &ObjectRef, error: ApiError) -> Result<Cause, ApiError> {
    let (reason, remedy) = match &error {
        ApiError::Refused { code: 401 | 409 | 429 | 503 | 504, .. }
        | ApiError::Unreachable(_)
        | ApiError::NotLeader => return Err(error),
        ApiError::Refused { code, message } => match code {
            403 if message.contains("because it is being terminated") => ("NamespaceTerminating", ""),
            403 if message.contains("quota") => ("QuotaExceeded", "; raise the quota, or ask for less"),
            403 if message.contains(" cannot ") => ("Forbidden", "; grant the operator that permission"),
            422 if IMMUTABLE.iter().any(|words| message.contains(words)) => (
                "ImmutableField",
                "; fnsmith never deletes to update, so undo the change or delete the object yourself",
            ),
            _ => ("Rejected", ""),
        },
    };
    Ok(Cause::new(reason, format!("the API server refused {id}: {error}{remedy}")))
}

pub(crate) fn apply_path(path: &str, dry_run: bool) -> String {
    // An apply refuses unknown fields in any case. Validating only has the server parse it twice.
    format!(
        "{path}?fieldManager={FIELD_MANAGER}&force=true&fieldValidation=Ignore{}",
        if dry_run { "&dryRun=All" } else { "" }
    )
}

impl Pass<'_> {
    /// Gives an outcome only if the writes did not all go through.
    pub(crate) async fn apply(&mut self, changes: &[(&Child<'_>, Change)]) -> Result<Option<Outcome>, ApiError> {
        let wanted =
            hash(changes.iter().map(|(child, change)| (change.hash(), child.live.is_some())).collect::<Vec<_>>());
        let wait = self.memory.retry_at.and_then(|at| at.checked_duration_since(Instant::now()));
        match (self.memory.refused.take(), wait) {
            (Some((refused, cause)), Some(wait)) if refused == wanted => {
                self.retry_in(wait);
                self.memory.refused = Some((refused, cause.clone()));
                return Ok(Some(Outcome::Failed(cause)));
            }
            (Some((refused, _)), _) if refused != wanted => self.memory.failures = 0,
            _ => {}
        }
        let mut changes: Vec<_> = changes.iter().collect();
        let is_hurried = self.may_skip_dry_runs(&changes);
        if is_hurried {
            changes.sort_by_key(|(child, _)| child.rendered["spec"]["template"].is_object());
        }
        let Err((child, error)) = self.write_all(&changes, is_hurried).await else { return Ok(None) };
        let others = other_managers(child);
        let is_invalid = error.is(422);
        let mut cause = rejection(&child.id, error)?;
        if is_invalid && cause.reason == "Rejected" && !others.is_empty() {
            cause.message +=
                &format!("; if a field set by {} is in the way, name that manager with --editor", others.join(", "));
        }
        if cause.reason == "NamespaceTerminating" {
            return Ok(Some(Outcome::Gone));
        }
        if is_hurried {
            self.prune(&[], "was made before a sibling was refused").await?;
        }
        // A refused object stays refused, unless a policy or webhook was the cause.
        self.back_off(if ["Forbidden", "QuotaExceeded"].contains(&&*cause.reason) {
            LONGEST_RETRY
        } else {
            LONGEST_RETRY * 4
        });
        self.memory.refused = Some((wanted, cause.clone()));
        Ok(Some(Outcome::Failed(cause)))
    }

    /// In a backlog, dry runs are a quarter of the requests. A Function that has no children yet can do without:
    /// its workload is made last, and if the server refuses anything, what was made is deleted again.
    fn may_skip_dry_runs(&self, changes: &[&(&Child<'_>, Change)]) -> bool {
        self.operator.queue.depth() > BACKLOG
            && self.memory.failures == 0
            && self.memory.applied.is_empty()
            && changes.iter().all(|(_, change)| change.action == Action::Create)
            && changes.iter().filter(|(child, _)| child.rendered["spec"]["template"].is_object()).count() == 1
            && self.live_children().is_empty()
    }

    async fn write_all<'c, 'a>(
        &mut self,
        changes: &[&(&'c Child<'a>, Change)],
        is_hurried: bool,
    ) -> Result<(), (&'c Child<'a>, ApiError)> {
        let operator = self.operator;
        let path = |child: &Child<'_>| child.resource.path(&child.id.namespace, &child.id.name);
        let mut bodies = Vec::new();
        for (child, change) in changes {
            let mut body = change.body.clone();
            if let Some(managed_fields) = &change.managed_fields {
                let patch = json!({"metadata": {"managedFields": managed_fields, "resourceVersion": body["metadata"]["resourceVersion"]}});
                let url = format!("{}?fieldManager={FIELD_MANAGER}", path(child));
                let reply = operator
                    .write("absorb", Method::PATCH, &url, MERGE, &patch)
                    .await
                    .map_err(|error| (*child, error))?;
                let absorbed = child.watch.write_through(&reply.body);
                body["metadata"]["resourceVersion"] =
                    absorbed.map_or(Value::Null, |object| object.version.to_string().into());
            }
            bodies.push(body);
        }
        // The first write is its own dry run: if it is refused, nothing has changed.
        for ((child, _), body) in changes.iter().zip(&bodies).skip(1).filter(|_| !is_hurried) {
            operator
                .write("dry-run", Method::PATCH, &apply_path(&path(child), true), APPLY, body)
                .await
                .map_err(|error| (*child, error))?;
        }
        for ((child, change), body) in changes.iter().zip(&bodies) {
            let reply = operator
                .write("apply", Method::PATCH, &apply_path(&path(child), false), APPLY, body)
                .await
                .map_err(|error| (*child, error))?;
            let written = child.watch.write_through(&reply.body);
            // After a takeover or an update, another pass checks that the write did its job.
            if let Some(created) = written.as_ref().filter(|_| change.action == Action::Create) {
                operator.queue.wrote(self.key, created.version);
            }
            let essence = written.map(|written| written.essence);
            self.memory.note_applied(id_of(&child.id), hash(change.hash()), essence);
            match change.action {
                Action::TakeOver => {
                    operator
                        .event(
                            &self.function,
                            Level::Normal,
                            &Cause::new("TookOver", format!("took over {}", child.id)),
                        )
                        .await
                }
                Action::Create => tracing::info!(function = self.key.name, "created {}", child.id),
                Action::Update => tracing::info!(function = self.key.name, "updated {}", child.id),
                Action::Repair(_) => {}
            }
            for warning in reply.warnings {
                operator
                    .event(
                        &self.function,
                        Level::Warning,
                        &Cause::new("AdmissionWarning", format!("{}: {warning}", child.id)),
                    )
                    .await;
            }
        }
        Ok(())
    }

    /// Deletes the children that are no longer rendered. Gives an outcome only if that fails.
    pub(crate) async fn prune(&mut self, rendered: &[Child<'_>], why: &str) -> Result<Option<Outcome>, ApiError> {
        for watch in self.operator.cache.watches(Purpose::Child) {
            let State::Ready(resource) = watch.state() else { continue };
            for cached in watch.controlled_by(&self.memory.uid) {
                let id = crate::operator::key_of(&watch.target, &cached.namespace, &cached.name);
                if id.namespace != self.key.namespace || rendered.iter().any(|child| id_of(&child.id) == id_of(&id)) {
                    continue;
                }
                let metadata = cached.value()["metadata"].take();
                if !metadata["deletionTimestamp"].is_null() {
                    continue;
                }
                let options = json!({"propagationPolicy": "Background", "preconditions": {"uid": metadata["uid"], "resourceVersion": metadata["resourceVersion"]}});
                match self
                    .operator
                    .write("delete", Method::DELETE, &resource.path(&id.namespace, &id.name), JSON, &options)
                    .await
                {
                    Ok(_) => {
                        self.memory.applied.retain(|(child, ..)| *child != id_of(&id));
                        self.operator
                            .event(
                                &self.function,
                                Level::Normal,
                                &Cause::new("Pruned", format!("deleted {id}, which {why}")),
                            )
                            .await;
                    }
                    // The watch is about to tell us what became of it.
                    Err(error) if error.is(404) || error.is(409) => {}
                    Err(error) => {
                        let cause = rejection(&id, error)?;
                        self.back_off(LONGEST_RETRY);
                        return Ok(Some(Outcome::Failed(cause)));
                    }
                }
            }
        }
        Ok(None)
    }
}
