//! Brings the machines' facts up to date: what the caches show, verdicts, and pods.
//!
//! A look at a whole fleet takes long, and no reconcile could start meanwhile. So each loop over it gives way.

use fnsmith_cluster::ApiError;
use fnsmith_plan::rollout::{Delivery, Fleet, Placement, Rollout, State, TAKEN_OVER, Verdict, to_check};
use jiff::Timestamp;
use tokio::task::coop::consume_budget;

use super::{
    context::Context,
    controller::Controller,
    machine::{Machine, read_pods},
    machines::Seen,
    placement::News,
    preflight::Basis,
};
use crate::queue::Key;

impl Controller {
    /// An error leaves some question open, and the machine waits for its answer.
    pub(super) async fn gather(&mut self) -> Result<(), ApiError> {
        self.takeovers.fleet.iter_mut().for_each(|fleet| fleet.set_sighted_since(self.sighted_since));
        let mut news = self.context.placements.take_news();
        if std::mem::take(&mut self.looks_at_all) {
            for function in self.context.watches.functions() {
                news.entry(function).or_default();
            }
        }
        self.context.answers.touch(news.keys());
        self.follow_takeovers(&news).await;
        self.follow_revisions(news).await;
        let context = &self.context;
        let checked = self.revisions.ask(context, |id| self.loaded.get(id).cloned().map(Basis::Revision)).await;
        let inherited = |key: &Key| context.takeovers.inherited(key).or_else(|| context.view(key));
        checked.and(read_pods(context, &mut self.takeovers, inherited).await)
    }

    async fn follow_revisions(&mut self, mut news: News) {
        let context = &self.context;
        if self.revisions.take_aim(context, &self.state, self.sighted_since) {
            for function in context.watches.functions() {
                news.entry(function).or_default();
            }
        }
        for (function, delivery) in news {
            consume_budget().await;
            let found = context.placements.assignment_of(&function).zip(context.view(&function));
            match found {
                Some((assignment, view)) => {
                    let seen = Seen { stage: &assignment.stage, on: assignment.placement(), sighting: view.sighting };
                    self.revisions.see(&mut self.state, &function, delivery, seen);
                }
                // The watch may have failed since the turn began.
                None if !context.watches.knows_functions(&function) => context.placements.touch(&function),
                None => self.revisions.forget(&function),
            }
        }
    }

    /// This machine's Functions are those at the gate, and those that it has let through.
    async fn follow_takeovers(&mut self, changed: &News) {
        let context = &self.context;
        let mut news = context.takeovers.take_news();
        if self.takeovers.take_aim(context) {
            let marked =
                if std::mem::take(&mut self.recalls_takeovers) { context.watches.functions() } else { Vec::new() };
            for function in context.takeovers.functions().into_iter().chain(marked) {
                news.entry(function).or_default();
            }
        }
        let Machine { rollout, fleet: Some(fleet) } = &mut self.takeovers else { return };
        for function in changed.keys().filter(|function| fleet.has(function)) {
            news.entry(function.clone()).or_default();
        }
        for (function, delivery) in news {
            consume_budget().await;
            follow_takeover(context, rollout, fleet, &function, delivery, &self.state);
        }
        for function in to_check(rollout, fleet, usize::MAX, Timestamp::now()) {
            fleet.checked(&function, Verdict::changes(), Timestamp::now());
        }
    }
}

fn follow_takeover(
    context: &Context,
    rollout: &Rollout,
    fleet: &mut Fleet,
    function: &Key,
    delivery: Option<Delivery>,
    saved: &State,
) {
    let (taken_over, now) = (Placement::new(TAKEN_OVER), Timestamp::now());
    let is_waiting = context.takeovers.is_waiting(function);
    // One whose write was refused asks again, and holds nothing up meanwhile.
    let has_left = delivery.as_ref().is_some_and(|delivery| *delivery != Delivery::Written);
    if has_left || is_waiting == fleet.is_on(function, &taken_over) {
        fleet.forget(function);
    }
    if let Some(delivery) = delivery {
        fleet.delivered(function, &taken_over, delivery, now);
    }
    let Some(view) = context.takeovers.inherited(function).or_else(|| context.view(function)) else {
        return fleet.forget(function);
    };
    let sighting = saved.mark_takeover(function, view.sighting);
    if is_waiting || fleet.has(function) {
        fleet.see(function, None, sighting, now);
    } else if rollout.has_moved(&sighting) {
        fleet.see(function, Some(&taken_over), sighting, now);
    }
}
