//! The operator's shell around the machine, with its workers. A crash drops all of it.

mod facts;
mod layout;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::{
    Second, Setting,
    cluster::{Cluster, index_of, placement, revision_of},
    dice::Dice,
    judge::Judge,
    life::Life,
    pruner::{Case, prunes},
    rules::Rules,
    silence::{Silence, check_veto},
    time,
};
use crate::rollout::{
    Asking, Delivery, Effect, Facts, Fleet, Mark, Order, Pace, Placement, Rollout, StageFacts, StageName, StageStep,
    State, Subject,
};

/// A mistake that takes the absence of bad news for good news. The rules must find each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fault {
    EmptyCacheMeansNoFunctions,
    UnreadableMeansFirstStart,
    NoSoak,
    ServiceChangeIsHarmless,
    OtherShardsAreIgnored,
    ArrivalsGetTheBase,
}

#[derive(Clone)]
struct Assignment {
    stage: StageName,
    /// `None` while it is frozen.
    revision: Option<usize>,
    mark: Option<Mark>,
}

pub(super) struct Leader {
    shard: usize,
    state: State,
    /// Of the stages that are not at rest.
    fleets: BTreeMap<StageName, Fleet>,
    assigned: BTreeMap<usize, Assignment>,
    /// The Functions that have come from another shard, and wait for their revision to be saved.
    unsaved: BTreeSet<usize>,
    queue: BTreeSet<usize>,
    news: BTreeMap<usize, Option<(usize, Delivery)>>,
    sighted_since: Timestamp,
    pace: Pace,
    fault: Option<Fault>,
    silence: Option<Silence>,
    started: Second,
    /// What the plugin ConfigMaps asked for at the last turn.
    plugins: Option<usize>,
}

impl Leader {
    pub(super) fn start(shard: usize, cluster: &mut Cluster, setting: &Setting) -> Option<Self> {
        let is_unreadable = cluster.now < cluster.unreadable_until;
        let takes_for_first_start = is_unreadable && setting.fault == Some(Fault::UnreadableMeansFirstStart);
        if is_unreadable && !takes_for_first_start || cluster.now < cluster.blind_until {
            return None;
        }
        // By way of its text, as a real leader has it.
        let saved = cluster.shards[shard].saved.as_ref().filter(|_| !is_unreadable);
        let saved = saved.map(|saved| serde_json::from_str(&serde_json::to_string(saved).unwrap()).unwrap());
        let soak = if setting.fault == Some(Fault::NoSoak) { std::time::Duration::ZERO } else { setting.pace.soak };
        let mut leader = Self {
            shard,
            state: saved.unwrap_or_else(|| layout::first_state(shard, cluster)),
            fleets: BTreeMap::new(),
            assigned: BTreeMap::new(),
            unsaved: BTreeSet::new(),
            queue: BTreeSet::new(),
            news: BTreeMap::new(),
            sighted_since: Timestamp::UNIX_EPOCH,
            pace: Pace { soak, ..setting.pace },
            fault: setting.fault,
            silence: setting.silence,
            started: cluster.now,
            plugins: cluster.plugins,
        };
        cluster.shards[shard].changed.extend(0..cluster.functions.len());
        if !takes_for_first_start {
            leader.place_own(cluster);
        }
        leader.take_findings(cluster);
        Some(leader)
    }

    pub(super) fn good(&self) -> Option<usize> {
        self.state.stable.as_ref().map(revision_of)
    }

    fn rollout(&self, stage: &str) -> Rollout {
        self.state.stage(stage).rollout(time(self.started))
    }

    /// A Function that is new gets its stage's base. `None` for one of another shard, or that has yet to be taken in.
    fn assignment(&mut self, index: usize, cluster: &Cluster) -> Option<&mut Assignment> {
        let function = &cluster.functions[index];
        if cluster.shard_of(index) != self.shard || function.is_deleted {
            self.assigned.remove(&index);
            return None;
        }
        let is_foreign = function.written.is_some() && function.writer != self.shard;
        if !self.assigned.contains_key(&index) && (!is_foreign || self.fault == Some(Fault::ArrivalsGetTheBase)) {
            self.assigned.insert(index, self.for_new(cluster.stage_of(index, &self.state.stage_list), cluster));
        }
        self.assigned.get_mut(&index)
    }

