//! The operator's forecast for one render, read from the API server and put into the terms of a diff.

use std::sync::Arc;

use fnsmith_cluster::{
    Api, ApiError, Availability, Forecast, ForecastError, LiveChild, LiveView, Resource, saved::fetch_accepted,
    why_untouched,
};
use fnsmith_object::{
    Cause, Object, ObjectRef, Reason, Workload,
    compare::{Difference, differences},
};
use fnsmith_pipeline::{Pipeline, Rendered};
use fnsmith_plan::{Action, Child, Claim, DriftMode, Outcome, PodEffect, Preview, rollout::Verdict};
use fnsmith_sdk::pod_template;
use serde_json::Value;

use super::{
    outlook::{Changes, ChildChange, Effect, FieldChange, NewTemplate, Outlook},
    subject::Subject,
    swaps::Swaps,
};
use crate::{
    input::{children::Children, site::Site},
    output::visible::{visible, visible_pair},
};

#[derive(Clone, Copy)]
pub(crate) struct Forecaster<'a> {
    pub(crate) site: &'a Site,
    pub(crate) children: &'a Children,
    /// Says which children are Functions.
    pub(crate) pipeline: &'a Pipeline,
    /// Besides the operator's.
    pub(crate) editors: &'a [String],
    pub(crate) swaps: &'a Swaps,
}

impl From<Outcome> for Outlook {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Failed(cause) => cause.into(),
            Outcome::Waiting(cause) => Self::Waiting(cause),
            Outcome::Suspended(_) | Outcome::SuspendedWithChanges(_) => Self::Suspended,
            Outcome::OtherOperator(cause) => Self::Unserved(cause.message),
            Outcome::Gone => Self::Deleting,
            Outcome::Applied | Outcome::Drifted(_) => Self::Changes(Changes::default()),
        }
    }
}

impl Forecaster<'_> {
    pub(crate) fn outlook(&self, function: &Value, rendered: &Rendered) -> Result<Outlook, ApiError> {
        let owner_overrides = self.site.installation.settings_for(function).owner_overrides;
        if let Some(outcome) = why_untouched(function, rendered, owner_overrides) {
            return Ok(outcome.into());
        }
        self.outlook_of(function, rendered, &rendered.resources, self.children.of(function))
    }

    /// For a Function that waits for a Secret.
    pub(super) fn outlook_of_prerequisites(&self, function: &Value, rendered: &Rendered) -> Result<Outlook, ApiError> {
        self.outlook_of(function, rendered, &rendered.prerequisites, &[])
    }

    /// Those of `owned` that are not among `resources` are pruned.
    fn outlook_of(
        &self,
        function: &Value,
        rendered: &Rendered,
        resources: &[Value],
        owned: &[Value],
    ) -> Result<Outlook, ApiError> {
        let error = match self.site.remote.wait(self.changes(function, resources, owned)) {
            Ok(changes) => return Ok(Outlook::Changes(changes)),
            Err(error) => error,
        };
        Ok(match error.into_obstacle()?.into_outcome() {
            // The dry run has the user's rights, and not the operator's.
            Outcome::Failed(Cause { reason: Reason::Forbidden, message }) => {
                let lack = message.rsplit_once("; ").map_or(&*message, |(lack, _remedy)| lack);
                Outlook::Unanswered(format!("{lack}; a dry run needs the right to make the write"))
            }
            Outcome::Failed(mut cause) => {
                rendered.explain(&mut cause);
                cause.into()
            }
            other => other.into(),
        })
    }

    /// For a Function that is refused. The operator only warns of a repair that it cannot make.
    pub(super) fn repairs(&self, function: &Value) -> Result<Changes, ApiError> {
        let Site { remote, installation, .. } = self.site;
        let accepted = remote.wait(fetch_accepted(&remote.api, &installation.namespace, &function.id()))?;
        let Some(accepted) = accepted.filter(|accepted| accepted.uid == function.uid()) else {
            return Ok(Changes::default());
        };
        let repairs = remote.wait(async {
            let mut forecast = self.forecast(function, &accepted.resources, &[]).await?;
            if accepted.is_outdated(&forecast.plan) {
                return Ok(Changes::default());
            }
            forecast.confirm_leftovers(&remote.api).await?;
            forecast.plan.only_repair();
            let impact = forecast.dry_run(&remote.api, &[]).await?;
            let children = impact.previews.iter().filter_map(describe).collect();
            Ok(Changes { children, restarts: impact.pods == PodEffect::Restarts, ..Changes::default() })
        });
        repairs.or_else(|error: ForecastError| error.into_obstacle().map(|_| Changes::default()))
    }

    async fn forecast<'r>(
        &self,
        function: &Value,
        resources: &'r [Value],
        owned: &[Value],
    ) -> Result<Forecast<'r>, ForecastError> {
        let Site { remote, installation, .. } = self.site;
        let (settings, identity) = (installation.settings_for(function), installation.identity_for(function));
        let claim = Claim {
            function,
            identity: identity.as_deref(),
            selector: settings.selector.as_deref(),
            editors: &[&settings.editors, self.editors].concat(),
            adoption: settings.adopt,
            swapped: self.swaps.taken_by(function),
            is_running: &|instance| installation.is_running(instance),
        };
        let view = ServerView { api: &remote.api, owned: self.children.of(function), children: self.children };
        let mut forecast = Forecast::new(&view, resources, &claim).await?;
        if DriftMode::of(function).unwrap_or(settings.drift) == DriftMode::Report {
            forecast.plan.skip_drift();
        }
        let dropped: Vec<_> = owned.iter().filter(|child| !forecast.plan.renders(&child.id())).cloned().collect();
        forecast.plan.inherit_scale(&dropped);
        forecast.plan.unscale(&dropped, &claim);
        Ok(forecast)
    }

    async fn changes(&self, function: &Value, resources: &[Value], owned: &[Value]) -> Result<Changes, ForecastError> {
        let api = &self.site.remote.api;
        let owned = &Vec::from_iter(owned.iter().filter(|child| !self.swaps.is_taken(child)).cloned());
        let mut forecast = self.forecast(function, resources, owned).await?;
        forecast.confirm_leftovers(api).await?;
        let impact = forecast.dry_run(api, owned).await?;

        let as_part = |child: &Child<'_>| {
            let preview = impact.previews.iter().find(|preview| preview.step.child.id == child.id);
            let function = preview.map(|preview| &preview.stored).or(child.live.as_ref())?.clone();
            Some(Subject { function, live: child.live.clone() })
        };
        let parts = forecast.plan.children().filter(|child| self.pipeline.renders(&child.id.group_kind()));
        let mut pruned = owned.iter().filter(|child| impact.pruned.contains(&child.id()));
        let written = impact.previews.iter().filter_map(describe);
        let deleted = impact.pruned.iter().map(|id| ChildChange { id: id.clone(), effect: Effect::Prune });
        Ok(Changes {
            children: written.chain(deleted).collect(),
            restarts: impact.pods == PodEffect::Restarts || pruned.any(|part| self.has_pods_below(part)),
            loss: if let Verdict::Breaks(cause) = Verdict::of_impact(&impact) { Some(cause) } else { None },
            parts: parts.filter_map(as_part).collect(),
            new_templates: impact.previews.iter().filter_map(new_template).collect(),
            pods: None,
            warnings: forecast.plan.warnings(),
        })
    }

    fn has_pods_below(&self, part: &Value) -> bool {
        let mut workloads = self.children.of(part).iter().filter_map(Workload::of);
        workloads.any(|workload| !workload.is_scaled_to_zero())
    }
}

