//! All that a rollout knows of one Function.

use std::time::Duration;

use fnsmith_object::Cause;
use jiff::Timestamp;

use super::{
    flight::{Flight, Leg},
    pace::{Pace, Soak},
    placement::{Mark, Placement, Role},
    pod_log::{PodLog, Restarts},
    pod_record::PodReading,
    sighting::Sighting,
    state::Aim,
    verdict::Verdict,
};
use crate::health::times::between;

#[derive(Clone, Debug)]
pub(super) struct Member {
    /// `None` if nobody knows what its children were rendered with.
    pub(super) on: Option<Placement>,
    pub(super) sighting: Sighting,
    pub(super) verdict: Option<Verdict>,
    pub(super) checked_at: Timestamp,
    /// It was made, edited or woken during the trial, so its owner's code has not shown yet that it lasts.
    pub(super) is_fresh: bool,
    /// Another machine is trying something on it, so a failure could be the doing of either.
    pub(super) is_reserved: bool,
    pub(super) pods: PodLog,
    pub(super) flight: Option<Flight>,
    /// Since when it has had a [new failure](Self::new_failure).
    pub(super) failing_since: Option<Timestamp>,
}

impl Member {
    pub(super) fn new(on: Option<Placement>, sighting: Sighting, aim: &Aim, now: Timestamp) -> Self {
        let is_fresh = aim.trial_began.is_some_and(|began| sighting.created > began);
        let mut member = Self {
            on,
            sighting,
            verdict: None,
            checked_at: now,
            is_fresh,
            is_reserved: false,
            pods: PodLog::default(),
            flight: None,
            failing_since: None,
        };
        member.take_up(member.marked_flight(aim, now), aim, now);
        member
    }

    /// The move that its children show, unless that is over.
    fn marked_flight(&self, aim: &Aim, now: Timestamp) -> Option<Flight> {
        let mark = self.sighting.mark.as_ref().filter(|mark| self.is_on(&mark.to) && mark.at >= aim.moves_since)?;
        Some(Flight::recall(mark, &self.sighting.workloads, now))
    }

    /// For a flight that this leader has not followed from its start.
    fn take_up(&mut self, flight: Option<Flight>, aim: &Aim, now: Timestamp) {
        self.flight = flight;
        self.pods = PodLog::for_new_templates();
        self.see(self.sighting.clone(), aim, now);
        self.doubt_pods();
    }

    /// For after a time in which nobody has watched its workloads.
    pub(super) fn doubt_pods(&mut self) {
        self.pods.is_outdated |= self.flight.is_some();
    }

    pub(super) fn is_on(&self, placement: &Placement) -> bool {
        self.on.as_ref() == Some(placement)
    }

    pub(super) fn see(&mut self, sighting: Sighting, aim: &Aim, now: Timestamp) {
        let before = std::mem::replace(&mut self.sighting, sighting);
        self.failing_since = self.new_failure().map(|_| self.failing_since.unwrap_or(now));
        let (old, new) = (&before.workloads, &self.sighting.workloads);
        // That a renamed workload has gone at last is no news.
        let has_new_templates = new.templates.iter().any(|template| !old.templates.contains(template));
        let is_our_write = self.flight.as_ref().is_some_and(|flight| matches!(flight.leg, Leg::Ordered | Leg::Written));
        if before.content != self.sighting.content || has_new_templates && !is_our_write {
            self.verdict = None;
        }
        self.is_fresh |= !is_our_write && (has_new_templates || old.is_idle() && !new.is_idle());
        self.is_fresh |= before.generation != self.sighting.generation;
        if has_new_templates {
            self.pods = PodLog::for_new_templates();
        } else if new.is_idle() {
            self.pods.forget_pods();
        } else if new.new_and_available < old.new_and_available && new.available < old.available.min(new.wanted) {
            self.pods.note_dip();
        }
        if new.is_observed {
            self.pods.note_observed();
        }

        let Some(flight) = &mut self.flight else { return };
        // Once the children are written, an edit that leaves the pods alone, such as a scale, changes nothing.
        let is_edited = match flight.leg {
            Leg::Rolling | Leg::Landed(_) => has_new_templates,
            _ => flight.generation != self.sighting.generation,
        };
        let is_unproven = aim.is_unproven(self.on.as_ref());
        // An edit of an idle Function replaces no pod, so it may still be the first to start one.
        if is_edited && !(is_unproven && old.is_idle()) {
            flight.restart(Role::Excused, now);
        } else if new.is_idle() && flight.is_written() {
            let may_testify = is_unproven && flight.role != Role::Excused;
            flight.restart(if may_testify { Role::Sleeper } else { Role::Excused }, now);
        } else if flight.role == Role::Sleeper && !new.is_idle() || flight.role == Role::Latecomer && new.is_serving() {
            flight.restart(Role::Witness, now);
        }
        // The write has not reached the workloads until each part has passed it on.
        let is_on_its_way = flight.leg == Leg::Written && self.sighting.has_pending_part;
        if flight.is_written() && !is_on_its_way {
            flight.follow(new, old.is_whole(), now);
        }
    }

