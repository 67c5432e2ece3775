//! The leader's loop, and how a rollout begins and ends.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
    time::{Duration, SystemTime},
};

use fnsmith_pipeline::identity::ObjectRef;
use fnsmith_sdk::Cause;
use tokio::time::{Instant, sleep};

use super::{Note, Phase, Revision, State, publish::Outbox, state::MAX_NOTES};
use crate::{ApiError, operator::Operator, plugins::Latest, queue::Key};

/// How often health is looked at, in the caches, while Functions are in flight.
pub(super) const TICK: Duration = Duration::from_millis(200);
const RETRY: Duration = Duration::from_secs(1);
/// How often the Functions that block a revision are tried again.
pub(super) const RECHECK: Duration = Duration::from_secs(15);
/// A Function that is unhealthy for longer after going back is so for reasons of its own.
const RECOVERY: Duration = Duration::from_secs(30);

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
    pub(super) recovering: HashMap<ObjectRef, Instant>,
    /// Those that would restart, and were not healthy at preflight.
    pub(super) passed_over: Vec<Key>,
    /// Functions that came after preflight have had their waves.
    pub(super) has_caught_up: bool,
    pub(super) blockers: Vec<Key>,
    /// When the blockers are tried again, or a wait for Functions ends.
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

    pub(super) fn is_recovering(&self, function: &ObjectRef) -> bool {
        self.recovering.get(function).is_some_and(|since| since.elapsed() < RECOVERY)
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
            Some(id) if state.withdrawn.contains_key(id) => {
                let phase = state.withdrawn[id];
                self.begin(Some(id.clone()), phase);
                self.withdraw(
                    phase,
                    format!("it was {phase} before; correct the plugin, or run `fnsmith rollout resume`"),
                );
            }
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
        self.recovering.extend(state.waves.in_flight.iter().map(|flight| (flight.function.clone(), Instant::now())));
        state.withdrawn.retain(|_, _| phase == Phase::Blocked);
        (state.candidate, state.candidate_phase, state.promoted) = (candidate, phase, false);
        (state.waves, state.stuck, state.denied, state.message) = Default::default();
        (self.queue, self.harmless, self.blockers, self.has_caught_up) = Default::default();
    }

    /// Sends those back that have not become healthy. The others stay, as going back would restart them for nothing.
    pub(super) fn recall_in_flight(&mut self) {
        for flight in std::mem::take(&mut self.state.waves.in_flight) {
            self.recovering.insert(flight.function.clone(), Instant::now());
            self.outbox.moves.push((flight.function.into(), self.stable.clone()));
        }
    }

    /// Sends every Function back to the last good revision.
    pub(super) fn withdraw(&mut self, phase: Phase, message: String) {
        self.recall_in_flight();
        (self.state.candidate_phase, self.state.message) = (phase, message);
        self.state.withdrawn = self.state.candidate.iter().map(|id| (id.clone(), phase)).collect();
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
        (self.queue, self.harmless, self.recovering, state.withdrawn) = Default::default();
        self.due = Instant::now() + Duration::from_secs(60);
    }
}
