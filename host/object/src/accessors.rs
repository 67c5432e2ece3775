//! The fields that all objects share, by name. A misspelt key reads as null; a misspelt method does not compile.

use serde_json::Value;

use crate::{
    ids::{GroupKind, ObjectRef},
    json::{items, text},
};

/// A Kubernetes object of any kind. A missing field reads as empty, null or `None`.
pub trait Object {
    fn json(&self) -> &Value;

    fn api_version(&self) -> &str {
        text(&self.json()["apiVersion"])
    }

    fn kind(&self) -> &str {
        text(&self.json()["kind"])
    }

    fn metadata(&self) -> &Value {
        &self.json()["metadata"]
    }

    fn spec(&self) -> &Value {
        &self.json()["spec"]
    }

    fn status(&self) -> &Value {
        &self.json()["status"]
    }

    fn name(&self) -> &str {
        text(&self.metadata()["name"])
    }

    fn namespace(&self) -> &str {
        text(&self.metadata()["namespace"])
    }

    fn uid(&self) -> &str {
        text(&self.metadata()["uid"])
    }

    fn resource_version(&self) -> Option<&str> {
        self.metadata()["resourceVersion"].as_str()
    }

    fn generation(&self) -> Option<i64> {
        self.metadata()["generation"].as_i64()
    }

    /// The generation that the object's controller has seen.
    fn observed_generation(&self) -> Option<i64> {
        self.status()["observedGeneration"].as_i64()
    }

    /// `spec.replicas`, which the scale subresource reads and writes.
    fn replicas(&self) -> Option<i64> {
        self.spec()["replicas"].as_i64()
    }

    fn labels(&self) -> &Value {
        &self.metadata()["labels"]
    }

    fn annotations(&self) -> &Value {
        &self.metadata()["annotations"]
    }

    fn is_being_deleted(&self) -> bool {
        !self.metadata()["deletionTimestamp"].is_null()
    }

    fn finalizers(&self) -> impl Iterator<Item = &str> {
        items(&self.metadata()["finalizers"]).iter().map(text)
    }

    fn managed_fields(&self) -> &[Value] {
        items(&self.metadata()["managedFields"])
    }

    fn owners(&self) -> impl Iterator<Item = Owner<'_>> {
        items(&self.metadata()["ownerReferences"]).iter().map(Owner::read)
    }

    fn controller(&self) -> Option<Owner<'_>> {
        self.owners().find(|owner| owner.is_controller)
    }

    fn group_kind(&self) -> GroupKind {
        GroupKind::new(self.api_version(), self.kind())
    }

    fn id(&self) -> ObjectRef {
        ObjectRef::new(self.api_version(), self.kind(), self.namespace(), self.name())
    }

    fn label(&self, key: &str) -> Option<&str> {
        self.labels()[key].as_str()
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations()[key].as_str()
    }

    /// The status condition of this type. Conditions are a list, or in some CRDs a map by type.
    fn condition(&self, wanted: &str) -> Option<&Value> {
        let conditions = &self.status()["conditions"];
        items(conditions).iter().find(|condition| condition["type"] == wanted).or_else(|| conditions.get(wanted))
    }

    /// The status condition of this type, if it holds.
    fn true_condition(&self, wanted: &str) -> Option<&Value> {
        self.condition(wanted).filter(|condition| condition["status"] == "True")
    }
}

impl Object for Value {
    fn json(&self) -> &Value {
        self
    }
}

/// One of an object's owner references.
#[derive(Clone, Copy, Debug)]
pub struct Owner<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
    pub name: &'a str,
    pub uid: &'a str,
    pub is_controller: bool,
}

impl<'a> Owner<'a> {
    fn read(reference: &'a Value) -> Self {
        Self {
            api_version: text(&reference["apiVersion"]),
            kind: text(&reference["kind"]),
            name: text(&reference["name"]),
            uid: text(&reference["uid"]),
            is_controller: reference["controller"] == true,
        }
    }

    pub fn group_kind(&self) -> GroupKind {
        GroupKind::new(self.api_version, self.kind)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Object;

    #[test]
    fn conditions_are_found_in_a_list_or_a_map() {
        let listed = json!({"status": {"conditions": [{"type": "Ready", "status": "False"}, {"type": "Stalled", "status": "True"}]}});
        let mapped = json!({"status": {"conditions": {"Ready": {"status": "False"}, "Stalled": {"status": "True"}}}});
        for object in [listed, mapped] {
            assert!(object.true_condition("Stalled").is_some());
            assert!(object.condition("Ready").is_some());
            assert!(object.true_condition("Ready").is_none());
        }
    }
}
