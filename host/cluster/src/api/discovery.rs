//! Which kinds the API server serves.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use fnsmith_object::{GroupKind, items, text};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::timeout;

use super::Api;
use crate::{
    error::ApiError,
    resource::{Request, Resource},
};

/// How long a failure, or "this kind is not served", is believed.
const MISS_LIFETIME: Duration = Duration::from_millis(500);

const DISCOVERY_PATIENCE: Duration = Duration::from_secs(5);

struct Document {
    fetched: Instant,
    content: Result<Value, ApiError>,
}

/// The documents by path. Each has a lock of its own, so a group that does not answer holds up no other.
#[derive(Default)]
pub(super) struct Discovery(Mutex<HashMap<String, Arc<tokio::sync::Mutex<Option<Document>>>>>);

impl Api {
    /// `None` if the kind is not served.
    pub async fn resource(&self, api_version: &str, kind: &str) -> Result<Option<Resource>, ApiError> {
        if !api_version.splitn(2, '/').all(|part| fnsmith_sdk::names::object_name(part).is_ok()) {
            return Ok(None);
        }
        let root = if api_version.contains('/') { "apis" } else { "api" };
        self.discover(format!("/{root}/{api_version}"), |document| find_resource(document, api_version, kind)).await
    }

    /// The kind at its group's most preferred version that has it.
    pub async fn preferred(&self, kind: &GroupKind) -> Result<Option<Resource>, ApiError> {
        let versions = match kind.group.as_str() {
            "" => vec!["v1".to_owned()],
            group => self.discover(format!("/apis/{group}"), group_versions).await?.unwrap_or_default(),
        };
        for api_version in versions {
            if let Some(resource) = self.resource(&api_version, &kind.kind).await? {
                return Ok(Some(resource));
            }
        }
        Ok(None)
    }

    /// Every kind of a group other than the core one, each at the most preferred version that has it.
    pub async fn resources_of(&self, group: &str) -> Result<Vec<Resource>, ApiError> {
        let mut all: Vec<Resource> = Vec::new();
        for api_version in self.discover(format!("/apis/{group}"), group_versions).await?.unwrap_or_default() {
            let list = |document: &Value| {
                let kinds = document["resources"].as_array()?.iter().map(|resource| text(&resource["kind"]));
                Some(Vec::from_iter(kinds.filter_map(|kind| find_resource(document, &api_version, kind))))
            };
            for resource in self.discover(format!("/apis/{api_version}"), list).await?.unwrap_or_default() {
                if all.iter().all(|known| known.kind != resource.kind) {
                    all.push(resource);
                }
            }
        }
        Ok(all)
    }

    /// Every kind that is in namespaces and can be listed, and the API versions whose discovery fails.
    pub async fn listable_kinds(&self) -> Result<(Vec<Resource>, Vec<String>), ApiError> {
        let groups = self.fetch(Request::get_path("/apis")).await?.unwrap_or_default();
        let others = items(&groups["groups"]).iter().filter_map(group_versions).flatten();
        let paths =
            others.map(|version| (format!("/apis/{version}"), version)).chain([("/api/v1".into(), "v1".into())]);
        let (mut all, mut failed): (Vec<Resource>, _) = (Vec::new(), Vec::new());
        for (path, api_version) in paths {
            // An add-on that is down must not hold up the rest.
            let Ok(Ok(document)) = timeout(DISCOVERY_PATIENCE, self.fetch(Request::get_path(&path))).await else {
                failed.push(api_version);
                continue;
            };
            let document = document.unwrap_or_default();
            let listable =
                items(&document["resources"]).iter().filter(|one| items(&one["verbs"]).contains(&"list".into()));
            for resource in listable.filter_map(|one| find_resource(&document, &api_version, text(&one["kind"]))) {
                if resource.namespaced && all.iter().all(|known| known.group_kind() != resource.group_kind()) {
                    all.push(resource);
                }
            }
        }
        Ok((all, failed))
    }

    /// Reads a discovery document through the cache, and again if `find` finds nothing in an old one.
    async fn discover<T>(&self, path: String, find: impl Fn(&Value) -> Option<T>) -> Result<Option<T>, ApiError> {
        let search = |document: &Document| document.content.as_ref().map(&find).map_err(Clone::clone);
        let slot = self.shared.discovery.0.lock().entry(path.clone()).or_default().clone();
        let mut slot = slot.lock().await;
        if let Some(known) = &*slot {
            let found = search(known);
            if matches!(found, Ok(Some(_))) || known.fetched.elapsed() < MISS_LIFETIME {
                return found;
            }
        }
        let content = self.fetch(Request::get_path(&path)).await.map(Option::unwrap_or_default);
        search(slot.insert(Document { fetched: Instant::now(), content }))
    }

    pub(crate) fn forget_discovery(&self) {
        self.shared.discovery.0.lock().clear();
    }
}

fn find_resource(document: &Value, api_version: &str, kind: &str) -> Option<Resource> {
    let resources = items(&document["resources"]);
    let found = resources.iter().find(|resource| resource["kind"] == kind && !text(&resource["name"]).contains('/'))?;
    let plural = text(&found["name"]).to_owned();
    let has_status = resources.iter().any(|resource| resource["name"] == format!("{plural}/status"));
    Some(Resource {
        api_version: api_version.into(),
        kind: kind.into(),
        plural,
        namespaced: found["namespaced"] == true,
        has_status,
    })
}

fn group_versions(group: &Value) -> Option<Vec<String>> {
    let versions = group["versions"].as_array()?;
    Some(versions.iter().map(|version| text(&version["groupVersion"]).into()).collect())
}
