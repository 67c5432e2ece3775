//! The Functions for which preflight has got no answer from the API server.

use std::{collections::HashMap, time::Instant};

use fnsmith_cluster::ApiError;
use fnsmith_object::{Cause, LocalHash};
use fnsmith_plan::server::Outage;

use crate::queue::Key;

#[derive(Default)]
pub(super) struct Unanswered(HashMap<Key, (Outage, ApiError)>);

/// Preflight is paced by the rollout, so no edit ends its waits.
fn any_content() -> LocalHash {
    LocalHash::of(())
}

impl Unanswered {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn must_wait(&self, function: &Key) -> bool {
        self.0.get(function).is_some_and(|(outage, _)| outage.wait(any_content(), Instant::now()).is_some())
    }

    pub(super) fn last_error(&self, function: &Key) -> Option<&ApiError> {
        self.0.get(function).map(|(_, error)| error)
    }

    pub(super) fn last_try(&self, function: &Key) -> Option<Instant> {
        self.0.get(function).map(|(outage, _)| outage.last_try())
    }

    /// Gives a cause once the trouble has lasted.
    pub(super) fn lasting(&self, function: &Key) -> Option<Cause> {
        self.0.get(function)?.0.cause()
    }

    pub(super) fn failed(&mut self, function: Key, error: ApiError, started: Instant) {
        let earlier = self.0.remove(&function).map(|(outage, _)| outage);
        self.0.insert(function, (Outage::after(earlier, error.as_try(any_content(), started)), error));
    }

    pub(super) fn answered(&mut self, function: &Key) {
        self.0.remove(function);
    }
}
