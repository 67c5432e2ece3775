//! The Secrets and ConfigMaps whose content reaches a pod's containers.

use std::{collections::BTreeSet, fmt};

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

pub(crate) fn of(pod: &Value) -> BTreeSet<Reference<'_>> {
    // The names of a ConfigMap and of a Secret, either of which may be missing.
    let mut pairs = Vec::new();
    for container in items(&pod["containers"]).chain(items(&pod["initContainers"])) {
        let variables = items(&container["env"]).map(|variable| &variable["valueFrom"]);
        pairs.extend(variables.map(|from| (&from["configMapKeyRef"]["name"], &from["secretKeyRef"]["name"])));
        pairs.extend(
            items(&container["envFrom"]).map(|from| (&from["configMapRef"]["name"], &from["secretRef"]["name"])),
        );
    }
    for volume in items(&pod["volumes"]) {
        pairs.push((&volume["configMap"]["name"], &volume["secret"]["secretName"]));
        let sources = items(&volume["projected"]["sources"]);
        pairs.extend(sources.map(|source| (&source["configMap"]["name"], &source["secret"]["name"])));
    }
    let named = pairs.into_iter().flat_map(|(config_map, secret)| [(CONFIG_MAP, config_map), (SECRET, secret)]);
    named.filter_map(|(kind, name)| Some(Reference { kind, name: name.as_str()? })).collect()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
