//! A workload whose scaler is pruned goes back to its floor. Nothing else would ever move it again.

use fnsmith_object::{Object, Workload};
use serde_json::Value;

use crate::{
    change::{self, Action},
    claim::Claim,
    plan::Plan,
};

impl Plan<'_> {
    /// Whether `dropped` scales one of the workloads, and is to be deleted now.
    pub fn prunes_scaler(&self, dropped: &Value) -> bool {
        self.children().any(|child| scales(dropped, child.rendered)) && self.prunes(dropped)
    }

    /// `dropped` are the Function's children that the plan does not have. The count is written just before the scaler
    /// is deleted, since afterwards nothing would show that there was one.
    pub fn unscale(&mut self, dropped: &[Value], claim: &Claim<'_>) {
        let is_released = |workload: &Value| {
            dropped.iter().any(|scaler| scales(scaler, workload) && self.prunes(scaler))
                && !self.children().any(|other| scales(other.rendered, workload))
        };
        let released: Vec<_> =
            self.children().map(|child| child.is_workload() && is_released(child.rendered)).collect();
        for ((child, change), _) in self.children.iter_mut().zip(released).filter(|(_, is_released)| *is_released) {
            let Some((live, count)) = child.live.as_ref().and_then(|live| Some((live, live.replicas()?))) else {
                continue;
            };
            let floor = child.rendered.replicas().unwrap_or(count.max(1));
            if change.is_none() && count != floor {
                *change = change::forced(child.rendered, live, claim, Action::Unscale);
            }
            let Some(change) = change.as_mut().filter(|_| count != floor) else { continue };
            change.is_unscaling = true;
            change.body["spec"]["replicas"] = floor.into();
            if matches!(change.action, Action::Repair(_) | Action::Correct) {
                change.action = Action::Unscale;
            }
        }
    }
}

/// As a HorizontalPodAutoscaler and KEDA's objects say it. Those of KEDA may leave the kind out.
fn scales(scaler: &Value, workload: &Value) -> bool {
    let target = &scaler.spec()["scaleTargetRef"];
    let name = target.get("name").unwrap_or(&target["deployment"]);
    *name == workload.name()
        && target["kind"].as_str().unwrap_or("Deployment") == workload.kind()
        && Workload::of(scaler).is_none()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        PruneHolds,
        samples::{applied, deployment, function, plan},
    };

    fn scaler(kind: &str, target: &str) -> Value {
        let spec = json!({"scaleTargetRef": {"name": target}});
        json!({"apiVersion": "a.b/v1", "kind": kind, "metadata": {"name": "f"}, "spec": spec})
    }

    /// The count that is written to a workload with a floor of 1, if any.
    fn written(count: i64, rendered: &[Value], dropped: &Value, is_moved: bool) -> Option<i64> {
        let mut live = applied(&deployment("f", "a"));
        live["spec"]["replicas"] = count.into();
        live["status"] = json!({"replicas": count, "updatedReplicas": count, "availableReplicas": count});
        let mut plan = plan(rendered, &[live]);
        plan.hold_pruning(PruneHolds { is_moved, keeps_claims: false });
        let was_pruned = plan.prunes(dropped);
        plan.unscale(std::slice::from_ref(dropped), &Claim::of_any_operator(&function(), &[]));
        assert_eq!(plan.prunes(dropped), was_pruned);
        plan.steps().find_map(|step| step.change.body.replicas())
    }

    #[test]
    fn a_workload_goes_to_its_floor_when_its_last_scaler_is_pruned() {
        let (same, changed, keda) = ([deployment("f", "a")], [deployment("f", "b")], scaler("ScaledObject", "f"));
        assert_eq!([0, 1, 7].map(|count| written(count, &same, &keda, true)), [Some(1), None, Some(1)]);
        assert_eq!(written(0, &changed, &keda, true), Some(1));
        assert_eq!(written(7, &changed, &keda, false), Some(1));
        assert_eq!(written(7, &changed, &keda, true), Some(7), "the scaler stays until the new pods are ready");
        assert_eq!(written(0, &same, &scaler("ScaledObject", "other"), false), None);
        assert_eq!(written(7, &[deployment("f", "a"), scaler("Successor", "f")], &keda, false), None);
    }
}
