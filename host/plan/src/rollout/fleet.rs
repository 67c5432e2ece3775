//! The facts about a rollout's Functions. Each piece of news costs a logarithm of the fleet's size, and no more.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    time::Duration,
};

use fnsmith_object::{Cause, LocalHash, ObjectKey, ObjectRef};
use jiff::Timestamp;
use strum::{EnumCount, VariantArray};

use super::{
    flight::{Delivery, Flight},
    groups::{Group, Groups},
    member::Member,
    pace::Pace,
    placement::{Key, Mark, Placement},
    pod_log::PodLog,
    pod_record::PodReading,
    sighting::Sighting,
    state::Aim,
    verdict::{Verdict, shared},
};

/// What the waves allow the new pods of a fresh Function to start in.
const TIME_TO_ROLL: Duration = Duration::from_secs(10);

/// With this many, one more whose restarts nobody has seen adds more false halts than proof.
const ENOUGH_WITNESSES: usize = 50;

/// A member, and where the indexes have it.
struct Entry {
    member: Member,
    groups: Groups,
    replicas: i64,
    /// What its children may have.
    placements: [Option<Placement>; 2],
}

pub struct Fleet {
    aim: Aim,
    pace: Option<Pace>,
    sighted_since: Timestamp,
    entries: HashMap<Key, Box<Entry>>,
    /// Each in order of replicas, and then of names.
    groups: [BTreeSet<(i64, Key)>; Group::COUNT],
    in_use: BTreeMap<Placement, usize>,
    reserved: HashSet<Key>,
    /// The Function that was last found to make each new child.
    makers: HashMap<ObjectKey, Key>,
    /// How many are on no known placement.
    unplaced: usize,
    /// How many have used the budget and become healthy on the goal.
    pub(super) landings: usize,
    /// The most Functions that were to move in waves. A share of this is the budget, on the way back too.
    pub(super) size: usize,
    /// When the soak of the last witness to land ends.
    pub(super) soak_ends: Timestamp,
    /// When the first witness and a Function that was edited during its soak will both have soaked.
    patience_ends: Option<Timestamp>,
    /// The placements that marks show to have been withdrawn, each with the last time that a Function left it.
    pub(super) withdrawals: BTreeMap<Placement, Timestamp>,
    /// Whether a reading of pods was refused in this trial. `None` before the first.
    pub(super) are_pods_forbidden: Option<bool>,
    /// How often a member has been looked at.
    #[cfg(test)]
    pub(super) work: std::cell::Cell<u64>,
}

impl Fleet {
    pub fn new(aim: Aim, pace: Option<Pace>) -> Self {
        Self {
            aim,
            pace,
            sighted_since: Timestamp::UNIX_EPOCH,
            entries: HashMap::new(),
            groups: Default::default(),
            in_use: BTreeMap::new(),
            reserved: HashSet::new(),
            makers: HashMap::new(),
            unplaced: 0,
            landings: 0,
            size: 0,
            soak_ends: Timestamp::UNIX_EPOCH,
            patience_ends: None,
            withdrawals: BTreeMap::new(),
            are_pods_forbidden: None,
            #[cfg(test)]
            work: Default::default(),
        }
    }

    pub fn aim(&self) -> &Aim {
        &self.aim
    }

    /// Sorts every member anew, if the aim has changed.
    pub fn set_aim(&mut self, aim: Aim) {
        if aim == self.aim {
            return;
        }
        let earlier = std::mem::replace(&mut self.aim, aim);
        let has_new_goal = earlier.goal != self.aim.goal;
        let has_new_trial = self.aim.trial_began.is_some() && earlier.trial_began != self.aim.trial_began;
        if has_new_goal || has_new_trial {
            self.landings = 0;
            self.soak_ends = Timestamp::UNIX_EPOCH;
            self.patience_ends = None;
        }
        if has_new_trial {
            self.size = 0;
            self.are_pods_forbidden = None;
        }
        self.update_all(|member, aim| {
            if has_new_goal || has_new_trial {
                member.verdict = None;
            }
            member.is_fresh &= !has_new_trial;
            member.flight.take_if(|flight| flight.since < aim.moves_since && flight.is_written());
        });
    }

    /// The caches showed nothing until `time`, so any Function that was moved may have lost a pod unseen.
    pub fn set_sighted_since(&mut self, time: Timestamp) {
        if std::mem::replace(&mut self.sighted_since, time) != time {
            self.update_all(|member, _| member.doubt_pods());
        }
    }

    /// Takes in what the caches show. `on` counts only for a Function that is not known yet.
    pub fn see(&mut self, key: &Key, on: Option<&Placement>, sighting: Sighting, now: Timestamp) {
        if let Some(Mark { withdrawn: Some(withdrawn), at, .. }) = &sighting.mark {
            let latest = self.withdrawals.entry(withdrawn.clone()).or_insert(*at);
            *latest = (*latest).max(*at);
        }
        if self.member(key).is_some_and(|member| member.sighting.uid == sighting.uid) {
            return self.update(key, |member, aim| member.see(sighting, aim, now));
        }
        self.forget(key);
        let is_reserved = self.reserved.contains(key);
        let member = Member { is_reserved, ..Member::new(on.cloned(), sighting, &self.aim, now) };
        self.note_landing(&member);
        self.unplaced += usize::from(member.on.is_none());
        let entry = Entry { member, groups: Groups::default(), replicas: 0, placements: [None, None] };
        self.entries.insert(key.clone(), entry.into());
        self.update(key, |_, _| {});
    }

