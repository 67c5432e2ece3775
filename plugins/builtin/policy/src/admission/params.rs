//! Finds the object that a binding names as its policy's params.

use fnsmith_sdk::{Lookup, LookupRule, Result, Value};

use super::{
    document::{ParamKind, ParamRef},
    lookups::Lookups,
    request::text,
};

impl ParamKind {
    /// Any other kind may be cluster-scoped, for all that a plugin can tell.
    fn is_surely_namespaced(&self) -> bool {
        self.api_version == "v1" && self.kind == "ConfigMap"
    }

    pub(super) fn is_of(&self, object: &Value) -> bool {
        object["apiVersion"] == self.api_version && object["kind"] == self.kind
    }

    /// The grant that [`find`](Self::find) needs.
    pub(super) fn lookup_rule(&self, reference: &ParamRef) -> LookupRule {
        let rule = LookupRule::new(&self.api_version, &self.kind);
        match &*reference.namespace {
            "" if self.is_surely_namespaced() => rule,
            "" => rule.in_namespace("*"),
            namespace => rule.in_namespace(namespace),
        }
    }

    /// Looks among `given` first. A reference with no namespace means that of the request.
    pub(super) fn find(
        &self,
        reference: &ParamRef,
        given: &[Value],
        own_namespace: &str,
        lookups: &mut Lookups<'_>,
    ) -> Result<Lookup> {
        let ParamRef { name, namespace, .. } = reference;
        let wanted = if namespace.is_empty() { own_namespace } else { namespace };
        let is_it = |object: &&Value| {
            let metadata = &object["metadata"];
            metadata["name"] == *name && [wanted, ""].contains(&text(&metadata["namespace"]))
        };
        if let Some(object) = given.iter().find(is_it) {
            return Ok(Lookup::Found(object.clone()));
        }
        let mut look_in = |namespace: &str| lookups.get([&self.api_version, &self.kind, namespace, name]);
        match look_in(wanted)? {
            // For a namespaced kind this may be forbidden, and would find nothing anyway.
            Lookup::Absent if namespace.is_empty() && !self.is_surely_namespaced() => {
                look_in("").or(Ok(Lookup::Absent))
            }
            answer => Ok(answer),
        }
    }
}
