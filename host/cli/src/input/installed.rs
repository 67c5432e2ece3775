//! The operators that run in a cluster, and their flags.

use fnsmith_cluster::OWN_LABEL;
use fnsmith_object::{GroupKind, Object, items, text};
use fnsmith_plan::remove_overrides;
use serde_json::Value;

use super::remote::Remote;

/// Selects the operator's own Deployment and Lease.
pub(crate) fn own_selector() -> String {
    format!("{}={}", OWN_LABEL.0, OWN_LABEL.1)
}

/// Takes from `functions` the annotations that the operator in `namespace` ignores. An operator that cannot be seen
/// is taken to have its defaults.
pub(crate) fn drop_ignored_overrides(remote: &Remote, namespace: &str, functions: &mut [Value]) {
    let operators = Installed::all(remote, namespace).unwrap_or_default();
    let ignores = operators.iter().any(|operator| operator.has("--no-owner-overrides"));
    for function in functions.iter_mut().filter(|_| ignores) {
        remove_overrides(function);
    }
}

/// An operator, as its Deployment shows it.
pub(crate) struct Installed {
    pub(crate) account: String,
    pub(crate) arguments: Vec<String>,
}

impl Installed {
    pub(crate) fn all(remote: &Remote, namespace: &str) -> anyhow::Result<Vec<Self>> {
        let deployments = remote.list("apps/v1", "Deployment", namespace, Some(&own_selector()))?;
        Ok(deployments.iter().map(Self::from_deployment).collect())
    }

    fn from_deployment(deployment: &Value) -> Self {
        let pod = deployment.spec()["template"].spec();
        let words = items(&pod["containers"][0]["args"]).iter().flat_map(|argument| text(argument).splitn(2, '='));
        Self {
            account: pod["serviceAccountName"].as_str().unwrap_or("default").into(),
            arguments: words.map(String::from).collect(),
        }
    }

    pub(crate) fn has(&self, flag: &str) -> bool {
        self.arguments.iter().any(|argument| argument == flag)
    }

    pub(crate) fn serves(&self, kind: &GroupKind) -> bool {
        let kinds = self.values("--kind");
        kinds.is_empty() || kinds.contains(&&*kind.to_string())
    }

    pub(crate) fn values(&self, flag: &str) -> Vec<&str> {
        self.arguments.windows(2).filter(|pair| pair[0] == flag).flat_map(|pair| pair[1].split(',')).collect()
    }
}