    /// With a `pace`, it is fresh no longer once its pods have lasted for a soak.
    pub(super) fn take_reading(&mut self, reading: PodReading, aim: &Aim, pace: Option<Pace>, now: Timestamp) {
        // A new leader has not seen the edit or the scale, but the pods' ages show it.
        let is_all_new = aim.trial_began.is_some_and(|began| reading.is_all_newer_than(began));
        let since = self.flight.as_ref().map_or(now, |flight| flight.since);
        let first_seen = reading.newest_pod().filter(|_| self.pods.read_at.is_none());
        if let Some((flight, created)) = self.flight.as_mut().zip(first_seen) {
            // A new leader has not seen the roll's progress, which was no later than this pod's start.
            flight.waiting_since = flight.waiting_since.max(created.min(now));
        }
        let is_set_back = self.pods.add(reading, since, now);
        if aim.is_withdrawn {
            self.pods.forgive_gone_pods(now);
        }
        match &mut self.flight {
            Some(flight) if is_set_back => flight.allow_for_setback(now),
            Some(_) => {}
            None => self.is_fresh |= is_all_new,
        }
        let ripe_at = pace.and_then(|pace| self.ripe_at(pace));
        self.is_fresh &= ripe_at.is_none_or(|ripe_at| now < ripe_at);
    }

    pub(super) fn take_verdict(&mut self, verdict: Verdict, aim: &Aim, now: Timestamp) {
        let is_compared_with_good = aim.good.is_some() && self.is_on(&aim.goal);
        let is_changed = matches!(verdict, Verdict::Changes { .. });
        self.verdict = Some(verdict);
        self.checked_at = now;
        if let Some(trial_began) = aim.trial_began
            && is_compared_with_good
            && is_changed
            && self.flight.is_none()
        {
            // It may have got a mark while another placement was on trial.
            let flight = self.marked_flight(aim, now).or_else(|| self.unmarked_flight(aim, trial_began, now));
            if flight.is_some() {
                self.take_up(flight, aim, now);
            }
        }
    }

    /// For one that has the goal and no mark: it was made on it, or its move wrote nothing.
    fn unmarked_flight(&self, aim: &Aim, trial_began: Timestamp, now: Timestamp) -> Option<Flight> {
        let is_unproven = aim.is_unproven(self.on.as_ref());
        let role = match (is_unproven, self.sighting.workloads.is_idle()) {
            (true, true) => Role::Sleeper,
            (true, false) => Role::Latecomer,
            (false, false) if !self.is_fresh => Role::Witness,
            (false, _) => return None,
        };
        let generation = self.sighting.generation;
        let mark = Mark { failing: self.failing_before(), ..Mark::new(aim.goal.clone(), now, generation, role) };
        let mut flight = Flight::recall(&mark, &self.sighting.workloads, now);
        // Its pods may have failed on the goal before this leader looked. An unproven one served between trials too.
        let served_since = if is_unproven { aim.moves_since } else { trial_began };
        flight.since = served_since.max(self.sighting.created);
        Some(flight)
    }

    /// The children that fail now, and did so before this rollout first moved it.
    pub(super) fn failing_before(&self) -> Vec<String> {
        let names = self.sighting.failing.iter().map(|(name, _)| name);
        names.filter(|name| self.flight.as_ref().is_none_or(|flight| flight.failing.contains(name))).cloned().collect()
    }

    /// Why a child fails that did not before the move.
    pub(super) fn new_failure(&self) -> Option<&Cause> {
        let flight = self.flight.as_ref().filter(|flight| flight.is_written())?;
        self.sighting.failing.iter().find(|(name, _)| !flight.failing.contains(name)).map(|(_, cause)| cause)
    }

    pub(super) fn role(&self) -> Option<Role> {
        self.flight.as_ref().map(|flight| flight.role)
    }

