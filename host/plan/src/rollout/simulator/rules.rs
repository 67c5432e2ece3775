//! The first six rules, for one stage in one shard. They are judged by what really happens to pods.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Second, Setting,
    cluster::{Change, Cluster, Function, index_of, revision_of},
    seconds, time,
    workload::Behaviour,
};
use crate::rollout::{Command, Effect, Mark, Pace, Phase, Request, Role, Step};

/// A Function whose container ended within this time counts as failing.
const FAILING_FOR: Second = 600;

/// A Function that a rollout has given other children.
struct Update {
    at: Second,
    /// It was healthy, and has not been since.
    uses_budget: bool,
    /// Its owner has made, edited or idled it meanwhile, or a person has passed over it.
    is_excused: bool,
}

pub(super) struct Rules {
    pace: Pace,
    /// `None` while the saved state is lost.
    good: Option<usize>,
    /// The revisions that have been good, or that a Function which they change has run healthy on for the soak.
    proved: BTreeSet<usize>,
    /// The revisions that were applied when no Function that they change had a running pod.
    unproven: BTreeSet<usize>,
    halted: Option<usize>,
    /// Where the last step was taking the Functions.
    goal: Option<usize>,
    /// The moves that are not written yet, each with whether the Function was healthy when it was ordered.
    ordered: BTreeMap<usize, bool>,
    updates: BTreeMap<usize, Update>,
}

fn is_healthy(function: &Function, now: Second) -> bool {
    let workload = function.workload();
    let has_failed = workload.last_end.is_some_and(|end| now - end < FAILING_FOR);
    function.is_active() && workload.replicas > 0 && workload.is_whole() && !has_failed
}

/// The Functions whose children are not those of `revision`, though they could be.
fn behind(cluster: &Cluster, revision: usize) -> impl Iterator<Item = (usize, &Function)> {
    let functions = cluster.functions.iter().enumerate();
    functions.filter(move |(index, function)| {
        function.is_active() && function.written.is_some() && !cluster.has(*index, revision)
    })
}

/// Whether anything in the cluster still tells that the revision was halted: the saved state, or the way back's marks.
fn shows_halt(cluster: &Cluster, revision: usize) -> bool {
    let marks = cluster.functions.iter().filter(|function| !function.is_deleted).filter_map(|one| one.mark.as_ref());
    let saved = cluster.saved().into_iter().flat_map(|saved| saved.withdrawn.keys());
    saved.chain(marks.filter_map(|mark| mark.withdrawn.as_ref())).any(|withdrawn| revision_of(withdrawn) == revision)
}

impl Rules {
    pub(super) fn new(setting: &Setting) -> Self {
        Self {
            pace: setting.pace,
            good: Some(0),
            proved: [0].into(),
            unproven: BTreeSet::new(),
            halted: None,
            goal: None,
            ordered: BTreeMap::new(),
            updates: BTreeMap::new(),
        }
    }

    /// With no good revision to compare with, any Function that was updated counts.
    fn is_changed(&self, cluster: &Cluster, index: usize, revision: usize) -> bool {
        self.good.is_none_or(|good| cluster.render(index, good) != cluster.render(index, revision))
    }

    pub(super) fn note_write(&mut self, cluster: &Cluster, index: usize, revision: usize) {
        let function = &cluster.functions[index];
        let is_edited = function.written.is_none_or(|(_, generation)| generation != function.generation);
        let order = self.ordered.remove(&index);
        if !cluster.has(index, revision) || is_edited && order.is_some() {
            let was_flying = self.updates.get(&index).is_some_and(|update| update.uses_budget);
            let was_healthy = order == Some(true) && is_healthy(function, cluster.now);
            let uses_budget = !is_edited && (was_flying || was_healthy);
            let is_excused = is_edited || function.workload().replicas == 0;
            self.updates.insert(index, Update { at: cluster.now, uses_budget, is_excused });
        }
    }

