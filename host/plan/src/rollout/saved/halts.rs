//! A halt holds in every shard, and in every stage that is trying the same placement.

use jiff::Timestamp;

use super::{State, shards::Sibling};
use crate::rollout::{
    placement::Placement,
    state::{Activity, Halt, Withdrawal},
};

impl State {
    /// Takes over the halts of the other stages and of the other shards.
    pub fn hear(&mut self, siblings: &[Sibling<'_>], now: Timestamp) {
        siblings.iter().for_each(|sibling| self.hear_shard(sibling, now));
        let shards = [&*self].into_iter().chain(siblings.iter().map(|sibling| sibling.state));
        let halts: Vec<_> = shards.flat_map(|shard| shard.halts_of_unpinned_stages(now)).collect();
        for (target, halt) in halts {
            // Whoever applies it again after another has overruled the halt.
            if halt.at < self.sequence.get(&target).map(|asked| asked.at) {
                continue;
            }
            for name in self.stage_list.names() {
                if self.stage_list.pin(&name).is_none() {
                    self.stage_mut(&name).share_halt(&target, halt.clone(), None, now);
                }
            }
        }
    }

    /// Two stages try one placement at once only after a promotion or an edit of the stages.
    fn halts_of_unpinned_stages(&self, now: Timestamp) -> impl Iterator<Item = (Placement, Halt)> {
        let unpinned = self.by_stage().filter(|(name, _)| self.stage_list.pin(name).is_none());
        unpinned.filter_map(move |(name, stage)| match stage.rollout(now).activity {
            Activity::Withdrawn(trial, halt) if halt.how == Withdrawal::Halted => {
                Some((trial.target, halt.heard_from(&format!("stage {name}"))))
            }
            _ => None,
        })
    }

    /// Halts each stage that is trying what the same stage of `sibling` has halted, or has only just got through it.
    fn hear_shard(&mut self, sibling: &Sibling<'_>, now: Timestamp) {
        for (name, theirs) in sibling.state.by_stage() {
            let Activity::Withdrawn(trial, halt) = theirs.rollout(now).activity else { continue };
            // An abort is for the shards that it was sent to.
            if halt.how == Withdrawal::Aborted || self.by_stage().all(|(own, _)| own != name) {
                continue;
            }
            // An upgrade restarts no pod, so a halt by a release that kept no time takes nothing back.
            let may_go_back = halt.at.is_some() && !self.is_ahead(theirs, self.stage(name));
            let halt = halt.heard_from(&format!("shard {}", sibling.instance));
            self.stage_mut(name).share_halt(&trial.target, halt, theirs.stable.as_ref().filter(|_| may_go_back), now);
        }
    }

    /// For a stage that gets Functions of `source`, so that they are not given what has halted on them.
    pub(super) fn keep_halt_of(&mut self, source: &Self, now: Timestamp) {
        let Activity::Withdrawn(trial, halt) = source.rollout(now).activity else { return };
        self.share_halt(&trial.target, halt.clone(), source.stable.as_ref(), now);
        // State that is left from an earlier time has yet to come to that placement.
        let rollout = self.rollout(now);
        if !rollout.is_withdrawn() && !rollout.has_overruled(&halt) && rollout.good() != Some(&trial.target) {
            self.change_rollout(now, |rollout| rollout.withdrawn.extend([(trial.target, halt.how)]));
            self.withdrawn_plugins.clone_from(&source.withdrawn_plugins);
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
    pub(super) fn fall_back_to(&mut self, earlier: &Placement, now: Timestamp) {
        let Some(doubted) = self.stable.clone() else { return };
        self.history.retain(|entry| entry.revision != doubted);
        self.tenures.forget(&doubted);
        self.tenures.note(earlier, None, now);
        self.change_rollout(now, |rollout| rollout.doubt_good(earlier, now));
        self.allowed = Some(doubted);
    }
}
