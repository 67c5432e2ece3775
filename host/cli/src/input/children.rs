//! What the operators have written for some Functions.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    time::Duration,
};

use fnsmith_builtins::CATALOGUE;
use fnsmith_cluster::{Api, ApiError, Filter};
use fnsmith_object::{GroupKind, Object};
use fnsmith_pipeline::AllowedKinds;
use fnsmith_plan::{OPERATOR_ANNOTATION, server::Status};
use fnsmith_sdk::Diagnostic;
use serde_json::Value;
use tokio::time::timeout;

use super::site::Site;

/// An aggregated API that hangs would otherwise hold up every Function, and then end the command.
const ADD_ON_PATIENCE: Duration = Duration::from_secs(15);

#[derive(Default)]
pub(crate) struct Children {
    by_function_uid: HashMap<String, Vec<Value>>,
    /// The kinds that could not be listed, each with the server's error.
    unlisted: Vec<(GroupKind, ApiError)>,
}

impl Children {
    /// Lists each namespace that has one of `functions`.
    pub(crate) fn list<'a>(site: &Site, functions: impl Iterator<Item = &'a Value> + Clone) -> Result<Self, ApiError> {
        let Site { remote, host, .. } = site;
        let namespaces: BTreeSet<_> = functions.clone().map(Object::namespace).collect();
        let owners: HashSet<_> = functions.map(Object::group_kind).collect();
        let mut all = Self::default();
        for kind in host.allowed.below(&Vec::from_iter(owners)).into_iter().collect::<BTreeSet<_>>() {
            match remote.wait(list_managed(&remote.api, &kind, &namespaces)) {
                Ok(children) => children.into_iter().for_each(|child| all.add(child)),
                Err(error) if error.is_server_error() && kind.is_add_on() || error.is(403) => {
                    all.unlisted.push((kind, error));
                }
                Err(error) => return Err(error),
            }
        }
        Ok(all)
    }

    fn add(&mut self, child: Value) {
        if let Some(function) = child.controller() {
            self.by_function_uid.entry(function.uid.to_owned()).or_default().push(child);
        }
    }

    pub(crate) fn of(&self, function: &Value) -> &[Value] {
        self.by_function_uid.get(function.uid()).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn why_unlisted(&self, kind: &GroupKind) -> Option<&ApiError> {
        self.unlisted.iter().find(|(unlisted, _)| unlisted == kind).map(|(_, error)| error)
    }

    /// The server's refusal to list a kind that any Function may have.
    pub(crate) fn refusal(&self) -> Option<&ApiError> {
        let usual = AllowedKinds::new(&CATALOGUE, &[]);
        let refused = self.unlisted.iter().find(|(kind, error)| error.is(403) && usual.allows_everywhere(kind));
        refused.map(|(_, error)| error)
    }

    /// One for each kind that could not be listed. `effect` says what follows from that.
    pub(crate) fn warnings(&self, effect: &str) -> Vec<Diagnostic> {
        let warning =
            |(kind, error): &(_, _)| Diagnostic::warning(format!("`{kind}` cannot be listed, so {effect}: {error}"));
        self.unlisted.iter().map(warning).collect()
    }
}

async fn list_managed(api: &Api, kind: &GroupKind, namespaces: &BTreeSet<&str>) -> Result<Vec<Value>, ApiError> {
    let mut managed = Vec::new();
    let limit = if kind.is_add_on() { ADD_ON_PATIENCE } else { Duration::MAX };
    let is_silent = |_| Status::new(504, format!("discovery has given no answer for {limit:?}"));
    let Some(resource) = timeout(limit, api.preferred(kind)).await.map_err(is_silent)?? else { return Ok(managed) };
    for namespace in namespaces {
        let objects = api.list(&resource.within(namespace), Filter::default()).await?;
        managed.extend(objects.into_iter().filter(|object| object.annotation(OPERATOR_ANNOTATION).is_some()));
    }
    Ok(managed)
}
