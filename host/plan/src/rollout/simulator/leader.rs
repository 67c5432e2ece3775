//! The operator's shell around the machine, with its workers. A crash drops all of it.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::{
    Second, Setting,
    cluster::{Change, Cluster, index_of, placement, revision_of},
    dice::Dice,
    life::Life,
    pruner::{Case, prunes},
    rules::Rules,
    silence::{Silence, check_veto},
    time,
};
use crate::rollout::{
    Delivery, Effect, Facts, Fleet, Mark, Pace, Rollout, State, Step, Verdict, step, to_ask_again, to_check, to_read,
};

/// A mistake that takes the absence of bad news for good news. The rules must find each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fault {
    EmptyCacheMeansNoFunctions,
    UnreadableMeansFirstStart,
    NoSoak,
    ServiceChangeIsHarmless,
}

#[derive(Clone)]
struct Assignment {
    /// `None` while it is frozen.
    revision: Option<usize>,
    mark: Option<Mark>,
}

pub(super) struct Leader {
    state: State,
    rollout: Rollout,
    fleet: Option<Fleet>,
    assigned: BTreeMap<usize, Assignment>,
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
    pub(super) fn start(cluster: &Cluster, setting: &Setting) -> Option<Self> {
        let is_unreadable = cluster.now < cluster.unreadable_until;
        let takes_for_first_start = is_unreadable && setting.fault == Some(Fault::UnreadableMeansFirstStart);
        if is_unreadable && !takes_for_first_start || cluster.now < cluster.blind_until {
            return None;
        }
        // By way of its text, as a real leader has it.
        let saved =
            cluster.saved.as_ref().filter(|_| !is_unreadable).map(|saved| serde_json::to_string(saved).unwrap());
        let state = saved.map_or_else(State::new, |text| serde_json::from_str(&text).unwrap());
        let soak = if setting.fault == Some(Fault::NoSoak) { std::time::Duration::ZERO } else { setting.pace.soak };
        let mut leader = Self {
            rollout: state.rollout(time(cluster.now)),
            state,
            fleet: None,
            assigned: BTreeMap::new(),
            queue: (0..cluster.functions.len()).collect(),
            news: BTreeMap::new(),
            sighted_since: Timestamp::UNIX_EPOCH,
            pace: Pace { soak, ..setting.pace },
            fault: setting.fault,
            silence: setting.silence,
            started: cluster.now,
            plugins: cluster.plugins,
        };
        if !takes_for_first_start {
            leader.place_all(cluster);
        }
        leader.state.unplaced = leader.assigned.values().any(|assignment| assignment.revision.is_none());
        if leader.state.unplaced {
            leader.rollout.expect_strays();
        } else if let Some(plugins) = cluster.plugins
            && !leader.assigned.keys().any(|index| cluster.has_more(*index, plugins))
        {
            leader.rollout.start_on(&placement(plugins));
        }
        Some(leader)
    }

    pub(super) fn good(&self) -> Option<usize> {
        self.rollout.good().map(revision_of)
    }

    fn base(&self, cluster: &Cluster) -> Option<usize> {
        self.rollout.base().map(revision_of).or(cluster.plugins)
    }

    fn is_in_doubt(&self) -> bool {
        self.rollout.base().is_none() || self.state.unplaced
    }

    fn place_all(&mut self, cluster: &Cluster) {
        let is_in_doubt = self.is_in_doubt();
        let saved = self.state.stable.iter().chain(&self.state.in_use).map(revision_of);
        let revisions: Vec<_> =
            self.base(cluster).into_iter().chain(saved).chain(cluster.plugins.filter(|_| is_in_doubt)).collect();
        for (index, function) in
            cluster.functions.iter().enumerate().filter(|(_, one)| one.written.is_some() && !one.is_deleted)
        {
            let fits =
                |revision: &usize| function.written == Some((cluster.render(index, *revision), function.generation));
            let mark = function.mark.as_ref();
            let named = self.rollout.unmarked_move(&function.key, mark).into_iter().chain(mark.map(|mark| &mark.to));
            let revision = named
                .map(revision_of)
                .filter(|named| revisions.contains(named))
                .chain(revisions.iter().copied())
                .find(fits)
                .or(self.base(cluster).filter(|_| !is_in_doubt));
            self.assigned.insert(index, Assignment { revision, mark: None });
        }
    }

