//! Objects that plugins look up, and their rollouts.

use fnsmith_object::{items, text};
use serde_json::{Value, json};

use super::{World, fleet, merged, object, plugin};

impl World {
    /// Has its operator read Profiles from the Functions' namespace.
    pub(crate) fn with_own_profiles(self) -> Self {
        self.install(&plugin("own-profiles", json!({"replaces": "profiles", "config": {"namespace": self.namespace}})));
        self
    }

    /// `f00` and so on, each with `spec`. It needs [`with_kubelet`](Self::with_kubelet).
    #[track_caller]
    pub(crate) fn start_fleet_with(&self, size: usize, spec: Value) {
        self.apply(
            &fleet(size).into_iter().map(|function| merged(function, json!({"spec": spec}))).collect::<Vec<_>>(),
        );
        self.await_healthy(size);
    }

    #[track_caller]
    pub(crate) fn set_profile(&self, name: &str, spec: Value) {
        self.apply(&[object("openfaas.com/v1", "Profile", name, json!({"spec": spec}))]);
    }

    /// Waits until the rollout of the looked-up object `name` is in this phase.
    #[track_caller]
    pub(crate) fn lookup_is(&self, name: &str, phase: &str) -> Value {
        let find = |state: &Value| items(&state["lookups"]).iter().find(|one| one["object"]["name"] == name).cloned();
        find(&self.rollout_until(|state| find(state).is_some_and(|one| text(&one["phase"]) == phase))).unwrap()
    }

    /// Waits until no looked-up object has a rollout.
    #[track_caller]
    pub(crate) fn lookups_rest(&self) {
        self.rollout("status --watch").ok();
        self.rollout_until(|state| state["lookups"].is_null());
    }

    /// The ConfigMaps in which its operator saves looked-up objects.
    pub(crate) fn lookup_records(&self) -> Vec<Value> {
        items(&self.get(&format!("configmaps -n {} -l fnsmith.dev/lookup", self.home))["items"]).to_vec()
    }
}
