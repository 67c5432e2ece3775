//! When a child that is no longer rendered may be deleted, and how a renamed workload follows the old one.

use fnsmith_object::{Object, Treatment, Workload};
use serde_json::Value;

use crate::{
    change::{Action, has_exact_replicas},
    health::{REVISION_ANNOTATION, has_rolled},
    plan::{Plan, PruneHolds, Step, is_used_by_pods},
    services::selects,
};

impl Plan<'_> {
    /// Gives a workload that is new the replica count of the one that it replaces. `dropped` are the Function's
    /// children that the plan does not have.
    pub fn inherit_scale(&mut self, dropped: &[Value]) {
        let mut counts = predecessors(dropped).filter_map(|workload| workload.object.replicas());
        for (child, change) in self.changes_mut() {
            let Some(new) = Workload::of(child.rendered).filter(|_| change.action == Action::Create) else { continue };
            let is_scalable = new.counts_pods() || new.object.replicas().is_some();
            if let Some(count) = counts.next().filter(|_| is_scalable && !has_exact_replicas(new.object)) {
                let floor = new.object.replicas().unwrap_or(0);
                // A workload that a scaler has put to sleep stays asleep.
                change.body["spec"]["replicas"] = if count == 0 { 0 } else { count.max(floor) }.into();
            }
        }
    }

    /// While a dropped workload has to serve, no Service turns away from it, and nothing that it may use is deleted.
    pub fn keep_serving(&mut self, dropped: &[Value]) {
        let serving: Vec<_> = predecessors(dropped).filter(|workload| may_be_serving(*workload)).collect();
        if serving.is_empty() || self.has_healthy_workloads() {
            return;
        }
        let reaches = |service: &Value| serving.iter().any(|workload| selects(service, *workload));
        self.skip(|step| step.child.live.as_ref().is_some_and(reaches) && !reaches(&step.change.body));
        self.keeps_dropped = true;
    }

    pub fn hold_pruning(&mut self, holds: PruneHolds) {
        self.holds = holds;
    }

    /// Whether `owned`, which the Function controls, is to be deleted now.
    pub fn prunes(&self, owned: &Value) -> bool {
        let holds = self.holds;
        let is_claim = owned.api_version() == "v1" && owned.kind() == "PersistentVolumeClaim";
        if !self.drops(owned) || self.keeps_dropped || is_claim && holds.keeps_claims {
            return false;
        }
        let is_serving = self.live_workloads().any(|workload| workload.pods().available > 0);
        let waits_for_pods = is_used_by_pods(owned) || holds.is_moved && is_serving && Workload::of(owned).is_none();
        !(waits_for_pods && (self.updates_workload() || self.live_workloads().any(may_start_old_pods)))
    }

    /// Whether `owned` is to be deleted now, or once the pods that this plan replaces have gone.
    pub(crate) fn leads_to_pruning(&self, owned: &Value) -> bool {
        self.prunes(owned) || self.drops(owned) && self.updates_workload()
    }

    fn drops(&self, owned: &Value) -> bool {
        !self.renders(&owned.id()) && !owned.is_being_deleted() && !Treatment::Keep.applies_to(owned)
    }

    fn live_workloads(&self) -> impl Iterator<Item = Workload<'_>> {
        Workload::counting_pods(self.children().filter_map(|child| child.live.as_ref()))
    }

    /// Whether each rendered workload is written, and has all its pods if it counts them.
    fn has_healthy_workloads(&self) -> bool {
        let is_new = |step: Step<'_>| step.child.is_workload() && !step.is_repair();
        !self.steps().any(is_new)
            && self.live_workloads().all(|workload| workload.is_observed() && workload.has_all_pods())
    }
}

fn predecessors(dropped: &[Value]) -> impl Iterator<Item = Workload<'_>> {
    // A Job ends by itself, and serves no requests.
    let lasting = dropped.iter().filter(|child| !child.is_being_deleted() && child.kind() != "Job");
    lasting.filter_map(Workload::of)
}

