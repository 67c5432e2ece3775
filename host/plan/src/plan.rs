//! What to do about all the children of one Function: all of it is written, or none.

use fnsmith_object::{Cause, LocalHash, Object, ObjectRef, Reason, Treatment, Workload, items};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    change::{self, Action, Change},
    claim::Claim,
    fields,
    handover::Handover,
    marks::MOVED_ANNOTATION,
    outcome::Obstacle,
    owner_annotations::DriftMode,
    refusal::name_changed_fields,
    rollout::{Edit, Mark, Placement},
};

/// One rendered resource, and the object of that name in the cluster.
pub struct Child<'a> {
    pub id: ObjectRef,
    pub rendered: &'a Value,
    pub live: Option<Value>,
    /// The watch cache's hash of the live object's content, if it came from there.
    pub live_hash: Option<LocalHash>,
}

impl Child<'_> {
    pub(crate) fn is_workload(&self) -> bool {
        Workload::of(self.rendered).is_some()
    }

    /// Whether pods would fail to start if their workload were written first.
    pub(crate) fn comes_first(&self) -> bool {
        Treatment::Prerequisite.applies_to(self.rendered) || is_used_by_pods(self.rendered)
    }

    pub(crate) fn other_managers(&self) -> Vec<&str> {
        self.live.as_ref().map(fields::other_managers).unwrap_or_default()
    }
}

/// A pod that names such an object cannot start again without it.
pub(crate) fn is_used_by_pods(object: &Value) -> bool {
    let kinds = ["ConfigMap", "Secret", "PersistentVolumeClaim", "ServiceAccount"];
    object.api_version() == "v1" && kinds.contains(&object.kind())
}

/// One write of a plan.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub child: &'a Child<'a>,
    pub change: &'a Change,
}

impl Step<'_> {
    /// The managedFields to set first, so that the apply also removes leftovers and what editors added.
    pub fn managed_fields(&self) -> Option<Value> {
        self.change.managed_fields(self.child.live.as_ref()?)
    }

    /// The merge patch that goes with [`managed_fields`](Self::managed_fields). It empties the maps that an apply cannot.
    pub fn emptying_patch(&self) -> Value {
        let mut patch = json!({});
        for keys in &self.change.emptied {
            let live = keys.iter().fold(self.child.live.as_ref().unwrap_or(&Value::Null), |value, key| &value[key]);
            let removals = live.as_object().into_iter().flatten().map(|(key, _)| (key.clone(), Value::Null));
            *keys.iter().fold(&mut patch, |value, key| &mut value[key]) = removals.collect();
        }
        patch
    }

    /// The same write, for a child whose status keeps changing. `None` if there is no child yet.
    pub fn handover(&self) -> Option<Handover> {
        let (live, absorbed) = (self.child.live.as_ref()?, self.managed_fields());
        Some(Handover::of(
            live,
            &self.change.body,
            absorbed.as_ref().map_or(live.managed_fields(), items),
            &self.change.emptied,
        ))
    }

    /// Adds a remedy to the server's verdict that this child is invalid, if others have fields in it.
    pub fn blame_other_managers(&self, cause: &mut Cause) {
        let others = self.child.other_managers();
        if cause.reason == Reason::Rejected && !others.is_empty() {
            cause.message +=
                &format!("; if a field set by {} is in the way, name that manager with --editor", others.join(", "));
        }
    }

    /// For a refusal that [blames a whole spec](crate::blames_whole_spec). `fresh` is the child as the server
    /// would create it.
    pub fn name_changed_fields(&self, cause: &mut Cause, fresh: &Value) {
        if let Some(live) = &self.child.live {
            name_changed_fields(cause, &self.change.body, live, fresh);
        }
    }

    /// Whether it brings nothing newly rendered.
    pub(crate) fn is_repair(&self) -> bool {
        matches!(self.change.action, Action::Repair(_) | Action::Correct)
    }

    pub(crate) fn is_correction(&self) -> bool {
        self.change.action == Action::Correct
    }

    /// The same for every write of the same rendered child.
    pub(crate) fn rendered_hash(&self) -> LocalHash {
        LocalHash::of(change::applied_hash(&self.change.body))
    }
}

