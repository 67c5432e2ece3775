//! The rules for several stages and shards. They go by pods, by commands and by what was saved as last good, and not
//! by what the stages tell each other.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Second, Setting,
    cluster::{Cluster, index_of, placement, revision_of},
    seconds,
};
use crate::rollout::{Effect, Phase, Proof, StageName, StageStep, State};

/// A shard, one of its stages, and a revision.
type Place = (usize, StageName, usize);

pub(super) struct StageRules {
    soak: Second,
    /// Each Function with each revision whose children it has run healthy on for the soak.
    soaked: BTreeSet<(usize, usize)>,
    /// When a revision first was last good in a place. That is long ago unless it was proved there.
    good: BTreeMap<Place, Second>,
    /// The revisions that the earlier stages have let through to a stage, or a person has.
    let_through: BTreeSet<(StageName, usize)>,
    /// The halts that nobody has overruled, each with its stage and its time.
    halted: BTreeMap<(StageName, usize), Second>,
}

impl StageRules {
    pub(super) fn new(setting: &Setting) -> Self {
        let soak = seconds(setting.pace.soak);
        Self {
            soak,
            soaked: BTreeSet::new(),
            good: BTreeMap::new(),
            let_through: BTreeSet::new(),
            halted: BTreeMap::new(),
        }
    }

    pub(super) fn observe(&mut self, cluster: &Cluster) {
        for (index, function) in cluster.functions.iter().enumerate() {
            let has_lasted = |since: Second| cluster.now - since >= self.soak;
            if function.workload().current().any(|pod| pod.is_ready && has_lasted(pod.readiness_changed)) {
                self.soaked.extend(function.written.map(|(revision, _)| (index, revision)));
            }
        }
        // Whoever applies a halted revision again after another has asked for it.
        self.halted.retain(|(_, halted), _| cluster.plugins.is_none_or(|plugins| plugins == *halted));
        for command in cluster.shards.iter().filter_map(|shard| shard.command.as_ref()) {
            if let ["let-through", revision, _, stage] = command.split(' ').collect::<Vec<_>>()[..] {
                self.let_through.insert((stage.into(), revision.parse().unwrap()));
            }
        }
    }

    pub(super) fn check_step(
        &mut self,
        cluster: &Cluster,
        shard: usize,
        state: &State,
        one: &StageStep,
        is_saved: bool,
    ) -> Result<(), String> {
        let StageStep { name, step, .. } = one;
        self.check_proof(cluster, shard, state, one)?;
        let before = state.stage(name).rollout(super::time(cluster.now));
        if step.rollout.overruled_at != before.overruled_at {
            self.halted.clear();
        }
        let candidate = step.rollout.candidate().map(revision_of);
        for revision in 0..cluster.revisions.len() {
            if self.is_proved_before(name, revision, state, cluster) {
                self.let_through.insert((name.clone(), revision));
            }
        }
        let pin = state.stage_list.pin(name).map(|pin| pin.parse().unwrap());
        for effect in &step.effects {
            let Effect::Move(function, mark) = effect else { continue };
            let (index, revision) = (index_of(function), revision_of(&mark.to));
            if cluster.has(index, revision) || pin == Some(revision) {
                continue;
            }
            let is_trial = candidate == Some(revision);
            // The other machines have taken their step of this tick before they can hear of it.
            let mut known = self.halted.iter().filter(|(_, at)| **at < cluster.now).map(|(halt, _)| halt);
            if known.any(|(stage, halted)| *halted == revision && (is_trial || stage == name)) {
                return Err(format!("rule 4: the halted revision {revision} is sent to Function {index} in {name}"));
            }
            let has_had_it = self.good.keys().any(|(_, stage, good)| (stage, *good) == (name, revision));
            let is_allowed = self.let_through.contains(&(name.clone(), revision)) || has_had_it;
            if is_trial && (pin.is_some() || !is_allowed) {
                return Err(format!("rule 7: {name} gives Function {index} revision {revision} ahead of its turn"));
            }
        }
        let is_new_halt = step.report.phase == Phase::Halted && step.rollout.is_withdrawn() && !before.is_withdrawn();
        let is_by_pods = step.rollout.culprit().is_some();
        if let Some(revision) = candidate.filter(|_| is_new_halt && is_by_pods && is_saved && pin.is_none()) {
            self.halted.insert((name.clone(), revision), cluster.now);
        }
        Ok(())
    }

