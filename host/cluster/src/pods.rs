//! Reads a workload's pods when they are needed. They are never cached, so memory does not grow with them.

use fnsmith_object::{Object, Workload, selector::Selector};
use fnsmith_plan::health::Pods;
use jiff::Timestamp;
use serde_json::Value;

use crate::{
    api::Api,
    error::ApiError,
    resource::{Collection, Filter, Resource},
};

/// With fewer rights it gives less, and no error.
pub async fn read_pods(api: &Api, workload: Workload<'_>) -> Result<Pods, ApiError> {
    let mut pods = match list(api, workload).await {
        Err(error) if error.is(403) => Pods::forbidden(),
        listed => listed?,
    };
    let events = Collection::events(workload.object.namespace());
    for uid in pods.events_wanted(workload) {
        let selector = format!("involvedObject.uid={uid}");
        // Events only add to what the pods say, so no failure to read them holds a status up.
        let filter = Filter { fields: Some(&selector), ..Filter::default() };
        pods.add_events(api.list(&events, filter).await.unwrap_or_default());
    }
    Ok(pods)
}

async fn list(api: &Api, workload: Workload<'_>) -> Result<Pods, ApiError> {
    let Ok(selector) = serde_json::from_value::<Selector>(workload.selector().clone()) else {
        return Ok(Pods::default());
    };
    let selector = selector.to_string();
    let (namespace, filter) = (workload.object.namespace(), Filter::labels(&selector));
    let pods = api.list(&Resource::assumed("v1", "Pod").within(namespace), filter).await?;
    let mut replica_sets: Vec<Value> = Vec::new();
    if workload.object.kind() == "Deployment" && !pods.is_empty() {
        let collection = Resource::assumed("apps/v1", "ReplicaSet").within(namespace);
        match api.list(&collection, Filter { only_metadata: true, ..filter }).await {
            // They serve only to tell old pods from new ones.
            Err(error) if error.is(403) && workload.pods().old() == 0 => {}
            listed => replica_sets = listed?,
        }
    }
    Ok(Pods::new(workload, pods, &replica_sets, Timestamp::now()))
}
