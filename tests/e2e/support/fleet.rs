//! A fleet for rollouts, and what a kubelet would say of its pods.

use std::collections::BTreeSet;

use fnsmith_object::{Object, items, text};
use serde_json::{Value, json};

use super::{World, eventually, function, pod, pod_plugin};

/// The Functions `f00`, `f01` and so on.
pub(crate) fn fleet(size: usize) -> Vec<Value> {
    (0..size).map(|index| function(&format!("f{index:02}"), json!({}))).collect()
}

/// A plugin whose pods become ready.
pub(crate) fn good_change() -> Value {
    pod_plugin("change", json!({"hostname": "new"}))
}

/// A plugin whose pods find no node.
pub(crate) fn bad_change() -> Value {
    pod_plugin("change", json!({"nodeSelector": {"no": "node"}}))
}

pub(crate) fn is_rolled_out(workload: &Value) -> bool {
    let count = |key: &str| workload["status"][key].as_i64().unwrap_or(0);
    workload["metadata"]["generation"] == count("observedGeneration")
        && ["replicas", "updatedReplicas", "availableReplicas"]
            .iter()
            .all(|key| workload["spec"]["replicas"] == count(key))
}

impl World {
    pub(crate) fn deployments(&self) -> Vec<Value> {
        items(&self.get("deploy")["items"]).to_vec()
    }

    #[track_caller]
    pub(crate) fn await_healthy(&self, count: usize) {
        eventually(|| self.deployments().iter().filter(|one| is_rolled_out(one)).count(), |healthy| *healthy == count);
    }

    /// It needs [`with_kubelet`](Self::with_kubelet).
    #[track_caller]
    pub(crate) fn start_fleet(&self, size: usize) {
        self.apply(&fleet(size));
        self.await_healthy(size);
    }

    /// Leaves the idle `f00` on [`good_change`], which is unproven.
    #[track_caller]
    pub(crate) fn start_unproven(&self) {
        self.start_fleet(1);
        self.kubectl("scale deploy/f00 --replicas 0");
        self.await_healthy(1);
        self.install(&good_change());
        self.rollout("status --watch").ok();
    }

    /// The Functions that were ever given a pod template with `field`.
    pub(crate) fn reached(&self, field: &str) -> Vec<String> {
        let sets = self.get("replicasets");
        let changed = items(&sets["items"]).iter().filter(|set| !pod(set)[field].is_null());
        let names: BTreeSet<_> = changed.map(|set| text(&set.labels()["faas_function"]).to_owned()).collect();
        names.into_iter().collect()
    }

    /// The Deployments whose pod template has `field` now.
    pub(crate) fn having(&self, field: &str) -> Vec<String> {
        self.deployments().iter().filter(|one| !pod(one)[field].is_null()).map(|one| one.name().into()).collect()
    }

    /// Waits until the rollout says that it waits for something with these words.
    #[track_caller]
    pub(crate) fn rollout_waits_for(&self, words: &str) -> Value {
        self.rollout_until(|state| text(&state["waitsFor"]).contains(words))
    }

    /// The name of the OpenFaaS Function's one pod, once it has just one.
    #[track_caller]
    pub(crate) fn pod_of(&self, function: &str) -> String {
        let names = || self.kubectl(&format!("get pods -l faas_function={function} -o name"));
        eventually(names, |names| names.lines().count() == 1).trim().into()
    }

    /// Says that the Function's container has just ended for the `count`th time, and is ready again. The workload's
    /// status shows nothing of that.
    #[track_caller]
    pub(crate) fn crash(&self, function: &str, count: u32) {
        self.crash_pod(&self.pod_of(function), function, count);
    }

    #[track_caller]
    pub(crate) fn crash_pod(&self, pod: &str, function: &str, count: u32) {
        let now = jiff::Timestamp::now().to_string();
        let status = json!({
            "name": function, "image": "i", "imageID": "", "ready": true, "restartCount": count,
            "state": {"running": {"startedAt": now}},
            "lastState": {"terminated": {"reason": "Error", "exitCode": 3, "startedAt": now, "finishedAt": now}},
        });
        self.patch(&format!("{pod} --subresource status"), json!({"status": {"containerStatuses": [status]}}));
    }

    /// Gives the operator's user only these verbs in a namespace.
    pub(crate) fn allow_only(&self, namespace: &str, verbs: &str) {
        let verbs: Vec<_> = verbs.split(' ').collect();
        let mut rules = self.get(&format!("role/{} -n {namespace}", self.user))["rules"].take();
        rules[0]["verbs"] = json!(verbs);
        let leases = json!({"apiGroups": ["*"], "resources": ["leases", "events"], "verbs": ["*"]});
        self.patch(&format!("role/{} -n {namespace}", self.user), json!({"rules": [rules[0], leases]}));
    }
}
