//! What the readings of one Function's pods add up to, since it was moved or its templates changed.

use std::time::Duration;

use fnsmith_object::{Cause, LocalHash, Reason};
use jiff::Timestamp;

use super::pod_record::{PodName, PodReading, PodRecord, Readiness};
use crate::health::times::between;

/// A Function whose container ended within this time is restarting.
const RECENTLY: Duration = Duration::from_secs(10 * 60);
/// A container that has ended more than once, and within this time, is likely to do so again.
const LATELY: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Copy, Debug, Default, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Restarts {
    #[default]
    None,
    NowAndThen,
    Now,
}

#[derive(Clone, Debug)]
struct SeenPod {
    id: LocalHash,
    readiness: Readiness,
    readiness_changed: Option<Timestamp>,
    /// By our own clock, since a node's may differ.
    ready_since: Option<Timestamp>,
    /// How often it has stopped being ready.
    lapses: u32,
    /// Those of every reading.
    lost_runs: Vec<LocalHash>,
    failures: u32,
}

#[derive(Clone, Debug, Default)]
pub(super) struct PodLog {
    /// When the last reading began.
    pub(super) read_at: Option<Timestamp>,
    /// The workload has lost a pod since, or may have while no leader could see it.
    pub(super) is_outdated: bool,
    pub(super) is_forbidden: bool,
    /// Until a controller has seen a template, it names the pods of the one before as current.
    awaits_controller: bool,
    seen: Vec<SeenPod>,
    /// Of pods that have gone.
    past_failures: u32,
    /// Where pods cannot be read: how often the workload has lost one, and since when it has not.
    dips: u32,
    unbroken_since: Option<Timestamp>,
    /// Since when every reading has shown a pod that has a node and is not ready.
    pub(super) stuck_since: Option<Timestamp>,
    pub(super) restarts: Restarts,
    /// The last thing that was wrong with a pod.
    pub(super) fault: Option<Cause>,
    pub(super) blockers: Vec<PodName>,
}

impl PodLog {
    pub(super) fn for_new_templates() -> Self {
        Self { awaits_controller: true, ..Self::default() }
    }

    /// The controllers have seen the templates.
    pub(super) fn note_observed(&mut self) {
        self.is_outdated |= std::mem::take(&mut self.awaits_controller) && self.read_at.is_some();
    }

    /// Takes in a reading that began at `now`. Failures count from `since`. It says whether the pods have been
    /// set back since the last one: one has gone, or the first has come only now.
    pub(super) fn add(&mut self, reading: PodReading, since: Timestamp, now: Timestamp) -> bool {
        let had_no_pod = self.read_at.replace(now).is_some() && self.seen.is_empty();
        self.is_outdated = false;
        self.is_forbidden = matches!(reading, PodReading::Forbidden);
        let PodReading::Listed { current, blockers } = reading else {
            self.unbroken_since.get_or_insert(now);
            return false;
        };
        if self.awaits_controller {
            return false;
        }
        let mut earlier = std::mem::take(&mut self.seen);
        self.seen.reserve_exact(current.len());
        earlier.sort_by_key(|pod| pod.id);
        for record in &current {
            let known = earlier.binary_search_by_key(&record.id, |pod| pod.id).ok().map(|index| earlier.remove(index));
            self.seen.push(see(record, known, since, now));
        }
        self.past_failures += earlier.iter().map(|gone| gone.failures).sum::<u32>();
        self.restarts = current.iter().map(|record| restarts(record, now)).fold(self.reputation(), Restarts::max);
        self.blockers = blockers;
        let is_stuck = current.iter().any(|pod| matches!(pod.readiness, Readiness::Starting | Readiness::Lost));
        self.stuck_since = is_stuck.then(|| self.stuck_since.unwrap_or(now));

        let faults =
            current.into_iter().zip(&self.seen).filter_map(|(record, seen)| Some((seen.failures, record.fault?)));
        if let Some((_, fault)) = faults.max_by_key(|(failures, _)| *failures) {
            self.fault = Some(fault);
        }
        !earlier.is_empty() || had_no_pod && !self.seen.is_empty()
    }

