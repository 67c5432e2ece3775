//! Where a rollout stands. Nothing here grows with the fleet.

mod amend;

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{
    placement::{Key, Mark, Placement, Role},
    report::{Note, Phase},
    sighting::Sighting,
};

/// The state of one machine.
#[derive(Clone, Debug, PartialEq)]
pub struct Rollout {
    /// The last placement that was proved, and so the way back.
    pub(super) good: Option<Placement>,
    /// A placement that the Functions have although nothing could prove it.
    pub(super) unproven: Option<Placement>,
    pub(super) activity: Activity,
    pub(super) is_paused: bool,
    /// What was halted or aborted, so that it stays so if a plugin fails to load in between.
    pub(super) withdrawn: BTreeMap<Placement, Withdrawal>,
    /// Moves before this time are over, whatever their marks say.
    pub(super) moves_since: Timestamp,
    /// When a person last let a halted placement go on. An earlier halt in another shard no longer counts.
    pub(super) overruled_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Activity {
    /// Every Function is on the last good placement.
    Resting,
    /// What is wanted does not load. Functions that are well on another placement stay there, unless all are recalled.
    Broken {
        recalls_all: bool,
    },
    /// Preflight.
    Checking(Trial),
    Blocked(Trial),
    /// It has passed preflight, and the stages before this one have yet to let it through.
    Waiting(Trial),
    /// It waits for a Function that can be the canary.
    Seeking(Trial, Timestamp),
    Canary(Trial, Key),
    Waves(Trial),
    /// The last wave has landed, and all are watched for one more soak.
    Soaking(Trial),
    /// No Function had pods, so all have the target, and the first to start pods decides.
    Unproven(Trial),
    /// The Functions that could prove nothing follow to the placement that has just become the last good one.
    Finishing {
        at_once: bool,
    },
    /// The last good placement is wanted again.
    Returning,
    /// Functions that have come from another stage or shard follow to the last good placement.
    Joining,
    /// The Functions go back, or stay as they are if there is no way back.
    Withdrawn(Trial, Halt),
}

/// A placement that is not yet the last good one.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Trial {
    pub(super) target: Placement,
    pub(super) began: Timestamp,
    /// A person has said that preflight is not to block it.
    pub(super) is_promoted: bool,
    /// A person has said to try it again after a halt.
    pub(super) is_resumed: bool,
    /// It has gone ahead of a Function that preflight got no answer for, so a veto may still come.
    pub(super) is_ahead_of_preflight: bool,
    /// How many canaries were idled, edited or deleted before they had proved anything.
    pub(super) lost_canaries: u32,
}

impl Trial {
    pub(super) fn new(target: Placement, now: Timestamp) -> Self {
        Self {
            target,
            began: now,
            is_promoted: false,
            is_resumed: false,
            is_ahead_of_preflight: false,
            lost_canaries: 0,
        }
    }
}

#[derive(Clone, Copy, Debug, Eq, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Withdrawal {
    Halted,
    Aborted,
}

impl Withdrawal {
    pub(super) fn of(phase: Phase) -> Self {
        if phase == Phase::Aborted { Self::Aborted } else { Self::Halted }
    }

    pub(super) fn phase(self) -> Phase {
        if self == Self::Aborted { Phase::Aborted } else { Phase::Halted }
    }
}

/// Why a trial was withdrawn. It is kept, since the way back removes the pods that show it.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Halt {
    pub(super) how: Withdrawal,
    pub(super) message: String,
    pub(super) notes: Vec<Note>,
    /// The first Function that failed.
    pub(super) culprit: Option<Key>,
    /// `None` if that is not known.
    pub(super) at: Option<Timestamp>,
}

impl Halt {
    /// The same halt, as the other shards or stages tell it.
    pub(super) fn heard_from(self, place: &str) -> Self {
        const START: &str = "in the ";
        let is_passed_on = self.message.starts_with(START);
        let message = if is_passed_on { self.message } else { format!("{START}{place}, {}", self.message) };
        Self { message, culprit: None, ..self }
    }
}

/// Where the Functions are going. The facts about them are sorted by it.
#[derive(Clone, Debug, PartialEq)]
pub struct Aim {
    pub goal: Placement,
    /// What a Function's children are compared with, to see if the goal changes them.
    pub good: Option<Placement>,
    /// Where a Function goes when it must leave a placement that is not the goal.
    pub(super) base: Option<Placement>,
    /// When the trial began, if the goal is not yet the last good placement.
    pub(super) trial_began: Option<Timestamp>,
    /// The goal has halted with no way back, so only a Function's recovery or a person can end that.
    pub(super) is_withdrawn: bool,
    pub(super) moves_since: Timestamp,
}

impl Aim {
    /// For a Function that may have stayed on the goal since a trial that was withdrawn. What its pods did then is
    /// no evidence in this one.
    pub fn without_earlier_trial(&self, mut sighting: Sighting) -> Sighting {
        sighting.mark.take_if(|mark| mark.to == self.goal && self.trial_began.is_some_and(|began| mark.at < began));
        sighting
    }

    /// Whether `placement` is not the last good one, and serves new Functions all the same.
    pub(super) fn is_unproven(&self, placement: Option<&Placement>) -> bool {
        self.base.as_ref() == placement && self.base != self.good
    }
}