    /// Takes in what the pods have done since the last tick.
    pub(super) fn observe(&mut self, cluster: &Cluster) {
        let goal = self.goal;
        // It is then its owner who lets the write through.
        self.ordered.retain(|index, _| cluster.functions[*index].is_active());
        // Whoever applies a halted revision again after another has asked for it.
        self.halted.take_if(|halted| cluster.plugins.is_some_and(|plugins| plugins != *halted));
        for (&index, update) in self.updates.iter_mut().filter(|(_, update)| update.uses_budget) {
            let function = &cluster.functions[index];
            let is_out_of_hands = !function.is_active() || function.owner_acted.is_some_and(|time| time >= update.at);
            let has_landed = function.workload().old_pods() == 0 && function.workload().has_rolled;
            // Only one that can halt the rollout keeps its place past the deadline.
            let is_witness = function
                .mark
                .as_ref()
                .is_some_and(|mark| mark.role == Role::Witness && Some(revision_of(&mark.to)) == goal);
            let overdue_from = cluster.now - seconds(self.pace.deadline);
            let is_given_up = !is_witness && function.mark.as_ref().is_some_and(|mark| mark.at < time(overdue_from));
            update.uses_budget = !is_out_of_hands && !has_landed && !is_given_up;
        }
        let Some(revision) = cluster.plugins.or(goal).filter(|revision| !self.proved.contains(revision)) else {
            return;
        };
        let proves = |(index, function): (usize, &Function)| {
            let updated = self.updates.get(&index).map_or(0, |update| update.at);
            let has_lasted = |since: Second| cluster.now - since.max(updated) >= seconds(self.pace.soak);
            let has_soaked = function.workload().current().any(|pod| pod.is_ready && has_lasted(pod.readiness_changed));
            let is_changed =
                self.is_changed(cluster, index, revision) && (self.good.is_some() || self.updates.contains_key(&index));
            has_soaked && is_changed && cluster.has(index, revision)
        };
        if cluster.functions.iter().enumerate().any(proves) {
            self.proved.insert(revision);
        }
    }

    /// A new leader finds no saved state. Unless it is `good` and changes no child, that is the end of the way back.
    pub(super) fn check_start(&mut self, cluster: &Cluster, good: Option<usize>) -> Result<(), String> {
        self.halted.take_if(|halted| good == Some(*halted));
        self.good = good;
        match good {
            Some(good) if behind(cluster, good).next().is_some() => {
                Err(format!("rule 1: revision {good} counts as it is"))
            }
            _ => {
                self.proved.extend(good);
                Ok(())
            }
        }
    }

    pub(super) fn check_step(
        &mut self,
        cluster: &Cluster,
        step: &Step,
        request: Option<Request>,
        is_saved: bool,
    ) -> Result<(), String> {
        if cluster.now < cluster.blind_until && (!step.effects.is_empty() || step.proof.is_some()) {
            return Err(format!("rule 3: it acted on caches that are not in sync: {:?}", step.effects));
        }
        self.goal = step.rollout.aim().map(|aim| revision_of(&aim.goal));
        self.check_proof(cluster, step)?;
        self.check_unproven(cluster, step)?;
        if request.is_some_and(|request| request.command == Command::Resume) && !step.rollout.is_retreating() {
            self.halted = None;
            // A person has passed over those that hold it up.
            if self.good.is_none() || step.rollout.candidate().is_none() {
                self.updates.values_mut().for_each(|update| (update.uses_budget, update.is_excused) = (false, true));
            }
        }
        self.halted.take_if(|halted| !shows_halt(cluster, *halted));
        for effect in &step.effects {
            if let Effect::Move(function, mark) = effect {
                self.check_move(cluster, index_of(function), mark)?;
            }
        }
        if is_saved && let Some(withdrawn) = step.rollout.candidate().filter(|_| step.rollout.is_retreating()) {
            self.halted = Some(revision_of(withdrawn));
        }
        Ok(())
    }

    fn check_move(&mut self, cluster: &Cluster, index: usize, mark: &Mark) -> Result<(), String> {
        let revision = revision_of(&mark.to);
        if self.halted == Some(revision) && !cluster.has(index, revision) {
            return Err(format!("rule 4: the halted revision {revision} is sent to Function {index}"));
        }
        let function = &cluster.functions[index];
        // A canary that its owner has taken out of the trial goes back beside the next one.
        let is_relieved = function.owner_acted.is_some() && cluster.plugins.is_some_and(|plugins| plugins != revision);
        let is_excused = is_relieved && mark.role == Role::Excused;
        self.ordered.insert(index, is_healthy(function, cluster.now) && !is_excused);
        Ok(())
    }

