//! How a leader finds out where each Function stands, and follows the stages and the other shards.

use std::sync::LazyLock;

use super::{Assignment, Fault, Leader};
use crate::{
    Instance,
    rollout::{
        Asking, Origins, Sibling, Stages, State, Subject,
        simulator::{
            cluster::{Cluster, SHARDS, placement, revision_of},
            dice::Dice,
            time,
        },
    },
};

static NAMES: LazyLock<[Instance; SHARDS]> =
    LazyLock::new(|| ["default", "a", "b"].map(|name| Instance::new(Some(name), &[], None)));

fn is_in_use(shard: usize, cluster: &Cluster) -> bool {
    let is_its = |index: usize| {
        let function = &cluster.functions[index];
        function.writer == shard && function.written.is_some() && function.is_active()
    };
    cluster.running().contains(&shard) || (0..cluster.functions.len()).any(is_its)
}

/// For a shard that has saved nothing.
pub(super) fn first_state(shard: usize, cluster: &Cluster) -> State {
    let others = (0..SHARDS).filter(|other| *other != shard && is_in_use(*other, cluster));
    let mut states = others.filter_map(|other| cluster.shards[other].saved.as_ref());
    let Some(predecessor) = states.find(|state| state.stable.is_some()) else { return State::new() };
    let mut state = State::following(predecessor, time(cluster.now));
    state.for_each_stage(|stage| stage.unplaced = true);
    state
}

/// The revision that the Function's children have, among those that the shard that had it, or our own, names.
/// `None` if it is to be frozen.
fn place(index: usize, saved: &State, own: &State, cluster: &Cluster) -> Option<usize> {
    let function = &cluster.functions[index];
    let stage = saved.stage(&cluster.stage_of(index, &saved.stage_list));
    let (rollout, is_in_doubt) = (stage.rollout(time(cluster.now)), stage.is_in_doubt());
    let base = rollout.base().map(revision_of).or(cluster.plugins);
    let named = stage.stable.iter().chain(&stage.in_use).chain(saved.placements());
    let named = named.chain(own.placements()).chain(own.coming()).map(revision_of);
    let revisions: Vec<_> = base.into_iter().chain(named).chain(cluster.plugins.filter(|_| is_in_doubt)).collect();
    let fits = |revision: &usize| function.written == Some((cluster.render(index, *revision), function.generation));
    let mark = function.mark.as_ref().filter(|_| !rollout.is_resting() || is_in_doubt);
    let likely = rollout.unmarked_move(&function.key, mark).into_iter().chain(mark.map(|mark| &mark.to));
    let likely = likely.map(revision_of).filter(|likely| revisions.contains(likely));
    let is_forgotten = function.mark.as_ref().is_some_and(|mark| !revisions.contains(&revision_of(&mark.to)));
    let is_in_doubt = is_in_doubt || is_forgotten && !std::ptr::eq(saved, own);
    likely.chain(revisions.iter().copied()).find(fits).or(base.filter(|_| !is_in_doubt))
}

