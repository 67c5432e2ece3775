//! The other shards of the installation: what they have saved, and whether anything still needs that.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use fnsmith_cluster::{ApiError, cache::Cached};
use fnsmith_object::printable;
use fnsmith_plan::{
    Instance, Published,
    rollout::{Sibling, State},
};

use super::context::Context;

/// How often a shard that does not run is looked at.
pub(super) const LOOK: Duration = Duration::from_secs(5);
/// A shard that has no Function may be gone for twice its Lease's duration, as in a restart, and keep its state.
const LEASES_OF_GRACE: u32 = 2;
const USUAL_LEASE: Duration = Duration::from_secs(15);
/// The first releases saved nothing that tells whether a shard has Functions.
const GRACE_FOR_FIRST_RELEASES: Duration = Duration::from_secs(24 * 3600);

struct Known {
    /// The resourceVersion of its ConfigMap.
    version: u64,
    /// An empty one, which has proved nothing, if it cannot be read.
    state: State,
    is_of_first_releases: bool,
    /// `None` while it holds its Lease.
    stopped: Option<Stopped>,
}

struct Stopped {
    looked_at: Instant,
    /// Since when no Function is known to have its children.
    unused_since: Option<Instant>,
}

impl Known {
    fn read(saved: &Cached, stopped: Option<Stopped>) -> Self {
        let config_map = saved.value();
        Self {
            version: saved.version,
            state: State::read(&config_map).unwrap_or_default(),
            is_of_first_releases: Published::read(&config_map).is_none(),
            stopped,
        }
    }

    fn unused_for(&self) -> Option<Duration> {
        self.stopped.as_ref()?.unused_since.map(|since| since.elapsed())
    }
}

#[derive(Default)]
pub(super) struct Siblings(BTreeMap<Instance, Known>);

impl Siblings {
    pub(super) async fn refresh(&mut self, context: &Context) {
        let mut earlier = std::mem::take(&mut self.0);
        for (instance, saved) in context.watches.siblings() {
            let mut known = match earlier.remove(&instance) {
                Some(known) if known.version == saved.version => known,
                other => Known::read(&saved, other.and_then(|known| known.stopped)),
            };
            if context.watches.is_running(instance.name()) {
                known.stopped = None;
            } else if known.stopped.as_ref().is_none_or(|stopped| stopped.looked_at.elapsed() >= LOOK) {
                let since = known.stopped.and_then(|stopped| stopped.unused_since).unwrap_or_else(Instant::now);
                // Unknown is not unused.
                let is_unused = has_functions(context, &instance).await.is_ok_and(|has_any| !has_any);
                known.stopped = Some(Stopped { looked_at: Instant::now(), unused_since: is_unused.then_some(since) });
            }
            self.0.insert(instance, known);
        }
    }

    /// Those that run, or still have Functions.
    pub(super) fn in_use(&self) -> Vec<Sibling<'_>> {
        let used = self.0.iter().filter(|(_, known)| known.unused_for().is_none());
        used.map(|(instance, known)| Sibling { instance, state: &known.state, is_running: known.stopped.is_none() })
            .collect()
    }

    pub(super) fn state_of(&self, instance: &Instance) -> Option<&State> {
        self.0.get(instance).map(|known| &known.state)
    }

    /// The one that a shard with no saved state goes on from. That is best one whose Functions it is about to get.
    pub(super) fn predecessor(&self, context: &Context) -> Option<&State> {
        let proved = self.0.iter().filter(|(_, known)| known.state.stable.is_some());
        let ranked = proved.map(|(instance, known)| {
            let is_halted = known.state.by_stage().any(|(_, stage)| stage.is_withdrawn());
            ((context.watches.sees_children_of(instance), known.unused_for().is_none(), is_halted), &known.state)
        });
        let fitting = ranked.filter(|((is_seen, is_used, _), _)| *is_seen || *is_used);
        fitting.max_by_key(|(rank, _)| *rank).map(|(_, state)| state)
    }

    /// Whether a later turn may have something to clean up, although nothing changes.
    pub(super) fn has_any(&self) -> bool {
        !self.0.is_empty()
    }

    /// Deletes what the shards have saved that are gone for good.
    pub(super) async fn clean_up(&mut self, context: &Context) {
        let config = &context.watches.config;
        for (instance, known) in &mut self.0 {
            let grace = match known.is_of_first_releases {
                true => GRACE_FOR_FIRST_RELEASES,
                false => config.lease_duration.unwrap_or(USUAL_LEASE) * LEASES_OF_GRACE,
            };
            // One that runs without leader election has no Lease to show it.
            let leases = context.watches.leases();
            let has_left_lease = leases.is_current() && leases.get(&config.namespace, instance.name()).is_some();
            if !has_left_lease || known.unused_for().is_none_or(|time| time < grace) {
                continue;
            }
            match context.store.delete_all_of(instance).await {
                Ok(()) => tracing::info!(shard = %instance, "deleted the rollout state of a shard that is gone"),
                Err(error) => {
                    let error = printable(&error.to_string());
                    tracing::warn!(shard = %instance, error, "the rollout state of a shard that is gone was not deleted");
                }
            }
            known.stopped = None;
        }
    }
}

/// What was last accepted of each Function names its shard. Where that is out of date, this corrects it.
async fn has_functions(context: &Context, stopped: &Instance) -> Result<bool, ApiError> {
    let store = &context.accepted;
    let notes = store.notes_by(&format!("{}/{stopped}", context.watches.config.namespace));
    let mut has_any = false;
    for note in notes.ok_or_else(|| context.watches.accepted().failure())? {
        if context.placements.has(&note.function) && context.placements.has_visited_all() {
            store.inherit(note).await?;
        } else if !has_any {
            has_any = !store.delete_if_gone(&note.function).await.unwrap_or(false);
        }
    }
    Ok(has_any)
}
