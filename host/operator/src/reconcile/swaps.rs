//! Lets Functions that have swapped the names of their children take them from each other.

use std::time::Instant;

use fnsmith_cluster::{ApiError, cache::Purpose, why_untouched};
use fnsmith_object::{Object, ObjectKey, Reason};
use fnsmith_pipeline::Rendered;
use fnsmith_plan::{Holdings, Outcome, swapped};
use serde_json::Value;

use super::{Reconciler, converge::Converged, write_log::WriteLog};
use crate::{forecaster::Reading, function::Function, memory::Memory, queue::Key, rollout::orders::Orders};

/// Each costs a render.
const MOST_PARTNERS: usize = 8;

struct Partner {
    function: Function,
    rendered: Vec<Value>,
    children: Vec<Value>,
}

impl Partner {
    fn holdings(&self) -> Holdings<'_> {
        Holdings { uid: self.function.object.uid(), rendered: &self.rendered, children: &self.children }
    }
}

struct Swap {
    /// Those of other Functions that it may take.
    children: Vec<ObjectKey>,
    partners: Vec<Key>,
}

impl Reconciler {
    /// Tries once more if a name is taken, and that is only because Functions have swapped names.
    pub(super) async fn converge(
        &self,
        function: &Function,
        rendered: &mut Rendered,
        orders: Orders<'_>,
        log: WriteLog<'_>,
        memory: &mut Memory,
    ) -> Result<Converged, ApiError> {
        let converged = self.converger.converge(function, rendered, &orders, log, memory).await?;
        if !matches!(&converged.outcome, Outcome::Failed(cause) if cause.reason == Reason::ResourceExists) {
            return Ok(converged);
        }
        let swap = self.find_swap(function, &rendered.resources).await?;
        if swap.children.is_empty() {
            return Ok(converged);
        }
        memory.swapped_at = Some(Instant::now());
        let orders = Orders { swapped: &swap.children, ..orders };
        let converged = self.converger.converge(function, rendered, &orders, log, memory).await?;
        if converged.written.is_some() {
            self.queue.push_all(swap.partners);
        }
        Ok(converged)
    }

    async fn find_swap(&self, function: &Function, rendered: &[Value]) -> Result<Swap, ApiError> {
        let mut partners: Vec<Partner> = Vec::new();
        let mut waiting = self.holders_of(rendered);
        while let Some(key) = waiting.pop().filter(|_| partners.len() < MOST_PARTNERS) {
            let is_known = key == function.key || partners.iter().any(|partner| partner.function.key == key);
            if !is_known && let Some(partner) = self.partner(&key).await? {
                waiting.extend(self.holders_of(&partner.rendered));
                partners.push(partner);
            }
        }
        let own_children = self.watches.children_of(function.object.uid());
        let own = Holdings { uid: function.object.uid(), rendered, children: &own_children };
        let all: Vec<_> = partners.iter().map(Partner::holdings).chain([own]).collect();
        let mut children = swapped(&own, &all);
        for partner in &partners {
            // Or else it would give its children away, and get none.
            if !children.is_empty() && !self.would_get_through(partner, &swapped(&partner.holdings(), &all)).await? {
                children.clear();
            }
        }
        Ok(Swap { children, partners: partners.iter().map(|partner| partner.function.key.clone()).collect() })
    }

    async fn would_get_through(&self, partner: &Partner, swapped: &[ObjectKey]) -> Result<bool, ApiError> {
        let forecaster = &self.converger.forecaster;
        let tried =
            match forecaster.forecast_taking(&partner.function, &partner.rendered, Reading::Cache, swapped).await {
                Ok(forecast) => forecast.dry_run(&forecaster.api, &[]).await.map(drop),
                Err(error) => Err(error),
            };
        tried.map_or_else(|error| error.into_obstacle().map(|_| false), |()| Ok(true))
    }

    /// The Functions that have children of these names.
    fn holders_of(&self, resources: &[Value]) -> Vec<Key> {
        let holder = |resource: &Value| {
            let id = resource.id();
            let live = self.watches.covering(Purpose::Child, &id).get(&id.namespace, &id.name)?;
            let owner = live.controller.as_ref()?;
            self.watches.key_of(&owner.group_kind(), &id.namespace, &owner.name)
        };
        resources.iter().filter_map(holder).collect()
    }

    /// `None` if its children are to stay as they are.
    async fn partner(&self, key: &Key) -> Result<Option<Partner>, ApiError> {
        let Some(function) = Function::read(&self.watches, key).await else { return Ok(None) };
        let assignment = self.placements.assignment(key, &function.object);
        let Some(assignment) = assignment.filter(|assignment| !assignment.is_frozen) else { return Ok(None) };
        let rendered = self.renderer.render(&assignment.revision.pipeline, &function).await?;
        if function.is_partial || why_untouched(&function.object, &rendered, true).is_some() {
            return Ok(None);
        }
        let children = self.watches.children_of(function.object.uid());
        Ok(Some(Partner { function, rendered: rendered.resources, children }))
    }
}
