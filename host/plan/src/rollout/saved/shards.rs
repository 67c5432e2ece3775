//! What one shard takes from the saved state of another: the standing of the Functions that it had.

use jiff::Timestamp;

use super::State;
use crate::instance::Instance;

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
