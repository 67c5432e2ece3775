//! All that happens to a cluster while a rollout runs.

use super::{
    Second,
    cluster::{Cluster, TIERS, placement},
    dice::Dice,
    workload::Behaviour,
};
use crate::rollout::{Command, REST, Stages, stages};

/// Each rate is how often that happens in a tick, in the whole cluster.
#[derive(Clone, Debug, Default)]
pub(super) struct Life {
    /// The shares of Functions that are idle, that crash all the time, and that restart now and then.
    pub(super) idle_share: f64,
    pub(super) crashing_share: f64,
    pub(super) flaky_share: f64,

    pub(super) restarts: f64,
    pub(super) flaky_restarts: f64,
    pub(super) evictions: f64,
    /// How long an evicted pod's replacement may find no room.
    pub(super) longest_crowding: Second,

    pub(super) scalings: f64,
    pub(super) edits: f64,
    pub(super) suspensions: f64,
    pub(super) creations: f64,
    pub(super) deletions: f64,

    /// At each of the three points of a turn.
    pub(super) crashes: f64,
    pub(super) blind_spells: f64,
    pub(super) refused_reads: f64,
    pub(super) refused_saves: f64,
    pub(super) lost_states: f64,
    /// The chance that a worker or a request has to wait for the next tick.
    pub(super) delays: f64,

    pub(super) plugin_edits: f64,
    pub(super) commands: f64,

    pub(super) stage_edits: f64,
    pub(super) stage_commands: f64,
    pub(super) relabellings: f64,
    pub(super) shard_changes: f64,
}

/// Up to three of `a`, `b` and `c`, in any order, each with one tier. Some wait, and some are pinned.
pub(super) fn draw_stages(revisions: usize, dice: &mut Dice) -> Stages {
    let (mut names, mut text) = (vec!["a", "b", "c"], String::new());
    for tier in 0..dice.below(TIERS + 1) {
        let name = names.remove(if dice.chance(0.2) { dice.below(names.len()) } else { 0 });
        let tier = if dice.chance(0.2) { dice.below(TIERS) } else { tier };
        text += &format!("- name: {name}\n  selector: {{matchLabels: {{tier: {tier}}}}}\n");
        if dice.chance(0.4) {
            text += &format!("  after: {}s\n", dice.between(1, 40));
        }
        if dice.chance(0.2) {
            text += &format!("  revision: {}\n", placement(dice.below(revisions)));
        }
    }
    stages::tests::read(&text).unwrap()
}

impl Life {
    pub(super) fn prepare(&self, cluster: &mut Cluster, dice: &mut Dice) {
        for index in 0..cluster.functions.len() {
            let flaky = self.flaky_functions(cluster);
            let workload = &mut cluster.touch(index).workloads[0];
            if dice.chance(self.idle_share) {
                workload.replicas = 0;
            } else if index < flaky {
                // It has a history, but need not have restarted of late.
                for ago in [7200, dice.between(60, 7000)] {
                    workload.pods[0].end(-ago);
                    workload.run(10 - ago, dice);
                }
            } else if dice.chance(self.crashing_share) {
                let behaviour = Behaviour::CrashesAfter(dice.between(2, 40));
                workload.template.behaviour = behaviour;
                workload.pods.iter_mut().for_each(|pod| pod.template.behaviour = behaviour);
                cluster.functions[index].behaviour = behaviour;
            }
        }
    }

    fn flaky_functions(&self, cluster: &Cluster) -> usize {
        (cluster.functions.len() as f64 * self.flaky_share) as usize
    }

    pub(super) fn happen(&self, cluster: &mut Cluster, has_leader: bool, dice: &mut Dice) {
        self.happen_to_pods(cluster, dice);
        self.happen_by_owners(cluster, dice);
        self.happen_to_control_plane(cluster, has_leader, dice);
        if dice.chance(self.plugin_edits) {
            cluster.plugins = (!dice.chance(0.15)).then(|| dice.below(cluster.revisions.len()));
        }
        if dice.chance(self.commands) {
            cluster.send([Command::Pause, Command::Resume, Command::Resume, Command::Abort][dice.below(4)], None);
        }
        self.happen_to_layout(cluster, dice);
    }

