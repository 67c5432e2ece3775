//! Lets takeovers through the gate in waves.

use std::{collections::VecDeque, time::Instant};

use fnsmith_object::ObjectRef;
use fnsmith_plan::rollout::{Health, MAX_NOTES, Note, Pace, Phase, TakeoverStage, Waves};

use super::{
    context::{Context, unix_seconds},
    controller::Controller,
};

impl Controller {
    pub(super) fn pace_takeovers(&mut self) {
        let Some(pace) = self.context.watches.config.pace else {
            self.state.takeover = Waves::default();
            return;
        };
        // While a revision's waves use the budget, takeovers wait.
        let is_open = !self.state.paused && self.state.candidate_phase != Phase::Progressing;
        step(&self.context, &mut self.state.takeover, pace, is_open);
        if self.state.candidate_phase == Phase::Complete {
            self.note_overdue_takeovers(pace);
        }
    }

    fn note_overdue_takeovers(&mut self, pace: Pace) {
        let state = &mut self.state;
        let overdue = state.takeover.overdue(pace, unix_seconds()).take(MAX_NOTES);
        state.stuck = overdue.map(|function| Note::on(function, &self.context.explain_unhealthy(function))).collect();
        state.message.clear();
        if !state.stuck.is_empty() {
            state.message = format!(
                "Functions that were taken over or corrected were not healthy within {:?}; correct them, or go on with `fnsmith rollout resume`",
                pace.deadline
            );
        }
    }
}

fn step(context: &Context, waves: &mut Waves, pace: Pace, is_open: bool) {
    let takeovers = &context.takeovers;
    let was_over = waves.is_over();
    waves.land(|function| health(context, function));
    takeovers.gate().forget_finished(|function| waves.is_in_flight(function));

    let mut waiters = takeovers.gate().waiters();
    waiters.retain(|waiter| !waves.is_in_flight(&waiter.function));
    let (healthy, others): (Vec<_>, Vec<_>) = waiters.into_iter().partition(|waiter| waiter.was_healthy);
    let mut queue: VecDeque<_> = healthy.into_iter().map(|waiter| waiter.function).collect();
    // A new takeover starts with one canary again.
    if was_over && !queue.is_empty() {
        waves.healthy = 0;
    }
    if is_open {
        waves.admit(&mut queue, |_| true, pace, unix_seconds());
    }
    waves.waiting = queue.len();

    // Those that were not healthy prove nothing, so they go last, once no healthy one is likely to come.
    let all_have_come = || context.queue.is_idle() || takeovers.gate().is_quiet(Instant::now());
    if is_open && waves.is_over() && all_have_come() {
        for waiter in others {
            takeovers.start(&waiter.function);
        }
    } else {
        waves.waiting += others.len();
    }
}

fn health(context: &Context, function: &ObjectRef) -> Health {
    let stage = context.takeovers.gate().stage(function);
    match stage {
        Some(TakeoverStage::Applied) => context.health(function),
        Some(TakeoverStage::Failed) => Health::NotApplicable,
        Some(TakeoverStage::NotReconciled) | None => context.health_while_pending(function),
    }
}
