//! How long each placement has been the last good one of a stage. The stages after it go by that.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{effect::Proof, placement::Placement};
use crate::health::times::between;

/// As many as the history has.
const MOST_TENURES: usize = 10;

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(super) struct Tenure {
    placement: Placement,
    /// Since when the stage's Functions have had its children. The start of 1970 if nobody saw that.
    pub(super) since: Timestamp,
    /// `None` while it is the last good one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) until: Option<Timestamp>,
}

impl Tenure {
    pub(super) fn found(placement: &Placement) -> Self {
        Self { placement: placement.clone(), since: Timestamp::UNIX_EPOCH, until: None }
    }

    pub(super) fn length(&self, now: Timestamp) -> Duration {
        between(self.since, self.until.unwrap_or(now))
    }
}

/// The newest comes first.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub(super) struct Tenures(Vec<Tenure>);

impl Tenures {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn get(&self, placement: &Placement) -> Option<&Tenure> {
        self.0.iter().find(|tenure| tenure.placement == *placement)
    }

    /// Notes the last good placement. It has a `proof` if it has only just become that.
    pub(super) fn note(&mut self, good: &Placement, proof: Option<Proof>, now: Timestamp) {
        let present = self.0.first().filter(|tenure| tenure.until.is_none());
        if present.is_some_and(|present| present.placement == *good) {
            return;
        }
        let own_start = match (proof, self.get(good)) {
            // What it has served before counts, so that a revert does not wait.
            (_, Some(earlier)) => now.checked_sub(earlier.length(now)).unwrap_or(now),
            (None | Some(Proof::Found), None) => Timestamp::UNIX_EPOCH,
            (Some(_), None) => now,
        };
        // Children that it does not change have been running already, and a wait would show nothing new.
        let since = match present.map_or(Timestamp::UNIX_EPOCH, |present| present.since) {
            start_of_children if proof == Some(Proof::ChangesNoChild) => own_start.min(start_of_children),
            _ => own_start,
        };
        self.forget(good);
        if let Some(present) = self.0.first_mut() {
            present.until.get_or_insert(now);
        }
        self.0.insert(0, Tenure { placement: good.clone(), since, until: None });
        self.0.truncate(MOST_TENURES);
    }

    pub(super) fn forget(&mut self, placement: &Placement) {
        self.0.retain(|tenure| tenure.placement != *placement);
    }

    /// Since when the last good placement has served.
    pub(super) fn since(&self) -> Timestamp {
        self.0.first().map_or(Timestamp::UNIX_EPOCH, |present| present.since)
    }
}
