//! The saved state of each stage, and what an edit of the stages makes of it.
//!
//! A [`State`] is that of the stage `rest`, and holds those of the stages before it. So one that was saved without
//! stages needs no migration.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::{StageRollout, State};
use crate::rollout::{
    placement::Placement,
    report::Phase,
    stages::{REST, StageName, Stages},
    state::Rollout,
};

/// For each stage after an edit, the stages that its Functions were in before.
pub type Origins = BTreeMap<StageName, BTreeSet<StageName>>;

impl State {
    /// The name and the state of each stage, in their order.
    pub fn by_stage(&self) -> impl DoubleEndedIterator<Item = (&str, &Self)> + Clone {
        self.stages.iter().map(|stage| (&*stage.name, &stage.state)).chain([(REST, self)])
    }

    /// That of `rest`, if no other has this name.
    pub fn stage(&self, name: &str) -> &Self {
        self.stages.iter().find(|stage| *stage.name == *name).map_or(self, |stage| &stage.state)
    }

    pub fn stage_mut(&mut self, name: &str) -> &mut Self {
        match self.stages.iter().position(|stage| *stage.name == *name) {
            Some(position) => &mut self.stages[position].state,
            None => self,
        }
    }

    /// Does the same to the state of each stage.
    pub fn for_each_stage(&mut self, mut change: impl FnMut(&mut Self)) {
        self.stages.iter_mut().for_each(|stage| change(&mut stage.state));
        change(self);
    }

    /// The placements that Functions of any stage may be on.
    pub fn placements(&self) -> BTreeSet<&Placement> {
        self.by_stage().flat_map(|(_, stage)| stage.stable.iter().chain(&stage.in_use)).collect()
    }

    /// Those that some stage is trying, or may yet take.
    pub fn coming(&self) -> impl Iterator<Item = &Placement> {
        self.by_stage().flat_map(|(_, stage)| {
            let newer = self.sequence.after(stage.stable.as_ref()).filter(|asked| !asked.is_taken_back);
            stage.candidate.iter().chain(newer.map(|asked| &asked.placement))
        })
    }

    pub fn is_paused_anywhere(&self) -> bool {
        self.by_stage().any(|(_, stage)| stage.paused)
    }

    /// That of the first stage which is moving or stuck. With `only`, it is that stage's, unless that waits for one
    /// which is stuck.
    pub(in crate::rollout) fn phase_of_stages(&self, only: Option<&str>) -> Phase {
        if !self.stages_fault.is_empty() {
            return Phase::Blocked;
        }
        let mut phases = self.by_stage().map(|(_, stage)| stage.phase).filter(|phase| *phase != Phase::Complete);
        let Some(only) = only else {
            return phases.clone().find(|phase| *phase != Phase::Waiting).or(phases.next()).unwrap_or_default();
        };
        let earlier = self.by_stage().take_while(|(name, _)| *name != only);
        let mut awaited = earlier.filter(|(name, _)| self.stage_list.pin(name).is_none()).map(|(_, stage)| stage.phase);
        match self.stage(only).phase {
            Phase::Waiting => awaited.find(|phase| phase.is_stuck()).unwrap_or(Phase::Waiting),
            own => own,
        }
    }

    /// Whether what is asked for goes no further than to some stage before this one, or to this one, until somebody acts.
    pub fn is_withdrawn_up_to(&self, stage: &str) -> bool {
        let earlier = self.by_stage().take_while(|(name, _)| *name != stage);
        let mut awaited = earlier.filter(|(name, _)| self.stage_list.pin(name).is_none());
        self.stage(stage).is_withdrawn() || awaited.any(|(_, earlier)| earlier.is_withdrawn())
    }

    /// Changes one stage's machine between two steps.
    pub fn change_rollout(&mut self, now: Timestamp, change: impl FnOnce(&mut Rollout)) {
        let mut rollout = self.rollout(now);
        change(&mut rollout);
        // Functions may still be on what was last good.
        let mut in_use: BTreeSet<_> = self.in_use.drain(..).chain(self.stable.take()).collect();
        in_use.retain(|placement| Some(placement) != rollout.good() && !rollout.is_resting());
        self.in_use = in_use.into_iter().collect();
        self.store(&rollout);
    }

    /// For a Function that this stage has got, and that is `on` a placement of wherever it was before.
    pub fn expect_newcomer(&mut self, on: Option<&Placement>, now: Timestamp) {
        if on == self.rollout(now).base() {
            return;
        }
        self.change_rollout(now, |rollout| rollout.expect_newcomers(now));
        if let Some(on) = on.filter(|on| !self.in_use.contains(on) && Some(*on) != self.stable.as_ref()) {
            self.in_use.push(on.clone());
            self.in_use.sort();
        }
    }

