//! The forecast for a Function, from the operator's caches and with the operator's claim.

use std::sync::Arc;

use fnsmith_cluster::{
    Api, ApiError, Availability, Forecast, ForecastError, LiveChild, LiveView, Resource,
    cache::{Purpose, WatchState},
};
use fnsmith_object::{Object, ObjectKey, ObjectRef};
use fnsmith_pipeline::Rendered;
use fnsmith_plan::{Claim, Likeness, Obstacle, Plan, other_operator};
use serde_json::Value;

use crate::{function::Function, interests::Interests, queue::Key, watches::Watches};

/// Where the live children are read from.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum Reading {
    /// Our own children from the cache, and any other object of a child's name from the server.
    Cache,
    /// For when a conflict has shown that the cache is behind.
    Server,
}

#[derive(Clone)]
pub(crate) struct Forecaster {
    pub(crate) api: Api,
    pub(crate) watches: Arc<Watches>,
    pub(crate) interests: Arc<Interests>,
}

impl Forecaster {
    pub(crate) async fn forecast<'a>(
        &self,
        function: &Function,
        resources: &'a [Value],
        reading: Reading,
    ) -> Result<Forecast<'a>, ForecastError> {
        self.forecast_taking(function, resources, reading, &[]).await
    }

    /// The same, for a Function that gets the `swapped` children of others.
    pub(crate) async fn forecast_taking<'a>(
        &self,
        function: &Function,
        resources: &'a [Value],
        reading: Reading,
        swapped: &[ObjectKey],
    ) -> Result<Forecast<'a>, ForecastError> {
        let (identity, is_running) = (self.watches.config.identity(), |lease: &str| self.watches.is_running(lease));
        let claim = Claim { swapped, ..self.claim(function, &identity, &is_running) };
        let view = CacheView { forecaster: self, function: &function.key, reading };
        let mut forecast = Forecast::new(&view, resources, &claim).await?;
        if forecast.plan.creates_workload() {
            let dropped = self.watches.dropped_children(function.object.uid(), &forecast.plan);
            forecast.plan.inherit_scale(&dropped);
        }
        Ok(forecast)
    }

    /// See [`Plan::unscale`].
    pub(crate) fn unscale(&self, function: &Function, plan: &mut Plan<'_>, dropped: &[Value]) {
        let (identity, is_running) = (self.watches.config.identity(), |lease: &str| self.watches.is_running(lease));
        plan.unscale(dropped, &self.claim(function, &identity, &is_running));
    }

    /// Why the Function is another fnsmith's, if one of `children` shows that.
    pub(crate) fn other_operator(&self, function: &Function, children: &[Value]) -> Option<Obstacle> {
        let (identity, is_running) = (self.watches.config.identity(), |lease: &str| self.watches.is_running(lease));
        other_operator(children, &self.claim(function, &identity, &is_running))
    }

    fn claim<'a>(
        &'a self,
        function: &'a Function,
        identity: &'a str,
        is_running: &'a (dyn Fn(&str) -> bool + Sync),
    ) -> Claim<'a> {
        let config = &self.watches.config;
        Claim {
            function: &function.object,
            identity: Some(identity),
            selector: config.selector.as_deref(),
            editors: &config.editors,
            adoption: config.adopt,
            swapped: &[],
            is_running,
        }
    }

    pub(crate) async fn likeness(&self, function: &Function, rendered: &Rendered) -> Result<Likeness, ApiError> {
        let Some(plan) = self.written_plan(function, rendered).await? else { return Ok(Likeness::Differs) };
        Ok(plan.likeness(&self.watches.dropped_children(function.object.uid(), &plan)))
    }

    /// Whether the Function's children were last written from this render, or from one that is the same.
    pub(crate) async fn was_applied(&self, function: &Function, rendered: &Rendered) -> Result<bool, ApiError> {
        let plan = self.written_plan(function, rendered).await?;
        Ok(plan.is_some_and(|plan| plan.was_applied(&self.watches.children_of(function.object.uid()))))
    }

    /// The plan for a render, if each child in it was last written from that render.
    async fn written_plan<'a>(
        &self,
        function: &Function,
        rendered: &'a Rendered,
    ) -> Result<Option<Plan<'a>>, ApiError> {
        if rendered.is_refused() {
            return Ok(None);
        }
        match self.forecast(function, &rendered.resources, Reading::Cache).await {
            Ok(forecast) => Ok(Some(forecast.plan).filter(Plan::was_written)),
            Err(error) => error.into_obstacle().map(|_| None),
        }
    }
}

struct CacheView<'a> {
    forecaster: &'a Forecaster,
    function: &'a Key,
    reading: Reading,
}

impl LiveView for CacheView<'_> {
    async fn kind_of(&self, id: &ObjectRef) -> Result<Availability, ApiError> {
        self.forecaster.interests.add(self.function, id.key());
        let watch = self.forecaster.watches.covering(Purpose::Child, id);
        let availability = match watch.settled().await {
            WatchState::Ready(resource) => return Ok(Availability::Served(resource)),
            WatchState::Forbidden(why) => Availability::Forbidden(why),
            WatchState::Missing => Availability::NotServed,
            WatchState::Loading | WatchState::Failing => return Err(watch.failure()),
        };
        watch.want();
        Ok(availability)
    }

    async fn child(&self, id: &ObjectRef, resource: &Resource) -> Result<Option<LiveChild>, ApiError> {
        if self.reading == Reading::Cache {
            let watch = self.forecaster.watches.covering(Purpose::Child, id);
            let Some(cached) = watch.get(&id.namespace, &id.name) else { return Ok(None) };
            // Of an object that is not ours, the cache knows only that it exists.
            if cached.has_json() {
                return Ok(Some(LiveChild { object: cached.value(), hash: Some(cached.content_hash) }));
            }
        }
        let fetched = self.forecaster.api.fetch(resource.within(&id.namespace).get(&id.name)).await?;
        Ok(fetched.map(|object| LiveChild { object, hash: None }))
    }
}