    fn check_proof(&mut self, cluster: &Cluster, step: &Step) -> Result<(), String> {
        let Some(revision) = step.rollout.good().map(revision_of).filter(|good| Some(*good) != self.good) else {
            return Ok(());
        };
        let changes_a_child = match self.good {
            Some(_) => {
                let mut functions = cluster.functions.iter().enumerate();
                functions.any(|(index, function)| !function.is_deleted && self.is_changed(cluster, index, revision))
            }
            // One that was suspended may have the children of a placement that it has long left.
            None => behind(cluster, revision).any(|(_, function)| function.owner_acted.is_none()),
        };
        if changes_a_child && !self.proved.contains(&revision) {
            return Err(format!("rule 1: revision {revision} became the last good one without proof"));
        }
        self.proved.insert(revision);
        self.good = Some(revision);
        Ok(())
    }

    fn check_unproven(&mut self, cluster: &Cluster, step: &Step) -> Result<(), String> {
        let Some(revision) = step.rollout.unproven.as_ref().map(revision_of) else { return Ok(()) };
        let is_new = self.unproven.insert(revision);
        let is_at_risk =
            |(index, function): (usize, &Function)| function.is_serving() && self.is_changed(cluster, index, revision);
        if is_new && behind(cluster, revision).any(is_at_risk) {
            return Err(format!("rule 2: revision {revision} is applied unproven, though a Function serves"));
        }
        Ok(())
    }

    pub(super) fn check_budget(&self, cluster: &Cluster) -> Result<(), String> {
        // The rule is about one revision, or the way back to one. Others may have moved Functions before it.
        let moved_to = |index: usize| cluster.functions[index].mark.as_ref().map(|mark| revision_of(&mark.to));
        let counts = |index: usize| self.goal.is_some() && moved_to(index) == self.goal;
        let flying = self.updates.iter().filter(|(index, update)| update.uses_budget && counts(**index)).count();
        let budget = self.pace.budget.of(cluster.functions.len());
        if flying > budget {
            return Err(format!(
                "rule 2: {flying} Functions are updated and not yet healthy, and the budget is {budget}"
            ));
        }
        let untested =
            (1..cluster.revisions.len()).filter(|one| !self.proved.contains(one) && !self.unproven.contains(one));
        for revision in untested {
            let has_it = |(index, update): &(&usize, &Update)| {
                let function = &cluster.functions[**index];
                let is_moved = !update.is_excused && function.owner_acted.is_none_or(|time| time < update.at);
                let is_written = function.written.is_some_and(|(written, _)| written == revision);
                is_moved && is_written && function.is_active() && function.is_serving()
            };
            let count = self.updates.iter().filter(has_it).count();
            if count > 1 {
                return Err(format!("rule 2: revision {revision} is on {count} serving Functions before its proof"));
            }
        }
        Ok(())
    }

    pub(super) fn check_workload_deletion(function: &Function) -> Result<(), String> {
        let old_serves = function.workloads.iter().rev().skip(1).any(|workload| workload.available() > 0);
        if old_serves && !function.workload().is_whole() {
            return Err(format!(
                "rule 5: {} lost a serving workload before its successor was healthy",
                function.key.name
            ));
        }
        Ok(())
    }

    pub(super) fn check_claim_deletion(&self, revision: usize) -> Result<(), String> {
        if Some(revision) != self.good {
            return Err(format!("rule 5: a claim was pruned for revision {revision}, which is not the last good one"));
        }
        Ok(())
    }

    /// Whether every Function has what is wanted, or what is last good if that was withdrawn.
    pub(super) fn has_ended_well(&self, cluster: &Cluster, phase: Phase) -> bool {
        let (Some(saved), Some(plugins)) = (cluster.saved(), cluster.plugins) else { return false };
        let is_withdrawn = phase.is_stuck() && saved.candidate.is_some();
        let Some(goal) = (if is_withdrawn { self.good } else { Some(plugins) }) else { return true };
        // A revision that spares its canary may become last good, and the deadline must then stop it.
        let revision = cluster.revisions[goal];
        let is_bad = revision.behaviour != Behaviour::Good && revision.change != Change::OnlyService;
        if is_bad && phase == Phase::Halted {
            return true;
        }
        // Nothing can prove a revision while the only Functions that serve are unwell, so they do not get it.
        let may_stay =
            |function: &Function| saved.unproven && function.is_serving() && !is_healthy(function, cluster.now);
        // One that its owner has broken is reported, and holds no other up.
        let has_ended = phase == Phase::Complete || phase.is_stuck();
        has_ended && behind(cluster, goal).all(|(_, function)| may_stay(function))
    }
}
