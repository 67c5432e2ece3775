//! One turn of the leader: gather the facts, let each machine take a step, save, and act.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use fnsmith_cluster::ApiError;
use fnsmith_object::{Object, printable};
use fnsmith_plan::rollout::{
    Asking, COMMAND_ANNOTATION, Command, Facts, Order, Phase, Placement, REST, Request, Rollout, StageStep, State,
    Step, Subject, TAKEN_OVER, Wanted, step,
};
use jiff::Timestamp;

use super::{
    announcer::Announcer,
    context::Context,
    lookups::{Lookups, Shared},
    machine::{Machine, SLOW_TICK, tick},
    machines::{Machines, is_on_the_move, is_resting},
    pod_deletions::PodDeletions,
    publish::Publisher,
    revision::Revision,
    siblings::{self, Siblings},
};
use crate::plugins::Latest;

/// At rest, only a change calls for a turn.
const IDLE: Duration = Duration::from_secs(3600);

pub(super) struct Controller {
    pub(super) context: Arc<Context>,
    pub(super) latest: Arc<Latest>,
    pub(super) state: State,
    pub(super) revisions: Machines,
    pub(super) takeovers: Machine,
    pub(super) lookups: Lookups,
    pub(super) siblings: Siblings,
    /// The revisions that Functions are on or may move to.
    pub(super) loaded: HashMap<Placement, Arc<Revision>>,
    /// The revisions that a stage wants and that have not loaded, each with the time and the cause.
    pub(super) unloaded: HashMap<Placement, (Instant, String)>,
    pub(super) publisher: Publisher,
    pub(super) announcer: Announcer,
    pub(super) pod_deletions: PodDeletions,
    pub(super) sighted_since: Timestamp,
    /// Some Function may be on another revision than its stage expects.
    pub(super) looks_at_all: bool,
    /// An earlier leader has let Functions through the gate, which only their marks show.
    pub(super) recalls_takeovers: bool,
    /// It has started with no saved state, and the pins have not all been found yet.
    pub(super) recalls_pins: bool,
}

/// What the machines have come to in one turn.
pub(super) struct Steps {
    pub(super) stages: Vec<StageStep>,
    /// `None` if it is not to be carried out.
    pub(super) takeovers: Option<Step>,
}

impl Controller {
    /// Gives the time until the next turn.
    pub(super) async fn turn(&mut self) -> Result<Duration, ApiError> {
        self.announcer.announce_faults(&self.context, &self.latest).await;
        let unanswered = self.look().await?;
        let blindness = self.context.blindness();
        if blindness.is_some() {
            self.sighted_since = Timestamp::now();
        }

        let mut asked = self.state.clone();
        let order = self.follow_people(&mut asked).await?;
        self.turn_lookups(&mut asked, order.as_ref(), blindness.as_deref()).await;
        let wanted = self.choose(&mut asked).await;
        let mut steps = self.decide(&asked, wanted, order.as_ref(), blindness.as_deref());
        let is_on_the_move = is_on_the_move(&steps.stages, &asked)
            || steps.takeovers.as_ref().is_some_and(|step| step.rollout != self.takeovers.rollout);

        let mut next = self.describe(asked.clone(), &steps, unanswered.as_ref());
        let saved = self.publisher.save(&self.context, &mut next, &self.loaded).await;
        if let Err(error) = &saved {
            // Only the way back is safe without a save. A takeover only ever moves forward.
            steps.stages.retain(|one| one.step.rollout.is_retreating());
            if steps.stages.is_empty() {
                self.publisher.explain_wait(&self.context, error).await;
                return saved.map(|()| SLOW_TICK);
            }
            steps.takeovers = None;
            if steps.stages.len() <= asked.stages.len() {
                // The other stages have yet to obey it.
                asked.command.clone_from(&self.state.command);
                next = self.describe(asked, &steps, unanswered.as_ref());
            }
        }
        let earlier = std::mem::replace(&mut self.state, next);
        self.act(steps).await;
        self.context.metrics.show_rollout(Some(&self.state));
        self.announce(&earlier).await;
        saved?;
        self.context.queue.push_all(self.context.placements.release_arrivals());
        if self.publisher.has_saved() && self.context.placements.has_visited_all() {
            self.siblings.clean_up(&self.context).await;
        }
        let pause = match unanswered {
            _ if self.revisions.take_has_more() => Duration::ZERO,
            Some(_) => SLOW_TICK,
            None if is_on_the_move || self.context.placements.has_arrivals() && blindness.is_none() => Duration::ZERO,
            None => self.pause(),
        };
        Ok(pause.min(self.lookups.pause().unwrap_or(IDLE)))
    }

    /// Takes up the stages, the other shards and the Functions. Gives the error that has left some question open.
    async fn look(&mut self) -> Result<Option<ApiError>, ApiError> {
        self.siblings.refresh(&self.context).await;
        self.follow_stages().await;
        self.hear_siblings();
        let is_sighted = self.context.blindness().is_none();
        let arrived = if is_sighted { self.take_arrivals().await } else { Ok(()) };
        self.load_placements().await?;
        let gathered = if is_sighted { self.gather().await } else { Ok(()) };
        Ok(gathered.and(arrived).err())
    }

