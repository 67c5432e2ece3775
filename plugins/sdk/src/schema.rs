//! Which lists have keys, and which fields exclude each other, by kind and path.

pub(crate) mod table;

use serde_json::Value;

use self::table::{CONTAINER_PORT_KEYS, List, Node, PLAIN, SERVICE_PORT_KEYS};

/// A place in Kubernetes's schema. A list's items are at the same place as the list.
///
/// In a custom kind, and in a part of an object, a field is taken to be what its name usually means.
///
/// ```
/// use fnsmith_sdk::{Schema, json};
///
/// let port = json!({"port": 80});
/// let service = Schema::of(&json!({"apiVersion": "v1", "kind": "Service"}));
/// assert!(service.field("spec").field("ports").item_id(&port).is_some());
///
/// let policy = Schema::of(&json!({"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy"}));
/// assert!(policy.field("spec").field("ingress").field("ports").item_id(&port).is_none());
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Schema {
    pub(crate) node: &'static Node,
    goes_by_names: bool,
}

impl Schema {
    /// The place of a whole object, by its `apiVersion` and `kind`.
    pub fn of(object: &Value) -> Self {
        let [api_version, kind] = ["apiVersion", "kind"].map(|key| object[key].as_str().unwrap_or_default());
        let known = table::of_kind(api_version, kind);
        Self { node: known.unwrap_or(&PLAIN), goes_by_names: known.is_none() }
    }

    /// The place of one of its fields.
    #[must_use]
    pub fn field(self, name: &str) -> Self {
        let usual = || if self.goes_by_names { table::usual(name) } else { None };
        Self { node: self.node.field(name).or_else(usual).unwrap_or(&PLAIN), ..self }
    }

    /// The fields that tell `item` from the others of this list. It has the first, and may lack the second.
    pub(crate) fn keys(self, item: &Value) -> Option<&'static [&'static str]> {
        let keys = match self.node.list {
            List::Keyed(keys) => keys,
            List::SomePorts if item.get("containerPort").is_some() => CONTAINER_PORT_KEYS,
            List::SomePorts => SERVICE_PORT_KEYS,
            List::Replaced | List::Joined | List::AddedTo => return None,
        };
        item.get(keys[0]).map(|_| keys)
    }
}
