//! The operator's forecast for one Function, read from the API server and put into the terms of a diff.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use fnsmith_cluster::{Api, ApiError, Availability, Filter, Forecast, ForecastError, LiveChild, LiveView, Resource};
use fnsmith_object::{
    Cause, GroupKind, Object, ObjectRef,
    compare::{Difference, differences},
    path::Path,
};
use fnsmith_pipeline::{AllowedKinds, Pipeline, Rendered, for_plugins};
use fnsmith_plan::{
    Action, Child, Claim, DriftMode, OPERATOR_ANNOTATION, PodEffect, Preview, editors, server::Status, suspension,
};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::input::remote::Remote;

/// An aggregated API that hangs would otherwise hold up every Function, and then end the command.
const ADD_ON_PATIENCE: Duration = Duration::from_secs(15);

pub(crate) struct FunctionOutlook {
    pub(crate) function: ObjectRef,
    pub(crate) outlook: Outlook,
}

pub(crate) enum Outlook {
    Refused(Cause),
    Suspended,
    /// The server keeps failing at something that this Function needs, with this error.
    Unanswered(String),
    Changes {
        children: Vec<ChildChange>,
        restarts: bool,
        /// The children that are Functions, as the server would store them.
        parts: Vec<Value>,
    },
}

impl Outlook {
    pub(crate) fn take_parts(&mut self) -> Vec<Value> {
        if let Self::Changes { parts, .. } = self { std::mem::take(parts) } else { Vec::new() }
    }

    pub(crate) fn pruned(&self) -> impl Iterator<Item = &ObjectRef> {
        let children = if let Self::Changes { children, .. } = self { &children[..] } else { &[] };
        children.iter().filter(|child| matches!(child.effect, Effect::Prune)).map(|child| &child.id)
    }
}

pub(crate) struct ChildChange {
    pub(crate) id: ObjectRef,
    pub(crate) effect: Effect,
}

pub(crate) enum Effect {
    Create(Value),
    Change { is_takeover: bool, fields: Vec<FieldChange> },
    Prune,
}

pub(crate) struct FieldChange {
    pub(crate) path: Path,
    pub(crate) old: Option<Value>,
    pub(crate) new: Option<Value>,
}

pub(crate) struct Forecaster<'a> {
    remote: &'a Remote,
    pipeline: &'a Pipeline,
    editors: Vec<String>,
    /// What some fnsmith has written, by the uid of its Function.
    managed: HashMap<String, Vec<Value>>,
    /// The kinds that could not be listed, each with the server's error.
    pub(crate) unlisted: Vec<(GroupKind, ApiError)>,
}

impl<'a> Forecaster<'a> {
    /// Lists the children in each namespace that has one of `functions`.
    pub(crate) fn new(
        remote: &'a Remote,
        pipeline: &'a Pipeline,
        allowed: &AllowedKinds,
        extra_editors: &[String],
        functions: &[Value],
    ) -> Result<Self, ApiError> {
        let namespaces: BTreeSet<_> = functions.iter().map(Object::namespace).collect();
        let mut managed: HashMap<_, Vec<_>> = HashMap::new();
        let mut unlisted = Vec::new();
        let owners: HashSet<_> = functions.iter().map(Object::group_kind).collect();
        for kind in &allowed.below(&Vec::from_iter(owners)) {
            // Few Functions have a child of a kind that only some may make.
            let is_spared = |error: &ApiError| error.is(403) && !allowed.allows_everywhere(kind);
            let children = match remote.wait(list_managed(&remote.api, kind, &namespaces)) {
                Err(error) if error.is_server_error() && kind.is_add_on() || is_spared(&error) => {
                    unlisted.push((kind.clone(), error));
                    continue;
                }
                listed => listed?,
            };
            for child in children {
                if let Some(function) = child.controller() {
                    managed.entry(function.uid.to_owned()).or_default().push(child);
                }
            }
        }
        Ok(Self { remote, pipeline, editors: editors(extra_editors), managed, unlisted })
    }

