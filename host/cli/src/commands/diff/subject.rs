//! A Function as it is and as it would be.

use fnsmith_object::{Object, items};
use fnsmith_pipeline::for_plugins;
use serde_json::{Map, Value};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// How the labels and annotations start that a deploy tool adds to what a file says.
const TOOL_MARKS: [&str; 7] = [
    "argocd.argoproj.io/",
    "app.kubernetes.io/instance",
    "app.kubernetes.io/managed-by",
    "helm.toolkit.fluxcd.io/",
    "kustomize.toolkit.fluxcd.io/",
    "meta.helm.sh/",
    LAST_APPLIED,
];

pub(crate) struct Subject {
    /// With all its metadata.
    pub(super) function: Value,
    /// `None` if it is new.
    pub(super) live: Option<Value>,
}

impl Subject {
    pub(super) fn unedited(live: Value) -> Self {
        Self { function: live.clone(), live: Some(live) }
    }

    /// The Function as applying `file` would leave it.
    pub(super) fn applied(mut file: Value, live: Option<Value>) -> Self {
        file["metadata"]["uid"] = live.as_ref().map_or("new", Object::uid).into();
        if let Some(live) = &live {
            keep_what_others_set(&mut file, live);
        }
        Self { function: file, live }
    }

    pub(super) fn is_edited(&self) -> bool {
        let Some(live) = &self.live else { return true };
        let (old, new) = (for_plugins(live.clone()), for_plugins(self.function.clone()));
        // The live spec has its CRD's defaults, which what was last applied lacks.
        let has_same_spec =
            old.spec() == new.spec() || last_applied(live).is_some_and(|last| last.spec() == new.spec());
        let steering = |function: &Value| {
            let all = function.annotations().as_object().into_iter().flatten();
            all.filter(|(key, _)| key.starts_with("fnsmith.dev/"))
                .map(|(key, value)| (key.clone(), value.clone()))
                .collect::<Map<_, _>>()
        };
        !has_same_spec || old.metadata() != new.metadata() || steering(live) != steering(&self.function)
    }
}

pub(super) fn is_tool_mark(key: &str) -> bool {
    TOOL_MARKS.iter().any(|start| key.starts_with(start))
}

fn last_applied(live: &Value) -> Option<Value> {
    serde_json::from_str(live.annotation(LAST_APPLIED)?).ok()
}

/// An apply removes only what an earlier one has set.
fn keep_what_others_set(file: &mut Value, live: &Value) {
    let last = last_applied(live).unwrap_or_default();
    let sets = |picks: fn(&Value) -> bool| {
        live.managed_fields().iter().filter(move |entry| picks(entry)).map(|entry| &entry["fieldsV1"])
    };
    for section in ["labels", "annotations"] {
        for (key, value) in live.metadata()[section].as_object().into_iter().flatten() {
            let is_in = |set: &Value| set["f:metadata"][format!("f:{section}")].get(format!("f:{key}")).is_some();
            let was_applied =
                last.metadata()[section].get(key).is_some() || sets(|entry| entry["operation"] == "Apply").any(is_in);
            if file.metadata()[section].get(key).is_none() && (!was_applied || is_tool_mark(key)) {
                file["metadata"][section][key] = value.clone();
            }
        }
    }
    let is_scaled = sets(|entry| entry["subresource"] == "scale").next().is_some() && last.replicas().is_none();
    if is_scaled && file.spec().is_object() && file.replicas().is_none() {
        file["spec"]["replicas"] = live.spec()["replicas"].clone();
    }
    for key in ["deletionTimestamp", "ownerReferences"] {
        let value = &live.metadata()[key];
        if value.is_string() || !items(value).is_empty() {
            file["metadata"][key] = value.clone();
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_apply_removes_what_was_applied_and_keeps_what_people_tools_and_scalers_set() {
        let last = json!({"metadata": {"annotations": {"fnsmith.dev/suspend": "true"}}});
        let applied = json!({"f:metadata": {"f:labels": {"f:dropped": {}, "f:kustomize.toolkit.fluxcd.io/name": {}}}});
        let live = json!({"spec": {"replicas": 7, "old": 1}, "metadata": {
            "uid": "1",
            "labels": {"dropped": "x", "shard": "b", "kustomize.toolkit.fluxcd.io/name": "apps"},
            "annotations": {"fnsmith.dev/suspend": "true", "fnsmith.dev/drift": "report", LAST_APPLIED: last.to_string()},
            "managedFields": [{"operation": "Apply", "fieldsV1": applied}, {"operation": "Update", "subresource": "scale"}],
        }});
        let Subject { function, .. } = Subject::applied(json!({"metadata": {}, "spec": {}}), Some(live));
        assert_eq!(*function.labels(), json!({"shard": "b", "kustomize.toolkit.fluxcd.io/name": "apps"}));
        assert_eq!(
            ["fnsmith.dev/suspend", "fnsmith.dev/drift"].map(|key| function.annotation(key)),
            [None, Some("report")]
        );
        assert_eq!(*function.spec(), json!({"replicas": 7}));
    }

    #[test]
    fn a_crds_default_is_no_edit() {
        let file = |image: &str| json!({"metadata": {"name": "f"}, "spec": {"image": image}});
        let annotations = json!({LAST_APPLIED: file("a").to_string()});
        let live =
            json!({"metadata": {"name": "f", "annotations": annotations}, "spec": {"image": "a", "replicas": 1}});
        assert_eq!(
            ["a", "b"].map(|image| Subject::applied(file(image), Some(live.clone())).is_edited()),
            [false, true]
        );
    }
}
