//! Drives the machine through drawn histories, and checks its rules after each step.
//!
//! ```text
//! life (owners, scalers, nodes, people) -> cluster (workloads and pods) <-> leader (the operator's shell) -> rules
//! ```
//!
//! The rules read only the cluster, and never what the machine believes.

mod cluster;
mod dice;
mod judge;
mod leader;
mod life;
mod pruner;
mod rules;
mod silence;
mod stage_rules;
mod stage_tests;
mod tests;
mod workload;

use std::time::Duration;

use jiff::Timestamp;

use self::{
    cluster::{Cluster, Revision, SHARDS},
    dice::Dice,
    judge::Judge,
    leader::{Fault, Leader},
    life::Life,
    silence::Silence,
};
use super::{Command, Pace, Phase, Stages, State};

/// Seconds since the history began.
type Second = i64;

fn time(second: Second) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + second).unwrap()
}

fn seconds(duration: Duration) -> Second {
    duration.as_secs().try_into().unwrap()
}

/// What one history is made of.
struct Setting {
    functions: usize,
    pace: Pace,
    tick: Second,
    /// The longest that a good pod takes to start.
    slowest_start: Second,
    /// The first is in use at the start, and the second is applied at once.
    revisions: Vec<Revision>,
    life: Life,
    /// Life goes on for this long, or until the rollout ends.
    storm: Second,
    fault: Option<Fault>,
    silence: Option<Silence>,
    /// Those at the start. With them, the history is judged by the rules for several stages and shards.
    stages: Option<Stages>,
}

struct Simulation {
    dice: Dice,
    cluster: Cluster,
    leaders: [Option<Leader>; SHARDS],
    judge: Judge,
    setting: Setting,
    /// How often the machine has looked at a Function.
    work: u64,
    /// It prints the cluster after each tick.
    is_traced: bool,
}

impl Simulation {
    fn new(setting: Setting, mut dice: Dice) -> Self {
        let mut cluster = Cluster::new(&setting, &mut dice);
        cluster.stages = setting.stages.clone().or(cluster.stages);
        let (judge, leaders) = (Judge::new(&setting), Default::default());
        Self { judge, leaders, work: 0, is_traced: false, dice, cluster, setting }
    }

    fn tick(&mut self, life: &Life) -> Result<(), String> {
        let Self { dice, cluster, judge, setting, .. } = self;
        cluster.now += setting.tick;
        life.happen(cluster, self.leaders[0].is_some(), dice);
        cluster.run_pods(dice);
        judge.observe(cluster);
        for (shard, leader) in self.leaders.iter_mut().enumerate() {
            if !cluster.running().contains(&shard) {
                *leader = None;
                continue;
            }
            if leader.is_none() {
                *leader = Leader::start(shard, cluster, setting);
                if let Some(leader) = leader.as_ref().filter(|_| cluster.shards[shard].saved.is_none()) {
                    judge.check_start(cluster, leader.good())?;
                }
                if self.is_traced {
                    println!("a new leader of {shard}; {:?}", cluster.revisions);
                }
            }
            if let Some(running) = leader {
                let has_survived = running.turn(cluster, judge, life, dice)?;
                self.work += running.take_work();
                leader.take_if(|_| !has_survived);
            }
        }
        if self.is_traced {
            println!("{cluster}");
        }
        judge.check_budget(cluster)
    }

    /// Whether every shard has a leader, which has saved all that people have asked for.
    fn is_up_to_date(&self) -> bool {
        self.cluster.running().all(|index| {
            let shard = &self.cluster.shards[index];
            let Some(saved) = shard.saved.as_ref().filter(|_| self.leaders[index].is_some()) else { return false };
            saved.observed == self.cluster.fingerprint()
                && shard.command.as_ref().is_none_or(|text| *text == saved.command)
        })
    }

    fn phase(&self) -> Option<Phase> {
        Some(self.cluster.saved().filter(|_| self.is_up_to_date())?.phase)
    }

    /// Runs the storm, and gives the phase in which the rollout first came to an end, if it did.
    fn weather_storm(&mut self, stops_at_end: bool) -> Result<Option<Phase>, String> {
        let life = self.setting.life.clone();
        let mut end = None;
        while self.cluster.now < self.setting.storm && !(stops_at_end && end.is_some()) {
            self.tick(&life)?;
            end = end.or(self.phase().filter(|phase| *phase == Phase::Complete || phase.is_stuck()));
        }
        Ok(end)
    }

    /// Rule 6. Owners leave their Functions as they are, however broken, and only a pause is ended for them.
    fn calm_down(&mut self) -> Result<(), String> {
        let calm = Life::default();
        let limit = self.cluster.now + 20 * seconds(self.setting.pace.deadline);
        self.cluster.mend_control_plane();
        while self.cluster.now < limit {
            self.tick(&calm)?;
            if !self.is_up_to_date() {
                continue;
            }
            let mut states = self.cluster.running().filter_map(|shard| self.cluster.shards[shard].saved.as_ref());
            if states.any(State::is_paused_anywhere) {
                self.cluster.send(Command::Resume, None);
            } else if self.judge.has_ended_well(&self.cluster) {
                return Ok(());
            }
        }
        Err(format!("rule 6: it never came to an end: {}", self.cluster))
    }
}