fn may_be_serving(workload: Workload<'_>) -> bool {
    !workload.counts_pods() || workload.pods().available > 0
}

/// A count of no old pods is not enough. It is that for a moment whenever the last one is being replaced.
fn may_start_old_pods(workload: Workload<'_>) -> bool {
    let is_first_template = workload.is_observed() && workload.object.annotation(REVISION_ANNOTATION) == Some("1");
    workload.object.spec()["paused"] == true || !(has_rolled(workload) || is_first_template)
}

#[cfg(test)]
mod tests {
    use fnsmith_sdk::merge;
    use serde_json::json;

    use super::*;
    use crate::samples::{applied, deployment, plan, service};

    fn patched(mut object: Value, patch: Value) -> Value {
        merge(&mut object, &patch);
        object
    }

    fn with_pods(rendered: &Value, wanted: i64, available: i64) -> Value {
        let status = json!({"replicas": wanted, "updatedReplicas": wanted, "availableReplicas": available});
        patched(applied(rendered), json!({"spec": {"replicas": wanted}, "status": status}))
    }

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
            let plan = plan(&rendered, &[patched(applied(&deployment("f", image)), patch.clone())]);
            assert_eq!((plan.prunes(&code), plan.leads_to_pruning(&code)), (is_pruned, is_forecast), "{patch}");
            assert!(plan.prunes(&service("dropped")));
        }
    }

    #[test]
    fn what_a_revision_drops_waits_for_the_new_pods_and_a_claim_for_the_proof() {
        let claim = json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}});
        let rendered = [deployment("f", "new")];
        for (image, keeps_claims, expected) in
            [("old", true, [false, false]), ("new", true, [true, false]), ("new", false, [true, true])]
        {
            let mut plan = plan(&rendered, &[with_pods(&deployment("f", image), 1, 1)]);
            plan.hold_pruning(PruneHolds { is_moved: true, keeps_claims });
            assert_eq!([&service("dropped"), &claim].map(|owned| plan.prunes(owned)), expected, "{image}");
        }
    }

    #[test]
    fn a_renamed_workload_has_the_old_ones_replicas() {
        let exact = json!({"metadata": {"annotations": {"fnsmith.dev/replicas": "exact"}}});
        for (patch, old, expected) in
            [(json!({}), 4, 4), (json!({}), 0, 0), (json!({"spec": {"replicas": 6}}), 4, 6), (exact, 4, 1)]
        {
            let rendered = [patched(deployment("new", "a"), patch)];
            let mut plan = plan(&rendered, &[]);
            plan.inherit_scale(&[service("other"), with_pods(&deployment("old", "a"), old, old)]);
            assert_eq!(plan.steps().next().unwrap().change.body.replicas(), Some(expected));
        }
    }

    #[test]
    fn the_old_workload_keeps_its_service_until_the_new_one_is_healthy() {
        let labelled = |name: &str| {
            patched(deployment(name, "a"), json!({"spec": {"template": {"metadata": {"labels": {"app": name}}}}}))
        };
        let selecting = |name: &str| patched(service("f"), json!({"spec": {"selector": {"app": name}}}));
        let rendered = [labelled("new"), selecting("new")];
        for (old_pods, new_pods, is_replaced) in
            [(2, None, false), (2, Some(1), false), (2, Some(2), true), (0, None, true)]
        {
            let old = with_pods(&labelled("old"), 2, old_pods);
            let mut live = vec![applied(&selecting("old"))];
            live.extend(new_pods.map(|available| with_pods(&rendered[0], 2, available)));
            let mut plan = plan(&rendered, &live);
            plan.keep_serving(std::slice::from_ref(&old));
            let turns_service = plan.steps().any(|step| step.child.id.kind == "Service");
            assert_eq!([turns_service, plan.prunes(&old)], [is_replaced; 2], "{new_pods:?}");
        }
    }
}