    fn happen_to_layout(&self, cluster: &mut Cluster, dice: &mut Dice) {
        if dice.chance(self.stage_edits) {
            cluster.stages = (!dice.chance(0.1)).then(|| draw_stages(cluster.revisions.len(), dice));
        }
        if dice.chance(self.stage_commands) {
            let command = [Command::Pause, Command::Resume, Command::Abort, Command::Promote][dice.below(4)];
            cluster.send(command, Some(["a", "b", "c", REST][dice.below(4)]));
        }
        if dice.chance(self.relabellings) {
            let function = cluster.touch(dice.below(cluster.functions.len()));
            (function.tier, function.side) = (dice.below(TIERS), dice.below(2));
        }
        cluster.is_split ^= dice.chance(self.shard_changes);
    }

    fn happen_to_pods(&self, cluster: &mut Cluster, dice: &mut Dice) {
        let (now, all, flaky) = (cluster.now, cluster.functions.len(), self.flaky_functions(cluster));
        for (rate, among) in [(self.restarts, all), (self.flaky_restarts, flaky.max(1))] {
            for _ in 0..dice.times(rate) {
                let pods = &mut cluster.touch(dice.below(among)).workloads[0].pods;
                let chosen = dice.below(pods.len().max(1));
                pods.get_mut(chosen).into_iter().for_each(|pod| pod.end(now));
            }
        }
        for _ in 0..dice.times(self.evictions) {
            let workload = &mut cluster.touch(dice.below(all)).workloads[0];
            if !workload.pods.is_empty() {
                workload.pods.remove(dice.below(workload.pods.len()));
                workload.crowding = dice.between(0, self.longest_crowding);
                workload.run(now, dice);
                workload.crowding = 0;
            }
        }
    }

    fn happen_by_owners(&self, cluster: &mut Cluster, dice: &mut Dice) {
        let (now, all) = (cluster.now, cluster.functions.len());
        for _ in 0..dice.times(self.scalings) {
            let function = cluster.touch(dice.below(all));
            let replicas = dice.below(5);
            function.workloads.iter_mut().for_each(|workload| workload.replicas = replicas);
            if replicas == 0 {
                function.owner_acted = Some(now);
            }
        }
        for _ in 0..dice.times(self.edits) {
            let function = cluster.touch(dice.below(all));
            function.generation += 1;
            function.behaviour = match dice.below(10) {
                0 => Behaviour::NeverReady,
                1 => Behaviour::CrashesAfter(dice.between(2, 8)),
                _ => Behaviour::Good,
            };
            function.owner_acted = Some(now);
        }
        for _ in 0..dice.times(self.suspensions) {
            let function = cluster.touch(dice.below(all));
            function.is_suspended ^= true;
            function.owner_acted = Some(now);
        }
        for _ in 0..dice.times(self.deletions) {
            cluster.touch(dice.below(all)).is_deleted = true;
        }
        for _ in 0..dice.times(self.creations) {
            cluster.create_function(dice);
        }
    }

    fn happen_to_control_plane(&self, cluster: &mut Cluster, has_leader: bool, dice: &mut Dice) {
        let now = cluster.now;
        for (rate, until) in [
            (self.blind_spells, &mut cluster.blind_until),
            (self.refused_reads, &mut cluster.unreadable_until),
            (self.refused_saves, &mut cluster.unwritable_until),
        ] {
            if dice.chance(rate) {
                *until = now + dice.between(1, 30);
            }
        }
        // A running leader mostly writes it again, so it is the time between leaders that matters.
        if dice.chance(if has_leader { self.lost_states / 10.0 } else { self.lost_states * 10.0 }) {
            cluster.shards[0].saved = None;
            cluster.shards[0].command = None;
        }
    }
}
