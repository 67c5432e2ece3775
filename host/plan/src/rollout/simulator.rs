//! Drives the machine through drawn histories, and checks its six rules after each step.
//!
//! ```text
//! life (owners, scalers, nodes, people) -> cluster (workloads and pods) <-> leader (the operator's shell) -> rules
//! ```
//!
//! The rules read only the cluster, and never what the machine believes.

mod cluster;
mod dice;
mod leader;
mod life;
mod pruner;
mod rules;
mod silence;
mod tests;
mod workload;

use std::time::Duration;

use jiff::Timestamp;

use self::{
    cluster::{Cluster, Revision},
    dice::Dice,
    leader::{Fault, Leader},
    life::Life,
    rules::Rules,
    silence::Silence,
};
use super::{Command, Pace, Phase};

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
}

struct Simulation {
    dice: Dice,
    cluster: Cluster,
    leader: Option<Leader>,
    rules: Rules,
    setting: Setting,
    /// How often the machine has looked at a Function.
    work: u64,
    /// It prints the cluster after each tick.
    is_traced: bool,
}

impl Simulation {
    fn new(setting: Setting, mut dice: Dice) -> Self {
        let cluster = Cluster::new(&setting, &mut dice);
        Self { rules: Rules::new(&setting), leader: None, work: 0, is_traced: false, dice, cluster, setting }
    }

    fn tick(&mut self, life: &Life) -> Result<(), String> {
        let Self { dice, cluster, rules, setting, .. } = self;
        cluster.now += setting.tick;
        life.happen(cluster, self.leader.is_some(), dice);
        cluster.run_pods(dice);
        rules.observe(cluster);
        if self.leader.is_none() {
            self.leader = Leader::start(cluster, setting);
            if let Some(leader) = self.leader.as_ref().filter(|_| cluster.saved.is_none()) {
                rules.check_start(cluster, leader.good())?;
            }
            if self.is_traced {
                println!("a new leader; {:?}", cluster.revisions);
            }
        }
        if let Some(leader) = &mut self.leader {
            let has_survived = leader.turn(cluster, rules, life, dice)?;
            self.work += leader.take_work();
            self.leader.take_if(|_| !has_survived);
        }
        if self.is_traced {
            println!("{cluster}");
        }
        rules.check_budget(cluster)
    }

    fn phase(&self) -> Option<Phase> {
        let saved = self.cluster.saved.as_ref().filter(|saved| saved.observed == self.cluster.fingerprint())?;
        (self.leader.is_some() && self.cluster.command.as_ref().is_none_or(|text| *text == saved.command))
            .then_some(saved.phase)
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
            let Some(phase) = self.phase() else { continue };
            if self.cluster.saved.as_ref().is_some_and(|saved| saved.paused) {
                self.cluster.send(Command::Resume);
            } else if self.rules.has_ended_well(&self.cluster, phase) {
                return Ok(());
            }
        }
        Err(format!("rule 6: it never came to an end: {}", self.cluster))
    }
}
