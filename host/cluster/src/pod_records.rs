//! Reads the pods of many Functions for a rollout. Each page is reduced to small records before the next is read.

use std::collections::HashMap;

use fnsmith_object::Object;
use fnsmith_plan::rollout::{ListedPod, PodOwner, PodReading};
use jiff::Timestamp;
use serde_json::Value;

use crate::{
    api::Api,
    error::ApiError,
    resource::{Filter, Resource},
};

/// The server goes through a whole namespace for each selector. So from this many Functions on, one list of the
/// namespace is cheaper.
pub const READ_TOGETHER_FROM: usize = 200;

/// One reading for each of `functions`, which are given as their workloads and share a namespace.
pub async fn read_pod_records(
    api: &Api,
    namespace: &str,
    functions: &[&[PodOwner]],
) -> Result<Vec<PodReading>, ApiError> {
    let owners: Vec<_> = functions.iter().copied().flatten().collect();
    let mut pods = HashMap::new();
    let listed = async {
        if functions.len() >= READ_TOGETHER_FROM {
            return list(api, namespace, None, owners, &mut pods).await;
        }
        for owner in owners {
            let Some(selector) = &owner.selector else { continue };
            list(api, namespace, Some(selector), vec![owner], &mut pods).await?;
        }
        Ok(())
    };
    match listed.await {
        Err(error) if error.is(403) => return Ok(vec![PodReading::Forbidden; functions.len()]),
        listed => listed?,
    }
    let mut reading = |owners: &[PodOwner]| {
        let own = owners.iter().flat_map(|owner| {
            let pods: Vec<ListedPod> = pods.remove(&owner.uid).unwrap_or_default();
            pods.into_iter().map(move |pod| (owner, pod))
        });
        PodReading::of(own)
    };
    Ok(functions.iter().map(|owners| reading(owners)).collect())
}

/// Adds the pods of `owners` to `pods`, by the uid of their workload. Of a Deployment, only the current ones.
async fn list(
    api: &Api,
    namespace: &str,
    labels: Option<&str>,
    owners: Vec<&PodOwner>,
    pods: &mut HashMap<String, Vec<ListedPod>>,
) -> Result<(), ApiError> {
    let filter = Filter { labels, ..Filter::default() };
    let owners: HashMap<_, _> = owners.into_iter().map(|owner| (owner.uid.as_str(), owner)).collect();
    // From the uid of a pod's controller to that of its workload.
    let mut workloads: HashMap<String, &str> = owners.keys().map(|uid| ((*uid).into(), *uid)).collect();
    if owners.values().any(|owner| owner.is_deployment) {
        let take = |set: Value| {
            let owner = set.controller().and_then(|controller| owners.get(controller.uid));
            if let Some(owner) = owner.filter(|owner| owner.is_current(&set)) {
                workloads.insert(set.uid().into(), &owner.uid);
            }
        };
        let replica_sets = Resource::assumed("apps/v1", "ReplicaSet").within(namespace);
        api.for_each(&replica_sets, Filter { only_metadata: true, ..filter }, take).await?;
    }
    let take = |pod: Value| {
        if let Some(workload) = pod.controller().and_then(|controller| workloads.get(controller.uid)) {
            // Most Functions have one pod, and a fleet has many Functions.
            pods.entry((*workload).into())
                .or_insert_with(|| Vec::with_capacity(1))
                .extend(ListedPod::of(&pod, Timestamp::now()));
        }
    };
    api.for_each(&Resource::assumed("v1", "Pod").within(namespace), filter, take).await
}
