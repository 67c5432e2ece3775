//! The saved form of one machine's state. Later releases read it, so no key may change its meaning.

use std::collections::BTreeMap;

use fnsmith_object::ObjectRef;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    placement::{Key, Placement},
    report::{Note, Phase},
    state::{Halt, Rollout, Stage, Trial, Withdrawal},
};

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SavedMachine {
    pub(super) stage: SavedStage,
    pub(super) good: Option<Placement>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) unproven: Option<Placement>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) trial: Option<SavedTrial>,
    pub(super) moves_since: Timestamp,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum SavedStage {
    #[default]
    Resting,
    Broken,
    BrokenAndRecalling,
    Checking,
    Blocked,
    Seeking,
    Canary,
    Waves,
    Soaking,
    Unproven,
    Finishing,
    FinishingAtOnce,
    Returning,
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
            function: None,
            message: String::new(),
            notes: Vec::new(),
        }
    }
}

impl SavedMachine {
    pub(super) fn is_in_preflight(&self) -> bool {
        self.stage == SavedStage::Checking
    }

    /// Whether the Function is the canary, or has caused a halt.
    pub(super) fn hangs_on(&self, function: &ObjectRef) -> bool {
        self.trial.as_ref().is_some_and(|trial| trial.function.as_deref() == Some(function))
    }

    pub(super) fn of(rollout: &Rollout) -> Self {
        let mut trial = rollout.stage.trial().map(SavedTrial::of);
        match (&rollout.stage, &mut trial) {
            (Stage::Seeking(_, since), Some(trial)) => trial.seeking_since = Some(*since),
            (Stage::Canary(_, canary), Some(trial)) => trial.function = Some(canary.clone()),
            (Stage::Withdrawn(_, halt), Some(trial)) => {
                trial.function.clone_from(&halt.culprit);
                trial.message.clone_from(&halt.message);
                trial.notes.clone_from(&halt.notes);
            }
            _ => {}
        }
        let stage = match &rollout.stage {
            Stage::Resting => SavedStage::Resting,
            Stage::Broken { recalls_all: false } => SavedStage::Broken,
            Stage::Broken { recalls_all: true } => SavedStage::BrokenAndRecalling,
            Stage::Checking(_) => SavedStage::Checking,
            Stage::Blocked(_) => SavedStage::Blocked,
            Stage::Seeking(..) => SavedStage::Seeking,
            Stage::Canary(..) => SavedStage::Canary,
            Stage::Waves(_) => SavedStage::Waves,
            Stage::Soaking(_) => SavedStage::Soaking,
            Stage::Unproven(_) => SavedStage::Unproven,
            Stage::Finishing { at_once: false } => SavedStage::Finishing,
            Stage::Finishing { at_once: true } => SavedStage::FinishingAtOnce,
            Stage::Returning => SavedStage::Returning,
            Stage::Withdrawn(_, Halt { how: Withdrawal::Halted, .. }) => SavedStage::Halted,
            Stage::Withdrawn(_, Halt { how: Withdrawal::Aborted, .. }) => SavedStage::Aborted,
        };
        let Rollout { good, unproven, moves_since, .. } = rollout.clone();
        Self { stage, good, unproven, trial, moves_since }
    }

    pub(super) fn restore(&self, is_paused: bool, withdrawn: &BTreeMap<Placement, Phase>) -> Rollout {
        let how = |phase: Phase| if phase == Phase::Aborted { Withdrawal::Aborted } else { Withdrawal::Halted };
        Rollout {
            good: self.good.clone(),
            unproven: self.unproven.clone(),
            stage: self.stage(),
            is_paused,
            withdrawn: withdrawn.iter().map(|(placement, phase)| (placement.clone(), how(*phase))).collect(),
            moves_since: self.moves_since,
        }
    }

    fn stage(&self) -> Stage {
        let Some(saved) = self.trial.clone() else {
            return match self.stage {
                SavedStage::Resting => Stage::Resting,
                SavedStage::Broken => Stage::Broken { recalls_all: false },
                SavedStage::BrokenAndRecalling => Stage::Broken { recalls_all: true },
                SavedStage::Finishing => Stage::Finishing { at_once: false },
                SavedStage::FinishingAtOnce => Stage::Finishing { at_once: true },
                _ => Stage::Returning,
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
        match (self.stage, function) {
            (SavedStage::Blocked, _) => Stage::Blocked(trial),
            (SavedStage::Seeking, _) => Stage::Seeking(trial, seeking_since.unwrap_or(began)),
            (SavedStage::Canary, Some(canary)) => Stage::Canary(trial, canary),
            (SavedStage::Waves, _) => Stage::Waves(trial),
            (SavedStage::Soaking, _) => Stage::Soaking(trial),
            (SavedStage::Unproven, _) => Stage::Unproven(trial),
            (SavedStage::Halted, culprit) => {
                Stage::Withdrawn(trial, Halt { how: Withdrawal::Halted, message, notes, culprit })
            }
            (SavedStage::Aborted, culprit) => {
                Stage::Withdrawn(trial, Halt { how: Withdrawal::Aborted, message, notes, culprit })
            }
            _ => Stage::Checking(trial),
        }
    }
}
