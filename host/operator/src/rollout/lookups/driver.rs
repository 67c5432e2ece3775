//! The turns of one looked-up object's machines: gather the facts, take a step, save, and act.

mod act;
mod gather;
mod shards;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use fnsmith_cluster::{ApiError, cache::WatchState};
use fnsmith_plan::rollout::{Asking, Facts, LookupRollout, Note, Phase, Placement, StageStep, State, Subject};
use jiff::Timestamp;

use self::shards::Others;
pub(super) use self::shards::is_held;
use super::{
    Shared,
    equivalence::Equivalence,
    record::{Loaded, Record, Versions},
};
use crate::{
    answers::{Looked, Standing, Version},
    queue::Key,
    revision_key::KeyState,
    rollout::{
        context::Context,
        machine::{SLOW_TICK, tick},
        machines::{Machines, is_on_the_move},
        pod_deletions::PodDeletions,
    },
};

/// A halt outlasts a time in which all the Functions that read the object are suspended or refused.
const KEPT_UNREAD: Duration = Duration::from_secs(3600);

pub(super) struct Driver {
    pub(super) object: Looked,
    machines: Machines,
    pub(super) saved: LookupRollout,
    pub(super) record: Record,
    versions: Versions,
    others: Others,
    equivalence: Equivalence,
    pod_deletions: PodDeletions,
    /// The Functions that a withdrawn version has only restarted. Nothing can take that back, so the machine
    /// does not see them.
    restarted: HashSet<Key>,
    unread_since: Option<Instant>,
    /// The next turn is due after this time, if one is.
    pause: Option<Duration>,
}

impl Driver {
    pub(super) fn new(object: &Looked, base: Arc<Version>, context: &Context) -> Self {
        let mut state = State::new();
        state.change_rollout(Timestamp::now(), |rollout| rollout.start_on(&base.id));
        let saved = LookupRollout { object: (**object).clone(), state };
        Self::of(Loaded {
            rollout: saved,
            versions: [(base.id.clone(), base)].into(),
            record: Record::new(object, context),
        })
    }

    fn of(Loaded { rollout: saved, versions, record }: Loaded) -> Self {
        Self {
            object: saved.object.clone().into(),
            machines: Machines::default(),
            saved,
            record,
            versions,
            others: Others::default(),
            equivalence: Equivalence::default(),
            pod_deletions: PodDeletions::default(),
            restarted: HashSet::new(),
            unread_since: None,
            pause: Some(SLOW_TICK),
        }
    }

    pub(super) async fn restore(loaded: Loaded, context: &Context) -> Result<Self, ApiError> {
        let mut driver = Self::of(loaded);
        driver.take_charge(context);
        if !driver.object.is_secret() || context.watches.config.secret_access {
            if driver.object.is_secret() {
                context.preflight.renderer.key.load().await?;
            }
            context.watches.for_lookup(&driver.object).settled().await;
            driver.refresh(context);
        }
        Ok(driver)
    }

    fn take_charge(&mut self, context: &Context) {
        self.forget_lost_versions();
        if let Some(base) = self.base_of(&self.saved.state) {
            context.answers.take_charge(&self.object, base);
        }
        self.tell_workers(context);
    }

    /// A record has room for only so many. A trial of one that is missing begins again when it is the live one.
    fn forget_lost_versions(&mut self) {
        let state = &mut self.saved.state;
        let named = state.placements().into_iter().chain(state.coming());
        for lost in Vec::from_iter(named.filter(|id| !self.versions.contains_key(id)).cloned()) {
            state.lose(&lost, Timestamp::now());
        }
    }

    fn base_of(&self, stage: &State) -> Option<Arc<Version>> {
        self.versions.get(stage.rollout(Timestamp::now()).base()?).cloned()
    }

    fn is_at_rest(&self) -> bool {
        self.saved.state.is_at_rest(Timestamp::now())
    }

