//! What a revision would do to each Function, found by rendering and by dry run.

use std::{sync::Arc, time::Duration};

use fnsmith_pipeline::{Rendered, identity::ObjectRef};
use fnsmith_sdk::Cause;
use futures::{StreamExt, stream};
use serde_json::Value;

use super::{Revision, health, waves::Health};
use crate::{
    ApiError,
    operator::Operator,
    plan::{Action, Obstacle, suspension},
    preview,
    queue::Key,
    reconcile::Pass,
    refusal, rejection,
};

/// Fewer than the workers, so that users' changes keep most of the API server.
const AT_ONCE: usize = 4;
const RETRY: Duration = Duration::from_secs(1);

pub(super) enum Verdict {
    /// No pod restarts, so it can move at once.
    Harmless,
    Restarts,
    /// It works now, and would not.
    Breaks(Cause),
    /// A policy newly catches it.
    Denied(Cause),
    /// It is broken already, suspended, or not ours. It moves when the rollout ends.
    Aside,
}

/// Runs `examine` for each Function, again while the API server gives no answer.
pub(super) async fn for_each<T, F>(functions: Vec<Key>, examine: impl Fn(Key) -> F) -> Vec<(Key, T)>
where
    F: Future<Output = Result<T, ApiError>>,
{
    let examine = &examine;
    let each = stream::iter(functions).map(|key| async move {
        loop {
            match examine(key.clone()).await {
                Ok(found) => return (key, found),
                Err(error) => tracing::warn!(function = key.name, %error, "preflight failed, and is tried again"),
            }
            tokio::time::sleep(RETRY).await;
        }
    });
    each.buffered(AT_ONCE).collect().await
}

async fn render<'a>(
    operator: &'a Arc<Operator>,
    key: &'a Key,
    revision: &Arc<Revision>,
) -> Option<(Pass<'a>, Rendered)> {
    let pass = Pass::open(operator, key, revision.clone()).await?;
    let is_active = pass.function["metadata"]["deletionTimestamp"].is_null() && suspension(&pass.function).is_none();
    let rendered = if is_active && !pass.is_partial { pass.render().await } else { return None };
    rendered.suspend.is_none().then_some((pass, rendered))
}

pub(super) async fn examine(
    operator: &Arc<Operator>,
    key: Key,
    candidate: &Arc<Revision>,
) -> Result<Verdict, ApiError> {
    let Some(current) = operator.placements.revision_of(&key) else { return Ok(Verdict::Aside) };
    let Some((pass, new)) = render(operator, &key, candidate).await else { return Ok(Verdict::Aside) };
    let old = crate::lookups::render(operator, &current.pipeline, &key, &pass.input).await;
    if !new.is_refused() && new.resources == old.resources {
        return Ok(Verdict::Harmless);
    }
    Ok(match trial(&pass, &new).await? {
        Verdict::Breaks(cause) => match trial(&pass, &old).await? {
            Verdict::Breaks(_) | Verdict::Aside => Verdict::Aside,
            _ if new.is_denied => Verdict::Denied(cause),
            _ => Verdict::Breaks(cause),
        },
        verdict => verdict,
    })
}

fn has_pods(object: &Value) -> bool {
    object["spec"]["template"].is_object()
}

async fn trial(pass: &Pass<'_>, rendered: &Rendered) -> Result<Verdict, ApiError> {
    if let Some(cause) = refusal(rendered) {
        return Ok(Verdict::Breaks(cause));
    }
    let children = match pass.observe(rendered, false).await? {
        Ok(children) => children,
        Err(cause) => return Ok(Verdict::Breaks(cause)),
    };
    let changes = match pass.plan(&children) {
        Ok(changes)
            if changes.iter().all(|(child, change)| change.action != Action::TakeOver || !has_pods(child.rendered)) =>
        {
            changes
        }
        Err(Obstacle::Conflict(cause)) => return Ok(Verdict::Breaks(cause)),
        _ => return Ok(Verdict::Aside),
    };
    let is_rendered = |live: &Value| children.iter().any(|child| child.id == ObjectRef::of(live));
    let before = pass.live_children();
    let mut restarts = before.iter().any(|live| has_pods(live) && !is_rendered(live));
    let mut after = Vec::new();
    for child in &children {
        let live = child.live.as_ref().unwrap_or(&Value::Null);
        let Some((_, change)) = changes.iter().find(|(changed, _)| changed.id == child.id) else {
            after.push(live.clone());
            continue;
        };
        match preview(&pass.operator.api, &child.resource, change, child.live.as_ref()).await {
            Ok(stored) => {
                restarts |= stored["spec"]["template"] != live["spec"]["template"];
                after.push(stored);
            }
            Err(error) => {
                let cause = rejection(&child.id, error)?;
                return Ok(if cause.reason == "NamespaceTerminating" {
                    Verdict::Aside
                } else {
                    Verdict::Breaks(cause)
                });
            }
        }
    }
    // No wave could tell that this went wrong.
    if health::of_children(&before) != Health::Moot && health::of_children(&after) == Health::Moot {
        let message = "its workload would be deleted, scaled to zero or no longer updated by its controller";
        return Ok(Verdict::Breaks(Cause::new("WorkloadLost", message)));
    }
    Ok(if restarts { Verdict::Restarts } else { Verdict::Harmless })
}

/// Whether the Function's children were last written by `revision`, or by one that renders the same.
pub(super) async fn is_on(operator: &Arc<Operator>, key: &Key, revision: &Arc<Revision>) -> Result<bool, ApiError> {
    let Some((pass, rendered)) = render(operator, key, revision).await.filter(|(_, rendered)| !rendered.is_refused())
    else {
        return Ok(false);
    };
    let Ok(children) = pass.observe(&rendered, false).await? else { return Ok(false) };
    let is_unchanged = pass
        .plan(&children)
        .is_ok_and(|changes| changes.iter().all(|(_, change)| matches!(change.action, Action::Repair(_))));
    Ok(is_unchanged && children.len() == pass.live_children().len())
}