impl Rollout {
    /// One that knows of no good placement, and heeds the moves since `moves_since`.
    pub fn new(moves_since: Timestamp) -> Self {
        Self {
            good: None,
            unproven: None,
            activity: Activity::Resting,
            is_paused: false,
            withdrawn: BTreeMap::new(),
            moves_since,
            overruled_at: None,
        }
    }

    pub fn good(&self) -> Option<&Placement> {
        self.good.as_ref()
    }

    /// What serves the Functions that no trial has reached, and those that are made meanwhile.
    pub fn base(&self) -> Option<&Placement> {
        self.unproven.as_ref().or(self.good.as_ref())
    }

    pub fn is_resting(&self) -> bool {
        self.activity == Activity::Resting
    }

    /// Whether all that a new Function could be given is a placement that was withdrawn.
    pub fn holds_new_functions(&self) -> bool {
        self.base().is_none() && matches!(self.activity, Activity::Withdrawn(..))
    }

    pub fn is_promoted(&self) -> bool {
        self.activity.trial().is_some_and(|trial| trial.is_promoted)
    }

    /// Whether the Function's mark shows a move to the goal that is not over yet.
    pub fn has_moved(&self, sighting: &Sighting) -> bool {
        let goal = self.candidate().or(self.base());
        sighting.mark.as_ref().is_some_and(|mark| Some(&mark.to) == goal && mark.at >= self.moves_since)
    }

    /// Where a Function with this mark may have been moved since. A move that changes no child leaves no mark,
    /// as when a placement supersedes one that gave the Function the same children.
    pub fn unmarked_move(&self, function: &Key, mark: Option<&Mark>) -> Option<&Placement> {
        let mark = mark.filter(|mark| mark.at >= self.moves_since);
        let was_on_trial = mark.is_some_and(|mark| mark.role == Role::Witness && Some(&mark.to) != self.good());
        match &self.activity {
            Activity::Canary(trial, canary) if canary == function => Some(&trial.target),
            Activity::Waves(trial) | Activity::Soaking(trial) if was_on_trial => Some(&trial.target),
            _ => None,
        }
    }

    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    /// Whether it only takes Functions off a placement. That is safe even if it cannot be saved.
    pub fn is_retreating(&self) -> bool {
        matches!(self.activity, Activity::Withdrawn(..) | Activity::Returning | Activity::Broken { .. })
    }

    /// Whether it was halted or aborted, and nothing else is wanted yet.
    pub fn is_withdrawn(&self) -> bool {
        matches!(self.activity, Activity::Withdrawn(..))
    }

    /// Whether it brings Functions to the last good placement that no preflight has asked.
    pub fn is_joining(&self) -> bool {
        self.activity == Activity::Joining
    }

    /// The Function whose failure has halted it.
    pub fn culprit(&self) -> Option<&Key> {
        if let Activity::Withdrawn(_, halt) = &self.activity { halt.culprit.as_ref() } else { None }
    }

    pub fn canary(&self) -> Option<&Key> {
        if let Activity::Canary(_, canary) = &self.activity { Some(canary) } else { None }
    }

    /// Whether its canary or its waves are using the budget.
    pub fn is_spreading(&self) -> bool {
        matches!(self.activity, Activity::Canary(..) | Activity::Waves(_) | Activity::Soaking(_))
    }

    /// What is on trial, or was withdrawn.
    pub fn candidate(&self) -> Option<&Placement> {
        self.activity.trial().map(|trial| &trial.target)
    }

    /// `None` if there is nowhere to go.
    pub fn aim(&self) -> Option<Aim> {
        let base = self.base();
        let trial = match &self.activity {
            Activity::Resting => return None,
            Activity::Withdrawn(..) if base.is_some() => None,
            activity => activity.trial(),
        };
        Some(Aim {
            goal: trial.map(|trial| &trial.target).or(base)?.clone(),
            good: self.good.clone(),
            base: base.cloned(),
            trial_began: trial.map(|trial| trial.began),
            is_withdrawn: trial.is_some() && matches!(self.activity, Activity::Withdrawn(..)),
            moves_since: self.moves_since,
        })
    }
}

impl Activity {
    /// Whether it only brings Functions to the last good placement, and then rests.
    pub(super) fn is_settling(&self) -> bool {
        matches!(self, Self::Finishing { .. } | Self::Returning | Self::Joining)
    }

    /// The trial, if it has been let through preflight or is in it.
    pub(super) fn running_trial(&mut self) -> Option<&mut Trial> {
        match self {
            Self::Checking(trial)
            | Self::Seeking(trial, _)
            | Self::Canary(trial, _)
            | Self::Waves(trial)
            | Self::Soaking(trial)
            | Self::Unproven(trial) => Some(trial),
            _ => None,
        }
    }

    pub(super) fn trial(&self) -> Option<&Trial> {
        match self {
            Self::Resting | Self::Broken { .. } | Self::Finishing { .. } | Self::Returning | Self::Joining => None,
            Self::Checking(trial)
            | Self::Blocked(trial)
            | Self::Waiting(trial)
            | Self::Seeking(trial, _)
            | Self::Canary(trial, _)
            | Self::Waves(trial)
            | Self::Soaking(trial)
            | Self::Unproven(trial)
            | Self::Withdrawn(trial, _) => Some(trial),
        }
    }
}
