//! The document that is saved of an operator's rollouts, and that `fnsmith rollout status` shows.

mod halts;
mod offer;
mod shards;
mod show;
mod stages;

use std::collections::BTreeMap;

use fnsmith_object::{Object, ObjectRef, sha256};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::{offer::Asking, shards::Sibling, stages::Origins};
use super::{
    counts::{InFlight, Waves, is_zero},
    history::History,
    placement::{Mark, Placement, Role},
    report::{Note, Phase},
    saved_machine::{SavedActivity, SavedMachine, SavedTrial},
    sequence::Sequence,
    sighting::Sighting,
    stages::{StageName, Stages},
    state::{Rollout, Trial},
    tenures::Tenures,
};

pub const STATE_LABEL: &str = "fnsmith.dev/rollout";
/// The label selector that finds the ConfigMaps with a rollout state.
pub const STATE_SELECTOR: &str = "fnsmith.dev/rollout=true";
pub const STATE_KEY: &str = "state.json";
/// On the ConfigMaps that hold the revisions. Its value names the operator, so that each collects only its own.
pub const BLOB_LABEL: &str = "fnsmith.dev/blob";
/// Of the state and of a revision's manifest. A new key needs no new format.
pub const FORMAT: u32 = 1;
/// The one placement of the takeovers' machine: children that fnsmith has written, with nothing left to correct.
pub const TAKEN_OVER: &str = "takeover";

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct State {
    pub format: u32,
    /// Of the revision and the takeover together.
    pub phase: Phase,
    pub message: String,
    /// The last good revision.
    pub stable: Option<Placement>,
    /// What is wanted, if that differs and loads.
    pub candidate: Option<Placement>,
    /// The revisions other than `stable` that some Functions are on.
    pub in_use: Vec<Placement>,
    /// Of the candidate alone; never `Paused`.
    pub candidate_phase: Phase,
    /// The candidate that was halted or aborted, under each name that it has had.
    pub withdrawn: BTreeMap<Placement, Phase>,
    /// The [`fingerprint`] of the plugin ConfigMaps that were halted or aborted. No upgrade changes it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub withdrawn_plugins: String,
    pub paused: bool,
    /// Preflight does not block the candidate.
    pub promoted: bool,
    pub waves: Waves,
    pub takeover: Waves,
    pub stuck: Vec<Note>,
    /// What new policy rules catch.
    pub denied: Vec<Note>,
    /// The [`fingerprint`] of the plugin ConfigMaps that all this is about.
    pub observed: String,
    /// The last command that was carried out.
    pub command: String,

    // The first releases wrote none of the following.
    pub waits_for: String,
    /// The candidate is applied although no Function could prove it.
    pub unproven: bool,
    pub way_back: Waves,
    /// How many children of each kind the last revision to pass preflight deletes.
    pub prunes: BTreeMap<String, usize>,
    /// The operator may not list pods, so it judges by workloads alone.
    pub pods_forbidden: bool,
    pub history: History,
    pub undo: Option<Undo>,
    /// Some Functions have children from no revision that is saved.
    pub unplaced: bool,
    /// The rollouts of looked-up objects that are not at rest. Each is saved apart, and this only shows them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lookups: Vec<LookupRollout>,
    /// How many more there are than are listed.
    #[serde(skip_serializing_if = "is_zero")]
    pub more_lookups: usize,
    /// The stages before `rest`, whose own state this one is.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stages: Vec<StageRollout>,
    /// The last stages that have loaded.
    #[serde(skip_serializing_if = "Stages::is_empty")]
    pub stage_list: Stages,
    /// The [fingerprint](Stages::fingerprint) of their ConfigMap, whether it loads or not.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub stages_observed: String,
    /// Why it does not count.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub stages_fault: String,
    /// A newer placement, which the stages before this one have yet to let through.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub awaited: Option<Placement>,
    /// What they, or a person, have let through.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) allowed: Option<Placement>,
    #[serde(skip_serializing_if = "Sequence::is_empty")]
    pub(super) sequence: Sequence,
    #[serde(skip_serializing_if = "Tenures::is_empty")]
    pub(super) tenures: Tenures,
    pub(super) machine: Option<SavedMachine>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) takeover_machine: Option<SavedMachine>,
}