    pub(super) fn has_landed(&self) -> bool {
        self.flight.as_ref().is_some_and(|flight| flight.landed_at().is_some())
    }

    pub(super) fn is_changed(&self) -> bool {
        matches!(self.verdict, Some(Verdict::Changes { .. }))
    }

    /// Whether a write is on its way, after which its present pods mean nothing.
    pub(super) fn is_awaited(&self) -> bool {
        self.flight.as_ref().is_some_and(|flight| flight.leg == Leg::Ordered)
    }

    pub(super) fn is_restarting(&self) -> bool {
        self.pods.restarts == Restarts::Now
    }

    pub(super) fn soak(&self, pace: Pace) -> Soak {
        Soak { least: pace.soak, probes: self.sighting.workloads.probes }
    }

    /// How long the readings of its pods show it to have stayed healthy. `None` unless it is soaking.
    fn soaked_for(&self) -> Option<Duration> {
        let began = self.flight.as_ref()?.landed_at()?.max(self.pods.steady_since()?);
        let read_at = self.pods.read_at?;
        let is_well = self.pods.is_current() && self.pods.failures() == 0 && self.sighting.workloads.is_serving();
        (is_well && read_at >= began).then(|| between(began, read_at))
    }

    /// When its present pods will have lasted for a soak.
    pub(super) fn ripe_at(&self, pace: Pace) -> Option<Timestamp> {
        Some(self.pods.steady_since()? + self.soak(pace).length())
    }

    pub(super) fn has_soaked(&self, pace: Pace) -> bool {
        self.verdict.is_some()
            && self.new_failure().is_none()
            && self.soaked_for().is_some_and(|time| time >= self.soak(pace).length())
    }

    /// After a failure, one steady pod is not enough: it must have had all its pods for a soak.
    pub(super) fn has_recovered(&self, pace: Pace) -> bool {
        let ripe_at = self.flight.as_ref().map(|flight| flight.waiting_since + self.soak(pace).length());
        self.has_soaked(pace) && self.sighting.workloads.is_whole() && self.pods.read_at >= ripe_at
    }
}

#[cfg(test)]
mod tests {
    use fnsmith_object::LocalHash;
    use serde_json::json;

    use super::*;
    use crate::rollout::{
        groups::Group,
        pod_record::{PodRecord, Readiness, Run},
    };

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    /// The rollout began at 100 and its present trial at 120. The leader first looks at 200.
    /// The Function has the goal, no mark and one pod.
    fn has_failed(base: &str, created: i64, crashed: i64) -> bool {
        let goal = Placement::new("goal");
        let aim = Aim {
            goal: goal.clone(),
            good: Some(Placement::new("good")),
            base: Some(Placement::new(base)),
            trial_began: Some(at(120)),
            is_withdrawn: false,
            moves_since: at(100),
        };
        let function = json!({"metadata": {"creationTimestamp": at(created)}});
        let workload = json!({
            "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"generation": 1},
            "spec": {"replicas": 1, "template": {"spec": {"containers": []}}},
            "status": {"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "availableReplicas": 1},
        });
        let pod = PodRecord {
            id: LocalHash::of("pod"),
            created: at(created),
            readiness: Readiness::Ready,
            readiness_changed: Some(at(crashed + 1)),
            ends: 1,
            last_run: Run { began: Some(at(created)), ended: Some(at(crashed)) },
            lost_runs: Vec::new(),
            fault: None,
        };
        let sighting = Sighting::new(&function, LocalHash::of("spec"), &[workload]);
        let mut member = Member::new(Some(goal), sighting, &aim, at(200));
        member.take_verdict(Verdict::changes(), &aim, at(200));
        member.take_reading(PodReading::Listed { current: vec![pod], blockers: Vec::new() }, &aim, None, at(201));
        member.groups(&aim).has(Group::Failed)
    }

    #[test]
    fn a_crash_on_the_goal_counts_though_it_came_before_the_leader_looked() {
        assert!(has_failed("goal", 150, 160), "it was made on an unproven goal");
        assert!(has_failed("goal", 50, 160), "its move to an unproven goal wrote nothing");
        assert!(has_failed("good", 50, 160), "its move in a wave wrote nothing");
        assert!(has_failed("goal", 105, 110), "another placement was on trial when it crashed on the unproven one");
        assert!(!has_failed("goal", 50, 90), "it crashed before the rollout");
        assert!(!has_failed("good", 50, 110), "it crashed before the trial");
    }
}
