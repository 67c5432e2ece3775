//! How a reconcile can end.

use std::time::{Duration, Instant};

use fnsmith_object::{Cause, Reason};

use crate::backoff::{Backoff, Failure};

/// How often to see whether another operator in our namespace has stopped.
const OTHER_OPERATOR_RETRY: Duration = Duration::from_secs(10);

/// How a reconcile left the children.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Applied,
    Failed(Cause),
    Waiting(Cause),
    Suspended(Cause),
    /// The same, and they lack a change to the Function's spec.
    SuspendedWithChanges(Cause),
    /// They have drifted, and that is only reported.
    Drifted(Cause),
    /// Another fnsmith has the Function, and writes its status.
    OtherOperator(Cause),
    /// There is nothing to say: the Function or its namespace is going away.
    Gone,
}

impl Outcome {
    /// Why the children do not have what was rendered. Drift that is only reported does not count.
    pub fn why_not_applied(&self) -> Option<&Cause> {
        match self {
            Self::Applied | Self::Drifted(_) | Self::Gone => None,
            Self::Failed(cause)
            | Self::Waiting(cause)
            | Self::Suspended(cause)
            | Self::SuspendedWithChanges(cause)
            | Self::OtherOperator(cause) => Some(cause),
        }
    }

    /// Whether a plugin or the API server has refused what was to be written.
    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Failed(cause) if cause.reason != Reason::RivalController)
    }

    /// Whether the children are those of the Function's spec, so that their pods say how it is doing.
    pub fn leaves_it_to_pods(&self) -> bool {
        matches!(self, Self::Applied | Self::Drifted(_) | Self::Suspended(_))
    }
}

/// Why a Function's children cannot be brought to what was rendered.
#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle {
    /// A child's kind is not served, may not be watched, or is cluster-scoped.
    UnusableKind(Cause),
    /// A child's name is taken by an object that is not the Function's.
    Conflict(Cause),
    /// Another fnsmith manages the Function, its status included.
    OtherOperator(Cause),
    /// A child is being deleted.
    Terminating(Cause),
    /// The API server refused a write, or its dry run.
    Refused(Cause),
}

impl Obstacle {
    pub fn into_cause(self) -> Cause {
        match self {
            Self::UnusableKind(cause)
            | Self::Conflict(cause)
            | Self::OtherOperator(cause)
            | Self::Terminating(cause)
            | Self::Refused(cause) => cause,
        }
    }

    /// Deleting a Function frees or deletes its children first, so they may show it before the Function does.
    pub fn looks_like_deletion(&self) -> bool {
        matches!(self, Self::Conflict(_) | Self::Terminating(_))
    }

    /// How a reconcile that meets this ends.
    pub fn into_outcome(self) -> Outcome {
        match self {
            Self::Terminating(cause) => Outcome::Waiting(cause),
            Self::OtherOperator(cause) => Outcome::OtherOperator(cause),
            Self::Refused(cause) if cause.reason == Reason::NamespaceTerminating => Outcome::Gone,
            Self::UnusableKind(cause) | Self::Conflict(cause) | Self::Refused(cause) => Outcome::Failed(cause),
        }
    }

    /// The same, and it asks for a retry where no watch would bring one.
    pub fn retry(self, backoff: &mut Backoff, now: Instant) -> Outcome {
        match &self {
            Self::Conflict(_) | Self::Terminating(_) => {}
            Self::OtherOperator(_) => backoff.retry_in(OTHER_OPERATOR_RETRY),
            Self::UnusableKind(_) => backoff.fail(Failure::Mendable, now),
            Self::Refused(cause) => match cause.reason {
                Reason::NamespaceTerminating => {}
                Reason::Forbidden | Reason::QuotaExceeded => backoff.fail(Failure::Mendable, now),
                _ => backoff.fail(Failure::Refused, now),
            },
        }
        self.into_outcome()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::start;

    fn longest_retry(reason: Reason) -> Option<u64> {
        let mut backoff = Backoff::default();
        let delays = (0..20).map(|_| {
            Obstacle::Refused(Cause::new(reason.clone(), "")).retry(&mut backoff, start());
            backoff.take_retry().map(|delay| delay.as_secs())
        });
        delays.max().flatten()
    }

    #[test]
    fn quota_and_rights_are_tried_again_sooner_than_other_refusals() {
        assert_eq!(longest_retry(Reason::QuotaExceeded), Some(15));
        assert_eq!(longest_retry(Reason::Forbidden), Some(15));
        assert_eq!(longest_retry(Reason::Rejected), Some(60));
        assert_eq!(longest_retry(Reason::NamespaceTerminating), None);
    }
}