    /// Rule 1, for the Functions of one stage in one shard.
    fn check_proof(&mut self, cluster: &Cluster, shard: usize, state: &State, one: &StageStep) -> Result<(), String> {
        let StageStep { name, step, .. } = one;
        let Some(revision) = step.rollout.good().map(revision_of) else { return Ok(()) };
        let is_member =
            |index: &usize| cluster.shard_of(*index) == shard && cluster.stage_of(*index, &state.stage_list) == *name;
        let mut members = (0..cluster.functions.len()).filter(is_member);
        let is_changed = |index: usize| {
            let earlier = state.stage(name).stable.as_ref().map_or(revision, revision_of);
            let is_either = cluster.has(index, earlier) || cluster.has(index, revision);
            cluster.functions[index].is_active()
                && is_either
                && cluster.render(index, earlier) != cluster.render(index, revision)
        };
        let is_proved = match step.proof {
            // The one that has proved it may have left the stage since.
            Some(Proof::Soaked) => {
                self.soaked.iter().any(|(index, soaked)| *soaked == cluster.render(*index, revision))
            }
            Some(Proof::ChangesNoChild) => !members.any(is_changed),
            _ => true,
        };
        if !is_proved {
            return Err(format!("rule 1: revision {revision} became the last good one of {name} without proof"));
        }
        let since = if matches!(step.proof, Some(Proof::Soaked | Proof::Promoted)) { cluster.now } else { Second::MIN };
        let first = self.good.entry((shard, name.clone(), revision)).or_insert(since);
        *first = since.min(*first);
        Ok(())
    }

    /// Whether the revision has been last good for long enough in each earlier stage, in each shard that runs.
    fn is_proved_before(&self, stage: &str, revision: usize, state: &State, cluster: &Cluster) -> bool {
        let stages = &state.stage_list;
        let mut earlier =
            stages.names().into_iter().take_while(|name| **name != *stage).filter(|name| stages.pin(name).is_none());
        let ripe_since = cluster.now - seconds(stages.wait(stage));
        earlier.all(|name| {
            let mut shards = cluster.running().filter_map(|shard| Some((shard, cluster.shards[shard].saved.as_ref()?)));
            shards.all(|(shard, saved)| {
                // One that has yet to see the stages has them all in one.
                let name = if saved.stage_list.is_empty() { saved.stage_list.names().remove(0) } else { name.clone() };
                let is_inherited = || {
                    saved
                        .stage(&name)
                        .tenures
                        .get(&placement(revision))
                        .is_some_and(|one| one.since <= super::time(ripe_since))
                };
                self.good.get(&(shard, name.clone(), revision)).map_or_else(is_inherited, |since| *since <= ripe_since)
            })
        })
    }

    /// Only a move, an edit or a creation changes a Function's children, and so no change of shards or of stages.
    pub(super) fn check_write(cluster: &Cluster, index: usize, revision: usize, is_move: bool) -> Result<(), String> {
        let function = &cluster.functions[index];
        let is_edited = function.written.is_none_or(|(_, generation)| generation != function.generation);
        // A move that a suspension has held up has no mark any more once its rollout is over.
        if !is_move && !is_edited && function.owner_acted.is_none() && !cluster.has(index, revision) {
            return Err(format!("rule 4: Function {index} gets revision {revision}, and no machine has moved it"));
        }
        Ok(())
    }

    /// Rule 6: each stage has its pin or the present plugins, unless it or an earlier one needs a person.
    pub(super) fn has_ended_well(cluster: &Cluster) -> bool {
        let states: Vec<_> =
            cluster.running().filter_map(|shard| Some((shard, cluster.shards[shard].saved.as_ref()?))).collect();
        let stages = &states[0].1.stage_list;
        if states.iter().any(|(_, state)| !state.stages_fault.is_empty()) {
            return true;
        }
        let mut is_held = false;
        let is_seen = states.iter().all(|(_, state)| Some(&state.stage_list) == cluster.stages.as_ref());
        is_seen
            && stages.names().iter().all(|name| {
                let pin = stages.pin(name).map(|pin| pin.parse().unwrap());
                let has_ended = states.iter().all(|(shard, state)| {
                    let stage = state.stage(name);
                    let may_wait = pin.map_or(is_held, |pin| state.find_pinned(placement(pin).name(), &[]).is_none());
                    match stage.phase {
                        Phase::Complete if !stage.unproven => {
                            let goal = pin.or(cluster.plugins).unwrap();
                            stage.stable == Some(placement(goal)) && all_have(goal, *shard, name, state, cluster)
                        }
                        Phase::Complete => true,
                        Phase::Waiting => may_wait,
                        phase => phase.is_stuck(),
                    }
                });
                let needs_person = |stage: &State| stage.phase.is_stuck() || stage.unproven;
                is_held |= pin.is_none() && states.iter().any(|(_, state)| needs_person(state.stage(name)));
                has_ended
            })
    }
}

fn all_have(revision: usize, shard: usize, stage: &str, state: &State, cluster: &Cluster) -> bool {
    let is_member =
        |index: &usize| cluster.shard_of(*index) == shard && *cluster.stage_of(*index, &state.stage_list) == *stage;
    let mut members = (0..cluster.functions.len()).filter(is_member);
    members.all(|index| !cluster.functions[index].is_active() || cluster.has(index, revision))
}
