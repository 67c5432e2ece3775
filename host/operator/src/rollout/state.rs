//! What is saved of a rollout, and what `fnsmith rollout status` shows.

use std::{collections::BTreeMap, fmt};

use fnsmith_pipeline::{identity::ObjectRef, printable};
use fnsmith_sdk::Cause;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Waves;
use crate::events::clipped;

pub const STATE_LABEL: &str = "fnsmith.dev/rollout";
pub(super) const STATE_KEY: &str = "state.json";
/// Of the state and of a revision's manifest. A new key needs no new format.
pub(super) const FORMAT: u32 = 1;
/// The state must fit a ConfigMap, whatever the size of the fleet.
pub(super) const MAX_NOTES: usize = 100;

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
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
    pub(crate) const ALL: [Self; 7] =
        [Self::Complete, Self::Preflight, Self::Progressing, Self::Paused, Self::Blocked, Self::Halted, Self::Aborted];

    /// It goes no further until somebody acts.
    pub fn is_stuck(self) -> bool {
        matches!(self, Self::Blocked | Self::Halted | Self::Aborted)
    }

    pub(crate) fn name(self) -> &'static str {
        ["complete", "preflight", "progressing", "paused", "blocked", "halted", "aborted"][self as usize]
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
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
    pub(super) fn new(subject: String, cause: &Cause) -> Self {
        Self { subject, reason: cause.reason.clone(), message: clipped(&printable(&cause.message), 1024) }
    }

    pub(super) fn on(function: &ObjectRef, cause: &Cause) -> Self {
        Self::new(format!("{}/{}", function.namespace, function.name), cause)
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
    pub paused: bool,
    /// Preflight does not block the candidate.
    pub promoted: bool,
    pub waves: Waves,
    pub takeover: Waves,
    pub stuck: Vec<Note>,
    /// What new policy rules catch.
    pub denied: Vec<Note>,
    /// The [`fingerprint`](super::fingerprint) of the plugin ConfigMaps that all this is about.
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

    /// As people see a revision's name.
    pub fn short(revision: &str) -> &str {
        revision.get(..12).unwrap_or(revision)
    }
}
