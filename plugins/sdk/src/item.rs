//! What tells the items of a Kubernetes list apart.

use serde_json::Value;

use crate::schema::Schema;

const DEFAULT_PROTOCOL: &str = "TCP";

/// The field by which Kubernetes usually tells apart the items of a list named `list`, if it has one.
/// `item` is any of them: a container's ports and a Service's have different keys.
///
/// It goes by the name alone. [`Schema::item_id`] knows the kind and the path.
pub fn merge_key(list: &str, item: &Value) -> Option<&'static str> {
    ItemId::of(list, item).map(|id| id.first.0)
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
    first: (&'static str, &'a Value),
    /// `None` also if it has its default value.
    second: Option<(&'static str, &'a Value)>,
}

impl Schema {
    /// The identity of `item` in this list, or `None` if the list has no key or the item lacks it.
    pub fn item_id(self, item: &Value) -> Option<ItemId<'_>> {
        let keys = self.keys(item)?;
        let second = keys.get(1).map(|key| (*key, &item[key]));
        let second = second.filter(|(_, value)| !value.is_null() && *value != DEFAULT_PROTOCOL);
        Some(ItemId { first: (keys[0], &item[keys[0]]), second })
    }
}

impl<'a> ItemId<'a> {
    /// The identity of `item` in a list named `list`, or `None` if it has no [`merge_key`].
    pub fn of(list: &str, item: &'a Value) -> Option<Self> {
        Schema::of(&Value::Null).field(list).item_id(item)
    }

    /// Each key with its value. A `protocol` of TCP is left out, since that is the default.
    pub fn keys(self) -> impl Iterator<Item = (&'static str, &'a Value)> {
        [self.first].into_iter().chain(self.second)
    }

    /// Whether a patch's item means `other`. `whenUnsatisfiable` has no default, so either may leave it open.
    pub(crate) fn selects(self, other: Self) -> bool {
        let is_open = self.first.0 == "topologyKey" && (self.second.is_none() || other.second.is_none());
        self == other || is_open && self.first == other.first
    }

    /// For a message.
    pub(crate) fn in_words(self) -> String {
        let keys: Vec<_> = self.keys().map(|(key, value)| format!("{key} {value}")).collect();
        keys.join(" and ")
    }
}