impl Leader {
    pub(super) fn siblings<'a>(&self, cluster: &'a Cluster) -> Vec<Sibling<'a>> {
        let sibling = |shard: usize| {
            let state = cluster.shards[shard].saved.as_ref().filter(|_| is_in_use(shard, cluster))?;
            Some(Sibling { instance: &NAMES[shard], state, is_running: cluster.running().contains(&shard) })
        };
        let heeds = self.fault != Some(Fault::OtherShardsAreIgnored);
        (0..SHARDS).filter(|shard| *shard != self.shard && heeds).filter_map(sibling).collect()
    }

    /// Those that it serves and that have children.
    fn written(&self, cluster: &Cluster) -> Vec<usize> {
        let is_written =
            |index: &usize| cluster.functions[*index].written.is_some() && !cluster.functions[*index].is_deleted;
        (0..cluster.functions.len()).filter(|index| cluster.shard_of(*index) == self.shard).filter(is_written).collect()
    }

    pub(super) fn place_own(&mut self, cluster: &Cluster) {
        for index in self.written(cluster).into_iter().filter(|index| cluster.functions[*index].writer == self.shard) {
            let (stage, revision) =
                (cluster.stage_of(index, &self.state.stage_list), place(index, &self.state, &self.state, cluster));
            self.assigned.insert(index, Assignment { stage, revision, mark: None });
        }
    }

    pub(super) fn take_findings(&mut self, cluster: &Cluster) {
        let now = time(cluster.now);
        for name in self.state.stage_list.names() {
            let own = || self.assigned.iter().filter(|(_, assignment)| assignment.stage == name);
            let has_frozen = own().any(|(_, assignment)| assignment.revision.is_none());
            let is_alike = |plugins: &usize| {
                own().all(|(index, _)| cluster.has(*index, *plugins) && !cluster.has_more(*index, *plugins))
            };
            let stage = self.state.stage_mut(&name);
            stage.unplaced = has_frozen;
            stage.change_rollout(now, |rollout| match cluster.plugins.filter(is_alike) {
                _ if has_frozen => rollout.expect_strays(),
                Some(plugins) => rollout.start_on(&placement(plugins)),
                None => {}
            });
        }
    }

    fn assign_all(&mut self, cluster: &mut Cluster) {
        for index in 0..cluster.functions.len() {
            self.assignment(index, cluster);
        }
        cluster.shards[self.shard].changed.extend(0..cluster.functions.len());
    }

    pub(super) fn follow_layout(&mut self, cluster: &mut Cluster, dice: &mut Dice) {
        let (present, now) = (cluster.plugins.map(placement), time(cluster.now));
        let siblings = self.siblings(cluster);
        let asking = Asking { subject: Subject::Plugins, present: present.as_ref(), siblings: &siblings, now };
        let stages = cluster.stages.clone().filter(|stages| self.state.check_pins(stages, &asking).is_ok());
        self.state.stages_fault = if stages.is_some() { String::new() } else { "invalid".into() };
        if let Some(stages) = stages.filter(|stages| *stages != self.state.stage_list) {
            self.restage(stages, cluster);
        }
        if !self.siblings(cluster).is_empty() {
            self.assign_all(cluster);
        }
        self.state.hear(&self.siblings(cluster), now);
        for shard in 0..SHARDS {
            if cluster.shards[shard].saved.is_some() && !is_in_use(shard, cluster) && dice.chance(0.05) {
                cluster.shards[shard] = Default::default();
            }
        }
    }

    fn restage(&mut self, stages: Stages, cluster: &mut Cluster) {
        self.assign_all(cluster);
        let mut origins = Origins::new();
        for (index, assignment) in &mut self.assigned {
            let earlier = std::mem::replace(&mut assignment.stage, cluster.stage_of(*index, &stages));
            origins.entry(assignment.stage.clone()).or_default().insert(earlier);
        }
        self.state.restage(stages, &origins, time(cluster.now));
        for assignment in self.assigned.values() {
            self.state.stage_mut(&assignment.stage).expect_newcomer(assignment.placement().as_ref(), time(cluster.now));
        }
    }

    pub(super) fn take_arrivals(&mut self, cluster: &mut Cluster) {
        let changed = cluster.shards[self.shard].changed.clone();
        for index in changed {
            let function = &cluster.functions[index];
            let is_ours = cluster.shard_of(index) == self.shard && !function.is_deleted;
            if is_ours && self.assignment(index, cluster).is_none() {
                self.take_in(index, cluster);
            }
        }
    }

    fn take_in(&mut self, index: usize, cluster: &mut Cluster) {
        let (stage, now) = (cluster.stage_of(index, &self.state.stage_list), time(cluster.now));
        let theirs = cluster.shards[cluster.functions[index].writer].saved.clone();
        let revision = place(index, theirs.as_ref().unwrap_or(&self.state), &self.state, cluster);
        if let Some(theirs) = theirs {
            self.assign_all(cluster);
            let mut members = self.assigned.iter().filter(|(_, assignment)| assignment.stage == stage);
            let is_empty = !members.any(|(index, _)| cluster.functions[*index].is_active());
            self.state.receive(&theirs, &cluster.stage_of(index, &theirs.stage_list), &stage, is_empty, now);
        }
        let assignment = Assignment { stage, revision, mark: None };
        self.state.stage_mut(&assignment.stage).expect_newcomer(assignment.placement().as_ref(), now);
        self.assigned.insert(index, assignment);
        self.unsaved.insert(index);
    }
}
