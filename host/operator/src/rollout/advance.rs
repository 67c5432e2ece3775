//! A candidate's way from preflight, through the waves, to being the last good revision.

use std::{
    collections::{HashSet, VecDeque},
    sync::Arc,
};

use fnsmith_object::ObjectRef;
use fnsmith_plan::rollout::{Health, MAX_NOTES, Note, Pace, Phase, Verdict};
use tokio::time::{Instant, sleep};

use super::{
    context::unix_seconds,
    controller::{Controller, RECHECK, TICK},
    placement::Progress,
    preflight::for_each,
    revision::Revision,
};
use crate::queue::Key;

impl Controller {
    pub(super) async fn advance(&mut self) {
        let phase = self.state.candidate_phase;
        let Some(candidate) = self.candidate() else {
            let has_drained = !self.outbox.reset && self.context.queue.is_idle();
            if phase == Phase::Progressing && (has_drained || Instant::now() > self.due) {
                self.state.candidate_phase = Phase::Complete;
            }
            return;
        };
        let Some(pace) = self.context.watches.config.pace else { return self.commit() };
        match phase {
            Phase::Blocked if Instant::now() >= self.due || self.state.promoted => self.recheck(&candidate, pace).await,
            Phase::Preflight | Phase::Progressing if self.queue.is_none() => {
                self.preflight(self.context.watches.functions(), &candidate, pace).await;
            }
            Phase::Progressing => self.step(&candidate, pace).await,
            _ => {}
        }
    }

    /// Tries the blockers again, and the whole fleet only if one of them no longer blocks.
    async fn recheck(&mut self, candidate: &Arc<Revision>, pace: Pace) {
        let Some(verdicts) = self.survey(self.blockers.clone(), candidate).await else { return };
        self.due = Instant::now() + RECHECK;
        let blocking = verdicts.iter().filter(|(_, verdict)| matches!(verdict, Verdict::Breaks(_))).count();
        if blocking < self.blockers.len().max(1) || self.state.promoted {
            self.preflight(self.context.watches.functions(), candidate, pace).await;
        }
    }

    /// `None` if a newer revision or a command came meanwhile.
    async fn survey(&self, mut functions: Vec<Key>, candidate: &Arc<Revision>) -> Option<Vec<(Key, Verdict)>> {
        functions.sort();
        let is_latest =
            || self.context.plugins.borrow().as_ref().is_some_and(|latest| Arc::ptr_eq(latest, &self.latest));
        let outdated = async {
            while is_latest() && self.pending_command().is_none() {
                sleep(TICK).await;
            }
        };
        tokio::select! {
            verdicts = for_each(functions, |key| self.context.preflight.examine(key, candidate)) => Some(verdicts),
            () = outdated => None,
        }
    }

    async fn preflight(&mut self, functions: Vec<Key>, candidate: &Arc<Revision>, pace: Pace) {
        let Some(verdicts) = self.survey(functions, candidate).await else { return };
        let in_flight: HashSet<_> = self.state.waves.in_flight.iter().map(|flight| flight.function.clone()).collect();
        let mut queue = VecDeque::new();
        let mut stuck = Vec::new();
        self.harmless.clear();
        self.blockers.clear();
        self.passed_over.clear();
        for (key, verdict) in verdicts {
            match verdict {
                Verdict::Breaks(cause) if !self.state.promoted => {
                    stuck.push(Note::on(&key, &cause));
                    self.blockers.push(key);
                }
                Verdict::Harmless => self.harmless.push(key),
                Verdict::NeedsWave if in_flight.contains(&*key) => self.harmless.push(key),
                Verdict::NeedsWave if self.is_recovering(&key) => queue.push_front(ObjectRef::clone(&key)),
                Verdict::NeedsWave if self.is_fit(&key) => queue.push_back(ObjectRef::clone(&key)),
                Verdict::NeedsWave => self.passed_over.push(key),
                Verdict::Denied(cause) => self.note_denial(Note::on(&key, &cause)),
                Verdict::Breaks(_) | Verdict::Skipped => {}
            }
        }
        if stuck.is_empty() { self.start_waves(queue, candidate, pace) } else { self.block(stuck) }
    }

    fn note_denial(&mut self, note: Note) {
        if self.state.denied.len() < MAX_NOTES && !self.state.denied.contains(&note) {
            self.state.denied.push(note);
        }
    }

