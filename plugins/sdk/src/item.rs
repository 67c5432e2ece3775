//! What tells the items of a Kubernetes list apart.

use serde_json::Value;

/// The field by which Kubernetes tells apart the items of the list named `list`, if it has one.
/// `item` is any of them: a container's ports and a Service's have different keys.
pub fn merge_key(list: &str, item: &Value) -> Option<&'static str> {
    let key = match list {
        "containers"
        | "initContainers"
        | "ephemeralContainers"
        | "env"
        | "volumes"
        | "imagePullSecrets"
        | "resourceClaims"
        | "schedulingGates"
        | "claims" => "name",
        "volumeMounts" => "mountPath",
        "volumeDevices" => "devicePath",
        "hostAliases" => "ip",
        "topologySpreadConstraints" => "topologyKey",
        "ownerReferences" => "uid",
        "ports" if item.get("containerPort").is_some() => "containerPort",
        "ports" => "port",
        _ => return None,
    };
    item.get(key).map(|_| key)
}

/// Which item of its list an item is: its [`merge_key`], and the second key that some lists have.
///
/// ```
/// use fnsmith_sdk::{ItemId, json};
///
/// let (tcp, udp) = (json!({"port": 53}), json!({"port": 53, "protocol": "UDP"}));
/// assert_ne!(ItemId::of("ports", &tcp), ItemId::of("ports", &udp));
/// assert_eq!(ItemId::of("args", &json!("--verbose")), None);
/// ```
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub struct ItemId<'a> {
    key: &'a Value,
    protocol: &'a str,
    when_unsatisfiable: Option<&'a str>,
}

impl<'a> ItemId<'a> {
    /// The identity of `item` in the list named `list`, or `None` if it has no merge key.
    pub fn of(list: &str, item: &'a Value) -> Option<Self> {
        Some(Self {
            key: &item[merge_key(list, item)?],
            protocol: item["protocol"].as_str().unwrap_or("TCP"),
            when_unsatisfiable: item["whenUnsatisfiable"].as_str(),
        })
    }

    /// Whether a patch's item means `other`. `whenUnsatisfiable` has no default, so either may leave it open.
    pub(crate) fn selects(self, other: Self) -> bool {
        let is_open = self.when_unsatisfiable.is_none() || other.when_unsatisfiable.is_none();
        self == other || is_open && self.key == other.key && self.protocol == other.protocol
    }
}
