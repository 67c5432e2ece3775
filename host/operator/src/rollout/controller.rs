//! The leader's loop, and a candidate's way from preflight to being the last good revision.

use std::{
    collections::{HashSet, VecDeque},
    sync::Arc,
    time::{Duration, SystemTime},
};

use fnsmith_pipeline::identity::ObjectRef;
use fnsmith_sdk::Cause;
use tokio::time::{Instant, sleep};

use super::{
    Note, Pace, Phase, Revision, State, Waves, health,
    preflight::{self, Verdict},
    publish::Outbox,
    state::MAX_NOTES,
    waves::Health,
};
use crate::{ApiError, operator::Operator, plugins::Latest, queue::Key};

/// How often health is looked at, in the caches, while Functions are in flight.
const TICK: Duration = Duration::from_millis(200);
const RETRY: Duration = Duration::from_secs(1);
/// How often the Functions that block a revision are tried again.
const RECHECK: Duration = Duration::from_secs(15);

pub(crate) struct Controller {
    pub(super) operator: Arc<Operator>,
    pub(super) latest: Arc<Latest>,
    pub(super) state: State,
    pub(super) stable: Arc<Revision>,
    pub(super) outbox: Outbox,
    /// Those that restart, and wait for a place. `None` until preflight has passed.
    pub(super) queue: Option<VecDeque<ObjectRef>>,
    /// Those that move as soon as the rollout is not paused.
    pub(super) harmless: Vec<Key>,
    /// Healthy before a revision that did not hold, so fit to prove the next while they recover.
    pub(super) recovering: HashSet<ObjectRef>,
    pub(super) blockers: Vec<Key>,
    /// When the blockers are tried again, or the wait for the last Functions ends.
    pub(super) due: Instant,
}

pub(super) fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

impl Controller {
    /// Never returns.
    pub(crate) async fn run(operator: Arc<Operator>) {
        let mut changes = operator.plugins.latest.subscribe();
        let mut controller = loop {
            let latest = changes.borrow_and_update().clone();
            match async { Some(Self::recover(operator.clone(), latest?).await) }.await {
                Some(Ok(controller)) => break controller,
                Some(Err(error)) => tracing::warn!(%error, "the saved rollout cannot be read yet"),
                None => {}
            }
            sleep(RETRY).await;
        };
        loop {
            if let Some(latest) = changes.borrow_and_update().clone() {
                controller.latest = latest;
            }
            let wait = match controller.turn().await {
                Ok(()) => controller.idle_time(),
                Err(error) => {
                    tracing::warn!(%error, "the rollout cannot be saved, and waits");
                    RETRY
                }
            };
            tokio::select! {
                _ = changes.changed() => {}
                () = operator.rollout_changed.notified() => sleep(TICK / 4).await,
                () = sleep(wait) => {}
            }
        }
    }

    async fn turn(&mut self) -> Result<(), ApiError> {
        self.follow_latest();
        self.obey();
        if self.state.candidate_phase == Phase::Preflight {
            self.publish().await?;
        }
        self.advance().await;
        self.pace_takeovers();
        self.publish().await
    }

    fn idle_time(&self) -> Duration {
        match self.state.candidate_phase {
            Phase::Preflight | Phase::Progressing => TICK,
            _ if self.operator.takeovers.is_under_way() => TICK,
            Phase::Blocked => RECHECK,
            _ => Duration::from_secs(3600),
        }
    }

    pub(super) fn candidate(&self) -> Option<Arc<Revision>> {
        Some(self.latest.revision.clone())
            .filter(|revision| revision.id.is_some() && revision.id == self.state.candidate)
    }

