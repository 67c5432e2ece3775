//! What preflight makes of the forecast for one Function.

use fnsmith_object::{Cause, Reason};

use crate::{
    impact::{Impact, PodEffect},
    outcome::Obstacle,
};

pub enum Verdict {
    /// No pod starts or restarts, so it can move at once.
    Harmless,
    /// Pods start or restart, so it moves in a wave.
    NeedsWave,
    /// It works now, and would not.
    Breaks(Cause),
    /// A policy newly catches it.
    Denied(Cause),
    /// It is broken already, suspended, or not ours. It moves when the rollout ends.
    Skipped,
}

impl Verdict {
    pub fn of_impact(impact: &Impact<'_>) -> Self {
        // No wave could tell that this went wrong.
        if impact.loses_workload {
            let message = "its workload would be deleted, scaled to zero or no longer updated by its controller";
            return Self::Breaks(Cause::new(Reason::WorkloadLost, message));
        }
        match impact.pods {
            PodEffect::None => Self::Harmless,
            PodEffect::Starts | PodEffect::Restarts => Self::NeedsWave,
        }
    }

    pub fn of_obstacle(obstacle: Obstacle) -> Self {
        match obstacle {
            Obstacle::OtherOperator(_) | Obstacle::Terminating(_) => Self::Skipped,
            Obstacle::Refused(cause) if cause.reason == Reason::NamespaceTerminating => Self::Skipped,
            Obstacle::UnusableKind(cause) | Obstacle::Conflict(cause) | Obstacle::Refused(cause) => Self::Breaks(cause),
        }
    }

    /// For a Function that fails with the candidate, given how it fares with the revision that it is on.
    pub fn of_failure(cause: Cause, is_denial: bool, today: &Self) -> Self {
        match today {
            Self::Breaks(_) | Self::Skipped => Self::Skipped,
            _ if is_denial => Self::Denied(cause),
            _ => Self::Breaks(cause),
        }
    }
}
