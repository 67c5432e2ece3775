//! How trials begin and end: by what is wanted, and by what people ask for.

use super::turn::Turn;
use crate::rollout::{
    effect::Proof,
    facts::{Command, Subject},
    state::{Activity, Halt, Trial, Withdrawal},
};

impl Turn<'_> {
    /// Takes up what is wanted now, whatever was under way.
    pub(super) fn follow_wanted(&mut self) {
        let facts = self.facts;
        let Some(wanted) = &facts.wanted else { return self.stop_for_broken() };
        let placement = &wanted.placement;
        if self.rollout.candidate() == Some(placement) {
            return;
        }
        let trial = Trial::new(placement.clone(), self.now);
        if self.rollout.good.as_ref() == Some(placement) {
            self.return_to_good();
        } else if let Some(&how) = self.rollout.withdrawn.get(placement) {
            self.keep_withdrawn(trial, how);
        } else if let Some(phase) = wanted.withdrawn_elsewhere {
            self.keep_withdrawn(trial, Withdrawal::of(phase));
        } else {
            self.forget_withdrawn();
            self.leave_rest(Activity::Checking(trial));
        }
    }

    fn stop_for_broken(&mut self) {
        let recalls_all = match self.rollout.activity {
            // An unproven placement is on every Function already, and must still be watched.
            Activity::Broken { .. } | Activity::Unproven(_) => return,
            Activity::Withdrawn(..) | Activity::Returning => true,
            _ => false,
        };
        self.leave_rest(Activity::Broken { recalls_all });
    }

    fn leave_rest(&mut self, activity: Activity) {
        // With no good placement, an earlier leader's moves may still be under way.
        if self.rollout.is_resting() && self.rollout.good.is_some() {
            self.rollout.moves_since = self.now;
        }
        self.rollout.activity = activity;
    }

    fn is_retreat(&self) -> bool {
        self.facts.wanted.as_ref().is_some_and(|wanted| wanted.is_retreat)
    }

    fn forget_withdrawn(&mut self) {
        if !self.facts.wanted.as_ref().is_some_and(|wanted| wanted.keeps_halts) {
            self.rollout.withdrawn.clear();
        }
    }

    fn return_to_good(&mut self) {
        if !self.rollout.is_resting() && !self.rollout.activity.is_settling() {
            self.forget_withdrawn();
            self.rollout.unproven = None;
            self.rollout.activity = Activity::Returning;
        }
    }

    fn keep_withdrawn(&mut self, trial: Trial, how: Withdrawal) {
        let halt = match &self.rollout.activity {
            // It has only got another name.
            Activity::Withdrawn(_, halt) => halt.clone(),
            _ => {
                let message = format!(
                    "it was {how} before; correct the {}, or run `fnsmith rollout resume`",
                    self.facts.subject.source()
                );
                Halt { how, message, notes: Vec::new(), culprit: None, at: None }
            }
        };
        self.withdraw(trial, halt);
    }

    pub(super) fn obey(&mut self, command: Command, is_current: bool) {
        let trial = self.rollout.activity.trial().cloned();
        match (command, trial) {
            (Command::Pause, _) => self.rollout.is_paused = true,
            // The end of a change freeze must not send a halted placement out.
            (Command::Resume, _) if self.rollout.is_paused => self.end_pause(),
            (Command::Undo, Some(_)) if self.is_retreat() => self.resume(),
            _ if !is_current => {}
            (Command::Resume, _) => self.resume(),
            (Command::Abort, Some(trial)) => self.abort(trial),
            (Command::Abort, None) => {
                if let Activity::Broken { recalls_all } = &mut self.rollout.activity {
                    *recalls_all = true;
                }
            }
            (Command::Promote, Some(trial)) => {
                self.end_pause();
                match &mut self.rollout.activity {
                    Activity::Checking(_) | Activity::Blocked(_) => {
                        self.rollout.activity =
                            Activity::Checking(Trial { is_promoted: true, began: self.now, ..trial });
                    }
                    // Here it passes over the Functions that preflight has got no answer for.
                    Activity::Soaking(trial) | Activity::Unproven(trial) => trial.is_promoted = true,
                    _ => {}
                }
            }
            (Command::PromoteAll, Some(trial)) => {
                self.end_pause();
                self.rollout.overruled_at = Some(self.now);
                self.commit(trial, Proof::Promoted);
            }
            (Command::PromoteAll, None) => {
                self.end_pause();
                if self.rollout.activity.is_settling() {
                    self.rollout.activity = Activity::Finishing { at_once: true };
                }
            }
            (Command::Promote | Command::Undo, _) => {}
        }
    }

    fn end_pause(&mut self) {
        self.rollout.set_paused(false, self.now);
    }

    fn resume(&mut self) {
        match &self.rollout.activity {
            Activity::Withdrawn(trial, _) => {
                let trial = Trial { is_resumed: true, ..Trial::new(trial.target.clone(), self.now) };
                self.rollout.withdrawn.remove(&trial.target);
                self.rollout.overruled_at = Some(self.now);
                self.forget_withdrawn();
                self.rollout.activity = Activity::Checking(trial);
                // The Functions that failed could not go back, so they are passed over.
                if self.rollout.base().is_none() {
                    self.rollout.moves_since = self.now;
                }
            }
            activity if activity.is_settling() && self.is_held_up() => self.rollout.moves_since = self.now,
            _ => {}
        }
    }

    fn abort(&mut self, trial: Trial) {
        let (fate, source) = (self.fate_of_moved(), self.facts.subject.source());
        let message =
            format!("it was aborted, {fate}; correct or revert the {source}, or run `fnsmith rollout resume`");
        self.withdraw(
            trial,
            Halt { how: Withdrawal::Aborted, message, notes: Vec::new(), culprit: None, at: Some(self.now) },
        );
    }

    pub(super) fn fate_of_moved(&self) -> &'static str {
        if self.facts.subject == Subject::Lookup {
            "so every Function goes back to the last good version, though no restart for a reload is undone"
        } else if self.rollout.good.is_some() {
            "so every Function goes back to the last good revision"
        } else {
            "so no further Function is updated; there is no revision to go back to"
        }
    }

    pub(super) fn withdraw(&mut self, trial: Trial, halt: Halt) {
        self.rollout.unproven = None;
        self.rollout.withdrawn.insert(trial.target.clone(), halt.how);
        self.leave_rest(Activity::Withdrawn(trial, halt));
    }

    /// Makes the trial's target the last good placement.
    pub(super) fn commit(&mut self, trial: Trial, proof: Proof) {
        // Those that were woken on an unproven placement are in no wave, so nobody is to wait for them now.
        if matches!(self.rollout.activity, Activity::Unproven(_)) {
            self.rollout.moves_since = self.now;
        }
        let at_once = matches!(proof, Proof::Promoted | Proof::Unstaged);
        self.rollout.activity =
            if self.is_retreat() && !at_once { Activity::Returning } else { Activity::Finishing { at_once } };
        self.rollout.withdrawn.remove(&trial.target);
        self.rollout.good = Some(trial.target);
        self.rollout.unproven = None;
        self.proof = Some(proof);
    }
}