    /// Takes up what the plugin ConfigMaps say now, whatever was under way.
    fn follow_latest(&mut self) {
        let (latest, state) = (self.latest.clone(), &mut self.state);
        state.observed.clone_from(&latest.fingerprint);
        match &latest.revision.id {
            None => {
                if state.candidate.is_some() || state.candidate_phase != Phase::Blocked {
                    self.recall_in_flight();
                    self.begin(None, Phase::Blocked);
                }
                // With no good revision to stay on, a broken step refuses the Functions that it matches.
                if self.stable.id.is_none() && !Arc::ptr_eq(&self.stable, &latest.revision) {
                    (self.stable, self.outbox.reset) = (latest.revision.clone(), true);
                }
                let note = |fault: &fnsmith_pipeline::Fault| {
                    Note::new(fault.plugin.clone(), &Cause::new("PluginInvalid", fault.to_string()))
                };
                self.state.stuck = latest.faults.iter().take(MAX_NOTES).map(note).collect();
                self.state.message = "a plugin does not load; correct or delete its ConfigMap".into();
            }
            id if *id == self.stable.id => {
                if state.candidate.is_some() || state.candidate_phase == Phase::Blocked {
                    self.outbox.reset |= !state.in_use.is_empty();
                    self.begin(None, Phase::Complete);
                }
            }
            id if *id == state.candidate => {}
            _ if self.stable.id.is_none() || self.operator.config.pace.is_none() => self.commit(),
            id => {
                // Those that are stuck already try the new one first, so that no further Function is put at risk.
                let in_flight = std::mem::take(&mut state.waves.in_flight);
                self.begin(id.clone(), Phase::Preflight);
                self.state.waves.in_flight = in_flight;
            }
        }
    }

    pub(super) fn begin(&mut self, candidate: Option<String>, phase: Phase) {
        let state = &mut self.state;
        self.recovering.extend(state.waves.in_flight.iter().map(|flight| flight.function.clone()));
        (state.candidate, state.candidate_phase, state.promoted) = (candidate, phase, false);
        (state.waves, state.stuck, state.denied, state.message) = Default::default();
        (self.queue, self.harmless, self.blockers) = Default::default();
    }

    /// Sends those back that have not become healthy. The others stay, as going back would restart them for nothing.
    fn recall_in_flight(&mut self) {
        for flight in std::mem::take(&mut self.state.waves.in_flight) {
            self.recovering.insert(flight.function.clone());
            self.outbox.moves.push((flight.function.into(), self.stable.clone()));
        }
    }

    /// Sends every Function back to the last good revision.
    pub(super) fn withdraw(&mut self, phase: Phase, message: String) {
        self.recall_in_flight();
        (self.state.candidate_phase, self.state.message) = (phase, message);
        (self.queue, self.harmless, self.outbox.reset) = (None, Vec::new(), true);
    }

    /// Makes the latest revision the last good one, which moves all that have not moved yet.
    pub(super) fn commit(&mut self) {
        if self.state.candidate.is_none() {
            self.begin(None, Phase::Progressing);
        }
        self.outbox.changed = self.latest.revision.changed_since(&self.stable).into_iter().map(String::from).collect();
        (self.stable, self.outbox.reset) = (self.latest.revision.clone(), true);
        let state = &mut self.state;
        (state.candidate, state.candidate_phase, state.promoted) = (None, Phase::Progressing, false);
        (state.waves.in_flight, state.waves.waiting, state.stuck, state.message) = Default::default();
        (self.queue, self.harmless, self.recovering) = Default::default();
        self.due = Instant::now() + Duration::from_secs(60);
    }

    async fn advance(&mut self) {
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
        (self.harmless, self.blockers) = Default::default();
        for (key, verdict) in verdicts {
            match verdict {
                Verdict::Breaks(cause) if !self.state.promoted => {
                    stuck.push(Note::on(&key, &cause));
                    self.blockers.push(key);
                }
                Verdict::Harmless | Verdict::Restarts if in_flight.contains(&*key) => self.harmless.push(key),
                Verdict::Harmless => self.harmless.push(key),
                Verdict::Restarts if self.recovering.contains(&*key) => queue.push_front(ObjectRef::clone(&key)),
                Verdict::Restarts if self.is_fit(&key) => queue.push_back(ObjectRef::clone(&key)),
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
        (self.state.candidate_phase, self.queue) = (Phase::Progressing, Some(queue));
        (self.state.stuck, self.state.message) = Default::default();
    }

    fn is_fit(&self, function: &ObjectRef) -> bool {
        match health::of(&self.operator, function) {
            Health::Unhealthy => self.recovering.contains(function),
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