    /// For when a saved placement cannot be loaded any more.
    pub fn lose(&mut self, placement: &Placement, now: Timestamp) {
        self.for_each_stage(|stage| {
            if stage.stable.iter().chain(&stage.in_use).any(|named| named == placement) {
                stage.change_rollout(now, |rollout| rollout.lose(placement));
                stage.in_use.retain(|named| named != placement);
                stage.unplaced = true;
            }
            stage.tenures.forget(placement);
            stage.allowed.take_if(|allowed| allowed == placement);
        });
    }

    /// Takes up an edit of the stages. Each goes on from where its Functions were, so the edit itself proves nothing.
    pub fn restage(&mut self, stages: Stages, origins: &Origins, now: Timestamp) {
        let earlier = self.clone();
        let mut all: Vec<_> = stages.names().into_iter().map(|name| earlier.successor(name, origins, now)).collect();
        let rest = all.pop().map(|rest| rest.state).unwrap_or_default();
        self.set_own_part(rest);
        self.stages = all;
        for (_, pin) in stages.pins() {
            // The stage that has proved it may be gone.
            let mut entries = earlier.by_stage().flat_map(|(_, stage)| stage.history.entries());
            let entry = entries.find(|entry| entry.revision.name().starts_with(pin));
            if let Some(entry) = entry.filter(|_| self.find_pinned(pin, &[]).is_none()) {
                self.history.keep(entry.clone());
            }
        }
        self.stage_list = stages;
    }

    fn successor(&self, name: StageName, origins: &Origins, now: Timestamp) -> StageRollout {
        let own_origins = origins.get(&name).into_iter().flatten();
        let sources: Vec<_> = own_origins.clone().map(|origin| self.stage(origin)).collect();
        let oldest = sources.iter().copied().reduce(|one, other| if self.is_ahead(one, other) { other } else { one });
        let exists = self.by_stage().any(|(known, _)| *known == *name);
        let keeps_functions = own_origins.clone().any(|origin| *origin == name);
        let own = self.stage(&name);
        let mut state = match oldest {
            _ if exists && keeps_functions => own.own_part(),
            Some(oldest) if !exists || self.is_ahead(own, oldest) => oldest.inherited(now),
            _ if exists => own.own_part(),
            _ => own.inherited(now),
        };
        state.paused |= exists && own.paused || sources.iter().any(|source| source.paused);
        // What it was allowed to take may not have been proved by the stages that are before it now.
        state.allowed = None;
        for source in sources {
            state.keep_halt_of(source, now);
        }
        StageRollout { name, state }
    }

    /// Whether the last good placement of `one` is newer than that of `other`.
    pub(super) fn is_ahead(&self, one: &Self, other: &Self) -> bool {
        one.stable.as_ref().zip(other.stable.as_ref()).is_some_and(|(one, other)| self.sequence.is_newer(one, other))
    }

    /// For other Functions than it was about, on which a trial that was under way must begin again.
    pub(super) fn inherited(&self, now: Timestamp) -> Self {
        let mut state = self.own_part();
        state.change_rollout(now, |rollout| rollout.begin_again(now));
        state
    }

    /// Without what all stages share.
    fn own_part(&self) -> Self {
        let mut part = Self::new();
        part.set_own_part(self.clone());
        part
    }

    /// Replaces all but what the stages share.
    pub(super) fn set_own_part(&mut self, part: Self) {
        let shared = std::mem::take(self);
        *self = Self {
            command: shared.command,
            takeover: shared.takeover,
            takeover_machine: shared.takeover_machine,
            lookups: shared.lookups,
            more_lookups: shared.more_lookups,
            stages: shared.stages,
            stage_list: shared.stage_list,
            stages_observed: shared.stages_observed,
            stages_fault: shared.stages_fault,
            sequence: shared.sequence,
            ..part
        };
    }

    /// For a looked-up object whose stages all rest on one version. Its record is then the same whatever the stages.
    pub fn join_stages(&mut self) {
        // Another shard's later stage may still be counting the time.
        let last = self.by_stage().map(|(_, stage)| stage).max_by_key(|stage| stage.tenures.since());
        self.tenures = last.map(|stage| stage.tenures.clone()).unwrap_or_default();
        self.stages.clear();
        self.stage_list = Stages::default();
    }

    /// Whether every stage rests on the same placement, and waits for nothing.
    pub fn is_at_rest(&self, now: Timestamp) -> bool {
        let rests = |stage: &Self| stage.awaited.is_none() && stage.rollout(now).is_resting();
        self.by_stage().all(|(_, stage)| stage.stable == self.stable && rests(stage))
    }
}
