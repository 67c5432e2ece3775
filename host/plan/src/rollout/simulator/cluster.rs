//! What really is: Functions, their children and pods, and the saved state.

use std::{collections::BTreeSet, fmt, ops::Range, time::Duration};

use fnsmith_object::{LocalHash, ObjectRef};
use serde_json::{Value, json};

use super::{
    Second, Setting,
    dice::Dice,
    time,
    workload::{Behaviour, Template, Workload},
};
use crate::rollout::{
    Command, Edit, Key, Mark, Placement, PodReading, REST, Sighting, StageName, Stages, State, pace::Probes,
    sighting::Workloads,
};

pub(super) const TIERS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Change {
    Pods,
    OnlyService,
    RenamesWorkload,
    DropsClaim,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Revision {
    pub(super) change: Change,
    /// It changes every Function whose number this divides.
    pub(super) reach: usize,
    pub(super) behaviour: Behaviour,
    /// The first Function that it changes has good pods, whatever the others have.
    pub(super) spares_one: bool,
}

impl Revision {
    pub(super) const GOOD: Self =
        Self { change: Change::Pods, reach: 1, behaviour: Behaviour::Good, spares_one: false };
}

pub(super) fn placement(revision: usize) -> Placement {
    Placement::new(&format!("{revision:012}"))
}

pub(super) fn revision_of(placement: &Placement) -> usize {
    placement.name().parse().unwrap()
}

pub(super) fn index_of(function: &Key) -> usize {
    function.name.parse().unwrap()
}

#[derive(Debug)]
pub(super) struct Function {
    pub(super) key: Key,
    pub(super) created: Second,
    pub(super) generation: i64,
    /// What its owner's code does.
    pub(super) behaviour: Behaviour,
    pub(super) is_deleted: bool,
    pub(super) is_suspended: bool,
    /// What its children were last rendered from: a revision that changes it or the first, and a generation.
    pub(super) written: Option<(usize, i64)>,
    pub(super) mark: Option<Mark>,
    /// The one that is rendered comes last.
    pub(super) workloads: Vec<Workload>,
    pub(super) has_claim: bool,
    /// The labels that stages and shards select by.
    pub(super) tier: usize,
    pub(super) side: usize,
    /// The shard that has last written its children.
    pub(super) writer: usize,
    /// When its owner or a scaler last took it out of a rollout's hands.
    pub(super) owner_acted: Option<Second>,
}

impl Function {
    pub(super) fn is_active(&self) -> bool {
        !self.is_deleted && !self.is_suspended
    }

    pub(super) fn workload(&self) -> &Workload {
        self.workloads.last().unwrap()
    }

    pub(super) fn is_serving(&self) -> bool {
        self.workloads.iter().any(|workload| workload.replicas > 0 && workload.available() > 0)
    }

    pub(super) fn sighting(&self) -> Sighting {
        let all = if self.is_active() && self.written.is_some() { &self.workloads[..] } else { &[] };
        let showing = || all.iter().filter(|workload| workload.replicas > 0);
        let sum = |count: fn(&Workload) -> usize| showing().map(count).sum::<usize>() as i64;
        let is_whole = showing().all(Workload::is_whole);
        Sighting {
            failing: Vec::new(),
            has_pending_part: false,
            uid: LocalHash::of(&self.key.name),
            generation: self.generation,
            has_pending_edit: self.written.is_some_and(|(_, generation)| generation != self.generation),
            content: LocalHash::of((self.generation, self.is_suspended)),
            created: time(self.created),
            mark: self.mark.clone(),
            workloads: Workloads {
                wanted: sum(|workload| workload.replicas),
                available: sum(Workload::available),
                new_and_available: sum(|workload| workload.available().saturating_sub(workload.old_pods())),
                has_old_pods: sum(Workload::old_pods) > 0,
                has_rolled: showing().all(|workload| workload.has_rolled) && (is_whole || showing().count() == 1),
                is_observed: true,
                is_stateful: showing().any(|workload| workload.is_stateful),
                shortfall: (!is_whole).then(String::new),
                templates: all.iter().map(|workload| LocalHash::of((workload.name, workload.template))).collect(),
                probes: Probes { slowest: Duration::ZERO, lack_readiness: false },
            },
        }
    }

    pub(super) fn read_pods(&self, now: Second) -> PodReading {
        let current = self.workloads.iter().flat_map(Workload::current).map(|pod| pod.record(now)).collect();
        let workload = self.workload();
        let blocking = workload.pods.iter().filter(|pod| workload.is_stateful && !pod.is_ready);
        let blockers = blocking.filter(|pod| pod.template != workload.template).map(|pod| pod.name()).collect();
        PodReading::Listed { current, blockers }
    }
}

pub(super) const SHARDS: usize = 3;

#[derive(Default)]
pub(super) struct Shard {
    pub(super) saved: Option<State>,
    pub(super) command: Option<String>,
    /// The Functions that its watches have news of.
    pub(super) changed: BTreeSet<usize>,
}

pub(super) struct Cluster {
    pub(super) now: Second,
    pub(super) functions: Vec<Function>,
    pub(super) revisions: Vec<Revision>,
    /// What the plugin ConfigMaps ask for. `None` if they do not load.
    pub(super) plugins: Option<usize>,
    /// `None` if they do not load.
    pub(super) stages: Option<Stages>,
    /// The first serves all Functions, unless the fleet `is_split` between the other two.
    pub(super) shards: [Shard; SHARDS],
    pub(super) is_split: bool,
    /// The Functions whose pods are not at rest.
    restless: BTreeSet<usize>,
    pub(super) blind_until: Second,
    pub(super) unreadable_until: Second,
    pub(super) unwritable_until: Second,
    slowest_start: Second,
}

impl Cluster {
    pub(super) fn new(setting: &Setting, dice: &mut Dice) -> Self {
        let mut saved = State::new();
        saved.stable = Some(placement(0));
        let mut cluster = Self {
            now: 0,
            functions: Vec::new(),
            revisions: setting.revisions.clone(),
            plugins: Some(1),
            stages: Some(Stages::default()),
            shards: [Shard { saved: Some(saved), ..Shard::default() }, Shard::default(), Shard::default()],
            is_split: false,
            restless: BTreeSet::new(),
            blind_until: 0,
            unreadable_until: 0,
            unwritable_until: 0,
            slowest_start: setting.slowest_start,
        };
        // The fleet has been running for a while.
        cluster.now = -100_000;
        for index in 0..setting.functions {
            cluster.create_function(dice);
            cluster.write(index, 0, None);
        }
        while !cluster.restless.is_empty() {
            cluster.now += setting.slowest_start;
            cluster.run_pods(dice);
        }
        cluster.now = 0;
        setting.life.prepare(&mut cluster, dice);
        cluster
    }

    pub(super) fn create_function(&mut self, dice: &mut Dice) {
        let index = self.functions.len();
        let workload = Workload {
            name: 0,
            is_stateful: dice.chance(0.2),
            replicas: [1, 1, 1, 2, 3, 5][dice.below(6)],
            template: Template { revision: 0, edits: 1, behaviour: Behaviour::Good },
            has_rolled: false,
            pods: Vec::new(),
            start: dice.between(1, self.slowest_start),
            crowding: 0,
            last_end: None,
        };
        self.functions.push(Function {
            key: ObjectRef::new("v", "k", "n", &format!("{index:05}")).into(),
            created: self.now,
            generation: 1,
            behaviour: Behaviour::Good,
            is_deleted: false,
            is_suspended: false,
            written: None,
            mark: None,
            workloads: vec![workload],
            has_claim: true,
            tier: index % TIERS,
            side: index / TIERS % 2,
            writer: 0,
            owner_acted: None,
        });
        self.touch(index);
    }

    pub(super) fn running(&self) -> Range<usize> {
        if self.is_split { 1..SHARDS } else { 0..1 }
    }

    pub(super) fn shard_of(&self, index: usize) -> usize {
        if self.is_split { 1 + self.functions[index].side } else { 0 }
    }

    pub(super) fn stage_of(&self, index: usize, stages: &Stages) -> StageName {
        if stages.is_empty() {
            return REST.into();
        }
        stages.of(&json!({"metadata": {"labels": {"tier": self.functions[index].tier.to_string()}}}), &Value::Null)
    }

    /// The state of the first shard, which is the only one in most histories.
    pub(super) fn saved(&self) -> Option<&State> {
        self.shards[0].saved.as_ref()
    }

    pub(super) fn touch(&mut self, index: usize) -> &mut Function {
        for shard in self.running() {
            self.shards[shard].changed.insert(index);
        }
        self.restless.insert(index);
        &mut self.functions[index]
    }

    /// Two revisions give a Function the same children if this gives the same for both.
    pub(super) fn render(&self, index: usize, revision: usize) -> usize {
        if index.is_multiple_of(self.revisions[revision].reach) { revision } else { 0 }
    }

    /// Whether the Function's children are those of the revision, whatever its owner has edited since.
    pub(super) fn has(&self, index: usize, revision: usize) -> bool {
        self.functions[index].written.is_some_and(|(written, _)| written == self.render(index, revision))
    }

    /// Whether the Function has a child that the revision does not render.
    pub(super) fn has_more(&self, index: usize, revision: usize) -> bool {
        self.functions[index].workloads.len() > 1 || self.drops_claim(index, revision)
    }

    pub(super) fn drops_claim(&self, index: usize, revision: usize) -> bool {
        self.functions[index].has_claim && self.revisions[self.render(index, revision)].change == Change::DropsClaim
    }

    pub(super) fn mark_of_edit(&self, index: usize, revision: usize) -> Option<Mark> {
        let function = &self.functions[index];
        let was_idle = function.written.is_none() || function.workload().replicas == 0;
        let edit = Edit { on: &placement(revision), generation: function.generation, changes_workload: true, was_idle };
        Mark::after(&edit, function.mark.clone(), time(self.now))
    }

    /// Applies the children. It prunes nothing.
    pub(super) fn write(&mut self, index: usize, revision: usize, mark: Option<&Mark>) {
        let rendered = self.render(index, revision);
        if self.functions[index].written == Some((rendered, self.functions[index].generation)) {
            return;
        }
        let Revision { change, behaviour, spares_one, .. } = self.revisions[rendered];
        let function = self.touch(index);
        function.written = Some((rendered, function.generation));
        function.mark = mark.cloned().or(function.mark.take());
        function.has_claim |= change != Change::DropsClaim;

        let is_harmless = behaviour == Behaviour::Good || spares_one && index == 0 || change == Change::OnlyService;
        let template = Template {
            revision: if change == Change::OnlyService { 0 } else { rendered },
            edits: function.generation,
            behaviour: if is_harmless { function.behaviour } else { behaviour },
        };
        let name = if change == Change::RenamesWorkload { rendered } else { 0 };
        let mut workload = match function.workloads.iter().position(|workload| workload.name == name) {
            Some(position) => function.workloads.remove(position),
            None => Workload { name, has_rolled: false, pods: Vec::new(), ..*function.workload() },
        };
        workload.set_template(template);
        function.workloads.push(workload);
    }

    pub(super) fn run_pods(&mut self, dice: &mut Dice) {
        let running = self.running();
        self.restless.retain(|&index| {
            let function = &mut self.functions[index];
            if function.written.is_none() || function.is_deleted {
                return false;
            }
            for workload in &mut function.workloads {
                if workload.run(self.now, dice) {
                    self.shards[running.clone()].iter_mut().for_each(|shard| shard.changed.extend([index]));
                }
            }
            !function.workloads.iter().all(Workload::is_quiet)
        });
    }

    pub(super) fn fingerprint(&self) -> String {
        format!("{:?}", self.plugins)
    }

    /// As `fnsmith rollout` does.
    pub(super) fn send(&mut self, command: Command, stage: Option<&str>) {
        let (running, nonce) = (self.running(), self.now.unsigned_abs().into());
        for shard in &mut self.shards[running] {
            if let Some(Ok(text)) = shard.saved.as_ref().map(|saved| command.encode(saved, stage, nonce)) {
                shard.command = Some(text);
            }
        }
    }

    pub(super) fn mend_control_plane(&mut self) {
        (self.blind_until, self.unreadable_until, self.unwritable_until) = (0, 0, 0);
        self.plugins.get_or_insert(1);
        self.stages.get_or_insert_default();
    }
}

/// One line: the time, the plugins and the saved activity, and each Function with its tier, its shard and
/// `REVISION:AVAILABLE/WANTED`.
impl fmt::Display for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:4} s, plugins {:?}", self.now, self.plugins)?;
        for Shard { saved, command, .. } in &self.shards[self.running()] {
            for (name, stage) in saved.iter().flat_map(State::by_stage) {
                let machine = stage.machine.as_ref().map(|one| (one.activity, one.good.as_ref().map(revision_of)));
                let pin = saved.as_ref().and_then(|saved| saved.stage_list.pin(name)).map(|pin| &pin[11..]);
                write!(f, ", {name}@{} {machine:?}", pin.unwrap_or_default())?;
            }
            write!(f, " {};", command.as_deref().unwrap_or_default())?;
        }
        for function in &self.functions {
            let workload = function.workload();
            let (revision, generation) = function.written.unwrap_or_default();
            let state = if function.is_active() { "" } else { " inactive" };
            let role = function.mark.as_ref().map(|mark| format!(" {:?}", mark.role)).unwrap_or_default();
            let (available, old) = (workload.available(), workload.old_pods());
            let Function { tier, writer, .. } = function;
            write!(
                f,
                " [t{tier} s{writer} {revision}:{available}/{} old {old} gen {generation}{role}{state}]",
                workload.replicas
            )?;
        }
        Ok(())
    }
}
