//! A candidate's way from preflight, through the waves, to being the last good revision.

use std::{
    collections::{HashSet, VecDeque},
    sync::Arc,
};

use fnsmith_pipeline::identity::ObjectRef;
use tokio::time::{Instant, sleep};

use super::{
    Controller, Note, Pace, Phase, Revision, Waves,
    controller::{RECHECK, TICK, now},
    health,
    preflight::{self, Verdict},
    state::MAX_NOTES,
    waves::Health,
};
use crate::queue::Key;

impl Controller {
    pub(super) async fn advance(&mut self) {
        let (phase, pace) = (self.state.candidate_phase, self.operator.config.pace);
        let Some(candidate) = self.candidate() else {
            let has_drained = !self.outbox.reset && self.operator.queue.is_idle();
            if phase == Phase::Progressing && (has_drained || Instant::now() > self.due) {
                self.state.candidate_phase = Phase::Complete;
            }
            return;
        };
        let Some(pace) = pace else { return self.commit() };
        match phase {
            Phase::Blocked if Instant::now() >= self.due || self.state.promoted => {
                let Some(verdicts) = self.survey(self.blockers.clone(), &candidate).await else { return };
                self.due = Instant::now() + RECHECK;
                let blocking = verdicts.iter().filter(|(_, verdict)| matches!(verdict, Verdict::Breaks(_))).count();
                if blocking < self.blockers.len().max(1) || self.state.promoted {
                    self.preflight(self.operator.functions(), &candidate).await;
                }
            }
            Phase::Preflight | Phase::Progressing if self.queue.is_none() => {
                self.preflight(self.operator.functions(), &candidate).await
            }
            Phase::Progressing => self.step(&candidate, pace).await,
            _ => {}
        }
    }

    /// `None` if a newer revision or a command came meanwhile.
    async fn survey(&self, mut functions: Vec<Key>, candidate: &Arc<Revision>) -> Option<Vec<(Key, Verdict)>> {
        functions.sort();
        let operator = &self.operator;
        let is_outdated = async {
            let is_latest =
                || operator.plugins.latest.borrow().as_ref().is_some_and(|latest| Arc::ptr_eq(latest, &self.latest));
            while is_latest() && self.pending_command().is_none() {
                sleep(TICK).await;
            }
        };
        tokio::select! {
            verdicts = preflight::for_each(functions, |key| preflight::examine(operator, key, candidate)) => Some(verdicts),
            () = is_outdated => None,
        }
    }

    async fn preflight(&mut self, functions: Vec<Key>, candidate: &Arc<Revision>) {
        let Some(verdicts) = self.survey(functions, candidate).await else { return };
        let (mut queue, mut stuck, mut denied) = (VecDeque::new(), Vec::new(), self.state.denied.clone());
        let in_flight: HashSet<_> = self.state.waves.in_flight.iter().map(|flight| flight.function.clone()).collect();
        (self.harmless, self.blockers, self.passed_over) = Default::default();
        for (key, verdict) in verdicts {
            match verdict {
                Verdict::Breaks(cause) if !self.state.promoted => {
                    stuck.push(Note::on(&key, &cause));
                    self.blockers.push(key);
                }
                Verdict::Harmless | Verdict::Restarts if in_flight.contains(&*key) => self.harmless.push(key),
                Verdict::Harmless => self.harmless.push(key),
                Verdict::Restarts if self.is_recovering(&key) => queue.push_front(ObjectRef::clone(&key)),
                Verdict::Restarts if self.is_fit(&key) => queue.push_back(ObjectRef::clone(&key)),
                Verdict::Restarts => self.passed_over.push(key),
                Verdict::Denied(cause) if denied.len() < MAX_NOTES => {
                    denied.extend(Some(Note::on(&key, &cause)).filter(|note| !self.state.denied.contains(note)))
                }
                _ => {}
            }
        }
        self.state.denied = denied;
        if !stuck.is_empty() {
            self.recall_in_flight();
            self.state.message = format!(
                "it would break {} of the Functions that work now; correct the plugin, or run `fnsmith rollout promote`",
                stuck.len()
            );
            stuck.truncate(MAX_NOTES);
            (self.state.candidate_phase, self.state.stuck, self.queue) = (Phase::Blocked, stuck, None);
            self.due = Instant::now() + RECHECK;
            return;
        }
        let is_new = self.state.candidate_phase != Phase::Progressing;
        let Waves { in_flight, waiting, .. } = &mut self.state.waves;
        // One that the new revision does not render cannot prove it.
        in_flight.retain_mut(|flight| {
            flight.since = if is_new { now() } else { flight.since };
            let moves = self.harmless.iter().any(|key| **key == flight.function);
            self.outbox
                .moves
                .push((flight.function.clone().into(), if moves { candidate } else { &self.stable }.clone()));
            moves
        });
        *waiting = queue.len();
        self.due = Instant::now() + self.operator.config.pace.map(|pace| pace.deadline).unwrap_or_default();
        (self.state.candidate_phase, self.queue) = (Phase::Progressing, Some(queue));
        (self.state.stuck, self.state.message) = Default::default();
    }

