//! Writes what the machines have come to into the saved document.

use std::collections::BTreeSet;

use super::State;
use crate::rollout::{
    counts::{Waves, notes_on},
    effect::Effect,
    fleet::Fleet,
    groups::Group,
    machine::Step,
    report::Phase,
    saved_machine::SavedMachine,
    state::{Activity, Rollout},
};

impl State {
    /// Records a step of one stage's machine. `fleet` holds the facts that it was made from.
    pub(in crate::rollout) fn record(&mut self, step: &Step, fleet: Option<&Fleet>) {
        let Step { rollout, report, .. } = step;
        let trial = rollout.activity.trial();
        let is_new_trial = trial.is_some() && self.candidate.as_ref() != rollout.candidate();
        if is_new_trial && !rollout.is_retreating()
            || self.candidate.is_some() && rollout.activity == Activity::Returning
        {
            self.waves = Waves::default();
            self.denied.clear();
            self.prunes.clear();
        }
        self.record_counts(step, fleet);
        self.pods_forbidden = fleet.and_then(|fleet| fleet.are_pods_forbidden).unwrap_or(self.pods_forbidden);
        self.record_revisions(step, fleet);

        self.store(rollout);
        self.candidate_phase = report.phase;
        let is_held = self.paused && report.phase == Phase::Progressing && !rollout.is_retreating();
        self.phase = if is_held { Phase::Paused } else { report.phase };
        self.message.clone_from(&report.message);
        self.waits_for.clone_from(&report.waits_for);
        self.stuck.clone_from(&report.stuck);
    }

    /// Saves the machine itself, and the keys that repeat a part of it.
    pub(super) fn store(&mut self, rollout: &Rollout) {
        let was_withdrawn = !self.withdrawn.is_empty();
        self.withdrawn = rollout.withdrawn.iter().map(|(placement, how)| (placement.clone(), how.phase())).collect();
        if self.withdrawn.is_empty() {
            self.withdrawn_plugins.clear();
        } else if !was_withdrawn && self.undo.is_none() {
            self.withdrawn_plugins.clone_from(&self.observed);
        }
        self.stable = rollout.good().cloned();
        self.candidate = rollout.candidate().cloned();
        self.paused = rollout.is_paused;
        self.promoted = rollout.is_promoted();
        self.unproven = matches!(rollout.activity, Activity::Unproven(_));
        self.machine = Some(SavedMachine::of(rollout));
    }

    fn record_counts(&mut self, step: &Step, fleet: Option<&Fleet>) {
        let rollout = &step.rollout;
        let aim = rollout.aim();
        let Some(fleet) = fleet.filter(|fleet| aim.as_ref().is_some_and(|aim| aim.goal == fleet.aim().goal)) else {
            self.waves = self.waves.ended();
            self.way_back = Waves::default();
            return;
        };
        if rollout.is_retreating() && rollout.base().is_some() {
            self.way_back = Waves::of(fleet, &step.effects);
            return;
        }
        self.waves = Waves::of(fleet, &step.effects);
        let is_checked = fleet.count(&[Group::Unchecked]) == 0;
        if is_checked && fleet.aim().trial_began.is_some() {
            self.denied = notes_on(fleet, Group::Denied);
        }
        let was_in_preflight = self.machine.as_ref().is_some_and(SavedMachine::is_in_preflight);
        if was_in_preflight && is_checked && step.report.phase != Phase::Preflight && self.prunes.is_empty() {
            self.prunes = fleet.pruned();
        }
    }

    /// A revision is named before the first Function moves to it, and until the last has left.
    fn record_revisions(&mut self, step: &Step, fleet: Option<&Fleet>) {
        let rollout = &step.rollout;
        let mut in_use: BTreeSet<_> = match fleet {
            _ if rollout.is_resting() => BTreeSet::new(),
            Some(fleet) => fleet.in_use().cloned().collect(),
            None => self.in_use.iter().chain(&self.stable).cloned().collect(),
        };
        in_use.extend(rollout.base().cloned());
        in_use.extend(step.effects.iter().filter_map(|effect| match effect {
            Effect::Move(_, mark) => Some(mark.to.clone()),
            Effect::DeletePod(..) => None,
        }));
        self.unplaced = !rollout.is_resting() && fleet.map_or(self.unplaced, Fleet::has_unplaced);
        self.in_use = in_use.into_iter().filter(|placement| Some(placement) != rollout.good()).collect();
    }

    /// Records a step of the takeovers' machine. It follows [`record`](Self::record), whose trouble comes first.
    pub fn record_takeovers(&mut self, step: &Step, fleet: Option<&Fleet>) {
        let Step { rollout, report, .. } = step;
        self.takeover_machine = (!rollout.is_resting()).then(|| SavedMachine::of(rollout));
        if rollout.is_resting() {
            self.takeover = self.takeover.ended();
            return;
        }
        if let Some(fleet) = fleet {
            self.takeover = Waves::of(fleet, &step.effects);
            self.pods_forbidden = fleet.are_pods_forbidden.unwrap_or(self.pods_forbidden);
        }
        if !matches!(self.phase, Phase::Complete | Phase::Waiting) {
            return;
        }
        self.phase = match report.phase {
            phase if phase.is_stuck() => phase,
            _ if self.is_paused_anywhere() => Phase::Paused,
            _ => Phase::Progressing,
        };
        self.message.clone_from(&report.message);
        self.stuck.clone_from(&report.stuck);
        if self.phase != Phase::Paused {
            self.waits_for.clone_from(&report.waits_for);
        }
    }

    /// This state, with another word on what it waits for.
    pub fn waiting_for(&self, what: String) -> Self {
        Self { waits_for: what, ..self.clone() }
    }

    /// As in `3 children: 2 HorizontalPodAutoscaler, 1 Service`. `None` if the revision deletes none.
    pub fn describe_prunes(&self) -> Option<String> {
        let total: usize = self.prunes.values().sum();
        let kinds: Vec<_> = self.prunes.iter().map(|(kind, count)| format!("{count} {kind}")).collect();
        let noun = if total == 1 { "child" } else { "children" };
        (total > 0).then(|| format!("{total} {noun}: {}", kinds.join(", ")))
    }
}
