//! What the rollout of a looked-up object takes from the other shards' rollouts of it.

use std::collections::{BTreeMap, BTreeSet};

use fnsmith_cluster::ApiError;
use fnsmith_plan::{
    Instance,
    rollout::{LookupRollout, Phase, Sibling, StageName, State},
};
use jiff::Timestamp;

use super::{Driver, Shared};
use crate::rollout::{
    context::Context,
    lookups::record::{self, Loaded, Record},
};

/// Whether another shard keeps the object as it is from some Functions, and for longer than a rollout takes.
pub(in crate::rollout::lookups) fn is_held(listed: &LookupRollout) -> bool {
    !listed.state.stages.is_empty() || matches!(listed.phase(), Phase::Halted | Phase::Paused)
}

/// The records of the shards that read the object too.
#[derive(Default)]
pub(super) struct Others {
    /// Each with its resourceVersion.
    records: BTreeMap<Instance, (u64, Loaded)>,
    /// One has not been read since it changed.
    pub(super) is_outdated: bool,
}

impl Others {
    pub(super) fn siblings<'a>(&'a self, shared: &Shared<'a>) -> Vec<Sibling<'a>> {
        let with_own_state = |sibling: &Sibling<'a>| {
            Some(Sibling { state: &self.records.get(sibling.instance)?.1.rollout.state, ..*sibling })
        };
        shared.siblings.iter().filter_map(with_own_state).collect()
    }
}

impl Driver {
    /// For an object that this shard has no rollout of. It goes on from where another shard's stands.
    pub(in crate::rollout::lookups) fn borrow(theirs: Loaded, context: &Context) -> Self {
        let Loaded { rollout: LookupRollout { object, state }, versions, .. } = theirs;
        let (state, record) = (State::following(&state, Timestamp::now()), Record::new(&object, context));
        let mut driver = Self::of(Loaded { rollout: LookupRollout { object, state }, versions, record });
        driver.refresh_known(context);
        driver.take_charge(context);
        driver
    }

    /// Those that read the object already have it as it is, and that must be a version that is known.
    fn refresh_known(&mut self, context: &Context) {
        for reader in context.answers.readers(&self.object) {
            let version = context.answers.version_for(&self.object, &reader);
            self.versions.extend(version.map(|version| (version.id.clone(), version)));
        }
    }

    /// Whether no Function here has ever read the object, and no other shard holds it back any more.
    pub(super) fn was_only_borrowed(&self, shared: &Shared<'_>) -> bool {
        let mut listed = shared.siblings.iter().flat_map(|sibling| &sibling.state.lookups);
        !self.record.is_saved() && !listed.any(|listed| listed.object == *self.object && is_held(listed))
    }

    /// For Functions that come from the shard which has saved `theirs`.
    pub(in crate::rollout::lookups) fn receive(
        &mut self,
        theirs: Loaded,
        ways: &BTreeSet<(StageName, StageName)>,
        context: &Context,
    ) -> &mut Self {
        self.versions.extend(theirs.versions);
        let readers = context.answers.readers(&self.object);
        let (own, theirs) = (&mut self.saved.state, &theirs.rollout.state);
        if own.stages.is_empty() && !theirs.stages.is_empty() {
            own.restage(theirs.stage_list.clone(), &Default::default(), Timestamp::now());
        }
        for (from, to) in ways {
            let is_empty =
                readers.iter().all(|reader| !own.stages.is_empty() && context.placements.stage(reader) != *to);
            own.receive(theirs, from, to, is_empty, Timestamp::now());
        }
        self.tell_workers(context);
        self
    }

    /// Reads the records that have changed, and takes up their halts.
    pub(super) async fn hear_others(&mut self, context: &Context, shared: &Shared<'_>) -> Result<(), ApiError> {
        self.others.is_outdated = true;
        let mut records = BTreeMap::new();
        for Sibling { instance, .. } in shared.siblings {
            let Some(version) = record::version_at(context, instance, &self.object) else { continue };
            let theirs = match self.others.records.remove(instance) {
                Some((known, theirs)) if known == version => Some(theirs),
                _ => record::load_from(context, instance, &self.object).await?,
            };
            records.extend(theirs.map(|theirs| (Instance::clone(instance), (version, theirs))));
        }
        self.others =
            Others { records, is_outdated: !shared.siblings.is_empty() && !context.watches.records().is_current() };

        let own = &mut self.saved.state;
        let siblings = self.others.siblings(shared);
        let mut theirs = siblings.iter().flat_map(|sibling| sibling.state.by_stage());
        let has_halted = theirs.any(|(_, stage)| stage.candidate_phase == Phase::Halted);
        if has_halted && own.stages.is_empty() && !shared.stages.is_empty() {
            own.restage(shared.stages.clone(), &Default::default(), Timestamp::now());
        }
        own.hear(&siblings, Timestamp::now());
        // The way back may be a version that only the other shard has kept.
        for id in own.placements() {
            let theirs = self.others.records.values().find_map(|(_, theirs)| theirs.versions.get(id));
            self.versions.extend(theirs.map(|version| (id.clone(), version.clone())));
        }
        Ok(())
    }
}
