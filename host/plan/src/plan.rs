//! What to do about all the children of one Function: all of it is written, or none.

use fnsmith_object::{Cause, LocalHash, Object, ObjectRef, Reason, Workload};
use serde_json::Value;

use crate::{
    change::{self, Action, Change},
    claim::Claim,
    fields,
    health::{REVISION_ANNOTATION, has_rolled},
    outcome::Obstacle,
    owner_annotations::DriftMode,
    refusal::name_changed_fields,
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

    pub(crate) fn other_managers(&self) -> Vec<&str> {
        self.live.as_ref().map(fields::other_managers).unwrap_or_default()
    }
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

/// A Function's children in their rendered order, each with the change that it needs, if any.
pub struct Plan<'a>(Vec<(Child<'a>, Option<Change>)>);

impl<'a> Plan<'a> {
    pub fn new(children: Vec<Child<'a>>, claim: &Claim<'_>) -> Result<Self, Obstacle> {
        let mut planned = Vec::new();
        for child in children {
            let change = change::needed(child.rendered, child.live.as_ref(), claim)?;
            planned.push((child, change));
        }
        Ok(Self(planned))
    }

    pub fn children(&self) -> impl Iterator<Item = &Child<'a>> {
        self.0.iter().map(|(child, _)| child)
    }

    pub(crate) fn unchanged(&self) -> impl Iterator<Item = &Child<'a>> {
        self.0.iter().filter(|(_, change)| change.is_none()).map(|(child, _)| child)
    }

    pub fn steps(&self) -> impl Iterator<Item = Step<'_>> {
        self.0.iter().filter_map(|(child, change)| Some(Step { child, change: change.as_ref()? }))
    }

    /// Leaves out the steps that `picks`.
    fn skip(&mut self, picks: impl Fn(Step<'_>) -> bool) {
        for (child, change) in &mut self.0 {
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
        let changes = self.0.iter_mut().filter_map(|(child, change)| child.live.as_ref().zip(change.as_mut()));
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
        for change in self.0.iter_mut().filter_map(|(_, change)| change.as_mut()) {
            change.is_correction_deferred = change.restarts_only_to_correct();
        }
    }

    /// Whether `owned`, all of the Function's children, come from this very render, whatever has drifted since.
    pub fn was_applied(&self, owned: &[Value]) -> bool {
        self.steps().all(|step| step.is_repair()) && !owned.iter().any(|child| self.prunes(child))
    }

    /// Such a takeover may restart pods, so it waits for its turn.
    pub fn takes_over_workload(&self) -> bool {
        self.steps().any(|step| step.change.action == Action::TakeOver && step.child.is_workload())
    }

    /// Whether the children look as they would if the Function had just been deleted: orphaned, or gone.
    pub fn looks_like_deletion(&self, is_new_function: bool) -> bool {
        self.steps().any(|step| match step.change.action {
            Action::TakeOver => true,
            Action::Create => !is_new_function,
            Action::Update | Action::Repair(_) | Action::Correct => false,
        })
    }

    /// Whether `id` is among the children, at whatever version of its kind.
    pub fn renders(&self, id: &ObjectRef) -> bool {
        self.children().any(|child| child.id.key() == id.key())
    }

    /// Whether `owned`, which the Function controls, is to be deleted now.
    pub fn prunes(&self, owned: &Value) -> bool {
        self.drops(owned) && !(is_used_by_pods(owned) && (self.updates_workload() || self.has_old_pods()))
    }

    /// Whether `owned` is to be deleted now, or once the pods that this plan replaces have gone.
    pub(crate) fn leads_to_pruning(&self, owned: &Value) -> bool {
        self.prunes(owned) || self.drops(owned) && self.updates_workload()
    }

    fn drops(&self, owned: &Value) -> bool {
        !self.renders(&owned.id()) && !owned.is_being_deleted()
    }

    fn updates_workload(&self) -> bool {
        let is_update = |step: &Step<'_>| matches!(step.change.action, Action::Update | Action::TakeOver);
        self.steps().filter(is_update).any(|step| step.child.is_workload())
    }

    /// Whether pods of an earlier template run, or may yet be started.
    fn has_old_pods(&self) -> bool {
        Workload::counting_pods(self.children().filter_map(|child| child.live.as_ref())).any(may_start_old_pods)
    }

    /// The plan of a Function that is to have no children.
    pub fn empty() -> Self {
        Self(Vec::new())
    }
}

/// A count of no old pods is not enough. It is that for a moment whenever the last one is being replaced.
fn may_start_old_pods(workload: Workload<'_>) -> bool {
    let is_first_template = workload.is_observed() && workload.object.annotation(REVISION_ANNOTATION) == Some("1");
    workload.object.spec()["paused"] == true || !(has_rolled(workload) || is_first_template)
}

/// A pod that names such an object cannot start again without it.
fn is_used_by_pods(object: &Value) -> bool {
    let kinds = ["ConfigMap", "Secret", "PersistentVolumeClaim", "ServiceAccount"];
    object.api_version() == "v1" && kinds.contains(&object.kind())
}

#[cfg(test)]
mod tests {
    use fnsmith_sdk::merge;
    use serde_json::json;

    use crate::samples::{applied, deployment, plan, service};

    #[test]
    fn what_old_pods_may_use_is_pruned_once_they_have_gone() {
        let code = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "old-code"}});
        let rendered = [deployment("f", "new")];
        let rolled = json!({"status": {"replicas": 1, "updatedReplicas": 1, "availableReplicas": 1}});
        for (image, patch, is_pruned, is_forecast) in [
            ("old", rolled.clone(), false, true),
            ("new", json!({"metadata": {"generation": 2}, "status": {"observedGeneration": 1}}), false, false),
            ("new", json!({"status": {"replicas": 2, "updatedReplicas": 1}}), false, false),
            ("new", json!({"status": {"replicas": 1, "updatedReplicas": 1}}), false, false),
            ("new", json!({"spec": {"paused": true}, "status": rolled["status"]}), false, false),
            ("new", json!({"metadata": {"annotations": {"deployment.kubernetes.io/revision": "1"}}}), true, true),
            ("new", rolled, true, true),
        ] {
            let mut live = applied(&deployment("f", image));
            merge(&mut live, &patch);
            let plan = plan(&rendered, &[live]);
            assert_eq!((plan.prunes(&code), plan.leads_to_pruning(&code)), (is_pruned, is_forecast), "{patch}");
            assert!(plan.prunes(&service("dropped")));
        }
    }
}