/// A person has chosen a revision of the history.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Undo {
    pub to: Placement,
    /// It holds while the plugin ConfigMaps have this [`fingerprint`].
    pub plugins: String,
}

/// The rollout in one stage.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct StageRollout {
    pub name: StageName,
    #[serde(flatten)]
    pub state: State,
}

/// The rollout of one looked-up object.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct LookupRollout {
    pub object: ObjectRef,
    #[serde(flatten)]
    pub state: State,
}

impl State {
    pub fn new() -> Self {
        Self { format: FORMAT, ..Self::default() }
    }

    pub fn read(config_map: &Value) -> Result<Self, String> {
        let text = config_map["data"][STATE_KEY].as_str().ok_or(format!("it has no `{STATE_KEY}`"))?;
        match serde_json::from_str::<Self>(text).map_err(|error| error.to_string())? {
            state if state.format == FORMAT => Ok(state),
            state => Err(format!("it has the format {}, and this fnsmith knows {FORMAT}", state.format)),
        }
    }

    /// Whether every Function is on the revision that was made from plugin ConfigMaps with this [`fingerprint`].
    pub fn rests_on(&self, fingerprint: &str) -> bool {
        let rests = |stage: &Self| {
            let has_ended = stage.candidate_phase == Phase::Complete && stage.candidate.is_none();
            has_ended && stage.in_use.is_empty() && stage.undo.is_none() && stage.stable == self.stable
        };
        let is_pinned = self.stage_list.pins().next().is_some();
        self.by_stage().all(|(_, stage)| rests(stage)) && !is_pinned && self.observed == fingerprint
    }

    /// Whether some of this stage's Functions may have children from no revision that is saved.
    pub fn is_in_doubt(&self) -> bool {
        self.unplaced || self.rollout(Timestamp::UNIX_EPOCH).base().is_none()
    }

    /// Whether what was last seen is halted, aborted or undone, and so goes to no Function until somebody acts.
    pub fn is_withdrawn(&self) -> bool {
        self.undo.is_some() || matches!(self.candidate_phase, Phase::Halted | Phase::Aborted)
    }

    /// The state of this stage's machine.
    pub fn rollout(&self, now: Timestamp) -> Rollout {
        let machine = self.machine.clone().unwrap_or_else(|| self.machine_of_first_releases(now));
        machine.restore(self.paused, &self.withdrawn)
    }

    /// They saved no proof, so a candidate that was under way starts again, with the Functions that it has.
    fn machine_of_first_releases(&self, now: Timestamp) -> SavedMachine {
        let activity = match (self.candidate_phase, self.candidate.is_some()) {
            (Phase::Halted, true) => SavedActivity::Halted,
            (Phase::Aborted, true) => SavedActivity::Aborted,
            (_, true) => SavedActivity::Checking,
            (Phase::Blocked, false) => SavedActivity::Broken,
            (_, false) if self.in_use.is_empty() => SavedActivity::Resting,
            (_, false) => SavedActivity::Returning,
        };
        let trial = self.candidate.clone().map(|target| {
            let mut trial = SavedTrial::of(&Trial { is_promoted: self.promoted, ..Trial::new(target, now) });
            trial.message.clone_from(&self.message);
            trial.notes.clone_from(&self.stuck);
            trial
        });
        // Those releases left no marks, so any mark is of a move whose state was lost.
        SavedMachine { activity, good: self.stable.clone(), trial, ..SavedMachine::default() }
    }

