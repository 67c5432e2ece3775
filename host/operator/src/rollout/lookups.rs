//! Runs one machine for each object that several Functions look up.

mod driver;
mod equivalence;
mod placing;
mod record;

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use fnsmith_object::ObjectRef;
use fnsmith_plan::rollout::LookupRollout;
use jiff::Timestamp;

use self::driver::Driver;
pub(super) use self::placing::Doubts;
use super::{context::Context, not_yet::NotYet};
use crate::{answers::Looked, queue::Key};

/// Each new object costs a write, and a turn should be short.
const NEW_IN_A_TURN: usize = 50;

/// What all machines are told in one turn.
pub(super) struct Shared<'a> {
    pub(super) blindness: Option<&'a str>,
    pub(super) sighted_since: Timestamp,
    pub(super) is_paused: bool,
    /// The command annotation, if it is new and may be for one of these.
    pub(super) command: Option<&'a str>,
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
    pub(super) async fn recover(context: &Context) -> Result<(Self, Doubts), NotYet> {
        context.answers.clear();
        let (mut lookups, mut doubts) = (Self::default(), Doubts::default());
        for saved in record::load_all(context).await? {
            let driver = Driver::restore(saved, context).await?;
            doubts.add(&driver.object, driver.possible_versions());
            lookups.awake.insert(driver.object.clone());
            lookups.drivers.insert(driver.object.clone(), driver);
        }
        Ok((lookups, doubts))
    }

    pub(super) fn has(&self, object: &ObjectRef) -> bool {
        self.drivers.contains_key(object)
    }

    pub(super) async fn turn(&mut self, context: &Arc<Context>, shared: &Shared<'_>) {
        if context.placements.has_visited_all() {
            context.answers.set_knows_all_readers();
        }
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
