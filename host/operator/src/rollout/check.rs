//! Gets the verdicts that the machine asks for, a batch in each turn.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use fnsmith_cluster::ApiError;
use fnsmith_plan::rollout::{Fleet, Rollout, Verdict, to_ask_again, to_check};
use futures::{StreamExt, stream};
use jiff::Timestamp;

use super::{
    context::{AT_ONCE, Context},
    machine::Machine,
    preflight::Comparison,
    rechecks::{Examined, Rechecks, examine},
    unanswered::Unanswered,
};
use crate::queue::Key;

/// Between two batches the machine takes a step, so that it hears of commands, edits and failures.
const CHECKS_IN_A_TURN: usize = 200;
/// On a slow server a batch is cut short after this time.
const CHECKING_TIME: Duration = Duration::from_secs(2);

/// The checks of one machine.
#[derive(Default)]
pub(super) struct Checker {
    unanswered: Unanswered,
    rechecks: Rechecks,
    /// The last batch has left some for the next.
    pub(super) has_more: bool,
}

impl Checker {
    pub(super) async fn check(
        &mut self,
        context: &Arc<Context>,
        machine: &mut Machine,
        comparison: Option<Comparison>,
    ) -> Result<(), ApiError> {
        let Machine { rollout, fleet: Some(fleet) } = machine else {
            *self = Self::default();
            return Ok(());
        };
        let Some(comparison) = comparison.filter(|_| context.watches.config.pace.is_some()) else { return Ok(()) };
        let (aim, unanswered) = (fleet.aim(), &mut self.unanswered);

        let due = due_checks(rollout, fleet, unanswered);
        let end_of_turn = Instant::now() + CHECKING_TIME;
        let due = stream::iter(due.into_iter().take(CHECKS_IN_A_TURN).take_while(|_| Instant::now() < end_of_turn));
        let checks = due.map(|function| examine(context, function, &comparison));
        let mut examined: Vec<_> = checks.buffer_unordered(AT_ONCE).collect().await;
        examined.extend(self.rechecks.take_ended(context, aim));
        for one in examined {
            record(one, fleet, unanswered);
        }
        let result = set_aside(rollout, fleet, unanswered);
        self.rechecks.start(context, &comparison, due_rechecks(fleet, unanswered));
        self.has_more = !due_checks(rollout, fleet, unanswered).is_empty();
        result
    }
}

fn record(Examined { function, started, verdict }: Examined, fleet: &mut Fleet, unanswered: &mut Unanswered) {
    let verdict = match verdict {
        Ok(verdict) => {
            unanswered.answered(&function);
            verdict
        }
        Err(error) => {
            unanswered.failed(function.clone(), error, started);
            passed_over(&function, fleet, unanswered)
        }
    };
    if let Some(verdict) = verdict {
        fleet.checked(&function, verdict, Timestamp::now());
    }
}

/// Those that wait after a failure are left out, so that they keep no other Function from its turn.
fn due_checks(rollout: &Rollout, fleet: &Fleet, unanswered: &Unanswered) -> Vec<Key> {
    let mut due = to_check(rollout, fleet, CHECKS_IN_A_TURN + unanswered.len(), Timestamp::now());
    due.retain(|function| !unanswered.must_wait(function) && passed_over(function, fleet, unanswered).is_none());
    due
}

/// The one that has waited longest comes first, so that those whose requests hang keep no other from its turn.
fn due_rechecks(fleet: &Fleet, unanswered: &Unanswered) -> Vec<Key> {
    let mut due: Vec<_> = to_ask_again(fleet).filter(|function| !unanswered.must_wait(function)).cloned().collect();
    due.sort_by_key(|function| unanswered.last_try(function));
    due
}

/// One tenant's broken webhook must not hold up the fleet, so the others go ahead of a Function whose trouble
/// lasts. That takes one of them to try the revision on.
fn passed_over(function: &Key, fleet: &Fleet, unanswered: &Unanswered) -> Option<Verdict> {
    unanswered.lasting(function).filter(|_| fleet.has_checked_change()).map(Verdict::Unanswered)
}

/// The error is that of a Function which is still waited for.
fn set_aside(rollout: &Rollout, fleet: &mut Fleet, unanswered: &Unanswered) -> Result<(), ApiError> {
    let mut result = Ok(());
    for function in to_check(rollout, fleet, unanswered.len(), Timestamp::now()) {
        if let Some(verdict) = passed_over(&function, fleet, unanswered) {
            fleet.checked(&function, verdict, Timestamp::now());
        } else if let Some(error) = unanswered.last_error(&function) {
            result = result.and(Err(error.clone()));
        }
    }
    result
}
