//! Deletes the pods that keep a StatefulSet from going back.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use fnsmith_cluster::Resource;
use fnsmith_object::Reason;
use fnsmith_plan::{Event, Motive, rollout::PodName};
use serde_json::json;

use super::context::Context;
use crate::{function::Function, queue::Key, reconcile::write_log::WriteLog, writer::Operation};

/// The machine asks again until a reading shows the pod gone.
const DELETION_RETRY: Duration = Duration::from_secs(15);

#[derive(Default)]
pub(super) struct PodDeletions {
    /// By uid.
    tried: HashMap<String, Instant>,
    are_forbidden: bool,
}

impl PodDeletions {
    pub(super) fn are_forbidden(&self) -> bool {
        self.are_forbidden
    }

    pub(super) async fn delete(&mut self, context: &Context, function: &Key, PodName { name, uid }: PodName) {
        if self.tried.get(&uid).is_some_and(|time| time.elapsed() < DELETION_RETRY) {
            return;
        }
        self.tried.retain(|_, time| time.elapsed() < DELETION_RETRY);
        self.tried.insert(uid.clone(), Instant::now());
        // Its replacement has the same name.
        let pod = json!({"metadata": {"name": name, "uid": uid}});
        let request = Resource::assumed("v1", "Pod").within(&function.namespace).delete_unchanged(&pod);
        let deleted = context.writer.write(Operation::Delete, request).await;
        self.are_forbidden = deleted.as_ref().is_err_and(|error| error.is(403));
        match deleted {
            Ok(_) => {
                let assignment = context.placements.assignment_of(function);
                let revision = assignment.as_ref().and_then(|assignment| assignment.revision.id.as_ref());
                WriteLog { function, revision, motive: Motive::WayBack }
                    .record("deleted", format_args!("the pod {name}"));
                let Some(function) = Function::read(&context.watches, function).await else { return };
                let message =
                    format!("deleted the pod {name}, which was not ready and kept its StatefulSet from going back");
                context.events.record(&function.object, &Event::normal(Reason::PodDeleted, message)).await;
            }
            Err(error) if error.is(404) || error.is(409) => {}
            Err(error) => tracing::warn!(namespace = function.namespace, pod = name, %error, "cannot delete a pod"),
        }
    }
}
