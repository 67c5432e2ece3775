//! What the rollout's controller sees of the operator and the fleet.

use std::{sync::Arc, time::Duration};

use fnsmith_cluster::cache::{Purpose, Target, Watch, WatchState};
use fnsmith_object::{Object, ObjectRef};
use fnsmith_plan::untouched::is_active;
use serde_json::Value;

use super::{placement::Placements, preflight::Preflight, store::Store, takeovers::Takeovers, view::View};
use crate::{
    accepted::AcceptedStore, answers::Answers, events::Events, metrics::Metrics, plugins::LatestPlugins, queue::Queue,
    signals::Signals, watches::Watches, writer::Writer,
};

/// The rollout's requests. They are fewer than the workers, so that users' changes keep most of the API server.
pub(super) const AT_ONCE: usize = 4;
/// How long a new leader waits for an add-on before it starts without.
const ADD_ON_WAIT: Duration = Duration::from_secs(5);

pub(crate) struct Context {
    pub(crate) watches: Arc<Watches>,
    pub(crate) queue: Arc<Queue>,
    pub(crate) signals: Arc<Signals>,
    pub(crate) placements: Arc<Placements>,
    pub(crate) answers: Arc<Answers>,
    pub(crate) takeovers: Arc<Takeovers>,
    pub(crate) accepted: AcceptedStore,
    pub(crate) events: Arc<Events>,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) plugins: LatestPlugins,
    pub(crate) preflight: Preflight,
    pub(crate) store: Store,
    pub(crate) writer: Writer,
}

impl Context {
    /// From the caches. `None` if they do not have the Function.
    pub(super) fn view(&self, function: &ObjectRef) -> Option<View> {
        let cached = self.watches.covering(Purpose::Function, function).get(&function.namespace, &function.name)?;
        let mut object = cached.value();
        self.watches.config.drop_overrides(&mut object);
        let children = self.placements.children_of(function, object.uid());
        let view = View::new(&object, cached.content_hash, &children);
        let (parts, all) = self.below(children);
        Some(if parts.is_empty() || !is_active(&object) { view } else { view.with_parts(&parts, &all) })
    }

    /// The parts at any depth that a write would reach, and `children` with all of theirs.
    fn below(&self, mut children: Vec<Value>) -> (Vec<Value>, Vec<Value>) {
        let mut parts: Vec<Value> = Vec::new();
        let mut next = 0;
        while let Some(child) = children.get(next) {
            next += 1;
            // Owner references can be edited into a circle.
            if self.watches.is_part(child) && is_active(child) && parts.iter().all(|part| part.uid() != child.uid()) {
                parts.push(child.clone());
                children.extend(self.watches.children_of(child.uid()));
            }
        }
        (parts, children)
    }

    /// What the caches lack, if an empty or old one could mislead a rollout. It reads on from "waits for".
    pub(super) fn blindness(&self) -> Option<String> {
        let watches = [Purpose::Function, Purpose::Child, Purpose::Lookup, Purpose::Namespace]
            .map(|purpose| self.watches.cache.watches(purpose));
        let blind = watches.iter().flatten().filter(|watch| self.is_blind(watch));
        let watch = blind.min_by_key(|watch| (&watch.target.kind, &watch.target.namespace))?;
        let Target { api_version, kind, namespace, .. } = &*watch.target;
        let place = if namespace.is_empty() { String::new() } else { format!(" in `{namespace}`") };
        let remedy = match watch.state() {
            WatchState::Forbidden(_) => "; grant the operator list and watch",
            _ => "",
        };
        Some(format!("the watch of `{api_version}` `{kind}`{place} to work again{remedy}"))
    }

    /// Whether all the watches that have yet to work are of add-ons that are down, so that a wait would not help.
    pub(super) fn lacks_only_add_ons(&self) -> bool {
        let watches = [Purpose::Child, Purpose::Lookup].map(|purpose| self.watches.cache.watches(purpose));
        let failing: Vec<_> =
            watches.iter().flatten().filter_map(|watch| Some((watch, watch.failing_for()?))).collect();
        let is_down =
            |(watch, time): &(&Arc<Watch>, Duration)| watch.target.group_kind().is_add_on() && *time >= ADD_ON_WAIT;
        !failing.is_empty() && failing.iter().all(is_down)
    }

    /// A kind that was never served or granted is no loss, unless children show that there are such Functions.
    fn is_blind(&self, watch: &Watch) -> bool {
        if watch.is_current() {
            return false;
        }
        // An add-on may be down for long. Its children say nothing of health, and a dry run asks the server anyway.
        if watch.target.purpose == Purpose::Child && watch.target.group_kind().is_add_on() {
            return false;
        }
        match watch.state() {
            WatchState::Ready(_) => true,
            WatchState::Forbidden(_) if watch.has_worked() => true,
            _ => watch.target.purpose == Purpose::Function && self.watches.has_children_of_kind(&watch.target),
        }
    }
}