    /// These machines save and act by themselves, and `next` only shows them.
    async fn turn_lookups(&mut self, next: &mut State, order: Option<&Order>, blindness: Option<&str>) {
        let is_paused = |name: &str| order.map_or(next.stage(name).paused, |order| order.leaves_paused(name, next));
        let shared = Shared {
            blindness,
            sighted_since: self.sighted_since,
            hold: self.hold(),
            stages: &next.stage_list,
            paused: next.stage_list.names().into_iter().filter(|name| is_paused(name)).collect(),
            order: order.filter(|order| !order.ends_pause(next)),
            siblings: &self.siblings.in_use(),
            busy: self.revisions.busy(),
        };
        self.lookups.turn(&self.context, &shared).await;
        next.record_lookups(self.lookups.shown());
        self.revisions.reserve(&self.lookups.busy().map(|(function, _)| function).collect());
    }

    /// Takes up the plugin ConfigMaps and a command.
    async fn follow_people(&mut self, next: &mut State) -> Result<Option<Order>, ApiError> {
        next.observe(&self.latest.fingerprint);
        let revision = &self.latest.revision;
        if let Some(id) = &revision.id {
            self.loaded.entry(id.clone()).or_insert_with(|| revision.clone());
        }
        let config_map = self.context.watches.own_rollout().map(|cached| cached.value()).unwrap_or_default();
        let order = config_map.annotation(COMMAND_ANNOTATION).and_then(|text| next.take_command(text));
        if order.is_some() {
            tracing::info!(command = printable(&next.command), "a rollout command came");
        }
        self.load_undos(next).await?;
        Ok(order)
    }

    /// Finds the revision that each stage is to bring about, and loads it.
    async fn choose(&mut self, next: &mut State) -> Vec<Option<Wanted>> {
        let (present, siblings) = (self.latest.revision.id.as_ref(), self.siblings.in_use());
        let asking = Asking { subject: Subject::Plugins, present, siblings: &siblings, now: Timestamp::now() };
        let mut wanted = next.wanted_by_stage(&asking);
        self.load_wanted(next, &mut wanted).await;
        for (name, wanted) in next.stage_list.names().iter().zip(&wanted) {
            let Some(Wanted { placement, .. }) = wanted else { continue };
            let [new, good] = [Some(placement), next.stage(name).stable.as_ref()].map(|id| self.loaded.get(id?));
            // After a bad release that was halted by itself, the next release's built-ins are worth a try.
            if new.zip(good).is_none_or(|(new, good)| !new.has_same_user_plugins(good)) {
                next.extend_withdrawal_to(placement, name);
            }
        }
        wanted
    }

    /// Lets each machine take a step.
    fn decide(
        &mut self,
        state: &State,
        wanted: Vec<Option<Wanted>>,
        order: Option<&Order>,
        blindness: Option<&str>,
    ) -> Steps {
        let now = Timestamp::now();
        let has_arrivals = self.context.placements.has_arrivals();
        let facts = Facts {
            blindness: blindness.or(has_arrivals.then_some("the Functions of another shard to be taken in")),
            sighted_since: self.sighted_since,
            hold: self.hold(),
            may_delete_pods: !self.pod_deletions.are_forbidden(),
            ..Facts::new(Subject::Plugins, self.context.watches.config.pace)
        };
        let for_takeovers = self.request_for_takeovers(state, order);
        // An unproven revision is not to be promoted along with a takeover.
        let is_only_for_takeovers =
            state.unproven && for_takeovers.is_some_and(|one| one.command == Command::PromoteAll);
        let order = order.filter(|_| !is_only_for_takeovers);
        let stages = state.step_stages(self.revisions.facts(state, wanted), order, &facts, now);

        if self.takeovers.rollout.is_resting() {
            // Each takeover starts with a canary again.
            self.takeovers.rollout = Rollout::new(now);
        }
        let unvisited = (!self.context.placements.has_visited_all()).then_some("every Function to be looked at once");
        let must_yield = stages.iter().any(|one| one.step.rollout.is_paused() || one.step.rollout.is_spreading());
        let facts = Facts {
            wanted: Some(Wanted { is_trusted: true, ..Wanted::new(Placement::new(TAKEN_OVER)) }),
            request: for_takeovers.filter(|request| request.command != Command::Abort),
            fleet: self.takeovers.fleet.as_ref(),
            blindness: blindness.or(unvisited),
            hold: must_yield.then_some("another rollout, which is using the budget"),
            may_recover: true,
            ..facts
        };
        let takeovers = if self.takeovers.rollout.is_resting() && self.context.takeovers.is_empty() {
            Step::staying(&self.takeovers.rollout)
        } else {
            step(&self.takeovers.rollout, &facts, now)
        };
        Steps { stages, takeovers: Some(takeovers) }
    }

    /// A takeover is shown as the last stage's, so it gets that one's commands while no revision is under way there.
    fn request_for_takeovers(&self, state: &State, order: Option<&Order>) -> Option<Request> {
        let is_shown = matches!(state.candidate_phase, Phase::Complete | Phase::Waiting);
        let order = order.filter(|order| is_shown && !self.takeovers.rollout.is_resting() && !order.ends_pause(state));
        order?.request_for(REST, state).filter(|request| request.command != Command::Pause)
    }

    fn pause(&self) -> Duration {
        let is_resting = is_resting(&self.state) && self.takeovers.rollout.is_resting();
        if !is_resting || self.publisher.is_behind() || self.context.placements.has_arrivals() {
            return tick(&self.state);
        }
        // A Lease ends, a right is granted and a registry comes back without any news.
        let is_expecting = self.siblings.has_any() || self.hold().is_some() || !self.unloaded.is_empty();
        if is_expecting { siblings::LOOK } else { IDLE }
    }
}
