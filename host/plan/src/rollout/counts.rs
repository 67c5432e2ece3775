//! The fleet in numbers and short lists, for people.

use fnsmith_object::ObjectRef;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    effect::Effect,
    fleet::Fleet,
    groups::Group,
    report::{MAX_LISTED, Note},
    verdict::Verdict,
};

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

pub(super) fn is_zero(count: &usize) -> bool {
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
        Some(
            Verdict::Breaks(cause) | Verdict::Denied(cause) | Verdict::Unknown(cause) | Verdict::Unanswered(cause),
        ) => Some(Note::on(function, cause)),
        _ => None,
    });
    notes.take(MAX_LISTED).collect()
}
