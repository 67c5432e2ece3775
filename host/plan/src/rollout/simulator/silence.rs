//! A time in which the API server gives preflight no answer for the first Function.

use fnsmith_object::{Cause, Reason};

use super::{Second, seconds};
use crate::{
    rollout::{Effect, Fleet, Step, Verdict, groups::Group},
    server::LASTING,
};

#[derive(Clone, Copy, Debug)]
pub(super) struct Silence {
    pub(super) from: Second,
    pub(super) until: Second,
    /// Every revision but the first would break the Function, which only the server's answer shows.
    pub(super) hides_harm: bool,
}

impl Silence {
    /// What a leader that started at `started` makes of a check that would otherwise give `verdict`.
    pub(super) fn answer(self, verdict: Verdict, fleet: &Fleet, started: Second, now: Second) -> Option<Verdict> {
        if !matches!(verdict, Verdict::Changes { .. }) {
            return Some(verdict);
        }
        if (self.from..self.until).contains(&now) {
            let has_lasted = now - started.max(self.from) >= seconds(LASTING);
            return (has_lasted && fleet.has_checked_change())
                .then(|| Verdict::Unanswered(Cause::new(Reason::Retrying, "")));
        }
        Some(if self.hides_harm { Verdict::Breaks(Cause::new(Reason::WorkloadLost, "")) } else { verdict })
    }
}

/// Once a veto has come, no further Function gets the goal.
pub(super) fn check_veto(fleet: &Fleet, step: &Step) -> Result<(), String> {
    let spreads = |effect: &&Effect| matches!(effect, Effect::Move(_, mark) if mark.to == fleet.aim().goal);
    match step.effects.iter().find(spreads) {
        Some(effect) if fleet.count(&[Group::Vetoing]) > 0 => Err(format!("{effect:?} went against a veto")),
        _ => Ok(()),
    }
}
