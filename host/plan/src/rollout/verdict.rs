//! What preflight makes of the forecast for one Function.

use fnsmith_object::{Cause, Reason};

use crate::{
    impact::Impact,
    outcome::{Obstacle, Outcome},
};

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// No child changes. That holds too for a Function that is refused either way, or not ours.
    Unchanged,
    /// Some child differs from what the last good placement gives. `pruned` has the kind of each that is deleted.
    Changes { pruned: Vec<String> },
    /// It gets the children of the last good placement back, which proves nothing.
    Reverts,
    /// It works now, and would not.
    Breaks(Cause),
    /// A policy newly catches it.
    Denied(Cause),
    /// It is refused either way, for a cause that says nothing about the plugins and may pass.
    Unknown(Cause),
    /// The server keeps failing at its dry run. The others go ahead, and it keeps its veto.
    Unanswered(Cause),
}

impl Verdict {
    pub fn of_impact(impact: &Impact<'_>) -> Self {
        // No wave could tell that this went wrong.
        if impact.loses_workload {
            let message = "its workload would be deleted, scaled to zero or no longer updated by its controller";
            return Self::Breaks(Cause::new(Reason::WorkloadLost, message));
        }
        Self::Changes { pruned: impact.pruned.iter().map(|child| child.kind.clone()).collect() }
    }

    pub fn of_obstacle(obstacle: Obstacle) -> Self {
        match obstacle.into_outcome() {
            Outcome::Failed(cause) => Self::Breaks(cause),
            Outcome::Waiting(cause) => Self::Unknown(cause),
            _ => Self::Unchanged,
        }
    }

    /// For a Function that fails with the goal, given how it fares with the placement that it is on.
    pub fn of_failure(cause: Cause, is_denial: bool, today: &Self) -> Self {
        let may_pass = matches!(cause.reason, Reason::LookupDenied | Reason::Forbidden);
        match today {
            Self::Breaks(_) | Self::Unknown(_) if may_pass => Self::Unknown(cause),
            Self::Breaks(_) | Self::Unknown(_) => Self::Unchanged,
            _ if is_denial => Self::Denied(cause),
            _ => Self::Breaks(cause),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_function_that_works_today_has_a_veto() {
        let [invalid, unseen] = [Reason::InvalidFunction, Reason::LookupDenied].map(|reason| Cause::new(reason, ""));
        let (works, broken) = (Verdict::Changes { pruned: Vec::new() }, Verdict::Breaks(invalid.clone()));
        for (cause, is_denial, today, expected) in [
            (&invalid, false, &works, Verdict::Breaks(invalid.clone())),
            (&invalid, true, &works, Verdict::Denied(invalid.clone())),
            (&invalid, false, &broken, Verdict::Unchanged),
            (&unseen, false, &broken, Verdict::Unknown(unseen.clone())),
        ] {
            assert_eq!(Verdict::of_failure(cause.clone(), is_denial, today), expected);
        }
    }
}
