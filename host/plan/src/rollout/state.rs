//! What is saved of a rollout, and what `fnsmith rollout status` shows.

use std::{collections::BTreeMap, fmt};

use fnsmith_object::{Cause, Object, ObjectRef, clipped, printable, sha256};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::waves::Waves;

pub const STATE_LABEL: &str = "fnsmith.dev/rollout";
/// The label selector that finds the ConfigMaps with a rollout state.
pub const STATE_SELECTOR: &str = "fnsmith.dev/rollout=true";
pub const STATE_KEY: &str = "state.json";
/// Of the state and of a revision's manifest. A new key needs no new format.
pub const FORMAT: u32 = 1;
/// The state must fit a ConfigMap, whatever the size of the fleet.
pub const MAX_NOTES: usize = 100;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    Deserialize,
    Eq,
    PartialEq,
    Serialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Phase {
    #[default]
    Complete,
    Preflight,
    Progressing,
    Paused,
    Blocked,
    Halted,
    Aborted,
}

impl Phase {
    /// It goes no further until somebody acts.
    pub fn is_stuck(self) -> bool {
        matches!(self, Self::Blocked | Self::Halted | Self::Aborted)
    }
}

/// Why one Function or plugin stands in the way.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Note {
    /// `NAMESPACE/NAME` of a Function, or a plugin's name.
    pub subject: String,
    pub reason: String,
    pub message: String,
}

impl Note {
    pub fn new(subject: String, cause: &Cause) -> Self {
        Self { subject, reason: cause.reason.to_string(), message: clipped(&printable(&cause.message), 1024) }
    }

    pub fn on(function: &ObjectRef, cause: &Cause) -> Self {
        Self::new(function.qualified_name(), cause)
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}): {}", self.subject, self.reason, self.message)
    }
}

/// Revisions are named by the SHA-256 of their manifest.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct State {
    pub format: u32,
    /// Of the revision and the takeover together.
    pub phase: Phase,
    pub message: String,
    /// The last good revision.
    pub stable: Option<String>,
    /// What the plugin ConfigMaps ask for, if that differs and loads.
    pub candidate: Option<String>,
    /// The revisions other than `stable` that some Functions are on.
    pub in_use: Vec<String>,
    /// Of the candidate alone; never `Paused`.
    pub candidate_phase: Phase,
    /// The candidate that was halted or aborted, so that it stays so if a plugin fails to load in between.
    pub withdrawn: BTreeMap<String, Phase>,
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
}

impl State {
    pub fn read(config_map: &Value) -> Result<Self, String> {
        let text = config_map["data"][STATE_KEY].as_str().ok_or(format!("it has no `{STATE_KEY}`"))?;
        match serde_json::from_str::<Self>(text).map_err(|error| error.to_string())? {
            state if state.format == FORMAT => Ok(state),
            state => Err(format!("it has the format {}, and this fnsmith knows {FORMAT}", state.format)),
        }
    }

    /// The phase of the revision and the takeover together.
    pub fn overall_phase(&self) -> Phase {
        match self.candidate_phase {
            Phase::Complete if self.takeover.is_over() => Phase::Complete,
            Phase::Complete if !self.stuck.is_empty() => Phase::Halted,
            Phase::Progressing if self.candidate.is_none() => Phase::Progressing,
            Phase::Complete | Phase::Progressing if self.paused => Phase::Paused,
            Phase::Complete => Phase::Progressing,
            phase => phase,
        }
    }

    /// Takes up the fingerprint that the plugin ConfigMaps have now.
    pub fn observe(&mut self, fingerprint: &str) {
        if matches!(self.candidate_phase, Phase::Halted | Phase::Aborted) {
            self.withdrawn_plugins.clone_from(&self.observed);
        }
        self.observed = fingerprint.into();
    }

    /// Records that the candidate is halted or aborted.
    pub fn withdraw(&mut self, phase: Phase) {
        self.candidate_phase = phase;
        self.withdrawn = self.candidate.iter().map(|id| (id.clone(), phase)).collect();
        self.withdrawn_plugins.clone_from(&self.observed);
    }

    /// If the plugin ConfigMaps are the withdrawn ones, `revision` counts as withdrawn too. Another release has
    /// other built-ins and so gives them another name, which must not pass for a correction.
    pub fn extend_withdrawal_to(&mut self, revision: &str) {
        let Some(&phase) = self.withdrawn.values().next() else { return };
        if self.withdrawn_plugins != self.observed {
            return;
        }
        // The earlier name stays, for when that release comes back.
        self.withdrawn.insert(revision.into(), phase);
        if self.candidate_phase == phase {
            self.candidate = Some(revision.into());
        }
    }

    pub fn forget_withdrawal(&mut self) {
        self.withdrawn.clear();
        self.withdrawn_plugins.clear();
    }

    /// Forgets what is known of the candidate's progress.
    pub fn clear_progress(&mut self) {
        self.waves = Waves::default();
        self.clear_trouble();
    }

    pub fn clear_trouble(&mut self) {
        self.stuck.clear();
        self.message.clear();
    }

    /// As people see a revision's name.
    pub fn short(revision: &str) -> &str {
        revision.get(..12).unwrap_or(revision)
    }
}

/// Tells whether the operator has seen these plugin ConfigMaps, with no need to load them.
pub fn fingerprint(config_maps: &[Value]) -> String {
    let contents: BTreeMap<_, _> =
        config_maps.iter().map(|found| (found.name(), [&found["data"], &found["binaryData"]])).collect();
    sha256(&serde_json::to_vec(&contents).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::{Phase, State};

    /// As the first release saved it, without `withdrawn_plugins`.
    fn halted() -> State {
        State {
            candidate: Some("old".into()),
            candidate_phase: Phase::Halted,
            withdrawn: [("old".into(), Phase::Halted)].into(),
            observed: "plugins".into(),
            ..State::default()
        }
    }

    fn withdrawn(state: &State) -> Vec<&str> {
        state.withdrawn.keys().map(String::as_str).collect()
    }

    #[test]
    fn the_same_plugins_stay_halted_under_another_name_and_corrected_ones_do_not() {
        for (fingerprint, candidate, expected) in
            [("plugins", "new", &["new", "old"][..]), ("corrected", "old", &["old"])]
        {
            let mut state = halted();
            state.observe(fingerprint);
            state.extend_withdrawal_to("new");
            assert_eq!(state.candidate.as_deref(), Some(candidate));
            assert_eq!(withdrawn(&state), expected);
        }
    }

    #[test]
    fn they_stay_halted_if_a_plugin_fails_to_load_in_between() {
        let mut state = halted();
        state.observe("plugins and a broken one");
        state.candidate = None;
        state.candidate_phase = Phase::Blocked;
        state.observe("plugins");
        state.extend_withdrawal_to("new");
        assert_eq!(withdrawn(&state), ["new", "old"]);
    }

    /// With another fingerprint, an upgrade would take halted plugins for corrected ones.
    #[test]
    fn the_fingerprint_is_that_of_format_1() {
        let config_maps = [
            serde_json::json!({"metadata": {"name": "b"}, "data": {"z": "1", "a": "2"}}),
            serde_json::json!({"metadata": {"name": "a"}, "binaryData": {"m": "AA=="}}),
        ];
        assert_eq!(
            super::fingerprint(&config_maps),
            "f3768119afe15c083ee058d5ce7a3d50a24a0c1e8d13ebf0eccfbc3733a9b3f4"
        );
    }
}
