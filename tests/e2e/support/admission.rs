//! An admission policy that rewrites what the operator applies.

use serde_json::json;

use super::{World, eventually, function, object, render};

impl World {
    /// `patch` is CEL that gives a JSON patch. This waits until a new Deployment holds `word`.
    pub(crate) fn mutate_deployments(&self, operations: &[&str], patch: &str, word: &str) {
        let (admission, name) = ("admissionregistration.k8s.io/v1beta1", &self.namespace);
        let policy = json!({"spec": {
            "reinvocationPolicy": "Never",
            "matchConstraints": {
                "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}},
                "resourceRules": [{"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": operations, "resources": ["deployments"]}],
            },
            "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": patch}}],
        }});
        let binding = object(admission, "MutatingAdmissionPolicyBinding", name, json!({"spec": {"policyName": name}}));
        self.apply(&[object(admission, "MutatingAdmissionPolicy", name, policy), binding]);
        let sample = render(&[function("sample", json!({}))], &[]);
        eventually(|| self.as_stored(&sample), |stored| stored[0].to_string().contains(word));
    }
}
