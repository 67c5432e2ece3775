//! The annotations with which a plugin says how a child other than a workload is to be treated.

use serde_json::Value;

use crate::{accessors::Object, workload::Workload};

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Treatment {
    /// It is left out if its kind is not served, or its name is another's.
    Optional,
    /// It is written first, also while the Function waits for a Secret.
    Prerequisite,
    /// It has no owner reference, and is never pruned.
    Keep,
}

impl Treatment {
    pub const ALL: [Self; 3] = [Self::Optional, Self::Prerequisite, Self::Keep];

    pub fn annotation(self) -> &'static str {
        match self {
            Self::Optional => "fnsmith.dev/optional",
            Self::Prerequisite => "fnsmith.dev/prerequisite",
            Self::Keep => "fnsmith.dev/keep",
        }
    }

    pub fn applies_to(self, child: &Value) -> bool {
        child.annotation(self.annotation()) == Some("true") && Workload::of(child).is_none()
    }

    /// For each of these annotations that `child` has to no effect: its key, the cause and the remedy.
    pub fn misuses(child: &Value) -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
        Self::ALL.into_iter().filter_map(|treatment| {
            let key = treatment.annotation();
            match child.annotation(key)? {
                "false" => None,
                "true" if treatment.applies_to(child) => None,
                "true" => Some((key, "it is not for workloads", "remove it")),
                _ => Some((key, "its value is unknown", "write \"true\"")),
            }
        })
    }
}
