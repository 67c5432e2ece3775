//! The saved form of one machine's state. Later releases read it, so no key may change its meaning.

use std::collections::BTreeMap;

use fnsmith_object::ObjectRef;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    placement::{Key, Placement},
    report::{Note, Phase},
    state::{Activity, Halt, Rollout, Trial, Withdrawal},
};

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SavedMachine {
    #[serde(rename = "stage")]
    pub(super) activity: SavedActivity,
    pub(super) good: Option<Placement>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) unproven: Option<Placement>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) trial: Option<SavedTrial>,
    pub(super) moves_since: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) overruled_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum SavedActivity {
    #[default]
    Resting,
    Broken,
    BrokenAndRecalling,
    Checking,
    Blocked,
    Waiting,
    Seeking,
    Canary,
    Waves,
    Soaking,
    Unproven,
    Finishing,
    FinishingAtOnce,
    Returning,
    Joining,
    Halted,
    Aborted,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SavedTrial {
    target: Placement,
    began: Timestamp,
    promoted: bool,
    resumed: bool,
    lost_canaries: u32,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    ahead_of_preflight: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    seeking_since: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    withdrawn_at: Option<Timestamp>,
    /// The canary, or the Function that caused a halt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    function: Option<Key>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(super) message: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) notes: Vec<Note>,
}

impl SavedTrial {
    pub(super) fn of(trial: &Trial) -> Self {
        Self {
            target: trial.target.clone(),
            began: trial.began,
            promoted: trial.is_promoted,
            resumed: trial.is_resumed,
            lost_canaries: trial.lost_canaries,
            ahead_of_preflight: trial.is_ahead_of_preflight,
            seeking_since: None,
            withdrawn_at: None,
            function: None,
            message: String::new(),
            notes: Vec::new(),
        }
    }
}

impl SavedMachine {
    pub(super) fn is_in_preflight(&self) -> bool {
        self.activity == SavedActivity::Checking
    }

    /// Whether the Function is the canary, or has caused a halt.
    pub(super) fn hangs_on(&self, function: &ObjectRef) -> bool {
        self.trial.as_ref().is_some_and(|trial| trial.function.as_deref() == Some(function))
    }

    pub(super) fn of(rollout: &Rollout) -> Self {
        let mut trial = rollout.activity.trial().map(SavedTrial::of);
        match (&rollout.activity, &mut trial) {
            (Activity::Seeking(_, since), Some(trial)) => trial.seeking_since = Some(*since),
            (Activity::Canary(_, canary), Some(trial)) => trial.function = Some(canary.clone()),
            (Activity::Withdrawn(_, halt), Some(trial)) => {
                trial.function.clone_from(&halt.culprit);
                trial.message.clone_from(&halt.message);
                trial.notes.clone_from(&halt.notes);
                trial.withdrawn_at = halt.at;
            }
            _ => {}
        }
        let activity = match &rollout.activity {
            Activity::Resting => SavedActivity::Resting,
            Activity::Broken { recalls_all: false } => SavedActivity::Broken,
            Activity::Broken { recalls_all: true } => SavedActivity::BrokenAndRecalling,
            Activity::Checking(_) => SavedActivity::Checking,
            Activity::Blocked(_) => SavedActivity::Blocked,
            Activity::Waiting(_) => SavedActivity::Waiting,
            Activity::Seeking(..) => SavedActivity::Seeking,
            Activity::Canary(..) => SavedActivity::Canary,
            Activity::Waves(_) => SavedActivity::Waves,
            Activity::Soaking(_) => SavedActivity::Soaking,
            Activity::Unproven(_) => SavedActivity::Unproven,
            Activity::Finishing { at_once: false } => SavedActivity::Finishing,
            Activity::Finishing { at_once: true } => SavedActivity::FinishingAtOnce,
            Activity::Returning => SavedActivity::Returning,
            Activity::Joining => SavedActivity::Joining,
            Activity::Withdrawn(_, Halt { how: Withdrawal::Halted, .. }) => SavedActivity::Halted,
            Activity::Withdrawn(_, Halt { how: Withdrawal::Aborted, .. }) => SavedActivity::Aborted,
        };
        let Rollout { good, unproven, moves_since, overruled_at, .. } = rollout.clone();
        Self { activity, good, unproven, trial, moves_since, overruled_at }
    }

    pub(super) fn restore(&self, is_paused: bool, withdrawn: &BTreeMap<Placement, Phase>) -> Rollout {
        Rollout {
            good: self.good.clone(),
            unproven: self.unproven.clone(),
            activity: self.activity(),
            is_paused,
            withdrawn: withdrawn.iter().map(|(placement, phase)| (placement.clone(), Withdrawal::of(*phase))).collect(),
            moves_since: self.moves_since,
            overruled_at: self.overruled_at,
        }
    }

    fn activity(&self) -> Activity {
        let Some(saved) = self.trial.clone() else {
            return match self.activity {
                SavedActivity::Resting => Activity::Resting,
                SavedActivity::Broken => Activity::Broken { recalls_all: false },
                SavedActivity::BrokenAndRecalling => Activity::Broken { recalls_all: true },
                SavedActivity::Finishing => Activity::Finishing { at_once: false },
                SavedActivity::FinishingAtOnce => Activity::Finishing { at_once: true },
                SavedActivity::Joining => Activity::Joining,
                _ => Activity::Returning,
            };
        };
        let SavedTrial { target, began, lost_canaries, seeking_since, function, message, notes, .. } = saved;
        let trial = Trial {
            target,
            began,
            is_promoted: saved.promoted,
            is_resumed: saved.resumed,
            is_ahead_of_preflight: saved.ahead_of_preflight,
            lost_canaries,
        };
        match (self.activity, function) {
            (SavedActivity::Blocked, _) => Activity::Blocked(trial),
            (SavedActivity::Waiting, _) => Activity::Waiting(trial),
            (SavedActivity::Seeking, _) => Activity::Seeking(trial, seeking_since.unwrap_or(began)),
            (SavedActivity::Canary, Some(canary)) => Activity::Canary(trial, canary),
            (SavedActivity::Waves, _) => Activity::Waves(trial),
            (SavedActivity::Soaking, _) => Activity::Soaking(trial),
            (SavedActivity::Unproven, _) => Activity::Unproven(trial),
            (SavedActivity::Halted, culprit) => Activity::Withdrawn(
                trial,
                Halt { how: Withdrawal::Halted, message, notes, culprit, at: saved.withdrawn_at },
            ),
            (SavedActivity::Aborted, culprit) => Activity::Withdrawn(
                trial,
                Halt { how: Withdrawal::Aborted, message, notes, culprit, at: saved.withdrawn_at },
            ),
            _ => Activity::Checking(trial),
        }
    }
}