    fn for_new(&self, stage: StageName, cluster: &Cluster) -> Assignment {
        let rollout = self.rollout(&stage);
        let revision = rollout.base().map(revision_of).or(cluster.plugins).filter(|_| !rollout.holds_new_functions());
        Assignment { stage, revision, mark: None }
    }

    pub(super) fn take_work(&mut self) -> u64 {
        self.fleets.values().map(|fleet| fleet.work.take()).sum()
    }

    /// Says whether the leader has survived it.
    pub(super) fn turn(
        &mut self,
        cluster: &mut Cluster,
        judge: &mut Judge,
        life: &Life,
        dice: &mut Dice,
    ) -> Result<bool, String> {
        let earlier = std::mem::replace(&mut self.plugins, cluster.plugins);
        if self.state.by_stage().any(|(_, stage)| stage.is_in_doubt()) && earlier != self.plugins {
            return Ok(false);
        }
        let is_blind = cluster.now < cluster.blind_until;
        let sees_nothing = is_blind && self.fault == Some(Fault::EmptyCacheMeansNoFunctions);
        self.follow_layout(cluster, dice);
        if is_blind && !sees_nothing {
            self.sighted_since = time(cluster.now);
        } else {
            self.take_arrivals(cluster);
            self.gather(cluster, sees_nothing, life, dice);
        }
        let mut asked = self.state.clone();
        asked.observe(&cluster.fingerprint());
        let order = cluster.shards[self.shard].command.as_ref().and_then(|text| asked.take_command(text));
        let mut steps = self.decide(&mut asked, order.as_ref(), cluster, is_blind && !sees_nothing)?;
        let mut next = self.describe(asked.clone(), &steps, cluster);
        if dice.chance(life.crashes) {
            return Ok(false);
        }
        let is_saved =
            cluster.shards[self.shard].saved.as_ref() == Some(&next) || cluster.now >= cluster.unwritable_until;
        if !is_saved {
            steps.retain(|one| one.step.rollout.is_retreating());
            if steps.len() <= asked.stages.len() {
                asked.command.clone_from(&self.state.command);
            }
            next = self.describe(asked.clone(), &steps, cluster);
        }
        if !steps.is_empty() {
            for one in &steps {
                let request = order.as_ref().and_then(|order| order.request_for(&one.name, &asked));
                judge.check_step(cluster, self.shard, &asked, one, request, is_saved)?;
            }
            if is_saved {
                cluster.shards[self.shard].saved = Some(next.clone());
                self.queue.extend(std::mem::take(&mut self.unsaved));
            }
            if dice.chance(life.crashes) {
                return Ok(false);
            }
            self.state = next;
            steps.into_iter().for_each(|one| self.act(one, cluster));
        }
        if !is_blind {
            self.work(cluster, judge, life, dice)?;
        }
        Ok(!dice.chance(life.crashes))
    }

    fn decide(
        &self,
        state: &mut State,
        order: Option<&Order>,
        cluster: &Cluster,
        is_blind: bool,
    ) -> Result<Vec<StageStep>, String> {
        let (present, now) = (cluster.plugins.map(placement), time(cluster.now));
        let siblings = self.siblings(cluster);
        let asking = Asking { subject: Subject::Plugins, present: present.as_ref(), siblings: &siblings, now };
        let wanted = state.wanted_by_stage(&asking);
        let of_stage = |(name, wanted): (StageName, _)| StageFacts {
            fleet: self.fleets.get(&name),
            name,
            wanted,
            is_alone: false,
        };
        let facts = Facts {
            blindness: is_blind.then_some("the watches"),
            sighted_since: self.sighted_since,
            hold: (!state.stages_fault.is_empty()).then_some("the stages"),
            ..Facts::new(Subject::Plugins, Some(self.pace))
        };
        let stages = state.stage_list.names().into_iter().zip(wanted).map(of_stage).collect();
        let steps = state.step_stages(stages, order, &facts, now);
        for one in steps.iter().filter(|_| self.silence.is_some()) {
            self.fleets.get(&one.name).map_or(Ok(()), |fleet| check_veto(fleet, &one.step))?;
        }
        Ok(steps)
    }

