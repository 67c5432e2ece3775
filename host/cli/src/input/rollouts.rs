//! The rollouts that operators have saved in a namespace.

use anyhow::anyhow;
use fnsmith_cluster::{Api, ApiError, Collection, Filter, LeaseRecord};
use fnsmith_object::Object;
use fnsmith_plan::{
    Instance,
    rollout::{STAGES_CONFIG_MAP, STATE_SELECTOR, State},
};
use serde_json::Value;

/// One operator's rollout.
pub(crate) struct Rollout {
    pub(crate) instance: Instance,
    pub(crate) state: State,
}

/// The names of the Leases that are held. A user who may not read them sees none.
pub(crate) async fn running(api: &Api, namespace: &str) -> Result<Vec<String>, ApiError> {
    let leases = match api.list(&Collection::leases(namespace), Filter::default()).await {
        Err(error) if error.is(403) => Vec::new(),
        listed => listed?,
    };
    Ok(leases.iter().filter(|lease| LeaseRecord(lease).is_held()).map(|lease| lease.name().into()).collect())
}

/// Whoever may list the plugins may read it.
pub(crate) async fn stages_config_map(api: &Api, namespace: &str) -> Result<Option<Value>, ApiError> {
    let by_name = format!("metadata.name={STAGES_CONFIG_MAP}");
    let filter = Filter { fields: Some(&by_name), ..Filter::default() };
    Ok(api.list(&Collection::config_maps(namespace), filter).await?.pop())
}

/// Those of the operators that run. One that stopped leaves its state behind, which counts only if none runs.
pub(crate) async fn all(api: &Api, namespace: &str) -> anyhow::Result<Vec<Rollout>> {
    let mut rollouts = Vec::new();
    for config_map in api.list(&Collection::config_maps(namespace), Filter::labels(STATE_SELECTOR)).await? {
        let name = config_map.name();
        let state =
            State::read(&config_map).map_err(|why| anyhow!("cannot read the ConfigMap {namespace}/{name}: {why}"))?;
        rollouts.push(Rollout { instance: Instance::of_rollout(name), state });
    }
    let running = running(api, namespace).await?;
    let runs = |rollout: &Rollout| running.iter().any(|name| name == rollout.instance.name());
    if rollouts.iter().any(runs) {
        rollouts.retain(runs);
    }
    Ok(rollouts)
}