/// For a Function in a namespace that is yet to be made, where the server can try nothing.
pub(super) fn all_created(rendered: &Rendered) -> Changes {
    let created = |resource: &Value| ChildChange { id: resource.id(), effect: Effect::Create(visible(resource)) };
    Changes { children: rendered.resources.iter().map(created).collect(), ..Changes::default() }
}

fn new_template(Preview { step, stored }: &Preview<'_>) -> Option<NewTemplate> {
    let live = step.child.live.as_ref();
    let has_no_pods = |live: &&Value| Workload::of(live).is_none_or(|old| old.counts_pods() && old.pods().all == 0);
    let is_new = live.and_then(pod_template) != Some(pod_template(stored)?);
    is_new.then(|| NewTemplate { workload: stored.clone(), without_pods: live.filter(has_no_pods).cloned() })
}

/// Asks the server for whatever is not among the children that were listed.
struct ServerView<'a> {
    api: &'a Api,
    owned: &'a [Value],
    children: &'a Children,
}

impl LiveView for ServerView<'_> {
    async fn kind_of(&self, id: &ObjectRef) -> Result<Availability, ApiError> {
        if let Some(error) = self.children.why_unlisted(id) {
            return Err(error.clone());
        }
        let served = self.api.resource(&id.api_version, &id.kind).await?;
        Ok(served.map_or(Availability::NotServed, |resource| Availability::Served(Arc::new(resource))))
    }

    async fn child(&self, id: &ObjectRef, resource: &Resource) -> Result<Option<LiveChild>, ApiError> {
        let live = match self.owned.iter().find(|child| child.id() == *id) {
            Some(child) => Some(child.clone()),
            None => self.api.fetch(resource.within(&id.namespace).get(&id.name)).await?,
        };
        Ok(live.map(|object| LiveChild { object, hash: None }))
    }
}

/// `None` if the write would change only the operator's own marks.
fn describe(Preview { step, stored }: &Preview<'_>) -> Option<ChildChange> {
    let id = step.child.id.clone();
    let Some(live) = &step.child.live else {
        return Some(ChildChange { id, effect: Effect::Create(visible(step.child.rendered)) });
    };
    let (old, new) = visible_pair(live, stored);
    let field = |Difference { path, old, new }| FieldChange { path, old: old.cloned(), new: new.cloned() };
    let fields: Vec<_> = differences(&old, &new).into_iter().map(field).collect();
    let is_swapped = live.controller().zip(stored.controller()).is_some_and(|(old, new)| old.name != new.name);
    let is_takeover = is_swapped || matches!(step.change.action, Action::TakeOver | Action::Reclaim);
    (is_takeover || !fields.is_empty()).then_some(ChildChange { id, effect: Effect::Change { is_takeover, fields } })
}
