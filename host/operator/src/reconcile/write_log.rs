//! One line in the log for each write to a child.

use std::fmt::Display;

use fnsmith_plan::{Motive, rollout::Placement};

use crate::queue::Key;

/// What all writes of one reconcile have in common.
#[derive(Clone, Copy)]
pub(crate) struct WriteLog<'a> {
    pub(crate) function: &'a Key,
    /// `None` if the plugins do not all load.
    pub(crate) revision: Option<&'a Placement>,
    pub(crate) motive: Motive,
}

impl WriteLog<'_> {
    pub(crate) fn record(self, verb: &str, object: impl Display) {
        let (namespace, function) = (&self.function.namespace, &self.function.name);
        let revision = self.revision.map(ToString::to_string).unwrap_or_default();
        let cause: &str = self.motive.into();
        tracing::info!(namespace, function, revision, cause, "{verb} {object}");
    }
}
