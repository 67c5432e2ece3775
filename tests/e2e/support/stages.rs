//! Stages and shards, both by a label of the Functions.

use fnsmith_object::{items, text};
use serde_json::{Value, json};

use super::{World, eventually, function, merged, object};

pub(crate) fn in_tier(name: &str, tier: &str, spec: Value) -> Value {
    merged(function(name, spec), json!({"metadata": {"labels": {"tier": tier}}}))
}

/// The stage of the Functions in the tier of this name.
pub(crate) fn stage(name: &str, settings: Value) -> Value {
    merged(json!({"name": name, "selector": {"matchLabels": {"tier": name}}}), settings)
}

pub(crate) fn stages(list: &[Value]) -> Value {
    object("v1", "ConfigMap", "fnsmith-stages", json!({"data": {"stages.yaml": json!(list).to_string()}}))
}

/// One stage's part of a rollout, as `rollout status -o json` has it.
pub(crate) fn part<'a>(rollout: &'a Value, stage: &str) -> &'a Value {
    items(&rollout["stages"]).iter().find(|one| one["name"] == stage).unwrap_or(&Value::Null)
}

impl World {
    #[track_caller]
    pub(crate) fn stage_is(&self, stage: &str, phase: &str) -> Value {
        part(&self.rollout_until(|rollout| part(rollout, stage)["phase"] == phase), stage).clone()
    }

    /// As it is written in a pin.
    #[track_caller]
    pub(crate) fn last_good_of(&self, stage: &str) -> String {
        let rollout = self.rollout_until(|rollout| part(rollout, stage)["stable"].is_string());
        text(&part(&rollout, stage)["stable"])[..12].into()
    }

    /// Waits until `count` shards run, and each is in `phase`.
    #[track_caller]
    pub(crate) fn shards_are(&self, count: usize, phase: &str) {
        let phases = || {
            let status: Value = serde_json::from_str(&self.rollout("status -o json").stdout).unwrap_or_default();
            Vec::from_iter(items(&status["rollouts"]).iter().map(|rollout| text(&rollout["phase"]).to_owned()))
        };
        eventually(phases, |phases| *phases == vec![phase; count]);
    }
}