    /// The state of the takeovers' machine.
    pub fn takeovers(&self, now: Timestamp) -> Rollout {
        if let Some(machine) = &self.takeover_machine {
            return machine.restore(false, &BTreeMap::new());
        }
        let Some(moves_since) = self.takeover.in_flight.iter().map(InFlight::time).min() else {
            return Rollout::new(now);
        };
        let trial = Some(SavedTrial::of(&Trial::new(Placement::new(TAKEN_OVER), now)));
        let machine = SavedMachine { activity: SavedActivity::Checking, trial, moves_since, ..SavedMachine::default() };
        machine.restore(false, &BTreeMap::new())
    }

    /// Gives the sighting the takeover's mark, where only the saved state still shows the takeover.
    pub fn mark_takeover(&self, function: &ObjectRef, mut sighting: Sighting) -> Sighting {
        let to = Placement::new(TAKEN_OVER);
        // A revision that mends the Function leaves a mark of its own, and a halt must still see it recover.
        if let Some(mark) = sighting.mark.as_mut().filter(|mark| mark.to != to)
            && self.takeover_machine.as_ref().is_some_and(|machine| machine.hangs_on(function))
        {
            *mark = Mark::new(to.clone(), mark.at, mark.generation, Role::Excused);
        }
        // The first releases listed the takeovers in flight, and left no marks on their children.
        let mut listed = self.takeover.in_flight.iter().filter(|_| sighting.mark.is_none());
        if let Some(flight) = listed.find(|flight| flight.function == *function) {
            let generation = sighting.generation;
            sighting.mark = Some(Mark::new(to, flight.time(), generation, Role::Witness));
        }
        sighting
    }

    /// Takes up the fingerprint that the plugin ConfigMaps have now. A change ends an `undo`.
    pub fn observe(&mut self, fingerprint: &str) {
        let sequence = self.sequence.clone();
        self.for_each_stage(|stage| {
            let withdrawn = stage.candidate.as_ref().filter(|id| stage.withdrawn.contains_key(id));
            if let Some(withdrawn) = withdrawn.filter(|_| stage.undo.is_none()) {
                // In a later stage it may come from earlier ConfigMaps.
                let source = sequence.get(withdrawn).map(|asked| &asked.plugins).filter(|source| !source.is_empty());
                stage.withdrawn_plugins.clone_from(source.unwrap_or(&stage.observed));
            }
            stage.observed = fingerprint.into();
            stage.undo.take_if(|undo| undo.plugins != fingerprint);
        });
    }

    /// If `revision` is made from the plugin ConfigMaps that a stage has withdrawn, it counts as withdrawn too.
    /// Another release has other built-ins and so gives them another name, which must not pass for a correction.
    pub fn extend_withdrawal_to(&mut self, revision: &Placement, stage: &str) {
        let Some(source) = self.sequence.get(revision).map(|asked| asked.plugins.clone()) else { return };
        let stage = self.stage_mut(stage);
        let Some(&how) = stage.withdrawn.values().next() else { return };
        // The earlier name stays, for when that release comes back.
        if !source.is_empty() && stage.withdrawn_plugins == source && stage.undo.is_none() {
            stage.withdrawn.insert(revision.clone(), how);
        }
    }
}

/// Tells whether the operator has seen these plugin ConfigMaps, with no need to load them.
pub fn fingerprint(config_maps: &[Value]) -> String {
    let content = |config_map: &Value| {
        let mut parts = vec![config_map["data"].clone(), config_map["binaryData"].clone()];
        // A label that is wrong keeps the plugin from loading, so correcting it is a change.
        parts.extend(config_map.label("fnsmith.dev/plugin").filter(|value| *value != "true").map(Value::from));
        parts
    };
    let contents: BTreeMap<_, _> = config_maps.iter().map(|found| (found.name(), content(found))).collect();
    sha256(&serde_json::to_vec(&contents).unwrap_or_default())
}

#[cfg(test)]
mod tests;
