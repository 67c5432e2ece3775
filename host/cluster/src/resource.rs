//! Kinds as the server serves them, and the requests about their objects. `kube::core` builds each one.

use fnsmith_object::{GroupKind, Object, ObjectRef};
use fnsmith_plan::FIELD_MANAGER;
use kube::core::{
    ApiResource, DynamicObject, GroupVersionKind, Resource as _,
    params::{DeleteParams, GetParams, ListParams, Patch, PatchParams, PostParams, Preconditions, WatchParams},
    request,
};
use serde_json::Value;

const PAGE_SIZE: u32 = 250;

/// A kind, as the server serves it.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Resource {
    pub api_version: String,
    pub kind: String,
    pub plural: String,
    pub namespaced: bool,
    pub has_status: bool,
}

impl Resource {
    /// A namespaced kind whose plural is regular, so that discovery need not be asked.
    pub fn assumed(api_version: &str, kind: &str) -> Self {
        let plural = format!("{}s", kind.to_lowercase());
        Self { api_version: api_version.into(), kind: kind.into(), plural, namespaced: true, has_status: false }
    }

    pub fn group_kind(&self) -> GroupKind {
        GroupKind::new(&self.api_version, &self.kind)
    }

    /// Its objects in one namespace, or in all if `namespace` is empty.
    pub fn within(&self, namespace: &str) -> Collection {
        let (group, version) = self.api_version.split_once('/').unwrap_or(("", &self.api_version));
        let served =
            ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, version, &self.kind), &self.plural);
        let scope = (self.namespaced && !namespace.is_empty()).then_some(namespace);
        let requests = request::Request::new(DynamicObject::url_path(&served, scope));
        Collection { requests, api_version: served.api_version, kind: served.kind }
    }
}

/// A request that is ready to be sent, or why it cannot be.
pub struct Request(pub(crate) Result<http::Request<Vec<u8>>, request::Error>);

impl Request {
    /// For what is no object, such as discovery.
    pub fn get_path(path: &str) -> Self {
        Self(http::Request::get(path).body(Vec::new()).map_err(request::Error::BuildRequest))
    }
}

/// Which objects of a collection are wanted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Filter<'a> {
    pub labels: Option<&'a str>,
    pub fields: Option<&'a str>,
    /// The server then leaves out all of each object but its metadata.
    pub only_metadata: bool,
}

impl<'a> Filter<'a> {
    pub fn labels(selector: &'a str) -> Self {
        Self { labels: Some(selector), ..Self::default() }
    }
}

/// The objects of one kind in one scope.
#[derive(Clone, Debug)]
pub struct Collection {
    requests: request::Request,
    pub(crate) api_version: String,
    pub(crate) kind: String,
}

fn as_us() -> PatchParams {
    PatchParams { field_manager: Some(FIELD_MANAGER.into()), ..PatchParams::default() }
}

fn as_apply() -> PatchParams {
    // An apply refuses unknown fields in any case. Validating only has the server parse it twice.
    as_us().force().validation_ignore()
}

