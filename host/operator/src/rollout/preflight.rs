//! What a revision would do to each Function, found by rendering and by dry run.

use std::{sync::Arc, time::Duration};

use fnsmith_cluster::{Api, ApiError, ForecastError};
use fnsmith_object::Object;
use fnsmith_pipeline::Rendered;
use fnsmith_plan::{is_active, rollout::Verdict};
use futures::{StreamExt, stream};

use super::{placement::Placements, revision::Revision};
use crate::{
    forecaster::{Forecaster, Reading},
    function::Function,
    queue::Key,
    renderer::Renderer,
    watches::Watches,
};

/// Fewer than the workers, so that users' changes keep most of the API server.
const AT_ONCE: usize = 4;
const RETRY: Duration = Duration::from_secs(1);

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

pub(crate) struct Preflight {
    pub(crate) api: Api,
    pub(crate) watches: Arc<Watches>,
    pub(crate) placements: Arc<Placements>,
    pub(crate) renderer: Renderer,
    pub(crate) forecaster: Forecaster,
}

impl Preflight {
    pub(super) async fn examine(&self, key: Key, candidate: &Revision) -> Result<Verdict, ApiError> {
        let Some(current) = self.placements.revision_of(&key) else { return Ok(Verdict::Skipped) };
        let Some((function, new)) = self.render(&key, candidate).await else { return Ok(Verdict::Skipped) };
        let old = self.renderer.render(&current.pipeline, &function).await;
        if !new.is_refused() && new.resources == old.resources {
            return Ok(Verdict::Harmless);
        }
        match self.judge(&function, &new).await? {
            Verdict::Breaks(cause) => {
                Ok(Verdict::of_failure(cause, new.is_denied, &self.judge(&function, &old).await?))
            }
            verdict => Ok(verdict),
        }
    }

    /// Whether the Function's children were last written by `revision`, or by one that renders the same.
    pub(super) async fn is_on(&self, key: &Key, revision: &Revision) -> Result<bool, ApiError> {
        let Some((function, rendered)) = self.render(key, revision).await else { return Ok(false) };
        self.forecaster.was_applied(&function, &rendered).await
    }

    /// `None` if the Function is one that no revision touches now.
    async fn render(&self, key: &Key, revision: &Revision) -> Option<(Function, Rendered)> {
        let function = Function::read(&self.watches, key).await?;
        if !is_active(&function.object) || function.is_partial {
            return None;
        }
        let rendered = self.renderer.render(&revision.pipeline, &function).await;
        rendered.suspend.is_none().then_some((function, rendered))
    }

    async fn judge(&self, function: &Function, rendered: &Rendered) -> Result<Verdict, ApiError> {
        if let Some(cause) = rendered.refusal() {
            return Ok(Verdict::Breaks(cause));
        }
        self.dry_run(function, rendered).await.or_else(|error| error.into_obstacle().map(Verdict::of_obstacle))
    }

    async fn dry_run(&self, function: &Function, rendered: &Rendered) -> Result<Verdict, ForecastError> {
        let mut forecast = self.forecaster.forecast(function, rendered, Reading::Cache).await?;
        // A takeover has waves of its own.
        if forecast.plan.takes_over_workload() {
            return Ok(Verdict::Skipped);
        }
        forecast.confirm_leftovers(&self.api).await?;
        // So has a correction, which is no doing of the revision's.
        forecast.plan.defer_corrections();
        let owned = self.watches.children_of(function.object.uid());
        let impact = forecast.dry_run(&self.api, &owned).await?;
        Ok(Verdict::of_impact(&impact))
    }
}