    fn assignment(&mut self, index: usize, cluster: &Cluster) -> &mut Assignment {
        let revision = self.base(cluster).filter(|_| !self.rollout.holds_new_functions());
        self.assigned.entry(index).or_insert(Assignment { revision, mark: None })
    }

    pub(super) fn take_work(&mut self) -> u64 {
        self.fleet.as_ref().map_or(0, |fleet| fleet.work.take())
    }

    /// Says whether the leader has survived it.
    pub(super) fn turn(
        &mut self,
        cluster: &mut Cluster,
        rules: &mut Rules,
        life: &Life,
        dice: &mut Dice,
    ) -> Result<bool, String> {
        let earlier = std::mem::replace(&mut self.plugins, cluster.plugins);
        if self.is_in_doubt() && earlier != self.plugins {
            return Ok(false);
        }
        let now = time(cluster.now);
        let is_blind = cluster.now < cluster.blind_until;
        let sees_nothing = is_blind && self.fault == Some(Fault::EmptyCacheMeansNoFunctions);
        if is_blind && !sees_nothing {
            self.sighted_since = now;
        } else {
            self.gather(cluster, sees_nothing, life, dice);
        }
        let mut next = self.state.clone();
        next.observe(&cluster.fingerprint());
        let facts = Facts {
            subject: crate::rollout::Subject::Plugins,
            request: cluster.command.as_ref().and_then(|text| next.take_command(text)),
            wanted: next.wanted(cluster.plugins.map(placement).as_ref()),
            fleet: self.fleet.as_ref(),
            blindness: (is_blind && !sees_nothing).then_some("the watches"),
            sighted_since: self.sighted_since,
            pace: Some(self.pace),
            must_yield: false,
            may_recover: false,
            may_delete_pods: true,
        };
        let step = step(&self.rollout, &facts, now);
        next.record(&step, facts.fleet);
        if let (Some(_), Some(fleet)) = (self.silence, facts.fleet) {
            check_veto(fleet, &step)?;
        }
        if dice.chance(life.crashes) {
            return Ok(false);
        }
        let is_saved = cluster.saved.as_ref() == Some(&next) || cluster.now >= cluster.unwritable_until;
        if is_saved || step.rollout.is_retreating() {
            rules.check_step(cluster, &step, facts.request, is_saved)?;
            if is_saved {
                cluster.saved = Some(next.clone());
            }
            if dice.chance(life.crashes) {
                return Ok(false);
            }
            self.state = next;
            self.act(step, cluster);
        }
        if !is_blind {
            self.work(cluster, rules, life, dice)?;
        }
        Ok(!dice.chance(life.crashes))
    }

    fn gather(&mut self, cluster: &mut Cluster, sees_nothing: bool, life: &Life, dice: &mut Dice) {
        let now = time(cluster.now);
        let mut changed = std::mem::take(&mut cluster.changed);
        self.queue.extend(&changed);
        let Some(aim) = self.rollout.aim().or(self.fleet.as_ref().map(|fleet| fleet.aim().clone())) else {
            return self.news.clear();
        };
        if self.fleet.is_none() || sees_nothing {
            changed.extend(0..cluster.functions.len());
        }
        let mut fleet = self.fleet.take().unwrap_or_else(|| Fleet::new(aim.clone(), Some(self.pace)));
        fleet.set_aim(aim);
        fleet.set_sighted_since(self.sighted_since);
        changed.extend(self.news.keys());
        for &index in &changed {
            let function = &cluster.functions[index];
            if let Some((revision, delivery)) = self.news.remove(&index).flatten() {
                fleet.delivered(&function.key, &placement(revision), delivery, now);
            }
            if function.is_deleted || sees_nothing {
                fleet.forget(&function.key);
            } else {
                let on = self.assignment(index, cluster).revision.map(placement);
                fleet.see(&function.key, on.as_ref(), function.sighting(), now);
            }
        }
        if sees_nothing {
            cluster.changed = changed;
        }
        if !dice.chance(life.delays) {
            let mut asked = to_check(&self.rollout, &fleet, usize::MAX, now);
            asked.extend(to_ask_again(&fleet).cloned());
            for key in asked {
                if let Some(verdict) = self.answer(index_of(&key), &fleet, cluster) {
                    fleet.checked(&key, verdict, now);
                }
            }
            for key in to_read(&self.rollout, &fleet, self.pace, now) {
                let function = &cluster.functions[index_of(&key)];
                fleet.read(&key, function.sighting().templates(), function.read_pods(cluster.now), now);
            }
        }
        self.fleet = Some(fleet);
    }

