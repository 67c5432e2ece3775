//! What a machine tells people: its phase, its counts, and what it waits for.

use std::fmt;

use fnsmith_object::{Cause, ObjectRef, clipped, printable};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{fleet::Fleet, groups::Group, machine::Effect, verdict::Verdict};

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

/// A Function that was updated, and has not yet been seen healthy.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct InFlight {
    pub function: ObjectRef,
    /// In seconds since 1970.
    pub since: u64,
}

impl InFlight {
    pub(super) fn time(&self) -> Timestamp {
        i64::try_from(self.since).ok().and_then(|second| Timestamp::from_second(second).ok()).unwrap_or_default()
    }
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Waves {
    /// Updated, and seen healthy since.
    pub healthy: usize,
    pub in_flight: Vec<InFlight>,
    /// How many more are in flight than are listed.
    #[serde(skip_serializing_if = "is_zero")]
    pub more_in_flight: usize,
    pub waiting: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Waves {
    /// As they are once `effects` are carried out.
    pub(super) fn of(fleet: &Fleet, effects: &[Effect]) -> Self {
        let flying =
            fleet.members(&[Group::Flying]).filter_map(|(key, member)| Some((key, member.flight.as_ref()?.since)));
        let failed = fleet.members(&[Group::Failed]).filter(|(_, member)| member.has_landed());
        let starting = || {
            effects.iter().filter_map(|effect| match effect {
                Effect::Move(key, mark) if mark.role.is_paced() => Some((key, mark.at)),
                _ => None,
            })
        };
        let listed = flying.chain(starting()).take(MAX_LISTED).map(|(function, since)| InFlight {
            function: ObjectRef::clone(function),
            since: since.as_second().unsigned_abs(),
        });
        Self {
            healthy: fleet.landings.saturating_sub(failed.count()),
            in_flight: listed.collect(),
            more_in_flight: (fleet.count(&[Group::Flying]) + starting().count()).saturating_sub(MAX_LISTED),
            waiting: fleet.waiting().saturating_sub(starting().count()),
        }
    }

    pub fn flying(&self) -> usize {
        self.in_flight.len() + self.more_in_flight
    }

    pub fn total(&self) -> usize {
        self.healthy + self.flying() + self.waiting
    }

    /// What is left of them when they have ended.
    pub(super) fn ended(&self) -> Self {
        Self { healthy: self.healthy, ..Self::default() }
    }
}

/// The causes of the verdicts in one group.
pub(super) fn notes_on(fleet: &Fleet, group: Group) -> Vec<Note> {
    let groups = [group];
    let notes = fleet.members(&groups).filter_map(|(function, member)| match &member.verdict {
        Some(Verdict::Breaks(cause) | Verdict::Denied(cause) | Verdict::Unknown(cause)) => {
            Some(Note::on(function, cause))
        }
        _ => None,
    });
    notes.take(MAX_LISTED).collect()
}
