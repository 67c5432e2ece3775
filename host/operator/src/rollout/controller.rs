//! One turn of the leader: gather the facts, let each machine take a step, save, and act.

use std::{collections::HashMap, sync::Arc, time::Duration};

use fnsmith_cluster::ApiError;
use fnsmith_object::{Cause, Object, Reason, printable};
use fnsmith_pipeline::Fault;
use fnsmith_plan::rollout::{
    COMMAND_ANNOTATION, Command, Facts, Fleet, MAX_LISTED, Note, Phase, Placement, Proof, Request, Rollout, State,
    Step, Subject, TAKEN_OVER, Wanted, step,
};
use jiff::Timestamp;

use super::{
    announce::Announcer,
    check::Checker,
    context::Context,
    lookups::{Lookups, Shared},
    machine::{Machine, SLOW_TICK, tick},
    pod_deletions::PodDeletions,
    publish::Publisher,
    revision::Revision,
    store::LoadError,
};
use crate::plugins::Latest;

/// At rest, only a change calls for a turn.
const IDLE: Duration = Duration::from_secs(3600);

pub(super) struct Controller {
    pub(super) context: Arc<Context>,
    pub(super) latest: Arc<Latest>,
    pub(super) state: State,
    pub(super) revisions: Machine,
    pub(super) takeovers: Machine,
    pub(super) lookups: Lookups,
    /// The revisions that Functions are on or may move to.
    pub(super) loaded: HashMap<Placement, Arc<Revision>>,
    pub(super) publisher: Publisher,
    pub(super) announcer: Announcer,
    pub(super) pod_deletions: PodDeletions,
    pub(super) sighted_since: Timestamp,
    pub(super) checker: Checker,
    /// An earlier leader has let Functions through the gate, which only their marks show.
    pub(super) recalls_takeovers: bool,
}

impl Controller {
    /// Gives the time until the next turn.
    pub(super) async fn turn(&mut self) -> Result<Duration, ApiError> {
        self.announcer.announce_faults(&self.context, &self.latest).await;
        self.checker.has_more = false;
        let mut unanswered = None;
        if self.context.blindness().is_none() {
            unanswered = self.gather().await.err();
        }
        let blindness = self.context.blindness();
        if blindness.is_some() {
            self.sighted_since = Timestamp::now();
        }

        let mut next = self.state.clone();
        let request = self.follow_people(&mut next).await?;
        self.turn_lookups(&mut next, request, blindness.as_deref()).await;
        let (revisions, takeovers) = self.decide(&mut next, request, blindness.as_deref());
        if let Some(error) = &unanswered {
            tracing::debug!(error = printable(&error.to_string()), "the rollout lacks an answer, and asks again");
            next.waits_for = format!("the API server, which has answered: {}", Note::text(&error.to_string()));
            // Or else it would seem that the command was lost.
            let has_any_answer = self.revisions.fleet.as_ref().is_some_and(Fleet::has_checked_change);
            if revisions.rollout.is_promoted() && next.candidate_phase == Phase::Preflight && !has_any_answer {
                next.waits_for += "; only `fnsmith rollout promote --all` goes on without an answer";
            }
        }
        let is_on_the_move = revisions.rollout != self.revisions.rollout || takeovers.rollout != self.takeovers.rollout;

        let saved = self.publisher.save(&self.context, &mut next, &self.loaded).await;
        if let Err(error) = &saved
            && !revisions.rollout.is_retreating()
        {
            self.publisher.explain_wait(&self.context, error).await;
            return saved.map(|()| SLOW_TICK);
        }
        let [candidate, good] = [&next.candidate, &next.stable].map(|id| self.loaded.get(id.as_ref()?));
        if let (Some(candidate), Some(good)) = (candidate, good) {
            self.announcer.changed_plugins = candidate.changed_since(good);
        }
        let earlier = std::mem::replace(&mut self.state, next);
        // A takeover only ever moves forward, so it waits for its save.
        self.act(revisions, saved.is_ok().then_some(takeovers)).await;
        self.context.metrics.show_rollout(Some(&self.state));
        self.announcer
            .announce_phase(&self.context, &self.latest, &earlier, &self.state, self.publisher.config_map())
            .await;
        saved?;
        let pause = match unanswered {
            _ if self.checker.has_more => Duration::ZERO,
            Some(_) => SLOW_TICK,
            None if is_on_the_move => Duration::ZERO,
            None => self.pause(),
        };
        Ok(pause.min(self.lookups.pause().unwrap_or(IDLE)))
    }

    /// These machines save and act by themselves, and `next` only shows them.
    async fn turn_lookups(&mut self, next: &mut State, request: Option<Request>, blindness: Option<&str>) {
        let (command, was_paused) = (request.map(|request| request.command), self.revisions.rollout.is_paused());
        let ends_pause = was_paused && command == Some(Command::Resume);
        let shared = Shared {
            blindness,
            sighted_since: self.sighted_since,
            is_paused: was_paused && !ends_pause || command == Some(Command::Pause),
            command: Some(&*next.command).filter(|_| command.is_some() && !ends_pause),
            busy: self.revisions.busy(),
        };
        self.lookups.turn(&self.context, &shared).await;
        next.record_lookups(self.lookups.shown());
        if let Some(fleet) = &mut self.revisions.fleet {
            fleet.reserve(self.lookups.busy().map(|(function, _)| function).collect());
        }
    }