    /// Those that some Function's children may have been rendered with, the base first.
    pub(super) fn possible_versions(&self) -> Vec<Arc<Version>> {
        let mut versions: Vec<_> = self.versions.values().cloned().collect();
        let base = self.base_of(&self.saved.state).map(|base| base.id.clone());
        versions.sort_by_key(|version| (Some(&version.id) != base.as_ref(), version.id.clone()));
        versions
    }

    pub(super) fn is_active(&self) -> bool {
        !self.is_at_rest() && self.unread_since.is_none()
    }

    pub(super) fn pause(&self) -> Option<Duration> {
        self.pause
    }

    pub(super) fn busy(&self) -> Vec<Key> {
        self.machines.busy()
    }

    /// Those of its Functions that another machine is trying something on.
    pub(super) fn reserved_among(&self, busy: &HashMap<Key, Option<Looked>>) -> HashSet<Key> {
        let others =
            busy.iter().filter(|(key, object)| object.as_ref() != Some(&self.object) && self.machines.has(key));
        others.map(|(key, _)| key.clone()).collect()
    }

    /// Takes up the object as the cluster has it, if its watch works.
    fn refresh(&mut self, context: &Context) {
        let watch = context.watches.for_lookup(&self.object);
        let key = match context.preflight.renderer.key.state() {
            _ if !self.object.is_secret() => None,
            KeyState::Unread => return,
            KeyState::Known(key) => Some(key),
            KeyState::Refused { .. } => None,
        };
        if matches!(watch.state(), WatchState::Ready(_) | WatchState::Missing) {
            context.answers.refresh(&self.object, &watch, key.as_deref());
        }
        if let Some(live) = context.answers.standing(&self.object).and_then(|standing| standing.live) {
            self.versions.insert(live.version.id.clone(), live.version);
        }
    }

    /// Says whether the object still needs its machines.
    pub(super) async fn turn(&mut self, context: &Arc<Context>, shared: &Shared<'_>, reserved: HashSet<Key>) -> bool {
        let knows_readers = context.placements.has_visited_all();
        let Some(Standing { readers, is_shared, .. }) = context.answers.standing(&self.object) else { return false };
        self.pause = Some(SLOW_TICK);
        if readers > 0 {
            self.refresh(context);
        }
        self.unread_since = (readers == 0 && knows_readers).then(|| self.unread_since.unwrap_or_else(Instant::now));
        let live = context.answers.standing(&self.object).and_then(|standing| standing.live);
        let is_unstaged = context.watches.config.pace.is_none() || live.as_ref().is_some_and(|live| !live.is_staged);
        let is_unshared = knows_readers && !is_shared && self.is_at_rest();
        let is_stale = |since: Instant| since.elapsed() > KEPT_UNREAD || self.was_only_borrowed(shared);
        if is_unstaged || is_unshared || self.unread_since.is_some_and(is_stale) {
            return !self.give_up(context).await;
        }
        let Some(live) = live.filter(|_| self.unread_since.is_none()) else { return true };

        let unvisited = (!knows_readers).then_some("every Function to be looked at once");
        let blindness = shared.blindness.or(unvisited);
        let present = self.present(context, &live.version, blindness.is_some()).await;
        let mut unanswered = self.hear_others(context, shared).await.err();
        self.follow_stages(context, shared, &present);
        if blindness.is_none() {
            unanswered = unanswered.or(self.gather(context, &present, shared.sighted_since, &reserved).await.err());
        }
        let (asked, steps) = self.decide(context, shared, &present, blindness);
        let has_more = self.machines.take_has_more() || self.equivalence.has_more();
        let is_on_the_move = is_on_the_move(&steps, &asked) || has_more;
        if self.save_and_act(context, asked, steps, unanswered.as_ref()).await && unanswered.is_none() {
            self.pause = match self.is_at_rest() {
                _ if is_on_the_move => Some(Duration::ZERO),
                true if knows_readers && !self.record.is_behind() => None,
                true => Some(SLOW_TICK),
                false => Some(tick(&self.saved.state)),
            };
        }
        true
    }

