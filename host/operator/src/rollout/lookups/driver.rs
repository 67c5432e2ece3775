//! The turns of one looked-up object's machine: gather the facts, take a step, save, and act.

mod act;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use fnsmith_cluster::{ApiError, cache::WatchState};
use fnsmith_plan::rollout::{
    Command, Facts, LookupRollout, Note, Placement, Request, Rollout, State, Step, Subject, Wanted, step,
};
use jiff::Timestamp;

use super::{
    Shared,
    equivalence::Equivalence,
    record::{Loaded, Record, Versions},
};
use crate::{
    answers::{Looked, Version},
    queue::Key,
    revision_key::KeyState,
    rollout::{
        check::Checker,
        context::Context,
        machine::{Machine, SLOW_TICK, read_pods, tick},
        pod_deletions::PodDeletions,
        preflight::Basis,
    },
};

/// A halt outlasts a time in which all the Functions that read the object are suspended or refused.
const KEPT_UNREAD: Duration = Duration::from_secs(3600);

pub(super) struct Driver {
    pub(super) object: Looked,
    machine: Machine,
    pub(super) saved: LookupRollout,
    pub(super) record: Record,
    versions: Versions,
    checker: Checker,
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
        let mut rollout = Rollout::new(Timestamp::now());
        rollout.start_on(&base.id);
        let mut state = State::new();
        state.record(&Step::staying(&rollout), None);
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
            machine: Machine { rollout: saved.state.rollout(Timestamp::now()), fleet: None },
            saved,
            record,
            versions,
            checker: Checker::default(),
            equivalence: Equivalence::default(),
            pod_deletions: PodDeletions::default(),
            restarted: HashSet::new(),
            unread_since: None,
            pause: Some(SLOW_TICK),
        }
    }

    pub(super) async fn restore(loaded: Loaded, context: &Context) -> Result<Self, ApiError> {
        let mut driver = Self::of(loaded);
        if let Some(lost) = driver.machine.rollout.base().filter(|base| !driver.versions.contains_key(base)).cloned() {
            driver.machine.rollout.lose(&lost);
        }
        if let Some(base) = driver.base() {
            context.answers.take_charge(&driver.object, base);
        }
        driver.tell_workers(context);
        if !driver.object.is_secret() || context.watches.config.secret_access {
            if driver.object.is_secret() {
                context.preflight.renderer.key.load().await?;
            }
            context.watches.for_lookup(&driver.object).settled().await;
            driver.refresh(context);
        }
        Ok(driver)
    }

    fn base(&self) -> Option<Arc<Version>> {
        self.versions.get(self.machine.rollout.base()?).cloned()
    }

    /// Those that some Function's children may have been rendered with, the base first.
    pub(super) fn possible_versions(&self) -> Vec<Arc<Version>> {
        let mut versions: Vec<_> = self.versions.values().cloned().collect();
        versions.sort_by_key(|version| (Some(&version.id) != self.machine.rollout.base(), version.id.clone()));
        versions
    }

    pub(super) fn is_active(&self) -> bool {
        !self.machine.rollout.is_resting() && self.unread_since.is_none()
    }

    pub(super) fn pause(&self) -> Option<Duration> {
        self.pause
    }

    pub(super) fn busy(&self) -> Vec<Key> {
        self.machine.busy()
    }

    /// Those of its Functions that another machine is trying something on.
    pub(super) fn reserved_among(&self, busy: &HashMap<Key, Option<Looked>>) -> HashSet<Key> {
        let Some(fleet) = &self.machine.fleet else { return HashSet::new() };
        let others = busy.iter().filter(|(key, object)| object.as_ref() != Some(&self.object) && fleet.has(key));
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

    /// Says whether the object still needs a machine.
    pub(super) async fn turn(&mut self, context: &Arc<Context>, shared: &Shared<'_>, reserved: HashSet<Key>) -> bool {
        let knows_readers = context.placements.has_visited_all();
        let Some(readers) = context.answers.standing(&self.object).map(|standing| standing.readers) else {
            return false;
        };
        self.pause = Some(SLOW_TICK);
        if readers > 0 {
            self.refresh(context);
        }
        self.unread_since = (readers == 0 && knows_readers).then(|| self.unread_since.unwrap_or_else(Instant::now));
        let live = context.answers.standing(&self.object).and_then(|standing| standing.live);
        let is_unstaged = context.watches.config.pace.is_none() || live.as_ref().is_some_and(|live| !live.is_staged);
        let is_unshared = knows_readers && readers < 2 && self.machine.rollout.is_resting();
        if is_unstaged || is_unshared || self.unread_since.is_some_and(|since| since.elapsed() > KEPT_UNREAD) {
            return !self.give_up(context).await;
        }
        let Some(live) = live.filter(|_| self.unread_since.is_none()) else { return true };

        let unvisited = (!knows_readers).then_some("every Function to be looked at once");
        let blindness = shared.blindness.or(unvisited);
        let wanted = self.wanted(context, &live.version, blindness.is_some()).await;
        let mut unanswered = None;
        if blindness.is_none() {
            unanswered = self.gather(context, &wanted, shared.sighted_since, reserved).await.err();
        }
        let facts = Facts {
            subject: Subject::Lookup,
            wanted: Some(Wanted { placement: wanted, is_trusted: false, is_retreat: false }),
            request: self.request(shared),
            fleet: self.machine.fleet.as_ref(),
            blindness,
            sighted_since: shared.sighted_since,
            pace: context.watches.config.pace,
            must_yield: false,
            may_recover: false,
            may_delete_pods: !self.pod_deletions.are_forbidden(),
        };
        let step = step(&self.machine.rollout, &facts, Timestamp::now());
        let mut next = self.saved.clone();
        next.state.record(&step, facts.fleet);
        if let Some(error) = &unanswered {
            next.state.waits_for = format!("the API server, which has answered: {}", Note::text(&error.to_string()));
        }
        let is_on_the_move =
            step.rollout != self.machine.rollout || self.checker.has_more || self.equivalence.has_more();
        if self.save_and_act(context, next, step).await && unanswered.is_none() {
            self.pause = match self.machine.rollout.is_resting() {
                _ if is_on_the_move => Some(Duration::ZERO),
                true if knows_readers && !self.record.is_behind() => None,
                true => Some(SLOW_TICK),
                false => Some(tick(&self.saved.state)),
            };
        }
        true
    }

    /// The `live` version, unless it is, or may be, only another name for the one on trial.
    async fn wanted(&mut self, context: &Context, live: &Arc<Version>, is_blind: bool) -> Placement {
        let rollout = &self.machine.rollout;
        let tried = rollout.candidate().and_then(|candidate| self.versions.get(candidate));
        let tried = tried.filter(|tried| tried.id != live.id && rollout.good() != Some(&live.id));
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

    /// A pause holds for every machine. Any other command names the version that it is for.
    fn request(&self, shared: &Shared<'_>) -> Option<Request> {
        let commanded = shared.command.and_then(|text| self.saved.state.clone().take_command(text));
        let is_own =
            |request: &Request| request.is_current && ![Command::Pause, Command::Undo].contains(&request.command);
        let follows = (shared.is_paused != self.machine.rollout.is_paused() && !self.machine.rollout.is_resting())
            .then_some(if shared.is_paused { Command::Pause } else { Command::Resume });
        commanded.filter(is_own).or(follows.map(|command| Request { command, is_current: false }))
    }

    async fn gather(
        &mut self,
        context: &Arc<Context>,
        wanted: &Placement,
        sighted_since: Timestamp,
        reserved: HashSet<Key>,
    ) -> Result<(), ApiError> {
        let mut news = context.answers.take_news(&self.object);
        let is_new = self.machine.take_aim(context);
        // After a revert, the step that ends the halt must see them. Or else it would rest, and they all restart at once.
        let stays_withdrawn = self.machine.rollout.is_withdrawn() && self.machine.rollout.candidate() == Some(wanted);
        let unseen = match (is_new, stays_withdrawn) {
            (true, _) => context.answers.readers(&self.object),
            (false, true) => Vec::new(),
            (false, false) => self.restarted.drain().collect(),
        };
        for function in unseen {
            news.entry(function).or_default();
        }
        let Some(fleet) = &mut self.machine.fleet else { return Ok(()) };
        fleet.set_sighted_since(sighted_since);
        for (function, delivery) in news.into_iter().filter(|(function, _)| !self.restarted.contains(function)) {
            let now = Timestamp::now();
            if let Some((placement, delivery)) = delivery {
                fleet.delivered(&function, &placement, delivery, now);
            }
            match (context.answers.version_for(&self.object, &function), context.view(&function)) {
                (Some(version), Some(view)) => {
                    let sighting = fleet.aim().without_earlier_trial(view.sighting);
                    fleet.see(&function, Some(&version.id), sighting, now);
                }
                // The watch may have failed since the turn began.
                (Some(_), None) if !context.watches.knows_functions(&function) => context.placements.touch(&function),
                _ => fleet.forget(&function),
            }
        }
        fleet.reserve(reserved);

        let basis = |id: &_| Some(Basis::Answer(self.object.clone(), self.versions.get(id)?.clone()));
        let comparison = self.machine.comparison(basis);
        let checked = self.checker.check(context, &mut self.machine, comparison).await;
        checked.and(read_pods(context, &mut self.machine, |key| context.view(key)).await)
    }
}