    fn answer(&self, index: usize, fleet: &Fleet, cluster: &Cluster) -> Option<Verdict> {
        let verdict = self.verdict(index, fleet, cluster);
        match self.silence.filter(|_| index == 0) {
            Some(silence) => silence.answer(verdict, fleet, self.started, cluster.now),
            None => Some(verdict),
        }
    }

    fn verdict(&self, index: usize, fleet: &Fleet, cluster: &Cluster) -> Verdict {
        let render = |revision: usize| cluster.render(index, revision);
        let goal = revision_of(&fleet.aim().goal);
        let good = fleet.aim().good.as_ref().map(revision_of).filter(|good| *good != goal);
        let on = self.assigned[&index].revision;
        let before = if on == Some(goal) { good.or(on) } else { on };
        let waits_to_prune = fleet.aim().good.is_none() && cluster.has_more(index, goal);
        let function = &cluster.functions[index];
        let has_children_of_goal = function.written == Some((render(goal), function.generation));
        let is_as_before =
            before.map_or(has_children_of_goal, |before| render(before) == render(goal)) && !waits_to_prune;
        let is_ignored =
            self.fault == Some(Fault::ServiceChangeIsHarmless) && cluster.revisions[goal].change == Change::OnlyService;
        match (good.map_or(is_as_before, |good| render(good) == render(goal)), is_as_before) {
            _ if is_ignored => Verdict::Unchanged,
            (true, true) => Verdict::Unchanged,
            (true, false) => Verdict::Reverts,
            (false, _) => Verdict::Changes { pruned: Vec::new() },
        }
    }

    fn act(&mut self, step: Step, cluster: &mut Cluster) {
        self.rollout = step.rollout;
        for effect in step.effects {
            match effect {
                Effect::Move(key, mark) => {
                    self.fleet.iter_mut().for_each(|fleet| fleet.moved(&key, &mark));
                    self.assigned
                        .insert(index_of(&key), Assignment { revision: Some(revision_of(&mark.to)), mark: Some(mark) });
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
        if self.rollout.is_resting() && self.fleet.take().is_some() {
            self.queue.extend(std::mem::take(&mut self.assigned).into_keys());
        }
    }

    fn work(&mut self, cluster: &mut Cluster, rules: &mut Rules, life: &Life, dice: &mut Dice) -> Result<(), String> {
        for index in std::mem::take(&mut self.queue) {
            if dice.chance(life.delays) {
                self.queue.insert(index);
                continue;
            }
            let Assignment { revision: Some(revision), mark } = self.assignment(index, cluster).clone() else {
                continue;
            };
            let mut delivery = Delivery::LeftAlone;
            if cluster.functions[index].is_active() {
                rules.note_write(cluster, index, revision);
                let is_in_doubt = !self.rollout.is_resting() && self.good() != Some(revision);
                let mark = mark.or_else(|| is_in_doubt.then(|| cluster.mark_of_edit(index, revision)).flatten());
                cluster.write(index, revision, mark.as_ref());
                self.prune(index, revision, cluster, rules)?;
                self.assignment(index, cluster).mark = None;
                delivery = Delivery::Written;
            }
            self.news.insert(index, Some((revision, delivery)));
        }
        Ok(())
    }

    fn prune(&self, index: usize, revision: usize, cluster: &mut Cluster, rules: &Rules) -> Result<(), String> {
        let function = &cluster.functions[index];
        let dropped = &function.workloads[..function.workloads.len() - 1];
        let drops_claim = cluster.drops_claim(index, revision);
        if dropped.is_empty() && !drops_claim {
            return Ok(());
        }
        let (prunes_workloads, prunes_claim) = prunes(Case {
            predecessor_serves: dropped.iter().map(|workload| workload.available() > 0).max(),
            is_whole: function.workload().is_whole(),
            keeps_claims: self.rollout.good() != Some(&placement(revision)),
        });
        if prunes_workloads && !dropped.is_empty() {
            rules.check_workload_deletion(function)?;
            let count = dropped.len();
            cluster.touch(index).workloads.drain(..count);
        }
        if prunes_claim && drops_claim {
            rules.check_claim_deletion(revision)?;
            cluster.functions[index].has_claim = false;
        }
        Ok(())
    }
}
