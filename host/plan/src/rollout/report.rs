//! What a machine tells people: its phase, what is stuck, and what it waits for.

use std::fmt;

use fnsmith_object::{Cause, ObjectRef, clipped, printable};
use serde::{Deserialize, Serialize};

/// No saved list is longer, whatever the size of the fleet.
pub const MAX_LISTED: usize = 100;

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
    /// For the stages before it.
    Waiting,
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
        Self { subject, reason: cause.reason.to_string(), message: Self::text(&cause.message) }
    }

    /// Others' words, made fit to be saved and shown.
    pub fn text(message: &str) -> String {
        clipped(&printable(message), 1024)
    }

    pub(super) fn on(function: &ObjectRef, cause: &Cause) -> Self {
        Self::new(function.qualified_name(), cause)
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}): {}", self.subject, self.reason, self.message)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    /// Never `Paused`.
    pub phase: Phase,
    /// Why it is stuck, and what to do.
    pub message: String,
    /// It reads on from "waits for".
    pub waits_for: String,
    pub stuck: Vec<Note>,
}
