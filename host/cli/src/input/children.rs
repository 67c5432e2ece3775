//! What the operators have written for some Functions.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    time::Duration,
};

use fnsmith_cluster::{Api, ApiError, Filter};
use fnsmith_object::{GroupKind, Object, ObjectRef};
use fnsmith_plan::{OPERATOR_ANNOTATION, function_uid, server::Status};
use fnsmith_sdk::Diagnostic;
use serde_json::Value;
use tokio::time::timeout;

use super::site::Site;

/// An aggregated API that hangs would otherwise hold up every Function, and then end the command.
const ADD_ON_PATIENCE: Duration = Duration::from_secs(15);

#[derive(Default)]
pub(crate) struct Children {
    by_function_uid: HashMap<String, Vec<Value>>,
    /// The server's error for each kind and namespace that could not be listed.
    unlisted: BTreeMap<(GroupKind, String), ApiError>,
}

impl Children {
    /// Lists each namespace that has one of `functions`.
    pub(crate) fn list<'a>(site: &Site, functions: impl Iterator<Item = &'a Value> + Clone) -> Result<Self, ApiError> {
        let Site { remote, host, .. } = site;
        let namespaces: BTreeSet<_> = functions.clone().map(Object::namespace).collect();
        let owners: HashSet<_> = functions.map(Object::group_kind).collect();
        let mut all = Self::default();
        for kind in host.allowed.below(&Vec::from_iter(owners)).into_iter().collect::<BTreeSet<_>>() {
            // An add-on that is down is so for every namespace, and may take long to say so.
            let mut outage: Option<ApiError> = None;
            for namespace in &namespaces {
                let listed =
                    outage.clone().map_or_else(|| remote.wait(list_managed(&remote.api, &kind, namespace)), Err);
                match listed {
                    Ok(children) => children.into_iter().for_each(|child| all.add(child)),
                    Err(error) if error.is_server_error() && kind.is_add_on() || error.is(403) => {
                        outage = error.is_server_error().then(|| error.clone());
                        all.unlisted.insert((kind.clone(), (*namespace).into()), error);
                    }
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(all)
    }

    fn add(&mut self, child: Value) {
        if let Some(uid) = function_uid(&child) {
            self.by_function_uid.entry(uid.to_owned()).or_default().push(child);
        }
    }

    pub(crate) fn of(&self, function: &Value) -> &[Value] {
        self.by_function_uid.get(function.uid()).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn why_unlisted(&self, child: &ObjectRef) -> Option<&ApiError> {
        self.unlisted.get(&(child.group_kind(), child.namespace.clone()))
    }

    pub(crate) fn unlisted_kinds(&self) -> Vec<String> {
        let kinds: BTreeSet<_> = self.unlisted.keys().map(|(kind, _)| format!("`{kind}`")).collect();
        kinds.into_iter().collect()
    }

    /// One for each kind that could not be listed somewhere. `effect` says what follows from that.
    pub(crate) fn warnings(&self, effect: &str) -> Vec<Diagnostic> {
        let by_kind: BTreeMap<_, _> = self.unlisted.iter().map(|((kind, _), error)| (kind, error)).collect();
        let warning = |(kind, error)| Diagnostic::warning(format!("`{kind}` cannot be listed, so {effect}: {error}"));
        by_kind.into_iter().map(warning).collect()
    }
}

async fn list_managed(api: &Api, kind: &GroupKind, namespace: &str) -> Result<Vec<Value>, ApiError> {
    let limit = if kind.is_add_on() { ADD_ON_PATIENCE } else { Duration::MAX };
    let is_silent = |_| Status::new(504, format!("discovery has given no answer for {limit:?}"));
    let Some(resource) = timeout(limit, api.preferred(kind)).await.map_err(is_silent)?? else { return Ok(Vec::new()) };
    let mut objects = api.list(&resource.within(namespace), Filter::default()).await?;
    objects.retain(|object| object.annotation(OPERATOR_ANNOTATION).is_some());
    Ok(objects)
}
