//! An admission policy that rewrites what the operator applies.

use serde_json::json;

use super::{World, eventually, function, merged, object, render};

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
        let sample = render(&[merged(function("sample", json!({})), json!({"metadata": {"namespace": name}}))], &[]);
        let stored = || self.try_kubectl("create --dry-run=server -o json -f -", &sample[0].to_string()).stdout;
        eventually(stored, |stored| stored.contains(word));
    }
}