/// What a rollout asks of the pruning of one Function's children.
#[derive(Clone, Copy, Debug, Default)]
pub struct PruneHolds {
    /// A rollout has moved it, so its old pods keep all that they had until the new ones are ready.
    pub is_moved: bool,
    /// Its placement is not the last good one, and the way back could not restore a claim's data.
    pub keeps_claims: bool,
}

/// A Function's children in their rendered order, each with the change that it needs, if any.
pub struct Plan<'a> {
    pub(crate) children: Vec<(Child<'a>, Option<Change>)>,
    /// The optional children that cannot be written, each with the cause.
    left_out: Vec<(ObjectRef, Cause)>,
    /// Nothing is pruned, as while a workload that is no longer rendered has to serve.
    pub(crate) keeps_dropped: bool,
    pub(crate) holds: PruneHolds,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(children: Vec<Child<'a>>, claim: &Claim<'_>) -> Result<Self, Obstacle> {
        Self::empty().with(children, claim)
    }

    pub fn with(mut self, children: Vec<Child<'a>>, claim: &Claim<'_>) -> Result<Self, Obstacle> {
        for child in children {
            match change::needed(child.rendered, child.live.as_ref(), claim) {
                Ok(change) => self.children.push((child, change)),
                Err(Obstacle::Conflict(cause)) => self.do_without(child.rendered, cause).map_err(Obstacle::Conflict)?,
                Err(obstacle) => return Err(obstacle),
            }
        }
        Ok(self)
    }

    /// Leaves out a child whose kind is not served or whose name is taken. The cause comes back unless it is optional.
    pub fn do_without(&mut self, rendered: &Value, cause: Cause) -> Result<(), Cause> {
        if !Treatment::Optional.applies_to(rendered) {
            return Err(cause);
        }
        self.left_out.push((rendered.id(), cause));
        Ok(())
    }

    /// One for each child that is left out.
    pub fn warnings(&self) -> Vec<String> {
        self.left_out.iter().map(|(_, cause)| format!("an optional child is left out: {}", cause.message)).collect()
    }

    pub fn children(&self) -> impl Iterator<Item = &Child<'a>> {
        self.children.iter().map(|(child, _)| child)
    }

    pub(crate) fn unchanged(&self) -> impl Iterator<Item = &Child<'a>> {
        self.children.iter().filter(|(_, change)| change.is_none()).map(|(child, _)| child)
    }

    pub fn steps(&self) -> impl Iterator<Item = Step<'_>> {
        self.children.iter().filter_map(|(child, change)| Some(Step { child, change: change.as_ref()? }))
    }

    pub(crate) fn changes_mut(&mut self) -> impl Iterator<Item = (&Child<'a>, &mut Change)> {
        self.children.iter_mut().filter_map(|(child, change)| Some((&*child, change.as_mut()?)))
    }

    /// Leaves out the steps that `picks`.
    pub(crate) fn skip(&mut self, picks: impl Fn(Step<'_>) -> bool) {
        for (child, change) in &mut self.children {
            change.take_if(|change| picks(Step { child, change }));
        }
    }

    /// Leaves the drift and the leftovers of the children that `picks` as they are.
    pub fn skip_repairs(&mut self, picks: impl Fn(&Child<'_>) -> bool) {
        self.skip(|step| step.is_repair() && picks(step.child));
    }

    /// For when drift is only reported.
    pub fn skip_drift(&mut self) {
        self.skip(|step| step.is_repair() && !step.is_correction());
    }

    /// The steps that wait for [`confirm_leftovers`](Self::confirm_leftovers).
    pub fn steps_with_leftovers(&self) -> impl Iterator<Item = Step<'_>> {
        self.steps().filter(|step| !step.change.leftovers.is_empty())
    }

    /// `fresh` has, for each of the [steps with leftovers](Self::steps_with_leftovers), its child as the server
    /// would create it now, or `None` if the server would not say.
    pub fn confirm_leftovers(&mut self, fresh: &[Option<Value>]) -> Result<(), Obstacle> {
        let changes = self.children.iter_mut().filter_map(|(child, change)| child.live.as_ref().zip(change.as_mut()));
        for ((live, change), fresh) in changes.filter(|(_, change)| !change.leftovers.is_empty()).zip(fresh) {
            change.confirm_leftovers(live, fresh.as_ref())?;
        }
        self.skip(|step| step.is_correction() && step.change.leftovers.is_empty());
        Ok(())
    }

    /// Whether pods would restart only to lose a leftover. Nobody has asked for that now, so it waits for its turn.
    pub fn restarts_only_to_correct(&self, drift_mode: DriftMode) -> bool {
        let is_written = |step: &Step<'_>| drift_mode == DriftMode::Repair || step.is_correction();
        self.steps().filter(is_written).any(|step| step.change.restarts_only_to_correct()) && !self.updates_workload()
    }

    /// Leaves those leftovers for later. Drift in the same child is still repaired.
    pub fn defer_corrections(&mut self) {
        for change in self.changes_mut().map(|(_, change)| change) {
            change.is_correction_deferred = change.restarts_only_to_correct();
        }
    }

    /// Whether each child that is rendered comes from this very render, whatever has drifted since.
    pub fn was_written(&self) -> bool {
        self.steps().all(|step| step.is_repair())
    }

    /// The same, and none of `owned`, which are all of the Function's children, is due to be pruned.
    pub fn was_applied(&self, owned: &[Value]) -> bool {
        self.was_written() && !owned.iter().any(|child| self.prunes(child))
    }

    /// The applied hash that each child has once the plan is carried out.
    pub fn applied_hashes(&self) -> Vec<String> {
        let objects = self
            .children
            .iter()
            .map(|(child, change)| change.as_ref().map(|change| &change.body).or(child.live.as_ref()));
        objects.map(|object| object.map_or("", change::applied_hash).to_owned()).collect()
    }

    /// For a plan that has only some of the Function's children.
    pub fn prune_nothing(&mut self) {
        self.keeps_dropped = true;
    }

    /// For a Function that is refused: nothing is deleted, and no pod restarts but to undo somebody's change.
    pub fn only_repair(&mut self) {
        self.keeps_dropped = true;
        self.defer_corrections();
    }

    pub fn creates_workload(&self) -> bool {
        self.steps().any(|step| step.change.action == Action::Create && step.child.is_workload())
    }

    /// Such a takeover may restart pods, so it waits for its turn.
    pub fn takes_over_workload(&self) -> bool {
        self.steps().any(|step| step.change.action == Action::TakeOver && step.child.is_workload())
    }

    /// Whether the children look as they would if the Function had just been deleted: orphaned, or gone.
    pub fn looks_like_deletion(&self, is_new_function: bool) -> bool {
        self.steps().any(|step| match step.change.action {
            Action::TakeOver | Action::Reclaim => true,
            Action::Create => !is_new_function,
            Action::Update | Action::Repair(_) | Action::Correct | Action::Unscale => false,
        })
    }

    /// Whether `id` is among the children, at whatever version of its kind.
    pub fn renders(&self, id: &ObjectRef) -> bool {
        let left_out = self.left_out.iter().map(|(id, _)| id);
        self.children().map(|child| &child.id).chain(left_out).any(|other| other.key() == id.key())
    }

    pub(crate) fn updates_workload(&self) -> bool {
        let is_update = |step: &Step<'_>| matches!(step.change.action, Action::Update | Action::TakeOver);
        self.steps().filter(is_update).any(|step| step.child.is_workload())
    }

    /// Leaves `mark` on each child that gets something newly rendered.
    pub fn mark(&mut self, mark: &Mark) {
        let text = json!(mark).to_string();
        for (_, change) in self.changes_mut().filter(|(_, change)| !matches!(change.action, Action::Repair(_))) {
            change.body["metadata"]["annotations"][MOVED_ANNOTATION] = text.as_str().into();
        }
    }

    /// For a write that is no move, of a Function `on` a placement that is not the last good one.
    pub fn mark_edit(&mut self, on: &Placement, generation: i64, now: Timestamp) {
        // Most reconciles write nothing new, and need not read the marks.
        if self.was_written() {
            return;
        }
        let live = || self.children().filter_map(|child| child.live.as_ref());
        let edit = Edit {
            on,
            generation,
            changes_workload: self.updates_workload() || self.creates_workload(),
            was_idle: live().filter_map(Workload::of).all(|workload| workload.is_scaled_to_zero()),
        };
        if let Some(mark) = Mark::after(&edit, Mark::of(live()), now) {
            self.mark(&mark);
        }
    }

    /// The plan of a Function that is to have no children.
    pub fn empty() -> Self {
        Self { children: Vec::new(), left_out: Vec::new(), keeps_dropped: false, holds: PruneHolds::default() }
    }
}
