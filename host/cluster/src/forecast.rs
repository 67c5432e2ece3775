//! What a rendered Function would do to the cluster.
//!
//! The reconcile, a takeover, preflight and `fnsmith diff` all use this one forecast, so what is previewed
//! is what happens. They differ only in their [`LiveView`]: the operator's caches, or the server itself.

use std::sync::Arc;

use fnsmith_object::{Cause, LocalHash, Object, ObjectRef, Reason, printable};
use fnsmith_plan::{Child, Claim, Impact, Obstacle, Plan, Preview, Step, blames_whole_spec};
use serde_json::Value;

use crate::{
    api::Api,
    error::ApiError,
    preview,
    resource::{Collection, Request, Resource},
};

/// Whether a child's kind can be used.
pub enum Availability {
    Served(Arc<Resource>),
    NotServed,
    /// With the server's explanation.
    Forbidden(String),
}

pub struct LiveChild {
    pub object: Value,
    /// See [`Child::live_hash`].
    pub hash: Option<LocalHash>,
}

/// Where a forecast reads the cluster from.
pub trait LiveView {
    fn kind_of(&self, id: &ObjectRef) -> impl Future<Output = Result<Availability, ApiError>> + Send;

    fn child(
        &self,
        id: &ObjectRef,
        resource: &Resource,
    ) -> impl Future<Output = Result<Option<LiveChild>, ApiError>> + Send;
}

pub enum ForecastError {
    /// The Function cannot be deployed as it is.
    Blocked(Obstacle),
    /// The server gave no verdict.
    Api(ApiError),
}

impl ForecastError {
    pub fn into_obstacle(self) -> Result<Obstacle, ApiError> {
        match self {
            Self::Blocked(obstacle) => Ok(obstacle),
            Self::Api(error) => Err(error),
        }
    }
}

impl From<ApiError> for ForecastError {
    fn from(error: ApiError) -> Self {
        Self::Api(error)
    }
}

impl From<Obstacle> for ForecastError {
    fn from(obstacle: Obstacle) -> Self {
        Self::Blocked(obstacle)
    }
}

pub struct Forecast<'a> {
    pub plan: Plan<'a>,
    /// The kind of each child.
    resources: Vec<Arc<Resource>>,
}

impl<'a> Forecast<'a> {
    /// Reads the live children and plans their changes. It sends no write, and no dry run.
    pub async fn new(view: &impl LiveView, rendered: &'a [Value], claim: &Claim<'_>) -> Result<Self, ForecastError> {
        let mut children = Vec::new();
        let mut resources = Vec::new();
        let mut plan = Plan::empty();
        for object in rendered {
            let id = object.id();
            let resource = match usable(&id, view.kind_of(&id).await?) {
                Ok(resource) => resource,
                Err(cause) if cause.reason == Reason::KindMissing => {
                    plan.do_without(object, cause).map_err(Obstacle::UnusableKind)?;
                    continue;
                }
                Err(cause) => return Err(Obstacle::UnusableKind(cause).into()),
            };
            let live = view.child(&id, &resource).await?;
            let live_hash = live.as_ref().and_then(|live| live.hash);
            children.push(Child { id, rendered: object, live: live.map(|live| live.object), live_hash });
            resources.push(resource);
        }
        Ok(Self { plan: plan.with(children, claim)?, resources })
    }

    /// Where one of the plan's children is written.
    pub fn collection_of(&self, child: &Child<'_>) -> Collection {
        let ObjectRef { api_version, kind, namespace, .. } = &child.id;
        let served =
            self.resources.iter().find(|resource| resource.api_version == *api_version && resource.kind == *kind);
        served.expect("each child's kind was looked up").within(namespace)
    }

    /// Asks the server which of the suspected leftovers a new child would not have, and plans their removal.
    /// It comes before any dry run or write. Without a suspect, it sends nothing.
    pub async fn confirm_leftovers(&mut self, api: &Api) -> Result<(), ForecastError> {
        let steps: Vec<_> = self.plan.steps_with_leftovers().collect();
        let mut fresh = Vec::new();
        for step in steps {
            fresh.push(self.fresh(api, step).await?);
        }
        Ok(self.plan.confirm_leftovers(&fresh)?)
    }

    /// The step's child as the server would create it now. `None` if it refuses that, as a full quota does.
    async fn fresh(&self, api: &Api, step: Step<'_>) -> Result<Option<Value>, ApiError> {
        match api.send(preview::fresh_request(&self.collection_of(step.child), step)).await {
            Ok(reply) => reply.json().map(Some),
            Err(error) => {
                let refusal = printable(&error.into_refusal(&step.child.id)?.message);
                tracing::warn!(refusal, "cannot compare {} with a new one, so an old leftover may stay", step.child.id);
                Ok(None)
            }
        }
    }

    /// Why the server refused the step or its dry run, or `error` again if that is no verdict on the child.
    pub async fn refusal(&self, api: &Api, step: Step<'_>, error: ApiError) -> Result<Cause, ApiError> {
        let is_invalid = error.is(422);
        let mut cause = error.into_refusal(&step.child.id)?;
        if is_invalid {
            step.blame_other_managers(&mut cause);
        }
        if blames_whole_spec(&cause)
            && let Some(fresh) = self.fresh(api, step).await?
        {
            step.name_changed_fields(&mut cause, &fresh);
        }
        Ok(cause)
    }

    /// The dry run of one step. It has no resourceVersion, and needs no write before it.
    pub fn preview_of(&self, step: Step<'_>) -> Request {
        preview::request(&self.collection_of(step.child), step)
    }

    /// Has the server judge each planned write, and writes nothing. `owned` are the children that fnsmith
    /// manages for the Function now.
    pub async fn dry_run(&self, api: &Api, owned: &[Value]) -> Result<Impact<'_>, ForecastError> {
        let steps: Vec<_> = self.plan.steps().collect();
        let mut previews = Vec::new();
        for step in steps {
            let answer = api.send(self.preview_of(step)).await;
            match answer.and_then(|reply| reply.json()) {
                Ok(stored) => previews.push(Preview { step, stored }),
                Err(error) => return Err(Obstacle::Refused(self.refusal(api, step, error).await?).into()),
            }
        }
        Ok(Impact::of(&self.plan, previews, owned))
    }
}

fn usable(id: &ObjectRef, availability: Availability) -> Result<Arc<Resource>, Cause> {
    let ObjectRef { api_version, kind, .. } = id;
    let (reason, message) = match availability {
        Availability::Served(resource) if resource.namespaced => return Ok(resource),
        Availability::Served(_) => {
            (Reason::OutputRefused, format!("{id} is cluster-scoped, and a Function's children live in its namespace"))
        }
        Availability::Forbidden(why) => {
            (Reason::Forbidden, format!("{id} cannot be watched: {why}; grant the operator this kind"))
        }
        Availability::NotServed => (
            Reason::KindMissing,
            format!("{id}: the cluster does not serve `{api_version}` `{kind}`; install its CRD, or do not render it"),
        ),
    };
    Err(Cause::new(reason, message))
}
