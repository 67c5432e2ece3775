//! Whether the operators have taken up what the cluster has. Just after `kubectl apply`, their saved state is still
//! that of before.

use std::collections::HashSet;

use fnsmith_cluster::{
    Api, ApiError, Collection, Filter, RevisionKey,
    saved::{list_lookups, read_lookup, version_name},
};
use fnsmith_object::ObjectRef;
use fnsmith_pipeline::PLUGIN_SELECTOR;
use fnsmith_plan::rollout::{LookupRollout, Phase, Placement, Stages, State, fingerprint};
use fnsmith_sandbox::Answer;

use crate::input::{
    lookups::Known,
    rollouts::{Rollout, stages_config_map},
};

pub(super) async fn has_seen_plugins(api: &Api, namespace: &str, rollouts: &[Rollout]) -> anyhow::Result<bool> {
    let config_maps = api.list(&Collection::config_maps(namespace), Filter::labels(PLUGIN_SELECTOR)).await?;
    let current = fingerprint(&config_maps);
    let stages = Stages::fingerprint(stages_config_map(api, namespace).await?.as_ref());
    Ok(rollouts.iter().all(|Rollout { state, .. }| state.observed == current && state.stages_observed == stages))
}

/// How far the saved states follow the objects that several Functions look up.
#[derive(PartialEq)]
pub(super) enum Uptake {
    Whole,
    /// The states may be about to change. Or they never will, as after an edit that renders what has halted.
    Doubtful,
    /// This object has changed, and its rollout has yet to begin.
    Lacks(ObjectRef),
}

pub(super) struct SharedObjects<'a> {
    api: &'a Api,
    namespace: &'a str,
    /// By shard, those that are not fetched again: their version was saved, or the user cannot read them.
    settled: HashSet<(String, ObjectRef)>,
}

impl<'a> SharedObjects<'a> {
    pub(super) fn new(api: &'a Api, namespace: &'a str) -> Self {
        Self { api, namespace, settled: HashSet::new() }
    }

    pub(super) async fn uptake(&mut self, rollouts: &[Rollout]) -> Result<Uptake, ApiError> {
        let mut uptake = Uptake::Whole;
        for Rollout { instance, state } in rollouts {
            let records = list_lookups(self.api, self.namespace, instance).await?;
            for (own, saved) in records.iter().filter_map(|record| read_lookup(record).ok()) {
                let key = (instance.label(), own.object.clone());
                let is_saved = self.settled.contains(&key)
                    || self.fetch_version(&own.object).await.is_none_or(|live| saved.contains_key(&live));
                if is_saved {
                    self.settled.insert(key);
                } else if own.phase() == Phase::Complete {
                    return Ok(Uptake::Lacks(own.object));
                }
                if !is_saved || !is_shown(&own, state) {
                    uptake = Uptake::Doubtful;
                }
            }
        }
        Ok(uptake)
    }

    /// `None` if the user cannot read it.
    async fn fetch_version(&self, object: &ObjectRef) -> Option<Placement> {
        let answer = match self.api.object(object).await.ok()?.map(Known::found) {
            Some(Known { answer: Answer::Found(json), digest: Some(digest) }) => {
                let key = self.api.fetch(RevisionKey::fetch_request(self.namespace)).await.ok()??;
                Some(RevisionKey::read(&key)?.sign(&json, object, &digest))
            }
            Some(Known { answer: Answer::Found(json), .. }) => Some(json),
            _ => None,
        };
        Some(version_name(object, answer.as_deref()))
    }
}

/// An object's own record is saved before the state that lists it.
fn is_shown(own: &LookupRollout, state: &State) -> bool {
    match state.lookups.iter().find(|listed| listed.object == own.object) {
        Some(listed) => listed.phase() == own.phase(),
        None => own.phase() == Phase::Complete || state.more_lookups > 0,
    }
}