    /// A pod takes its restarts with it when it is replaced, but the code that had them stays.
    fn reputation(&self) -> Restarts {
        self.restarts.min(Restarts::NowAndThen)
    }

    /// For when the Function is scaled to zero.
    pub(super) fn forget_pods(&mut self) {
        *self = Self { restarts: self.reputation(), ..Self::default() };
    }

    /// Forgets the failures of pods that have gone. Those that are left then soak afresh.
    pub(super) fn forgive_gone_pods(&mut self, now: Timestamp) {
        if std::mem::take(&mut self.past_failures) > 0 {
            self.seen.iter_mut().filter_map(|pod| pod.ready_since.as_mut()).for_each(|since| *since = now);
        }
    }

    /// The workload has fewer available pods than before, and wants no fewer.
    pub(super) fn note_dip(&mut self) {
        self.is_outdated = true;
        self.dips += 1;
        self.unbroken_since = None;
    }

    pub(super) fn is_current(&self) -> bool {
        self.read_at.is_some() && !self.is_outdated
    }

    pub(super) fn failures(&self) -> u32 {
        if self.is_forbidden {
            return self.dips;
        }
        self.seen.iter().fold(self.past_failures, |sum, pod| sum.saturating_add(pod.failures))
    }

    pub(super) fn why_failed(&self) -> Cause {
        let unexplained = if self.is_forbidden {
            "it lost an available pod, and fnsmith may not list its pods to see why"
        } else {
            "one of its pods stopped being ready; see `kubectl get events`"
        };
        self.fault.clone().unwrap_or_else(|| Cause::new(Reason::NotHealthy, unexplained))
    }

    /// Since when some pod has been ready without a break, as of the last reading.
    pub(super) fn steady_since(&self) -> Option<Timestamp> {
        if self.is_forbidden { self.unbroken_since } else { self.seen.iter().filter_map(|pod| pod.ready_since).min() }
    }
}

fn see(record: &PodRecord, known: Option<SeenPod>, since: Timestamp, now: Timestamp) -> SeenPod {
    let was_ready = known.as_ref().filter(|known| known.readiness == Readiness::Ready);
    let has_changed = known.as_ref().is_none_or(|known| known.readiness_changed != record.readiness_changed);
    let is_news = has_changed && record.readiness_changed.unwrap_or(record.created).as_second() >= since.as_second();
    let has_lapsed = match record.readiness {
        Readiness::Displaced => false,
        // It was not ready at some time between the two readings.
        Readiness::Ready => was_ready.is_some() && has_changed && !record.has_lost_node(),
        Readiness::Starting => was_ready.is_some(),
        Readiness::Lost | Readiness::Evicted => was_ready.is_some() || is_news,
    };
    let lapses = known.as_ref().map_or(0, |known| known.lapses) + u32::from(has_lapsed);
    let unbroken_since = was_ready.filter(|_| !has_changed).and_then(|known| known.ready_since);
    let earlier = known.iter().flat_map(|known| &known.lost_runs).filter(|run| !record.lost_runs.contains(run));
    let mut lost_runs: Vec<_> = earlier.copied().collect();
    let own_ends = record.ends.saturating_sub(u32::try_from(lost_runs.len()).unwrap_or(u32::MAX));
    lost_runs.extend(&record.lost_runs);
    SeenPod {
        id: record.id,
        readiness: record.readiness,
        readiness_changed: record.readiness_changed,
        ready_since: (record.readiness == Readiness::Ready).then(|| unbroken_since.unwrap_or(now)),
        lapses,
        lost_runs,
        // A crash is a lapse too, and counts once.
        failures: record.ends_since(since).min(own_ends).max(lapses).max(known.map_or(0, |known| known.failures)),
    }
}

fn restarts(record: &PodRecord, now: Timestamp) -> Restarts {
    let is_evicted = record.readiness == Readiness::Evicted;
    let last_end = if is_evicted { record.readiness_changed } else { record.last_run.ended };
    let age = between(last_end.unwrap_or(record.created), now);
    if record.readiness == Readiness::Lost || (record.ends > 0 || is_evicted) && age < RECENTLY {
        Restarts::Now
    } else if record.ends > 1 && age < LATELY {
        Restarts::NowAndThen
    } else {
        Restarts::None
    }
}

