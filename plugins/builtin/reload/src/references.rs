//! The Secrets and ConfigMaps whose content reaches a pod's containers.

use std::{collections::BTreeMap, fmt};

use fnsmith_sdk::Value;

pub(crate) const CONFIG_MAP: &str = "ConfigMap";
pub(crate) const SECRET: &str = "Secret";

#[derive(Eq, Ord, PartialEq, PartialOrd)]
pub(crate) struct Reference<'a> {
    pub(crate) kind: &'static str,
    pub(crate) name: &'a str,
}

impl fmt::Display for Reference<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}

/// Each with whether the pod needs it to start.
pub(crate) fn of(pod: &Value) -> BTreeMap<Reference<'_>, bool> {
    // What names a ConfigMap and what a Secret, either of which may be missing.
    let mut pairs = Vec::new();
    for container in items(&pod["containers"]).chain(items(&pod["initContainers"])) {
        let variables = items(&container["env"]).map(|variable| &variable["valueFrom"]);
        pairs.extend(variables.map(|from| (&from["configMapKeyRef"], &from["secretKeyRef"])));
        pairs.extend(items(&container["envFrom"]).map(|from| (&from["configMapRef"], &from["secretRef"])));
    }
    for volume in items(&pod["volumes"]) {
        let sources = items(&volume["projected"]["sources"]).chain([volume]);
        pairs.extend(sources.map(|source| (&source["configMap"], &source["secret"])));
    }
    let mut references = BTreeMap::new();
    for (kind, source) in
        pairs.into_iter().flat_map(|(config_map, secret)| [(CONFIG_MAP, config_map), (SECRET, secret)])
    {
        if let Some(name) = source["name"].as_str().or(source["secretName"].as_str()) {
            *references.entry(Reference { kind, name }).or_default() |= source["optional"] != true;
        }
    }
    references
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
