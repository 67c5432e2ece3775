//! One object that Functions look up: who reads it, and which version each of them gets.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use fnsmith_object::{LocalHash, ObjectRef};
use fnsmith_plan::{
    PruneHolds,
    rollout::{Delivery, Mark, Placement, REST, StageName},
};

use super::version::Version;
use crate::queue::Key;

/// The version that one Function gets.
#[derive(Clone)]
pub(crate) struct Pin {
    pub(crate) version: Arc<Version>,
    /// Of a move that is not written yet.
    pub(crate) mark: Option<Arc<Mark>>,
}

/// The object as the cluster has it.
#[derive(Clone)]
pub(crate) struct Live {
    pub(crate) version: Arc<Version>,
    /// False if its owner has said that its changes are to apply at once.
    pub(crate) is_staged: bool,
    /// Of all that `version` was made from.
    pub(super) source: LocalHash,
}

/// What the rollout has decided, once it has taken charge of the object.
pub(super) struct Charge {
    /// For the Functions that have no pin.
    pub(super) base: Arc<Version>,
    pub(super) pins: HashMap<Key, Pin>,
    /// What holds in each stage, while a rollout is under way. Every reader has a pin then.
    pub(super) stages: HashMap<StageName, StageVersions>,
    /// The readers that have changed, each with how its last reconcile ended if there was one.
    pub(super) news: HashMap<Key, Option<(Placement, Delivery)>>,
}

pub(crate) struct StageVersions {
    /// For new readers.
    pub(crate) base: Arc<Version>,
    pub(crate) good: Placement,
}

impl Charge {
    pub(super) fn of(base: Arc<Version>) -> Self {
        Self { base, pins: HashMap::new(), stages: HashMap::new(), news: HashMap::new() }
    }

    /// What a Function of this stage gets if it has no pin.
    pub(super) fn base_in(&self, stage: &str) -> Pin {
        Pin { version: self.stages.get(stage).map_or(&self.base, |own| &own.base).clone(), mark: None }
    }
}

#[derive(Default)]
pub(super) struct Entry {
    pub(super) readers: HashSet<Key>,
    /// `None` until its watch has worked.
    pub(super) live: Option<Live>,
    /// Without one, every reader gets the live version. Boxed, since most objects have one reader.
    pub(super) charge: Option<Box<Charge>>,
}

impl Entry {
    /// Whether several Functions read it. With `has_siblings`, those of other shards may.
    pub(super) fn is_shared(&self, object: &ObjectRef, has_siblings: bool) -> bool {
        let is_from_elsewhere = |reader: &Key| reader.namespace != object.namespace && !object.is_namespace();
        self.readers.len() > 1 || has_siblings && self.readers.iter().any(is_from_elsewhere)
    }

    /// For a reader.
    pub(super) fn pin(&self, function: &Key) -> Option<Pin> {
        self.pin_in(REST, function)
    }

    pub(super) fn pin_in(&self, stage: &str, function: &Key) -> Option<Pin> {
        let live = self.live.as_ref().map(|live| &live.version);
        let unpinned = |version: &Arc<Version>| Pin { version: version.clone(), mark: None };
        let Some(charge) = &self.charge else { return live.map(unpinned) };
        let pin = charge.pins.get(function).cloned().unwrap_or_else(|| charge.base_in(stage));
        // The same content may have come back under a later generation.
        let version = live.filter(|live| live.id == pin.version.id).unwrap_or(&pin.version).clone();
        Some(Pin { version, ..pin })
    }

    /// For a Function of this stage that has `version`.
    pub(super) fn holds(&self, stage: &str, version: &Version) -> PruneHolds {
        let good = self.charge.as_ref().and_then(|charge| charge.stages.get(stage)).map(|own| &own.good);
        PruneHolds { is_moved: good.is_some(), keeps_claims: good.is_some_and(|good| *good != version.id) }
    }

    /// Tells a rollout that is under way to look at the Function again.
    pub(super) fn touch(&mut self, function: &Key) {
        if let Some(charge) = self.charge.as_mut().filter(|charge| !charge.stages.is_empty()) {
            charge.news.entry(function.clone()).or_default();
        }
    }
}