    pub(crate) fn outlook(&self, function: &Value, rendered: &Rendered) -> Result<Outlook, ApiError> {
        if rendered.suspend.is_some() || suspension(function).is_some() {
            return Ok(Outlook::Suspended);
        }
        if let Some(cause) = rendered.refusal() {
            return Ok(Outlook::Refused(cause));
        }
        match self.remote.wait(self.changes(function, rendered)) {
            Ok(outlook) => Ok(outlook),
            Err(error) => {
                let mut cause = error.into_obstacle()?.into_cause();
                rendered.explain(&mut cause);
                Ok(Outlook::Refused(cause))
            }
        }
    }

    async fn changes(&self, function: &Value, rendered: &Rendered) -> Result<Outlook, ForecastError> {
        let api = &self.remote.api;
        let owned = self.managed.get(function.uid()).map_or(&[][..], Vec::as_slice);
        let claim = Claim::of_any_operator(function, &self.editors);
        let mut forecast =
            Forecast::new(&ServerView { api, owned, unlisted: &self.unlisted }, &rendered.resources, &claim).await?;
        if DriftMode::of(function) == Some(DriftMode::Report) {
            forecast.plan.skip_drift();
        }
        let dropped: Vec<_> = owned.iter().filter(|child| !forecast.plan.renders(&child.id())).cloned().collect();
        forecast.plan.inherit_scale(&dropped);
        forecast.confirm_leftovers(api).await?;
        let impact = forecast.dry_run(api, owned).await?;
        let written = impact.previews.iter().filter_map(describe);
        let is_part = |id: &ObjectRef| self.pipeline.renders(&id.group_kind());
        let stored = |child: &Child<'_>| {
            let preview = impact.previews.iter().find(|preview| preview.step.child.id == child.id);
            preview.map(|preview| &preview.stored).or(child.live.as_ref()).cloned()
        };
        let parts = forecast.plan.children().filter(|child| is_part(&child.id)).filter_map(stored).collect();
        let restarts = impact.pods == PodEffect::Restarts || impact.pruned.iter().any(is_part);
        let pruned = impact.pruned.into_iter().map(|id| ChildChange { id, effect: Effect::Prune });
        Ok(Outlook::Changes { children: written.chain(pruned).collect(), restarts, parts })
    }
}

async fn list_managed(api: &Api, kind: &GroupKind, namespaces: &BTreeSet<&str>) -> Result<Vec<Value>, ApiError> {
    let mut managed = Vec::new();
    let limit = if kind.is_add_on() { ADD_ON_PATIENCE } else { Duration::MAX };
    let is_silent = |_| Status::new(504, format!("discovery has given no answer for {limit:?}"));
    let Some(resource) = timeout(limit, api.preferred(kind)).await.map_err(is_silent)?? else { return Ok(managed) };
    for namespace in namespaces {
        let objects = api.list(&resource.within(namespace), Filter::default()).await?;
        managed.extend(objects.into_iter().filter(|object| object.annotation(OPERATOR_ANNOTATION).is_some()));
    }
    Ok(managed)
}

/// Asks the server for whatever is not among the children that were listed.
struct ServerView<'a> {
    api: &'a Api,
    owned: &'a [Value],
    unlisted: &'a [(GroupKind, ApiError)],
}

impl LiveView for ServerView<'_> {
    async fn kind_of(&self, id: &ObjectRef) -> Result<Availability, ApiError> {
        if let Some((_, error)) =
            self.unlisted.iter().find(|(kind, _)| *kind == GroupKind::new(&id.api_version, &id.kind))
        {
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
    let (old, new) = (visible(live), visible(stored));
    let field = |Difference { path, old, new }| FieldChange { path, old: old.cloned(), new: new.cloned() };
    let fields: Vec<_> = differences(&old, &new).into_iter().map(field).collect();
    let is_takeover = matches!(step.change.action, Action::TakeOver | Action::Reclaim);
    (is_takeover || !fields.is_empty()).then_some(ChildChange { id, effect: Effect::Change { is_takeover, fields } })
}

/// The object less what the server, its controller and the operator keep for themselves.
fn visible(object: &Value) -> Value {
    let mut object = object.clone();
    fnsmith_sdk::merge(&mut object, &json!({"metadata": {"annotations": {"deployment.kubernetes.io/revision": null}}}));
    for_plugins(object)
}