    /// For a Function that is known to be gone. An empty cache does not show that.
    pub fn forget(&mut self, key: &Key) {
        let Some(mut entry) = self.entries.remove(key) else { return };
        self.unplaced -= usize::from(entry.member.on.is_none());
        reindex(&mut self.groups, key, &mut entry, Groups::default());
        recount(&mut self.in_use, &mut entry, [None, None]);
    }

    /// Names the Functions that other machines are trying something on. They prove nothing here meanwhile.
    pub fn reserve(&mut self, functions: HashSet<Key>) {
        for key in self.reserved.symmetric_difference(&functions).cloned().collect::<Vec<_>>() {
            self.update(&key, |member, _| member.is_reserved = functions.contains(&key));
        }
        self.reserved = functions;
    }

    /// The Functions that use the budget.
    pub fn flying(&self) -> impl Iterator<Item = &Key> {
        self.members(&[Group::Flying]).map(|(key, _)| key)
    }

    /// Records a move that was ordered.
    pub fn moved(&mut self, key: &Key, mark: &Mark) {
        self.update(key, |member, aim| {
            // Its verdict may have been made while it had the goal.
            member.verdict.take_if(|_| mark.to != aim.goal);
            // If the last move was never written, the children still have what came before it.
            let unwritten = member.flight.take().filter(|flight| !flight.is_written());
            let left = member.on.replace(mark.to.clone());
            let from = unwritten.and_then(|flight| flight.from).or(left);
            let workloads = &member.sighting.workloads;
            let is_settled = workloads.has_rolled && workloads.is_serving() && !member.is_restarting();
            member.flight = Some(Flight::new(mark, from, is_settled.then_some(workloads.available)));
            member.pods = PodLog::default();
        });
    }

    /// Records how a reconcile on `placement` ended. The Function must be [seen](Self::see) again afterwards.
    pub fn delivered(&mut self, key: &Key, placement: &Placement, delivery: Delivery, now: Timestamp) {
        self.update(key, |member, _| {
            if let Some(flight) = member.flight.as_mut().filter(|_| member.on.as_ref() == Some(placement)) {
                flight.deliver(delivery, now);
            }
        });
    }

    pub fn checked(&mut self, key: &Key, verdict: Verdict, now: Timestamp) {
        let verdict = self.shared_child(key, &verdict).map_or(verdict, Verdict::Breaks);
        self.makers.extend(verdict.made().iter().map(|child| (child.key(), key.clone())));
        self.update(key, |member, aim| member.take_verdict(verdict, aim, now));
    }

    /// Each dry run passes by itself, but only the first Function to make a child would get it.
    fn shared_child(&self, function: &Key, verdict: &Verdict) -> Option<Cause> {
        verdict.made().iter().find_map(|child| {
            let maker = self.makers.get(&child.key()).filter(|maker| *maker != function)?;
            let made = self.member(maker)?.verdict.as_ref()?.made();
            made.iter().any(|other| other.key() == child.key()).then(|| shared(child, maker))
        })
    }

    /// Takes in a reading that began at `now`, of the pods of these `templates`.
    pub fn read(&mut self, key: &Key, templates: LocalHash, reading: PodReading, now: Timestamp) {
        // Rights may differ between namespaces, and one refusal is worth telling.
        *self.are_pods_forbidden.get_or_insert_default() |= matches!(reading, PodReading::Forbidden);
        let pace = self.pace.filter(|_| self.needs_witnesses());
        self.update(key, |member, aim| {
            if member.sighting.templates() == templates && !member.is_awaited() {
                member.take_reading(reading, aim, pace, now);
            }
        });
    }

    /// The placements that some Function's children have, or are about to.
    pub(super) fn in_use(&self) -> impl Iterator<Item = &Placement> {
        self.in_use.keys()
    }

    /// Whether some Function's children come from no known placement.
    pub(super) fn has_unplaced(&self) -> bool {
        self.unplaced > 0
    }

    pub fn count_all(&self) -> usize {
        self.entries.len()
    }

    pub fn has(&self, function: &ObjectRef) -> bool {
        self.entries.contains_key(function)
    }

    pub fn is_on(&self, function: &ObjectRef, placement: &Placement) -> bool {
        self.member(function).is_some_and(|member| member.is_on(placement))
    }

    pub(super) fn member(&self, function: &ObjectRef) -> Option<&Member> {
        #[cfg(test)]
        self.work.set(self.work.get() + 1);
        self.entries.get(function).map(|entry| &entry.member)
    }

    pub(super) fn is_in(&self, function: &ObjectRef, group: Group) -> bool {
        self.entries.get(function).is_some_and(|entry| entry.groups.has(group))
    }

