mod fields;

use std::{
    cell::OnceCell,
    ops::{Deref, DerefMut},
};

use serde_json::{Value, json};

use crate::{list, plugin::read_json};

/// On a workload: the name of the function's own container. Without it, that is the first one.
pub const CONTAINER_ANNOTATION: &str = "fnsmith.dev/container";

/// On a workload: `exact` holds `spec.replicas` as rendered. Otherwise it is a floor: the count to
/// start with, which scalers may move from. `declared` is a floor that also applies when it is lowered.
pub const REPLICAS_ANNOTATION: &str = "fnsmith.dev/replicas";

/// On a pod template: a JSON object that names, by `KIND/NAME`, the revision of each Secret and ConfigMap that the pods
/// read. The operator keeps a change that it has not let through yet from restarting them.
pub const RELOAD_ANNOTATION: &str = "fnsmith.dev/reload";

/// The revision of an object that cannot be read. In [`RELOAD_ANNOTATION`], it keeps the one that the workload has.
pub const UNKNOWN_REVISION: &str = "unknown";

/// In [`RELOAD_ANNOTATION`], it keeps the revision that the workload has, for an object that is to restart no pod now.
pub const HELD_REVISION: &str = "held";

/// Kinds that need no parsing to tell that they run no pods.
const PODLESS: [&str; 5] = ["Service", "ConfigMap", "HorizontalPodAutoscaler", "PodDisruptionBudget", "Route"];

/// The pod template of a workload, or `None` if `object` is no workload.
pub fn pod_template(object: &Value) -> Option<&Value> {
    let spec = if object["kind"] == "CronJob" { &object["spec"]["jobTemplate"]["spec"] } else { &object["spec"] };
    let template = &spec["template"];
    template["spec"]["containers"].is_array().then_some(template)
}

/// A Kubernetes object in the making. It indexes like a [`Value`], and is parsed on first use.
#[derive(Debug)]
pub struct Resource {
    kind: String,
    /// Out of date once `value` is set.
    json: String,
    value: OnceCell<Value>,
    /// Its place in the step's input, for as long as it is unchanged.
    pub(crate) origin: Option<u32>,
    /// [`Step::for_each_workload`](crate::Step::for_each_workload) has yet to come to it.
    pub(crate) awaits_visit: bool,
}

impl Resource {
    pub(crate) fn received(index: u32, kind: String, json: String) -> Self {
        Self { kind, json, value: OnceCell::new(), origin: Some(index), awaits_visit: false }
    }

    /// Its text as it is now. It is of no use afterwards.
    #[cfg(any(test, target_arch = "wasm32"))]
    pub(crate) fn take_json(&mut self) -> String {
        self.value.get().map_or_else(|| std::mem::take(&mut self.json), crate::plugin::to_json)
    }

    /// The kind that it was made with, such as `Deployment`.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// `metadata.name`.
    pub fn name(&self) -> &str {
        self["metadata"]["name"].as_str().unwrap_or_default()
    }

    /// This resource as a workload, if it has a pod template.
    pub fn as_workload(&mut self) -> Option<Workload<'_>> {
        if PODLESS.contains(&self.kind()) {
            return None;
        }
        pod_template(self).is_some().then_some(Workload(self))
    }
}

impl From<Value> for Resource {
    fn from(value: Value) -> Self {
        let kind = value["kind"].as_str().unwrap_or_default().into();
        Self { kind, json: String::new(), value: value.into(), origin: None, awaits_visit: false }
    }
}

impl Deref for Resource {
    type Target = Value;

    fn deref(&self) -> &Value {
        // The host has parsed this text before. Were it unreadable, the host would refuse the null.
        self.value.get_or_init(|| read_json(&self.json).unwrap_or_default())
    }
}

impl DerefMut for Resource {
    fn deref_mut(&mut self) -> &mut Value {
        self.origin = None;
        let _: &Value = self;
        self.value.get_mut().expect("parsed on the line above")
    }
}

/// A resource with a pod template: a Deployment, a StatefulSet or the like.
///
/// ```
/// use fnsmith_sdk::{Resource, json};
///
/// let mut resource = Resource::from(json!({
///     "kind": "StatefulSet",
///     "metadata": {"annotations": {"fnsmith.dev/container": "main"}},
///     "spec": {"template": {"spec": {"containers": [{"name": "sidecar"}, {"name": "main"}]}}},
/// }));
/// let mut workload = resource.as_workload().unwrap();
/// assert_eq!(workload.container()["name"], "main");
/// ```
#[derive(Debug)]
pub struct Workload<'a>(&'a mut Resource);

impl Workload<'_> {
    /// The whole object.
    pub fn resource(&mut self) -> &mut Resource {
        self.0
    }

    /// The pod template: `metadata` and `spec`.
    pub fn template(&mut self) -> &mut Value {
        if self.0.kind == "CronJob" {
            &mut self.0["spec"]["jobTemplate"]["spec"]["template"]
        } else {
            &mut self.0["spec"]["template"]
        }
    }

    /// The pod template's `spec`.
    pub fn pod_spec(&mut self) -> &mut Value {
        &mut self.template()["spec"]
    }

    /// The function's own container, wherever it stands among the sidecars.
    pub fn container(&mut self) -> &mut Value {
        let name = self.0["metadata"]["annotations"][CONTAINER_ANNOTATION].clone();
        let containers = list(&mut self.pod_spec()["containers"]);
        if containers.is_empty() {
            containers.push(json!({"name": name}));
        }
        let index = containers.iter().position(|container| container["name"] == name);
        &mut containers[index.unwrap_or(0)]
    }

    /// Every container: init containers, sidecars and the function's own.
    pub fn containers(&mut self) -> impl Iterator<Item = &mut Value> {
        let fields = self.pod_spec().as_object_mut().into_iter().flatten();
        fields
            .filter(|(key, _)| *key == "containers" || *key == "initContainers")
            .filter_map(|(_, containers)| containers.as_array_mut())
            .flatten()
    }
}