    fn is_fit(&self, function: &ObjectRef) -> bool {
        match health::of(&self.operator, function) {
            Health::Unhealthy => self.is_recovering(function),
            health => health == Health::Healthy,
        }
    }

    async fn step(&mut self, candidate: &Arc<Revision>, pace: Pace) {
        let operator = self.operator.clone();
        if !self.outbox.moves.is_empty() {
            return;
        }
        let mut waves = self.state.waves.clone();
        waves.land(|function| match operator.placements.result(function) {
            Some(Some(Ok(()))) => health::of(&operator, function),
            Some(_) if health::is_active(&operator, function) => Health::Unhealthy,
            _ => Health::Moot,
        });
        let explain = |function: &ObjectRef| {
            let failure = operator.placements.result(function).flatten().and_then(Result::err);
            Note::on(function, &failure.unwrap_or_else(|| health::explain(&operator, function)))
        };
        let overdue: Vec<_> = waves.overdue(pace, now()).take(MAX_NOTES).map(explain).collect();
        if !overdue.is_empty() {
            (self.state.waves, self.state.stuck) = (waves, overdue);
            let message = format!(
                "updated Functions were not healthy within {:?}, so all are back on the last good revision; correct the plugin",
                pace.deadline
            );
            return self.withdraw(Phase::Halted, message);
        }
        if let Some(mut queue) = self.queue.take_if(|_| !self.state.paused) {
            let admitted = waves.admit(&mut queue, |function| self.is_fit(function), pace, now());
            let moving = admitted.into_iter().map(Key::new).chain(self.harmless.drain(..));
            self.outbox.moves.extend(moving.map(|key| (key, candidate.clone())));
            self.queue = Some(queue);
        }
        self.state.waves = waves;
        if self.state.waves.is_over() && !self.state.paused && self.outbox.moves.is_empty() {
            self.finish(candidate).await;
        }
    }

    /// Functions may have been made, or have recovered, since preflight. They get their waves too.
    async fn finish(&mut self, candidate: &Arc<Revision>) {
        let is_proven = self.state.waves.healthy > 0;
        if is_proven && std::mem::replace(&mut self.has_caught_up, true) {
            return self.commit();
        }
        // A fleet that is only restarting, as after a change to a Profile, will soon have a canary.
        let is_restarting = |key: &Key| health::is_restarting(&self.operator, key);
        if !is_proven
            && Instant::now() < self.due
            && !self.passed_over.iter().any(|key| self.is_fit(key))
            && self.passed_over.iter().any(is_restarting)
        {
            return;
        }
        let mut rest = self.operator.functions();
        rest.retain(|key| {
            self.operator.placements.revision_of(key).is_some_and(|placed| placed.id != candidate.id)
                && self.is_fit(key)
        });
        self.queue = None;
        self.preflight(rest, candidate).await;
        if self.queue.as_ref().is_some_and(VecDeque::is_empty) {
            self.commit();
        }
    }
}