    pub(super) fn count(&self, groups: &[Group]) -> usize {
        groups.iter().map(|group| self.groups[*group as usize].len()).sum()
    }

    /// The members of each group in turn, those with the fewest replicas first.
    pub(super) fn members<'a>(&'a self, groups: &'a [Group]) -> impl Iterator<Item = (&'a Key, &'a Member)> {
        let keys = groups.iter().flat_map(|group| &self.groups[*group as usize]);
        keys.filter_map(|(_, key)| Some((key, self.member(key)?)))
    }

    /// Whether fresh Functions may become fit.
    fn needs_witnesses(&self) -> bool {
        self.landings + self.count(&[Group::Fit, Group::Flying]) < ENOUGH_WITNESSES
    }

    /// The fresh Functions that may yet become fit in time for the waves.
    pub(super) fn ripening(&self, now: Timestamp) -> impl Iterator<Item = (&Key, &Member)> {
        let is_in_time =
            self.aim.trial_began.is_some() && self.needs_witnesses() && self.patience_ends.is_some_and(|end| now < end);
        self.members(if is_in_time { &[Group::Ripening] } else { &[] })
    }

    /// How many serving Functions are still to move.
    pub(super) fn waiting(&self) -> usize {
        self.count(&[Group::Fit, Group::Spare, Group::Troubled, Group::Reverting, Group::Unknown])
    }

    /// Whether the server has accepted the goal for some Function that it changes.
    pub fn has_checked_change(&self) -> bool {
        self.members(&[Group::Changed]).any(|(_, member)| member.is_changed())
    }

    /// How many children of each kind the goal deletes. This looks at every member.
    pub(super) fn pruned(&self) -> BTreeMap<String, usize> {
        let mut counts = BTreeMap::new();
        for entry in self.entries.values() {
            if let Some(Verdict::Changes { pruned, .. }) = &entry.member.verdict {
                pruned.iter().for_each(|kind| *counts.entry(kind.clone()).or_default() += 1);
            }
        }
        counts
    }

    fn update_all(&mut self, change: impl Fn(&mut Member, &Aim)) {
        for key in self.entries.keys().cloned().collect::<Vec<_>>() {
            self.update(&key, &change);
        }
    }

    fn update(&mut self, key: &Key, change: impl FnOnce(&mut Member, &Aim)) {
        #[cfg(test)]
        self.work.set(self.work.get() + 1);
        let Some((key, mut entry)) = self.entries.remove_entry(key) else { return };
        let member = &mut entry.member;
        let (was_unplaced, landed_at) = (member.on.is_none(), member.flight.as_ref().and_then(Flight::landed_at));
        change(member, &self.aim);
        self.unplaced -= usize::from(was_unplaced && member.on.is_some());
        if landed_at.is_none() {
            self.note_landing(member);
        }

        let groups = member.groups(&self.aim);
        let leaving = member.flight.as_ref().filter(|_| groups.has(Group::Ordered) || groups.has(Group::Flying));
        let leaving = leaving.filter(|flight| !flight.is_written()).and_then(|flight| flight.from.clone());
        let placements = [member.on.clone(), leaving];
        reindex(&mut self.groups, &key, &mut entry, groups);
        recount(&mut self.in_use, &mut entry, placements);
        self.entries.insert(key, entry);
        // One that lands twice must not raise the budget.
        let total = self.landings + self.count(&[Group::Flying]) + self.waiting();
        self.size = self.size.max(total.min(self.entries.len()));
    }

    fn note_landing(&mut self, member: &Member) {
        let (Some(flight), Some(pace)) = (&member.flight, self.pace) else { return };
        let Some(landed_at) = flight.landed_at() else { return };
        if member.is_on(&self.aim.goal) && flight.role.is_paced() {
            self.landings += 1;
            let soak = member.soak(pace).length();
            self.soak_ends = self.soak_ends.max(landed_at + soak);
            self.patience_ends.get_or_insert(landed_at + soak * 2 + TIME_TO_ROLL);
        }
    }
}

fn reindex(index: &mut [BTreeSet<(i64, Key)>], key: &Key, entry: &mut Entry, groups: Groups) {
    let replicas = entry.member.sighting.workloads.wanted;
    let has_moved_in_order = replicas != entry.replicas;
    for (&group, members) in Group::VARIANTS.iter().zip(index) {
        if entry.groups.has(group) && (has_moved_in_order || !groups.has(group)) {
            members.remove(&(entry.replicas, key.clone()));
        }
        if groups.has(group) && (has_moved_in_order || !entry.groups.has(group)) {
            members.insert((replicas, key.clone()));
        }
    }
    entry.groups = groups;
    entry.replicas = replicas;
}

fn recount(in_use: &mut BTreeMap<Placement, usize>, entry: &mut Entry, placements: [Option<Placement>; 2]) {
    if entry.placements == placements {
        return;
    }
    for placement in placements.iter().flatten() {
        *in_use.entry(placement.clone()).or_default() += 1;
    }
    for placement in std::mem::replace(&mut entry.placements, placements).iter().flatten() {
        in_use.entry(placement.clone()).and_modify(|count| *count -= 1);
    }
    in_use.retain(|_, count| *count > 0);
}