#[cfg(test)]
mod tests {
    use super::{Readiness::*, *};
    use crate::rollout::pod_record::Run;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    /// A pod's name, its readiness, when that last changed, and how often it has ended.
    type Sample = (&'static str, Readiness, i64, u32);

    /// They are made at 10, 20 and so on.
    type Readings<'a> = &'a [&'a [Sample]];

    fn log(readings: Readings<'_>) -> PodLog {
        add_to(PodLog::default(), readings)
    }

    fn add_to(mut log: PodLog, readings: Readings<'_>) -> PodLog {
        let record = |&(name, readiness, changed, ends): &Sample| PodRecord {
            id: LocalHash::of(name),
            created: at(1),
            readiness,
            readiness_changed: Some(at(changed)),
            ends,
            last_run: Run::default(),
            lost_runs: Vec::new(),
            fault: None,
        };
        for (pods, time) in readings.iter().zip((10..).step_by(10)) {
            log.add(
                PodReading::Listed { current: pods.iter().map(record).collect(), blockers: vec![] },
                at(0),
                at(time),
            );
        }
        log
    }

    #[test]
    fn each_failure_counts_once_and_a_replaced_pod_soaks_afresh() {
        let ready: &[Sample] = &[("a", Ready, 3, 0)];
        let cases: [(Readings<'_>, u32, Option<i64>); 8] = [
            (&[&[("a", Starting, 1, 0)], ready, ready], 0, Some(20)),
            (&[ready, &[("b", Ready, 15, 0)]], 0, Some(20)),
            (&[ready, &[("a", Displaced, 15, 0)], &[("a", Ready, 25, 0)]], 0, Some(30)),
            (&[ready, &[("a", Ready, 15, 0)]], 1, Some(20)),
            (&[ready, &[("a", Lost, 15, 0)], &[("a", Lost, 15, 0)]], 1, None),
            (&[ready, &[("a", Starting, 15, 1)], &[("a", Ready, 25, 1)]], 1, Some(30)),
            (&[&[("a", Evicted, 5, 0)], &[("a", Evicted, 5, 0)]], 1, None),
            (&[&[("a", Ready, 9, 1)], &[("b", Ready, 19, 1)]], 2, Some(20)),
        ];
        for (readings, failures, steady_since) in cases {
            let log = log(readings);
            assert_eq!((log.failures(), log.steady_since()), (failures, steady_since.map(at)), "{readings:?}");
        }
    }

    #[test]
    fn a_function_that_was_restarting_stays_suspect_when_its_pod_is_replaced() {
        let crashing: &[Sample] = &[("a", Ready, 9, 1)];
        assert_eq!(log(&[crashing]).restarts, Restarts::Now);
        assert_eq!(log(&[crashing, &[("b", Ready, 19, 0)]]).restarts, Restarts::NowAndThen);
    }

    #[test]
    fn pods_count_only_once_the_controller_has_seen_the_template() {
        let mut log = add_to(PodLog::for_new_templates(), &[&[("old", Ready, 9, 3)]]);
        log.note_observed();
        assert!(!log.is_current());
        assert_eq!(add_to(log, &[&[("new", Ready, 9, 0)]]).failures(), 0);
    }

    #[test]
    fn only_pods_that_have_gone_are_forgiven() {
        let (steady, crashed) = (("a", Ready, 3, 0), ("b", Ready, 9, 2));
        for (last, failures, steady_since) in [(crashed, 2, 10), (("c", Ready, 19, 0), 0, 20)] {
            let mut log = log(&[&[steady, crashed], &[steady, last]]);
            log.forgive_gone_pods(at(20));
            assert_eq!((log.failures(), log.steady_since()), (failures, Some(at(steady_since))));
        }
    }

    #[test]
    fn without_the_pods_a_dip_is_a_failure() {
        let mut log = PodLog::default();
        log.add(PodReading::Forbidden, at(0), at(10));
        assert_eq!((log.failures(), log.steady_since()), (0, Some(at(10))));
        log.note_dip();
        assert_eq!((log.failures(), log.steady_since()), (1, None));
    }
}
