//! What a step brings about.

use serde::{Deserialize, Serialize};

use super::{
    placement::{Key, Mark},
    pod_record::PodName,
};

/// What must be done once the new state is saved.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Move(Key, Mark),
    /// A pod of this Function holds its StatefulSet up.
    DeletePod(Key, PodName),
}

/// Why a placement has become the last good one.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Proof {
    Soaked,
    ChangesNoChild,
    /// It had been good before, and no Function could be its canary.
    Trusted,
    Promoted,
    /// Staging is off.
    Unstaged,
    /// It was in use when the history began.
    Found,
}
