//! The rollout's state in memory, and how a rollout begins and ends.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use fnsmith_object::{Cause, ObjectRef, Reason};
use fnsmith_pipeline::Fault;
use fnsmith_plan::rollout::{MAX_NOTES, Note, Phase, State};
use tokio::time::Instant;

use super::{context::Context, outbox::Outbox, revision::Revision};
use crate::{plugins::Latest, queue::Key};

/// How often health is looked at, in the caches, while Functions are in flight.
pub(super) const TICK: Duration = Duration::from_millis(200);
/// How often the Functions that block a revision are tried again.
pub(super) const RECHECK: Duration = Duration::from_secs(15);
/// A Function that is unhealthy for longer after going back is so for reasons of its own.
const RECOVERY: Duration = Duration::from_secs(30);
/// How long to wait for the workers to bring the last Functions to a committed revision.
const DRAIN: Duration = Duration::from_secs(60);

pub(super) struct Controller {
    pub(super) context: Arc<Context>,
    pub(super) latest: Arc<Latest>,
    pub(super) state: State,
    pub(super) stable: Arc<Revision>,
    pub(super) outbox: Outbox,
    /// The Functions that restart, and wait for a place in a wave. `None` until preflight has passed.
    pub(super) queue: Option<VecDeque<ObjectRef>>,
    /// The Functions that move as soon as the rollout is not paused.
    pub(super) harmless: Vec<Key>,
    /// These were healthy before a revision that did not hold, so they may prove the next while they recover.
    recovering: HashMap<ObjectRef, Instant>,
    /// The Functions that would restart, and were not healthy at preflight.
    pub(super) passed_over: Vec<Key>,
    /// Functions that came after preflight have had their waves.
    pub(super) has_caught_up: bool,
    /// The Functions that the candidate would break.
    pub(super) blockers: Vec<Key>,
    /// When the blockers are tried again, or a wait for Functions ends.
    pub(super) due: Instant,
}

impl Controller {
    pub(super) fn new(
        context: Arc<Context>,
        latest: Arc<Latest>,
        state: State,
        stable: Arc<Revision>,
        outbox: Outbox,
    ) -> Self {
        Self {
            context,
            latest,
            state,
            stable,
            outbox,
            queue: None,
            harmless: Vec::new(),
            recovering: HashMap::new(),
            passed_over: Vec::new(),
            has_caught_up: false,
            blockers: Vec::new(),
            due: Instant::now(),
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
    pub(super) fn follow_latest(&mut self) {
        self.state.observe(&self.latest.fingerprint);
        let Some(id) = self.latest.revision.id.clone() else { return self.block_on_faults() };
        if self.stable.id.as_ref() == Some(&id) {
            if self.state.candidate.is_some() || self.state.candidate_phase == Phase::Blocked {
                self.outbox.reset |= !self.state.in_use.is_empty();
                self.begin(None, Phase::Complete);
            }
            return;
        }
        // After a bad release that was halted by itself, the next release's built-ins are worth a try.
        if self.state.candidate.as_ref() != Some(&id) && !self.latest.revision.has_same_user_plugins(&self.stable) {
            self.state.extend_withdrawal_to(&id);
        }
        if self.state.candidate.as_ref() == Some(&id) {
            return;
        }
        if self.stable.id.is_none() || self.context.watches.config.pace.is_none() {
            return self.commit();
        }
        if let Some(&phase) = self.state.withdrawn.get(&id) {
            self.begin(Some(id), phase);
            return self.withdraw(
                phase,
                format!("it was {phase} before; correct the plugin, or run `fnsmith rollout resume`"),
            );
        }
        // Those that are stuck already try the new one first, so that no further Function is put at risk.
        let in_flight = std::mem::take(&mut self.state.waves.in_flight);
        self.begin(Some(id), Phase::Preflight);
        self.state.waves.in_flight = in_flight;
    }

    fn block_on_faults(&mut self) {
        if self.state.candidate.is_some() || self.state.candidate_phase != Phase::Blocked {
            self.recall_in_flight();
            self.begin(None, Phase::Blocked);
        }
        // With no good revision to stay on, a broken step refuses the Functions that it matches.
        if self.stable.id.is_none() && !Arc::ptr_eq(&self.stable, &self.latest.revision) {
            self.stable = self.latest.revision.clone();
            self.outbox.reset = true;
        }
        let note =
            |fault: &Fault| Note::new(fault.plugin.clone(), &Cause::new(Reason::PluginInvalid, fault.to_string()));
        self.state.stuck = self.latest.faults.iter().take(MAX_NOTES).map(note).collect();
        self.state.message = "a plugin does not load; correct or delete its ConfigMap".into();
    }

    pub(super) fn begin(&mut self, candidate: Option<String>, phase: Phase) {
        for flight in &self.state.waves.in_flight {
            self.recovering.insert(flight.function.clone(), Instant::now());
        }
        if phase != Phase::Blocked {
            self.state.forget_withdrawal();
        }
        self.state.candidate = candidate;
        self.state.candidate_phase = phase;
        self.state.promoted = false;
        self.state.denied.clear();
        self.state.clear_progress();
        self.stop_waves();
        self.blockers.clear();
        self.has_caught_up = false;
    }

    fn stop_waves(&mut self) {
        self.queue = None;
        self.harmless.clear();
    }

    /// Sends those back that have not become healthy. The others stay, as going back would restart them for nothing.
    pub(super) fn recall_in_flight(&mut self) {
        for flight in std::mem::take(&mut self.state.waves.in_flight) {
            self.recovering.insert(flight.function.clone(), Instant::now());
            self.outbox.place(flight.function, &self.stable);
        }
    }

    /// Sends every Function back to the last good revision.
    pub(super) fn withdraw(&mut self, phase: Phase, message: String) {
        self.recall_in_flight();
        self.state.withdraw(phase);
        self.state.message = message;
        self.stop_waves();
        self.outbox.reset = true;
    }

    /// Makes the latest revision the last good one, which moves all that have not moved yet.
    pub(super) fn commit(&mut self) {
        if self.state.candidate.is_none() {
            self.begin(None, Phase::Progressing);
        }
        self.outbox.changed_plugins = self.latest.revision.changed_since(&self.stable);
        self.outbox.reset = true;
        self.stable = self.latest.revision.clone();
        self.state.candidate = None;
        self.state.candidate_phase = Phase::Progressing;
        self.state.promoted = false;
        self.state.waves.in_flight.clear();
        self.state.waves.waiting = 0;
        self.state.forget_withdrawal();
        self.state.clear_trouble();
        self.stop_waves();
        self.recovering.clear();
        self.due = Instant::now() + DRAIN;
    }
}
