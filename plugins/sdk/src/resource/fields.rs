//! Changes a few fields of a workload, and leaves the rest of its text unparsed.

use serde_json::Value;

use super::{CONTAINER_ANNOTATION, PODLESS, Resource};
use crate::{outline::Outline, plugin::to_json};

const WAY_TO_PODS: [&str; 4] = ["spec", "jobTemplate", "template", "containers"];
const WAY_TO_CONTAINER: [&str; 6] = ["spec", "jobTemplate", "template", "containers", "metadata", "annotations"];

impl Resource {
    /// If this is a workload, calls `edit` with an object that has only these fields of its pod spec, and writes back
    /// what `edit` leaves there. It is faster than [`Workload::pod_spec`](crate::Workload::pod_spec), which parses
    /// the whole resource.
    ///
    /// ```
    /// use fnsmith_sdk::{Resource, json};
    ///
    /// let mut resource = Resource::from(json!({"spec": {"template": {"spec": {"containers": []}}}}));
    /// resource.edit_pod_fields(&["nodeSelector"], |pod| pod["nodeSelector"]["disk"] = json!("ssd"));
    /// assert_eq!(resource["spec"]["template"]["spec"], json!({"containers": [], "nodeSelector": {"disk": "ssd"}}));
    /// ```
    pub fn edit_pod_fields(&mut self, keys: &[&str], edit: impl FnOnce(&mut Value)) {
        self.edit_outline(&WAY_TO_PODS, |workload, pod_path| {
            workload.get_mut(pod_path)?.edit(keys, edit);
            Some(())
        });
    }

    /// The same for fields of [the function's own container](crate::Workload::container).
    pub fn edit_container_fields(&mut self, keys: &[&str], edit: impl FnOnce(&mut Value)) {
        self.edit_outline(&WAY_TO_CONTAINER, |workload, pod_path| {
            let name = workload.value_at(&["metadata", "annotations", CONTAINER_ANNOTATION]);
            let Outline::Items(containers) = workload.get_mut(pod_path)?.get_mut(&["containers"])? else { return None };
            if containers.is_empty() {
                let name = ("name".into(), Outline::Text(to_json(&name).into()));
                containers.push(Outline::Fields([name].into()));
            }
            let index = containers.iter().position(|container| container.value_at(&["name"]) == name);
            containers[index.unwrap_or(0)].edit(keys, edit);
            Some(())
        });
    }

    /// If this is a workload, `edit` gets it and the path of its pod spec.
    fn edit_outline(&mut self, opened: &[&str], edit: impl FnOnce(&mut Outline<'_>, &[&str]) -> Option<()>) {
        if PODLESS.contains(&self.kind()) {
            return;
        }
        let current = self.value.get().map(to_json);
        let mut outline = Outline::read(current.as_ref().unwrap_or(&self.json), opened);
        let pod_path: &[&str] = match self.kind() {
            "CronJob" => &["spec", "jobTemplate", "spec", "template", "spec"],
            _ => &["spec", "template", "spec"],
        };
        let is_workload =
            matches!(outline.get(pod_path).and_then(|pod| pod.get(&["containers"])), Some(Outline::Items(_)));
        if is_workload && edit(&mut outline, pod_path).is_some() {
            self.json = outline.to_json();
            self.value.take();
            self.origin = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Workloads and others, as earlier steps may leave them.
    fn resources() -> Vec<Value> {
        let pods = [
            json!({"containers": []}),
            json!({"containers": [{"name": "side", "a": 1}, {"name": "main", "a": [2], "z\"": 3}], "a": {"b": 1.5}}),
            json!({"containers": [{"name": "other", "spec": "text", "metadata": null}], "gone": "é\n"}),
            json!({"containers": null}),
            json!("text"),
        ];
        let mut resources = Vec::new();
        for pod in pods {
            let spec = json!({"template": {"metadata": {"annotations": 7}, "spec": pod}});
            for metadata in [json!({"annotations": {CONTAINER_ANNOTATION: "main"}}), json!({"annotations": null})] {
                for (kind, spec) in [
                    ("Deployment", spec.clone()),
                    ("CronJob", json!({"jobTemplate": {"spec": spec}})),
                    ("CronJob", spec.clone()),
                    ("ConfigMap", spec.clone()),
                ] {
                    resources.push(json!({"kind": kind, "metadata": metadata, "spec": spec}));
                }
            }
        }
        resources
    }

    fn change(fields: &mut Value) {
        fields["a"] = json!([fields["a"]]);
        fields["new"] = json!(true);
        fields.as_object_mut().unwrap().remove("gone");
    }

    #[test]
    fn editing_fields_gives_the_text_that_editing_the_whole_gives() {
        for value in resources() {
            let received = || Resource::received(0, value["kind"].as_str().unwrap().into(), value.to_string());
            let mut whole = received();
            if let Some(mut workload) = whole.as_workload() {
                change(workload.pod_spec());
                change(workload.container());
            }
            for mut partly in [received(), Resource::from(value.clone())] {
                partly.edit_pod_fields(&["a", "gone"], change);
                partly.edit_container_fields(&["a", "gone"], change);
                assert_eq!(*partly, *whole);
                assert_eq!(partly.take_json(), whole.to_string());
            }
        }
    }

    #[test]
    fn a_resource_with_no_pods_counts_as_unchanged() {
        let mut resource = Resource::received(3, "Ingress".into(), r#"{"spec": {}}"#.into());
        resource.edit_pod_fields(&[], change);
        assert_eq!(resource.origin, Some(3));
    }
}
