//! What preflight makes of the forecast for one Function.

use fnsmith_object::{Cause, ObjectRef, Reason, Treatment};

use crate::{
    impact::Impact,
    outcome::{Obstacle, Outcome},
};

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// No child changes. That holds too for a Function that is refused either way, or not ours.
    Unchanged,
    /// Some child differs from what the last good placement gives. `pruned` has the kind of each that is deleted.
    /// `made` are those that are new, and that it cannot do without.
    Changes { pruned: Vec<String>, made: Vec<ObjectRef> },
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
    /// For when no dry run says how.
    pub fn changes() -> Self {
        Self::Changes { pruned: Vec::new(), made: Vec::new() }
    }

    pub(super) fn made(&self) -> &[ObjectRef] {
        if let Self::Changes { made, .. } = self { made } else { &[] }
    }

    pub fn of_impact(impact: &Impact<'_>) -> Self {
        // No wave could tell that this went wrong.
        if impact.loses_workload {
            let message = "its workload would be deleted, scaled to zero or no longer updated by its controller";
            return Self::Breaks(Cause::new(Reason::WorkloadLost, message));
        }
        let written = impact.previews.iter().map(|preview| preview.step.child);
        let made = written.filter(|child| child.live.is_none() && !Treatment::Optional.applies_to(child.rendered));
        Self::Changes {
            pruned: impact.pruned.iter().map(|child| child.kind.clone()).collect(),
            made: made.map(|child| child.id.clone()).collect(),
        }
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

/// Why a Function cannot have a new `child`, which `maker` makes too.
pub fn shared(child: &ObjectRef, maker: &ObjectRef) -> Cause {
    Cause::new(Reason::ResourceExists, format!("{maker} makes {child} too; two Functions cannot share an object"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_function_that_works_today_has_a_veto() {
        let [invalid, unseen] = [Reason::InvalidFunction, Reason::LookupDenied].map(|reason| Cause::new(reason, ""));
        let (works, broken) = (Verdict::changes(), Verdict::Breaks(invalid.clone()));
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