/// The server reads an apply as YAML, which refuses these characters or takes them for line breaks. Others stay
/// as they are, since it also refuses the surrogate pairs by which JSON escapes some.
fn json_for_yaml(object: &Value) -> Vec<u8> {
    escaped(object, |c| {
        matches!(c, '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
    })
}

/// The `test` of a JSON patch compares strings as they are written, so they must be written as Go writes them.
fn json_as_in_go(operations: &Value) -> Vec<u8> {
    escaped(operations, |c| matches!(c, '<' | '>' | '&' | '\u{2028}' | '\u{2029}'))
}

fn escaped(value: &Value, picks: impl Fn(char) -> bool) -> Vec<u8> {
    let mut json = String::new();
    for c in value.to_string().chars() {
        if picks(c) {
            json += &format!("\\u{:04x}", u32::from(c));
        } else {
            json.push(c);
        }
    }
    json.into_bytes()
}

impl Collection {
    pub fn config_maps(namespace: &str) -> Self {
        Resource::assumed("v1", "ConfigMap").within(namespace)
    }

    pub fn events(namespace: &str) -> Self {
        Resource::assumed("v1", "Event").within(namespace)
    }

    pub fn leases(namespace: &str) -> Self {
        Resource::assumed("coordination.k8s.io/v1", "Lease").within(namespace)
    }

    pub fn get(&self, name: &str) -> Request {
        Request(self.requests.get(name, &GetParams::default()))
    }

    pub fn create(&self, object: &Value) -> Request {
        Request(self.requests.create(&PostParams::default(), object.to_string().into_bytes()))
    }

    pub fn dry_run_create(&self, object: &Value) -> Request {
        let params = PostParams { dry_run: true, ..PostParams::default() };
        Request(self.requests.create(&params, object.to_string().into_bytes()))
    }

    /// Fails with a conflict unless `object` has the current resourceVersion.
    pub(crate) fn replace(&self, object: &Value) -> Request {
        Request(self.requests.replace(object.name(), &PostParams::default(), object.to_string().into_bytes()))
    }

    pub fn merge(&self, name: &str, patch: &Value) -> Request {
        self.merge_as(FIELD_MANAGER, name, patch)
    }

    pub fn merge_as(&self, manager: &str, name: &str, patch: &Value) -> Request {
        let params = PatchParams { field_manager: Some(manager.into()), ..PatchParams::default() };
        Request(self.requests.patch(name, &params, &Patch::Merge(patch)))
    }

    pub fn merge_status(&self, name: &str, patch: &Value) -> Request {
        Request(self.requests.patch_subresource("status", name, &as_us(), &Patch::Merge(patch)))
    }

    /// A server-side apply that takes fields from other managers.
    pub fn apply(&self, object: &Value) -> Request {
        self.apply_with(&as_apply(), object)
    }

    pub fn dry_run_apply(&self, object: &Value) -> Request {
        self.apply_with(&as_apply().dry_run(), object)
    }

    fn apply_with(&self, params: &PatchParams, object: &Value) -> Request {
        let request = self.requests.patch(object.name(), params, &Patch::Apply(()));
        Request(request.map(|request| request.map(|_| json_for_yaml(object))))
    }

    /// `operations` is a JSON patch.
    pub fn patch(&self, id: &ObjectRef, operations: Value) -> Request {
        self.patch_with(&as_us(), id, &operations)
    }

    pub(crate) fn dry_run_patch(&self, id: &ObjectRef, operations: Value) -> Request {
        self.patch_with(&as_us().dry_run(), id, &operations)
    }

    fn patch_with(&self, params: &PatchParams, id: &ObjectRef, operations: &Value) -> Request {
        let request = self.requests.patch(&id.name, params, &Patch::<()>::Json(Default::default()));
        Request(request.map(|request| request.map(|_| json_as_in_go(operations))))
    }

    pub fn delete(&self, name: &str) -> Request {
        Request(self.requests.delete(name, &DeleteParams::default()))
    }

    /// Fails with a conflict unless the object has the uid of `seen`, and its resourceVersion if that has one.
    pub fn delete_unchanged(&self, seen: &Value) -> Request {
        let unchanged =
            Preconditions { uid: Some(seen.uid().into()), resource_version: seen.resource_version().map(Into::into) };
        Request(self.requests.delete(seen.name(), &DeleteParams::background().preconditions(unchanged)))
    }

    pub fn dry_run_delete(&self, name: &str) -> Request {
        Request(self.requests.delete(name, &DeleteParams::background().dry_run()))
    }

    /// `token` is empty for the first page.
    pub(crate) fn page(&self, filter: Filter<'_>, token: &str) -> Request {
        let mut params = ListParams::default().limit(PAGE_SIZE).continue_token(token);
        params.label_selector = filter.labels.map(Into::into);
        params.field_selector = filter.fields.map(Into::into);
        Request(if filter.only_metadata { self.requests.list_metadata(&params) } else { self.requests.list(&params) })
    }

    /// A list of one name, which has the server's present resourceVersion.
    pub(crate) fn first(&self) -> Request {
        Request(self.requests.list_metadata(&ListParams::default().limit(1)))
    }

    pub(crate) fn watch(&self, filter: Filter<'_>, version: u64, seconds: u32) -> Request {
        let mut params = WatchParams::default().timeout(seconds);
        params.label_selector = filter.labels.map(Into::into);
        params.field_selector = filter.fields.map(Into::into);
        let version = version.to_string();
        Request(if filter.only_metadata {
            self.requests.watch_metadata(&params, &version)
        } else {
            self.requests.watch(&params, &version)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_can_reach_another_path() {
        let uri = |namespace: &str, name: &str| {
            Collection::config_maps(namespace).get(name).0.map(|request| request.uri().to_string()).ok()
        };
        assert_eq!(uri("a/b", "c?watch=1").as_deref(), Some("/api/v1/namespaces/a%2Fb/configmaps/c%3Fwatch=1"));
        for name in ["", "..", "../secrets/s"] {
            assert_eq!(uri("a", name), None, "{name}");
        }
    }
}
