//! The creations that the API server would be asked for, because of a Function's resources.

use fnsmith_admitted::{creations, kinds_made_by};
use fnsmith_sdk::{Step, Value, json};

pub(super) struct Request {
    /// With the server's defaults.
    pub(super) object: Value,
    /// What CEL calls `request`.
    pub(super) attributes: Value,
    /// The position of the resource that it is, or that it is made of.
    pub(super) origin: usize,
}

/// The API group, the version and the plural name by which rules know a kind.
pub(super) fn resource_of<'a>(api_version: &'a str, kind: &str) -> (&'a str, &'a str, String) {
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    let kind = kind.to_lowercase();
    let plural = match kind.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
        _ if kind == "endpoints" => kind,
        _ if kind.ends_with(['s', 'x']) => format!("{kind}es"),
        _ => format!("{kind}s"),
    };
    (group, version, plural)
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Request {
    /// Filling in defaults takes time, so it is done only where a kind on the way to the pod `is_matched`.
    pub(super) fn all(step: &Step, is_matched: impl Fn(&str, &str) -> bool) -> Vec<Self> {
        let mut requests = Vec::new();
        for (origin, resource) in step.resources.iter().enumerate() {
            let first = (text(&resource["apiVersion"]), resource.kind());
            let mut kinds = [first].into_iter().chain(kinds_made_by(resource).iter().copied());
            if kinds.any(|(api_version, kind)| is_matched(api_version, kind)) {
                let objects = creations(resource, step.function.namespace());
                requests.extend(objects.into_iter().map(|object| Self::new(object, origin)));
            }
        }
        requests
    }

    fn new(object: Value, origin: usize) -> Self {
        let (group, version, plural) = resource_of(text(&object["apiVersion"]), text(&object["kind"]));
        let kind = json!({"group": group, "version": version, "kind": object["kind"]});
        let resource = json!({"group": group, "version": version, "resource": plural});
        let attributes = json!({
            "dryRun": false,
            "kind": kind,
            "name": object["metadata"]["name"],
            "namespace": object["metadata"]["namespace"],
            "operation": "CREATE",
            "options": {"apiVersion": "meta.k8s.io/v1", "kind": "CreateOptions"},
            "requestKind": kind,
            "requestResource": resource,
            "resource": resource,
        });
        Self { object, attributes, origin }
    }

    pub(super) fn kind(&self) -> &str {
        text(&self.object["kind"])
    }

    /// Such as "the pod of Deployment `echo`".
    pub(super) fn in_words(&self, step: &Step) -> String {
        let resource = &step.resources[self.origin];
        let own = format!("{} `{}`", resource.kind(), resource.name());
        match self.kind() {
            kind if kind == resource.kind() => own,
            "Pod" => format!("the pod of {own}"),
            kind => format!("the {kind} of {own}"),
        }
    }
}
