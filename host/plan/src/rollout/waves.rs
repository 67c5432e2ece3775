//! Which Functions may be updated next. A pure state machine: time and health are its inputs.

use std::{collections::VecDeque, str::FromStr, time::Duration};

use fnsmith_object::ObjectRef;
use serde::{Deserialize, Serialize};

use super::health::Health;

/// The Functions in flight are saved in one ConfigMap.
const MAX_IN_FLIGHT: usize = 1000;

/// How many Functions may be updated and not yet healthy.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Budget {
    Percent(usize),
    Count(usize),
}

impl Budget {
    fn of(self, total: usize) -> usize {
        let count = match self {
            Self::Percent(percent) => total * percent / 100,
            Self::Count(count) => count,
        };
        count.clamp(1, MAX_IN_FLIGHT)
    }
}

impl FromStr for Budget {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let budget = match text.strip_suffix('%') {
            Some(percent) => percent.parse().ok().filter(|percent| (1..=100).contains(percent)).map(Self::Percent),
            None => text.parse().ok().filter(|count| *count > 0).map(Self::Count),
        };
        budget.ok_or("write a share such as `10%`, or a count such as `3`")
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Pace {
    pub budget: Budget,
    /// For one Function to become healthy.
    pub deadline: Duration,
}

/// A Function that was updated, and has not yet been seen healthy.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Flight {
    pub function: ObjectRef,
    /// In seconds since 1970.
    pub since: u64,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Waves {
    /// Updated, and seen healthy since.
    pub healthy: usize,
    pub in_flight: Vec<Flight>,
    pub waiting: usize,
}

impl Waves {
    pub fn total(&self) -> usize {
        self.healthy + self.in_flight.len() + self.waiting
    }

    pub fn is_in_flight(&self, function: &ObjectRef) -> bool {
        self.in_flight.iter().any(|flight| flight.function == *function)
    }

    pub fn is_over(&self) -> bool {
        self.in_flight.is_empty() && self.waiting == 0
    }

    /// Frees the places of those that have become healthy, or that no longer can.
    pub fn land(&mut self, health: impl Fn(&ObjectRef) -> Health) {
        self.in_flight.retain(|flight| {
            let health = health(&flight.function);
            self.healthy += usize::from(health == Health::Healthy);
            health == Health::Unhealthy
        });
    }

    pub fn overdue(&self, pace: Pace, now: u64) -> impl Iterator<Item = &ObjectRef> {
        let is_late = move |flight: &&Flight| Duration::from_secs(now.saturating_sub(flight.since)) > pace.deadline;
        self.in_flight.iter().filter(is_late).map(|flight| &flight.function)
    }

    /// Takes as many from `queue` as the budget allows, and gives them. Those that are not healthy are passed over.
    pub fn admit(
        &mut self,
        queue: &mut VecDeque<ObjectRef>,
        is_healthy: impl Fn(&ObjectRef) -> bool,
        pace: Pace,
        now: u64,
    ) -> Vec<ObjectRef> {
        let mut admitted = Vec::new();
        loop {
            self.waiting = queue.len();
            let places = if self.healthy == 0 { 1 } else { pace.budget.of(self.total()) };
            if self.in_flight.len() >= places || self.overdue(pace, now).next().is_some() {
                return admitted;
            }
            let Some(function) = queue.pop_front() else { return admitted };
            if is_healthy(&function) {
                self.in_flight.push(Flight { function: function.clone(), since: now });
                admitted.push(function);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[derive(Clone, Debug)]
    enum Event {
        Step,
        /// The operator dies between saving a step and acting on it.
        StepAndCrash,
        Restart,
        Recover(usize),
        Delete(usize),
        Wait(u64),
    }

    fn events() -> impl Strategy<Value = Vec<Event>> {
        let event = prop_oneof![
            4 => Just(Event::Step),
            1 => Just(Event::StepAndCrash),
            1 => Just(Event::Restart),
            4 => any::<usize>().prop_map(Event::Recover),
            1 => any::<usize>().prop_map(Event::Delete),
            1 => (0..40_u64).prop_map(Event::Wait),
        ];
        prop::collection::vec(event, 0..200)
    }

    #[derive(Default)]
    struct Fleet {
        old: BTreeSet<ObjectRef>,
        starting: BTreeSet<ObjectRef>,
        recovered: BTreeSet<ObjectRef>,
    }

    impl Fleet {
        fn new(size: usize) -> Self {
            let name = |index: usize| ObjectRef::new("v", "k", "ns", &index.to_string());
            Self { old: (0..size).map(name).collect(), ..Self::default() }
        }

        fn health(&self, function: &ObjectRef) -> Health {
            match self.old.contains(function) || self.starting.contains(function) {
                true => Health::Unhealthy,
                false if self.recovered.contains(function) => Health::Healthy,
                false => Health::NotApplicable,
            }
        }

        fn update(&mut self, waves: &Waves) {
            self.starting.extend(waves.in_flight.iter().filter_map(|flight| self.old.take(&flight.function)));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_budget_holds_whatever_happens(size in 1..80_usize, percent in 1..60_usize, events in events()) {
            let pace = Pace { budget: Budget::Percent(percent), deadline: Duration::from_secs(100) };
            let (mut fleet, mut waves, mut now) = (Fleet::new(size), Waves::default(), 0);
            let mut queue: VecDeque<_> = fleet.old.iter().cloned().collect();
            for event in events {
                match event {
                    Event::Step | Event::StepAndCrash => {
                        waves.land(|function| fleet.health(function));
                        let is_late = waves.overdue(pace, now).next().is_some();
                        let admitted = waves.admit(&mut queue, |function| fleet.old.contains(function), pace, now);
                        prop_assert!(!is_late || admitted.is_empty());
                    }
                    Event::Recover(index) => {
                        let chosen = fleet.starting.iter().nth(index % fleet.starting.len().max(1)).cloned();
                        fleet.recovered.extend(chosen.and_then(|function| fleet.starting.take(&function)));
                    }
                    Event::Delete(index) => {
                        for set in [&mut fleet.old, &mut fleet.starting] {
                            set.retain(|function| function.name != (index % size).to_string());
                        }
                    }
                    Event::Wait(seconds) => now += seconds,
                    Event::Restart => {}
                }
                if matches!(event, Event::StepAndCrash | Event::Restart) {
                    waves = serde_json::from_value(serde_json::json!(waves)).unwrap();
                    fleet.update(&waves);
                    queue = fleet.old.iter().cloned().collect();
                }
                fleet.update(&waves);
                let allowed = if fleet.recovered.is_empty() { 1 } else { (size * percent / 100).max(1) };
                prop_assert!(fleet.starting.len() <= allowed);
            }
        }

        #[test]
        fn a_good_revision_reaches_all_and_fills_the_budget(size in 1..80_usize) {
            let pace = Pace { budget: Budget::Percent(10), deadline: Duration::from_secs(1) };
            let (mut waves, mut queue) = (Waves::default(), Fleet::new(size).old.into_iter().collect());
            let mut rounds = 0;
            while !waves.admit(&mut queue, |_| true, pace, 0).is_empty() {
                waves.land(|_| Health::Healthy);
                rounds += 1;
            }
            prop_assert_eq!((waves.healthy, rounds), (size, 1 + (size - 1).div_ceil((size / 10).max(1))));
        }
    }
}
