//! The settings that an operator publishes beside its rollout state, so that commands need not repeat its flags.

use fnsmith_object::{GroupKind, Object, selector::Selector};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{adoption::Adoption, claim::editors, owner_annotations::DriftMode};

/// The key in the ConfigMap of the rollout state.
pub const PUBLISHED_KEY: &str = "operator.json";

/// The flags that decide what becomes of a Function. A key that is missing has the flag's default.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Published {
    /// All, if empty.
    pub watch_namespaces: Vec<String>,
    pub selector: Option<String>,
    /// The Function kinds that it serves; all that have a renderer, if empty.
    pub kinds: Vec<GroupKind>,
    /// With the usual ones.
    pub editors: Vec<String>,
    pub drift: DriftMode,
    pub adopt: Adoption,
    pub staging: bool,
    pub secret_access: bool,
    pub owner_overrides: bool,
    #[serde(flatten)]
    pub plugins: PluginRules,
}

/// What plugins may do.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PluginRules {
    /// Besides those that are always allowed.
    pub allowed_kinds: Vec<GroupKind>,
    /// Public keys, in DER and base64.
    pub trusted_keys: Vec<String>,
    pub limits: PluginLimits,
}

/// The limits that were set by a flag.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PluginLimits {
    pub time_millis: Option<u64>,
    pub compile_millis: Option<u64>,
    pub memory_bytes: Option<usize>,
    pub stack_bytes: Option<usize>,
    pub output_bytes: Option<usize>,
    pub log_bytes: Option<usize>,
    pub module_bytes: Option<usize>,
}

impl Default for Published {
    fn default() -> Self {
        Self {
            watch_namespaces: Vec::new(),
            selector: None,
            kinds: Vec::new(),
            editors: editors(&[]),
            drift: DriftMode::Repair,
            adopt: Adoption::default(),
            staging: true,
            secret_access: true,
            owner_overrides: true,
            plugins: PluginRules::default(),
        }
    }
}

impl Published {
    /// `None` if the operator is of a release that publishes nothing.
    pub fn read(config_map: &Value) -> Option<Result<Self, serde_json::Error>> {
        config_map["data"][PUBLISHED_KEY].as_str().map(serde_json::from_str)
    }

    pub fn serves_kind(&self, kind: &GroupKind) -> bool {
        self.kinds.is_empty() || self.kinds.contains(kind)
    }

    pub fn serves_namespace(&self, namespace: &str) -> bool {
        self.watch_namespaces.is_empty() || self.watch_namespaces.iter().any(|watched| watched == namespace)
    }

    pub fn serves(&self, function: &Value) -> bool {
        let selects =
            |selector: &str| selector.parse::<Selector>().is_ok_and(|parsed| parsed.matches(function.labels()));
        self.serves_kind(&function.group_kind())
            && self.serves_namespace(function.namespace())
            && self.selector.as_deref().is_none_or(selects)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(settings: &Value) -> Published {
        Published::read(&json!({"data": {PUBLISHED_KEY: settings.to_string()}})).unwrap().unwrap()
    }

    /// Commands of other releases read these keys.
    #[test]
    fn the_keys_stay_and_a_missing_or_unknown_one_does_no_harm() {
        let limits = json!({"timeMillis": 1, "compileMillis": 2, "memoryBytes": 3, "stackBytes": 4, "outputBytes": 5, "logBytes": 6, "moduleBytes": 7});
        let all = json!({
            "watchNamespaces": ["a"], "selector": "x=y", "kinds": ["a.b/Function"], "editors": ["e"], "drift": "report",
            "adopt": "consent", "staging": false, "secretAccess": false, "ownerOverrides": false,
            "allowedKinds": ["ServiceAccount"], "trustedKeys": ["AA=="], "limits": limits,
        });
        assert_eq!(json!(read(&all)), all);
        assert_eq!(read(&json!({"later": 1})), Published::default());
        assert!(Published::read(&json!({"data": {}})).is_none());
    }

    #[test]
    fn a_function_is_served_if_its_kind_namespace_and_labels_all_fit() {
        let operator = read(&json!({"watchNamespaces": ["a"], "selector": "x=y", "kinds": ["a.b/Function"]}));
        for (kind, namespace, label, expected) in [
            ("Function", "a", "y", true),
            ("Sink", "a", "y", false),
            ("Function", "b", "y", false),
            ("Function", "a", "z", false),
        ] {
            let metadata = json!({"namespace": namespace, "labels": {"x": label}});
            let function = json!({"apiVersion": "a.b/v1", "kind": kind, "metadata": metadata});
            assert_eq!(operator.serves(&function), expected, "{function}");
            assert!(Published::default().serves(&function));
        }
    }
}
