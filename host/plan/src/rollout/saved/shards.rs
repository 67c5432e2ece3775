//! What one shard takes from the saved state of another: its halts, and the standing of the Functions that it had.

use jiff::Timestamp;

use super::State;
use crate::{
    instance::Instance,
    rollout::{
        placement::Placement,
        state::{Activity, Halt, Withdrawal},
    },
};

/// Another shard of the installation, which runs or still has Functions.
#[derive(Clone, Copy)]
pub struct Sibling<'a> {
    pub instance: &'a Instance,
    pub state: &'a State,
    pub is_running: bool,
}

impl State {
    /// The first state of a shard that has saved none. It goes on from where `other` stands.
    pub fn following(other: &Self, now: Timestamp) -> Self {
        let mut state = Self { command: String::new(), lookups: Vec::new(), more_lookups: 0, ..other.clone() };
        state.for_each_stage(|stage| stage.change_rollout(now, |rollout| rollout.begin_again(now)));
        state
    }

    /// Halts each stage that is trying what the same stage of `sibling` has halted, or has only just got through it.
    pub fn hear(&mut self, sibling: &Sibling<'_>, now: Timestamp) {
        for (name, theirs) in sibling.state.by_stage() {
            let Activity::Withdrawn(trial, halt) = theirs.rollout(now).activity else { continue };
            // An abort is for the shards that it was sent to.
            if halt.how == Withdrawal::Aborted || self.by_stage().all(|(own, _)| own != name) {
                continue;
            }
            // An upgrade restarts no pod, so a halt by a release that kept no time takes nothing back.
            let may_go_back = halt.at.is_some() && !self.is_ahead(theirs, self.stage(name));
            let halt = halt.heard_from(sibling.instance);
            self.stage_mut(name).share_halt(&trial.target, halt, theirs.stable.as_ref().filter(|_| may_go_back), now);
        }
    }

    /// For a stage that gets Functions of `source`, so that they are not given what has halted on them.
    pub(super) fn keep_halt_of(&mut self, source: &Self, now: Timestamp) {
        if let Activity::Withdrawn(trial, halt) = source.rollout(now).activity {
            self.share_halt(&trial.target, halt, source.stable.as_ref(), now);
        }
    }

    /// If `target` is last good here, the way back is the one before it, or else `their_good`.
    fn share_halt(&mut self, target: &Placement, halt: Halt, their_good: Option<&Placement>, now: Timestamp) {
        let rollout = self.rollout(now);
        if rollout.is_withdrawn() || rollout.has_overruled(&halt) {
            return;
        }
        let is_last_good = rollout.candidate().is_none() && rollout.good() == Some(target);
        let way_back = their_good.filter(|_| is_last_good).map(|theirs| self.history.before(target).unwrap_or(theirs));
        if let Some(way_back) = way_back.cloned() {
            self.fall_back_to(&way_back, now);
        } else if rollout.candidate() != Some(target) {
            return;
        }
        self.change_rollout(now, |rollout| rollout.halt_from_outside(halt));
    }

    /// Puts the last good placement on trial again, since it has not been proved for all Functions of the stage.
    fn fall_back_to(&mut self, earlier: &Placement, now: Timestamp) {
        let Some(doubted) = self.stable.clone() else { return };
        self.history.retain(|entry| entry.revision != doubted);
        self.tenures.forget(&doubted);
        self.tenures.note(earlier, None, now);
        self.change_rollout(now, |rollout| rollout.doubt_good(earlier, now));
        self.allowed = Some(doubted);
    }

    /// For Functions that come from the stage `from` of `other` to our stage `to`, so that their coming moves none.
    /// With `is_empty`, ours has no Function that it speaks for.
    pub fn receive(&mut self, other: &Self, from: &str, to: &str, is_empty: bool, now: Timestamp) {
        let mut other = other.clone();
        other.note_asked(None, now);
        self.note_asked(None, now);
        self.sequence.merge(&other.sequence);
        let source = other.stage(from);
        let (is_ahead, is_behind) = (self.is_ahead(self.stage(to), source), self.is_ahead(source, self.stage(to)));
        let own = self.stage_mut(to);
        let is_paused = own.paused || source.paused;
        match source.stable.as_ref().filter(|theirs| own.stable.as_ref() != Some(theirs)) {
            None => own.paused |= is_empty && is_paused,
            // What a shard has found without Functions, or before it was stopped, says nothing about these.
            Some(_) if is_empty && (from == to || !is_behind) => own.continue_from(source, is_paused, now),
            Some(theirs) if from == to && is_behind && own.candidate.as_ref() != Some(theirs) => {
                own.continue_from(source, is_paused, now);
                own.change_rollout(now, |rollout| rollout.expect_newcomers(now));
            }
            Some(theirs) if from == to && is_ahead && own.candidate.is_none() && source.candidate == own.stable => {
                own.fall_back_to(theirs, now);
                own.paused = is_paused;
            }
            Some(_) => {}
        }
        own.keep_halt_of(source, now);
    }

    fn continue_from(&mut self, source: &Self, is_paused: bool, now: Timestamp) {
        let mut part = source.inherited(now);
        part.paused = is_paused;
        self.set_own_part(part);
    }
}