    /// Gives the state with what people have asked for, and the step of each stage from there.
    fn decide(
        &self,
        context: &Context,
        shared: &Shared<'_>,
        present: &Placement,
        blindness: Option<&str>,
    ) -> (State, Vec<StageStep>) {
        let (mut state, now) = (self.saved.state.clone(), Timestamp::now());
        let order = shared.order.and_then(|order| order.for_lookup(&state));
        order.iter().for_each(|order| state.take_order(order));
        // A pause of a stage holds for every machine in it.
        for name in state.stage_list.names() {
            let (stage, is_paused) = (state.stage_mut(&name), shared.paused.contains(&name));
            if stage.paused != is_paused && !stage.rollout(now).is_resting() {
                stage.change_rollout(now, |rollout| rollout.set_paused(is_paused, now));
            }
        }
        let siblings = self.others.siblings(shared);
        let asking = Asking { subject: Subject::Lookup, present: Some(present), siblings: &siblings, now };
        let wanted = state.wanted_by_stage(&asking);
        let mut stages = self.machines.facts(&state, wanted);
        let is_read_elsewhere = !shared.stages.is_empty() && !siblings.is_empty();
        let readers = context.answers.standing(&self.object).map_or(0, |standing| standing.readers);
        for stage in &mut stages {
            let has_all_readers =
                state.stages.is_empty() || stage.fleet.is_some_and(|fleet| fleet.count_all() >= readers);
            stage.is_alone = has_all_readers && !is_read_elsewhere;
        }
        let facts = Facts {
            blindness,
            sighted_since: shared.sighted_since,
            hold: shared.hold.or(self.others.is_outdated.then_some("the other shards' rollouts to be read")),
            may_delete_pods: !self.pod_deletions.are_forbidden(),
            ..Facts::new(Subject::Lookup, context.watches.config.pace)
        };
        let steps = state.step_stages(stages, order.as_ref(), &facts, now);
        (state, steps)
    }

    /// The state after these steps.
    fn describe(&self, mut state: State, steps: &[StageStep], unanswered: Option<&ApiError>) -> LookupRollout {
        for one in steps {
            state.record_stage(one, self.machines.fleet(&one.name), Timestamp::now());
        }
        if let Some(error) = unanswered {
            let waits_for = format!("the API server, which has answered: {}", Note::text(&error.to_string()));
            state.for_each_stage(|stage| {
                if !matches!(stage.phase, Phase::Complete | Phase::Waiting) {
                    stage.waits_for.clone_from(&waits_for);
                }
            });
        }
        LookupRollout { object: self.saved.object.clone(), state }
    }

    /// The `live` version, unless it is, or may be, only another name for one that is on trial.
    async fn present(&mut self, context: &Context, live: &Arc<Version>, is_blind: bool) -> Placement {
        let stages = self.saved.state.by_stage().map(|(_, stage)| stage);
        let is_good = stages.clone().next().is_some_and(|first| first.stable.as_ref() == Some(&live.id));
        let tried = stages.filter_map(|stage| self.versions.get(stage.candidate.as_ref()?)).next();
        let tried = tried.filter(|tried| tried.id != live.id && !is_good);
        if tried.is_none() || is_blind {
            self.equivalence = Equivalence::default();
        }
        match tried {
            Some(tried) if is_blind || !self.equivalence.differs(context, &self.object, [tried, live]).await => {
                tried.id.clone()
            }
            _ => live.id.clone(),
        }
    }

    /// Has every reader get the object as it is. Says whether that is done.
    async fn give_up(&mut self, context: &Context) -> bool {
        // A record that may not be deleted misleads nobody: a new leader compares it with the Functions' children.
        if self.record.delete(context).await.is_err_and(|error| error.is_passing()) {
            return false;
        }
        context.queue.push_all(context.answers.release(&self.object));
        true
    }
}
