//! Runs the machines of each object that several Functions look up.

mod driver;
mod equivalence;
mod placing;
mod record;

use std::{
    collections::{BTreeSet, HashMap, HashSet, hash_map::Entry},
    sync::Arc,
    time::Duration,
};

use fnsmith_cluster::ApiError;
use fnsmith_object::ObjectRef;
use fnsmith_plan::{
    Instance,
    rollout::{LookupRollout, Order, Sibling, StageName, Stages},
};
use jiff::Timestamp;

use self::driver::Driver;
pub(super) use self::placing::{Children, Doubts};
use super::{context::Context, not_yet::NotYet};
use crate::{answers::Looked, queue::Key};

/// Each new object costs a write, and a turn should be short.
const NEW_IN_A_TURN: usize = 50;

/// What all machines are told in one turn.
pub(super) struct Shared<'a> {
    pub(super) blindness: Option<&'a str>,
    pub(super) sighted_since: Timestamp,
    pub(super) hold: Option<&'a str>,
    pub(super) stages: &'a Stages,
    pub(super) paused: Vec<StageName>,
    /// A new command that may be for one of these.
    pub(super) order: Option<&'a Order>,
    pub(super) siblings: &'a [Sibling<'a>],
    /// The Functions that the revisions' machine is trying something on.
    pub(super) busy: Vec<Key>,
}

#[derive(Default)]
pub(super) struct Lookups {
    drivers: HashMap<Looked, Driver>,
    /// Those that need a turn although nothing has changed.
    awake: BTreeSet<Looked>,
}

impl Lookups {
    /// For a new leader. The workers must not have started.
    pub(super) async fn recover(context: &Context, siblings: &[Sibling<'_>]) -> Result<(Self, Doubts), NotYet> {
        context.answers.clear();
        let (mut lookups, mut doubts) = (Self::default(), Doubts::default());
        for saved in record::load_all(context).await? {
            let driver = Driver::restore(saved, context).await?;
            doubts.add(&driver.object, driver.possible_versions());
            lookups.awake.insert(driver.object.clone());
            lookups.drivers.insert(driver.object.clone(), driver);
        }
        lookups.borrow_held(context, siblings).await?;
        Ok((lookups, doubts))
    }

    /// For Functions that come from `origin`, each from one stage there to one here. Gives the versions that they
    /// may have.
    pub(super) async fn receive(
        &mut self,
        context: &Context,
        origin: &Instance,
        ways: &BTreeSet<(StageName, StageName)>,
    ) -> Result<Doubts, ApiError> {
        let mut doubts = Doubts::default();
        for theirs in record::load_all_of(context, origin).await? {
            let object = Looked::new(theirs.rollout.object.clone());
            let driver = match self.drivers.entry(object.clone()) {
                Entry::Occupied(own) => own.into_mut().receive(theirs, ways, context),
                Entry::Vacant(place) => place.insert(Driver::borrow(theirs, context)),
            };
            doubts.add(&object, driver.possible_versions());
            self.awake.insert(object);
        }
        Ok(doubts)
    }

    /// Takes charge of the objects that another shard holds back, so that no Function here gets them ahead of that.
    async fn borrow_held(&mut self, context: &Context, siblings: &[Sibling<'_>]) -> Result<(), ApiError> {
        for sibling in siblings {
            for held in sibling.state.lookups.iter().filter(|listed| driver::is_held(listed)) {
                // Unless the workers have just taken charge of it themselves.
                let is_unknown =
                    !self.has(&held.object) && context.answers.standing(&held.object.clone().into()).is_none();
                if is_unknown && let Some(theirs) = record::load_from(context, sibling.instance, &held.object).await? {
                    let driver = Driver::borrow(theirs, context);
                    self.awake.insert(driver.object.clone());
                    self.drivers.insert(driver.object.clone(), driver);
                }
            }
        }
        Ok(())
    }

    pub(super) fn has(&self, object: &ObjectRef) -> bool {
        self.drivers.contains_key(object)
    }

    pub(super) async fn turn(&mut self, context: &Arc<Context>, shared: &Shared<'_>) {
        if context.placements.has_visited_all() {
            context.answers.set_knows_all_readers();
        }
        if context.answers.set_shared_with_siblings(!shared.stages.is_empty() && !shared.siblings.is_empty()) {
            context.queue.push_all(context.watches.functions());
            self.awake.extend(self.drivers.keys().cloned());
        }
        if let Err(error) = self.borrow_held(context, shared.siblings).await {
            tracing::debug!(%error, "another shard's rollout of an object was not read, and is tried again");
        }
        // One that is through here may have halted there.
        let listed = shared.siblings.iter().flat_map(|sibling| &sibling.state.lookups);
        let halted = listed.filter(|listed| listed.phase().is_stuck());
        self.awake.extend(halted.filter_map(|listed| self.drivers.get(&listed.object)).map(|own| own.object.clone()));
        self.awake.extend(context.answers.take_changed());
        if context.signals.take_record_change() {
            let damaged = self.drivers.values().filter(|driver| driver.record.is_damaged(context));
            self.awake.extend(damaged.map(|driver| driver.object.clone()));
        }
        // For each Function that some machine is trying something on, that machine's object.
        let mut busy: HashMap<Key, Option<Looked>> =
            self.busy().map(|(key, object)| (key, Some(object.clone()))).collect();
        busy.extend(shared.busy.iter().map(|key| (key.clone(), None)));
        let mut new = 0;
        for object in self.awake.clone() {
            if !self.drivers.contains_key(&object) {
                new += 1;
                let standing = context.answers.standing(&object);
                match standing {
                    Some(_) if new > NEW_IN_A_TURN => continue,
                    Some(standing) => self.drivers.insert(object.clone(), Driver::new(&object, standing.base, context)),
                    None => {
                        self.awake.remove(&object);
                        continue;
                    }
                };
            }
            let Some(driver) = self.drivers.get_mut(&object) else { continue };
            let reserved: HashSet<_> = driver.reserved_among(&busy);
            let is_needed = driver.turn(context, shared, reserved).await;
            busy.extend(driver.busy().into_iter().map(|key| (key, Some(object.clone()))));
            if !is_needed || driver.pause().is_none() {
                self.awake.remove(&object);
            }
            if !is_needed {
                self.drivers.remove(&object);
            }
        }
        context.placements.set_lookups_want_news(self.active().next().is_some());
    }

    fn active(&self) -> impl Iterator<Item = &Driver> {
        self.awake.iter().filter_map(|object| self.drivers.get(object)).filter(|driver| driver.is_active())
    }

    /// The Functions that these machines are trying something on.
    pub(super) fn busy(&self) -> impl Iterator<Item = (Key, &Looked)> {
        self.active().flat_map(|driver| driver.busy().into_iter().map(|key| (key, &driver.object)))
    }

    pub(super) fn shown(&self) -> impl Iterator<Item = &LookupRollout> {
        self.active().map(|driver| &driver.saved)
    }

    /// The time until they need another turn, if they do.
    pub(super) fn pause(&self) -> Option<Duration> {
        let pause = |object: &Looked| self.drivers.get(object).map_or(Some(Duration::ZERO), Driver::pause);
        self.awake.iter().filter_map(pause).min()
    }
}