    /// Takes up the plugin ConfigMaps and a command, and loads the revision that they ask for.
    async fn follow_people(&mut self, next: &mut State) -> Result<Option<Request>, ApiError> {
        next.observe(&self.latest.fingerprint);
        let revision = &self.latest.revision;
        if let Some(id) = &revision.id {
            self.loaded.entry(id.clone()).or_insert_with(|| revision.clone());
            // After a bad release that was halted by itself, the next release's built-ins are worth a try.
            let good = self.revisions.rollout.good().and_then(|good| self.loaded.get(good));
            if good.is_none_or(|good| !revision.has_same_user_plugins(good)) {
                next.extend_withdrawal_to(id, &mut self.revisions.rollout);
            }
        }
        let config_map = self.context.watches.own_rollout().map(|cached| cached.value()).unwrap_or_default();
        let request = config_map.annotation(COMMAND_ANNOTATION).and_then(|text| next.take_command(text));
        if request.is_some() {
            tracing::info!(command = printable(&next.command), "a rollout command came");
        }
        if let Some(id) = next.undo.as_ref().map(|undo| undo.to.clone()).filter(|id| !self.loaded.contains_key(id)) {
            match self.context.store.load(&id, revision).await {
                Ok(loaded) => drop(self.loaded.insert(id, loaded)),
                Err(LoadError::Later(why)) => {
                    tracing::warn!(revision = %id, "a saved revision has not loaded, and is tried again: {}", printable(&why));
                    return Err(ApiError::Unanswered(why));
                }
                Err(LoadError::Lost(why)) => {
                    self.give_up_undo(next, &id, &why);
                    next.history.retain(|entry| entry.revision != id);
                }
                // The rollout must not stand still for a registry. A person can ask again.
                Err(LoadError::NotPulled(why) | LoadError::Untrusted(why)) => self.give_up_undo(next, &id, &why),
            }
        }
        Ok(request)
    }

    fn give_up_undo(&self, next: &mut State, id: &Placement, why: &str) {
        tracing::error!(revision = %id, "cannot go back to a revision that does not load: {}", printable(why));
        next.undo.clone_from(&self.state.undo);
        next.undo.take_if(|undo| undo.to == *id);
    }

    /// Lets each machine take a step, and writes what they come to into `next`.
    fn decide(&mut self, next: &mut State, request: Option<Request>, blindness: Option<&str>) -> (Step, Step) {
        let now = Timestamp::now();
        let is_for_takeovers = |request: &Request| {
            let ends_pause = request.command == Command::Resume && self.state.paused;
            self.state.candidate_phase == Phase::Complete && !self.takeovers.rollout.is_resting() && !ends_pause
        };
        let for_takeovers = request.filter(|request| request.command != Command::Pause && is_for_takeovers(request));
        let facts = Facts {
            subject: Subject::Plugins,
            wanted: next.wanted(self.latest.revision.id.as_ref()),
            // An unproven revision is not to be promoted along with a takeover.
            request: request.filter(|request| {
                for_takeovers.is_none() || !self.state.unproven || request.command != Command::PromoteAll
            }),
            fleet: self.revisions.fleet.as_ref(),
            blindness,
            sighted_since: self.sighted_since,
            pace: self.context.watches.config.pace,
            must_yield: false,
            may_recover: false,
            may_delete_pods: !self.pod_deletions.are_forbidden(),
        };
        let revisions = step(&self.revisions.rollout, &facts, now);
        next.record(&revisions, facts.fleet);
        self.describe_revisions(next, &revisions, now);

        if self.takeovers.rollout.is_resting() {
            // Each takeover starts with a canary again.
            self.takeovers.rollout = Rollout::new(now);
        }
        let unvisited = (!self.context.placements.has_visited_all()).then_some("every Function to be looked at once");
        let facts = Facts {
            wanted: Some(Wanted { placement: Placement::new(TAKEN_OVER), is_trusted: true, is_retreat: false }),
            request: for_takeovers.filter(|request| request.command != Command::Abort),
            fleet: self.takeovers.fleet.as_ref(),
            blindness: blindness.or(unvisited),
            must_yield: revisions.rollout.is_paused() || revisions.rollout.is_spreading(),
            may_recover: true,
            ..facts
        };
        let takeovers = if self.takeovers.rollout.is_resting() && self.context.takeovers.is_empty() {
            Step::staying(&self.takeovers.rollout)
        } else {
            step(&self.takeovers.rollout, &facts, now)
        };
        next.record_takeovers(&takeovers, facts.fleet);
        (revisions, takeovers)
    }

    /// Adds what only the revisions themselves can tell: the history, and why plugins do not load.
    fn describe_revisions(&self, next: &mut State, step: &Step, now: Timestamp) {
        let find = |id: Option<&Placement>| self.loaded.get(id?);
        let earlier = find(self.revisions.rollout.good());
        if let Some(good) = find(step.rollout.good()) {
            let is_listed = good.id.as_ref().is_some_and(|id| next.history.get(id).is_some());
            // `undo` keeps the order, so that a second one goes further back.
            if !is_listed || step.proof.is_some() && next.undo.is_none() {
                let earlier = earlier.filter(|_| step.proof.is_some());
                let entry = good.as_good(earlier.map(|earlier| &**earlier), step.proof.unwrap_or(Proof::Found), now);
                entry.into_iter().for_each(|entry| next.history.record(entry));
            }
        }
        if self.latest.revision.id.is_none() && next.undo.is_none() {
            let note =
                |fault: &Fault| Note::new(fault.plugin.clone(), &Cause::new(Reason::PluginInvalid, fault.to_string()));
            next.stuck = self.latest.faults.iter().take(MAX_LISTED).map(note).collect();
            next.message = "a plugin does not load; correct or delete its ConfigMap".into();
        }
    }

    fn pause(&self) -> Duration {
        let is_resting = self.revisions.rollout.is_resting() && self.takeovers.rollout.is_resting();
        if is_resting && !self.publisher.is_behind() { IDLE } else { tick(&self.state) }
    }
}
