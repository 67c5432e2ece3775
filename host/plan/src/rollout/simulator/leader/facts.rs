//! What the leader tells its machines of the Functions.

use super::{Fault, Leader};
use crate::rollout::{
    Fleet, Verdict,
    simulator::{
        cluster::{Change, Cluster, index_of, placement, revision_of},
        dice::Dice,
        life::Life,
        time,
    },
    to_ask_again, to_check, to_read,
};

impl Leader {
    pub(super) fn gather(&mut self, cluster: &mut Cluster, sees_nothing: bool, life: &Life, dice: &mut Dice) {
        let mut changed = std::mem::take(&mut cluster.shards[self.shard].changed);
        self.queue.extend(&changed);
        if self.take_aim() || sees_nothing {
            changed.extend(0..cluster.functions.len());
        }
        changed.extend(self.news.keys());
        for &index in &changed {
            self.see(index, cluster, sees_nothing);
        }
        if sees_nothing {
            cluster.shards[self.shard].changed = changed;
        }
        if !self.fleets.is_empty() && !dice.chance(life.delays) {
            self.ask(cluster);
        }
    }

    /// Says whether some stage had no facts before.
    fn take_aim(&mut self) -> bool {
        let (mut earlier, mut is_any_new) = (std::mem::take(&mut self.fleets), false);
        for name in self.state.stage_list.names() {
            let Some(aim) = self.rollout(&name).aim() else { continue };
            is_any_new |= !earlier.contains_key(&name);
            let mut fleet = earlier.remove(&name).unwrap_or_else(|| Fleet::new(aim.clone(), Some(self.pace)));
            fleet.set_aim(aim);
            fleet.set_sighted_since(self.sighted_since);
            self.fleets.insert(name, fleet);
        }
        is_any_new
    }

    fn see(&mut self, index: usize, cluster: &Cluster, sees_nothing: bool) {
        let (function, now) = (&cluster.functions[index], time(cluster.now));
        let (stage, delivery) = (cluster.stage_of(index, &self.state.stage_list), self.news.remove(&index).flatten());
        let assignment = self.assignment(index, cluster).filter(|_| !sees_nothing).map(|assignment| {
            assignment.stage = stage.clone();
            assignment.placement()
        });
        for (_, fleet) in self.fleets.iter_mut().filter(|(name, _)| **name != stage || assignment.is_none()) {
            fleet.forget(&function.key);
        }
        let Some(on) = assignment else { return };
        let Some(fleet) = self.fleets.get_mut(&stage) else {
            return self.state.stage_mut(&stage).expect_newcomer(on.as_ref(), now);
        };
        if let Some((revision, delivery)) = delivery {
            fleet.delivered(&function.key, &placement(revision), delivery, now);
        }
        fleet.see(&function.key, on.as_ref(), function.sighting(), now);
    }

    fn ask(&mut self, cluster: &Cluster) {
        let now = time(cluster.now);
        for (name, mut fleet) in std::mem::take(&mut self.fleets) {
            let rollout = self.rollout(&name);
            let mut asked = to_check(&rollout, &fleet, usize::MAX, now);
            asked.extend(to_ask_again(&fleet).cloned());
            for key in asked {
                if let Some(verdict) = self.answer(index_of(&key), &fleet, cluster) {
                    fleet.checked(&key, verdict, now);
                }
            }
            for key in to_read(&rollout, &fleet, self.pace, now) {
                let function = &cluster.functions[index_of(&key)];
                fleet.read(&key, function.sighting().templates(), function.read_pods(cluster.now), now);
            }
            self.fleets.insert(name, fleet);
        }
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
            (false, _) => Verdict::changes(),
        }
    }
}