    fn describe(&self, mut state: State, steps: &[StageStep], cluster: &Cluster) -> State {
        for one in steps {
            state.record_stage(one, self.fleets.get(&one.name), time(cluster.now));
        }
        state
    }

    fn act(&mut self, StageStep { name, step, .. }: StageStep, cluster: &mut Cluster) {
        for effect in step.effects {
            match effect {
                Effect::Move(key, mark) => {
                    self.fleets.get_mut(&name).into_iter().for_each(|fleet| fleet.moved(&key, &mark));
                    let moved =
                        Assignment { stage: name.clone(), revision: Some(revision_of(&mark.to)), mark: Some(mark) };
                    self.assigned.insert(index_of(&key), moved);
                    self.queue.insert(index_of(&key));
                }
                Effect::DeletePod(key, name) => {
                    for workload in &mut cluster.touch(index_of(&key)).workloads {
                        workload.pods.retain(|pod| pod.name() != name);
                    }
                }
            }
        }
        if step.proof.is_some() {
            self.queue.extend(0..cluster.functions.len());
        }
        if step.rollout.is_resting() && self.fleets.remove(&name).is_some() {
            let base = self.for_new(name.clone(), cluster);
            for (index, assignment) in self.assigned.iter_mut().filter(|(_, assignment)| assignment.stage == name) {
                // A move that another stage has ordered may not be written yet.
                if assignment.revision != base.revision {
                    *assignment = base.clone();
                }
                self.queue.insert(*index);
            }
        }
    }

    fn work(&mut self, cluster: &mut Cluster, judge: &mut Judge, life: &Life, dice: &mut Dice) -> Result<(), String> {
        for index in std::mem::take(&mut self.queue) {
            if dice.chance(life.delays) {
                self.queue.insert(index);
                continue;
            }
            let assignment = self.assignment(index, cluster).cloned().filter(|_| !self.unsaved.contains(&index));
            let Some(Assignment { stage, revision: Some(revision), mark }) = assignment else { continue };
            let mut delivery = Delivery::LeftAlone;
            if cluster.functions[index].is_active() {
                let rollout = self.rollout(&stage);
                judge.check_write(cluster, index, revision, mark.is_some())?;
                let is_good = rollout.good() == Some(&placement(revision));
                let is_in_doubt = !rollout.is_resting() && !is_good;
                let mark = mark.or_else(|| is_in_doubt.then(|| cluster.mark_of_edit(index, revision)).flatten());
                cluster.write(index, revision, mark.as_ref());
                cluster.functions[index].writer = self.shard;
                prune(index, revision, is_good, cluster, judge)?;
                self.assigned.entry(index).and_modify(|assignment| assignment.mark = None);
                delivery = Delivery::Written;
            }
            self.news.insert(index, Some((revision, delivery)));
        }
        Ok(())
    }
}

impl Assignment {
    fn placement(&self) -> Option<Placement> {
        self.revision.map(placement)
    }
}

fn prune(index: usize, revision: usize, is_good: bool, cluster: &mut Cluster, judge: &Judge) -> Result<(), String> {
    let function = &cluster.functions[index];
    let dropped = &function.workloads[..function.workloads.len() - 1];
    let drops_claim = cluster.drops_claim(index, revision);
    if dropped.is_empty() && !drops_claim {
        return Ok(());
    }
    let (prunes_workloads, prunes_claim) = prunes(Case {
        predecessor_serves: dropped.iter().map(|workload| workload.available() > 0).max(),
        is_whole: function.workload().is_whole(),
        keeps_claims: !is_good,
    });
    if prunes_workloads && !dropped.is_empty() {
        Rules::check_workload_deletion(function)?;
        let count = dropped.len();
        cluster.touch(index).workloads.drain(..count);
    }
    if prunes_claim && drops_claim {
        judge.check_claim_deletion(revision)?;
        cluster.functions[index].has_claim = false;
    }
    Ok(())
}
