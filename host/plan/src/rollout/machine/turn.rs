//! A step in the making. The other files of this folder each add the methods of one activity.

use std::collections::HashSet;

use jiff::Timestamp;

use crate::rollout::{
    effect::{Effect, Proof},
    facts::Facts,
    member::Member,
    placement::{Key, Mark, Placement, Role},
    report::Report,
    state::Rollout,
};

pub(super) struct Turn<'a> {
    pub(super) rollout: Rollout,
    pub(super) facts: &'a Facts<'a>,
    pub(super) now: Timestamp,
    pub(super) effects: Vec<Effect>,
    pub(super) moved: HashSet<Key>,
    pub(super) report: Report,
    pub(super) proof: Option<Proof>,
}

impl Turn<'_> {
    pub(super) fn wait_for(&mut self, what: impl Into<String>) {
        if self.report.waits_for.is_empty() {
            self.report.waits_for = what.into();
        }
    }

    /// Whether no Function may move forward now.
    pub(super) fn is_held(&mut self) -> bool {
        if let Some(hold) = self.facts.hold {
            self.wait_for(hold);
        }
        let is_ahead_of_turn = self.rollout.candidate().is_some() && self.awaits_earlier_stages();
        self.rollout.is_paused || self.facts.hold.is_some() || is_ahead_of_turn
    }

    /// Whether the stages before this one have yet to let what is wanted through.
    pub(super) fn awaits_earlier_stages(&mut self) -> bool {
        let waits_for = self.facts.wanted.as_ref().and_then(|wanted| wanted.waits_for.as_ref());
        waits_for.inspect(|what| self.wait_for(*what)).is_some()
    }

    pub(super) fn order(&mut self, function: &Key, member: &Member, to: &Placement, role: Role) {
        if !self.moved.insert(function.clone()) {
            return;
        }
        let withdrawn = member.on.clone().filter(|left| self.rollout.withdrawn.contains_key(left));
        let (generation, failing) = (member.sighting.generation, member.failing_before());
        let mark = Mark { to: to.clone(), at: self.now, generation, role, withdrawn, failing };
        self.effects.push(Effect::Move(function.clone(), mark));
    }
}