    fn block(&mut self, mut stuck: Vec<Note>) {
        self.recall_in_flight();
        self.state.message = format!(
            "it would break {} of the Functions that work now; correct the plugin, or run `fnsmith rollout promote`",
            stuck.len()
        );
        stuck.truncate(MAX_NOTES);
        self.state.stuck = stuck;
        self.state.candidate_phase = Phase::Blocked;
        self.queue = None;
        self.due = Instant::now() + RECHECK;
    }

    fn start_waves(&mut self, queue: VecDeque<ObjectRef>, candidate: &Arc<Revision>, pace: Pace) {
        let is_new = self.state.candidate_phase != Phase::Progressing;
        for mut flight in std::mem::take(&mut self.state.waves.in_flight) {
            // One that the new revision does not render cannot prove it.
            if !self.harmless.iter().any(|key| **key == flight.function) {
                self.outbox.place(flight.function, &self.stable);
                continue;
            }
            if is_new {
                flight.since = unix_seconds();
            }
            self.outbox.place(flight.function.clone(), candidate);
            self.state.waves.in_flight.push(flight);
        }
        self.state.waves.waiting = queue.len();
        self.state.candidate_phase = Phase::Progressing;
        self.state.clear_trouble();
        self.queue = Some(queue);
        self.due = Instant::now() + pace.deadline;
    }

    /// Whether the Function can show if a revision works.
    fn is_fit(&self, function: &ObjectRef) -> bool {
        match self.context.health(function) {
            Health::Healthy => true,
            Health::Unhealthy => self.is_recovering(function),
            Health::NotApplicable => false,
        }
    }

    fn health_in_flight(&self, function: &ObjectRef) -> Health {
        match self.context.placements.progress(function) {
            Some(Progress::Applied) => self.context.health(function),
            Some(Progress::NotReconciled | Progress::Failed(_)) => self.context.health_while_pending(function),
            None => Health::NotApplicable,
        }
    }

    fn why_overdue(&self, function: &ObjectRef) -> Note {
        match self.context.placements.progress(function) {
            Some(Progress::Failed(cause)) => Note::on(function, &cause),
            _ => Note::on(function, &self.context.explain_unhealthy(function)),
        }
    }

    async fn step(&mut self, candidate: &Arc<Revision>, pace: Pace) {
        if !self.outbox.moves.is_empty() {
            return;
        }
        let mut waves = self.state.waves.clone();
        waves.land(|function| self.health_in_flight(function));
        let overdue = waves.overdue(pace, unix_seconds()).take(MAX_NOTES);
        let overdue: Vec<_> = overdue.map(|function| self.why_overdue(function)).collect();
        if !overdue.is_empty() {
            self.state.waves = waves;
            self.state.stuck = overdue;
            let message = format!(
                "updated Functions were not healthy within {:?}, so all are back on the last good revision; correct the plugin",
                pace.deadline
            );
            return self.withdraw(Phase::Halted, message);
        }
        if let Some(mut queue) = self.queue.take_if(|_| !self.state.paused) {
            let admitted = waves.admit(&mut queue, |function| self.is_fit(function), pace, unix_seconds());
            for function in admitted.into_iter().map(Key::new).chain(self.harmless.drain(..)) {
                self.outbox.place(function, candidate);
            }
            self.queue = Some(queue);
        }
        self.state.waves = waves;
        if self.state.waves.is_over() && !self.state.paused && self.outbox.moves.is_empty() {
            self.finish(candidate, pace).await;
        }
    }

    /// Functions may have been made, or have recovered, since preflight. They get their waves too.
    async fn finish(&mut self, candidate: &Arc<Revision>, pace: Pace) {
        let is_proven = self.state.waves.healthy > 0;
        if is_proven {
            if self.has_caught_up {
                return self.commit();
            }
            self.has_caught_up = true;
        } else if self.expects_a_canary() {
            return;
        }
        let is_behind =
            |key: &Key| self.context.placements.revision_of(key).is_some_and(|placed| placed.id != candidate.id);
        let mut rest = self.context.watches.functions();
        rest.retain(|key| is_behind(key) && self.is_fit(key));
        self.queue = None;
        self.preflight(rest, candidate, pace).await;
        if self.queue.as_ref().is_some_and(VecDeque::is_empty) {
            self.commit();
        }
    }

    /// A fleet that is only restarting, as after a change to a Profile, will soon have a canary.
    fn expects_a_canary(&self) -> bool {
        Instant::now() < self.due
            && !self.passed_over.iter().any(|key| self.is_fit(key))
            && self.passed_over.iter().any(|key| self.context.is_restarting(key))
    }
}
