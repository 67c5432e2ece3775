//! `matchConstraints` and `matchResources`: which requests a policy or a binding is for.

use fnsmith_sdk::{Result, Value, json};
use fnsmith_selector::Selector;
use serde::{Deserialize, Serialize};

use super::request::{Request, resource_of, text};

/// The API server gives this label to every Namespace.
const NAME_LABEL: &str = "kubernetes.io/metadata.name";

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct MatchResources {
    namespace_selector: Selector,
    object_selector: Selector,
    /// In a binding, none is any.
    pub(super) resource_rules: Vec<Rule>,
    exclude_resource_rules: Vec<Rule>,
    match_policy: MatchPolicy,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Rule {
    api_groups: Vec<String>,
    api_versions: Vec<String>,
    operations: Vec<Operation>,
    pub(super) resources: Vec<String>,
    #[serde(default)]
    resource_names: Vec<String>,
    scope: Option<Scope>,
}

#[derive(Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
enum Operation {
    Create,
    Update,
    Delete,
    Connect,
    #[serde(rename = "*")]
    Any,
}

#[derive(Deserialize, PartialEq, Serialize)]
enum Scope {
    Cluster,
    Namespaced,
    #[serde(rename = "*")]
    Any,
}

#[derive(Default, Deserialize, PartialEq, Serialize)]
enum MatchPolicy {
    #[default]
    Equivalent,
    Exact,
}

#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Fit {
    No,
    /// The server would convert the object to another version of its kind, if it serves that.
    OtherVersion,
    Yes,
}

fn lists(names: &[String], wanted: &str) -> bool {
    names.iter().any(|name| name == wanted || name == "*")
}

impl Rule {
    pub(super) fn is_for_creation(&self) -> bool {
        self.operations.iter().any(|operation| matches!(operation, Operation::Create | Operation::Any))
    }

    pub(super) fn fit(&self, api_version: &str, kind: &str) -> Fit {
        let (group, version, plural) = resource_of(api_version, kind);
        let is_named = |resource: &String| [&*plural, "*"].contains(&resource.strip_suffix("/*").unwrap_or(resource));
        let fits = self.is_for_creation()
            && self.scope != Some(Scope::Cluster)
            && lists(&self.api_groups, group)
            && self.resources.iter().any(is_named);
        match fits {
            true if lists(&self.api_versions, version) => Fit::Yes,
            true => Fit::OtherVersion,
            false => Fit::No,
        }
    }
}

impl MatchResources {
    pub(super) fn check(&self, at: &str) -> Result<()> {
        self.namespace_selector.check(&format!("{at}.namespaceSelector"))?;
        self.object_selector.check(&format!("{at}.objectSelector"))
    }

    /// Whether some object of this kind might match.
    pub(super) fn names_resource(&self, api_version: &str, kind: &str) -> bool {
        self.fit_of_kind(api_version, kind) != Fit::No
    }

    pub(super) fn fit_of_kind(&self, api_version: &str, kind: &str) -> Fit {
        self.best_fit(self.resource_rules.iter(), api_version, kind)
    }

    /// `namespace_labels` is called only if they matter, and gives them if they are known.
    pub(super) fn fit(
        &self,
        request: &Request,
        namespace_labels: impl FnOnce() -> Result<Option<Value>>,
    ) -> Result<Fit> {
        let (object, metadata) = (&request.object, &request.object["metadata"]);
        let fit_of = |rules: &[Rule]| {
            let is_for_it = |rule: &&Rule| {
                rule.resource_names.is_empty() || rule.resource_names.iter().any(|name| metadata["name"] == *name)
            };
            self.best_fit(rules.iter().filter(is_for_it), text(&object["apiVersion"]), request.kind())
        };
        let fit = if self.resource_rules.is_empty() { Fit::Yes } else { fit_of(&self.resource_rules) };
        let is_excluded = fit_of(&self.exclude_resource_rules) != Fit::No;
        if fit == Fit::No || is_excluded || !self.object_selector.matches(&metadata["labels"]) {
            return Ok(Fit::No);
        }
        let needs_labels = self.namespace_selector.keys().any(|key| key != NAME_LABEL);
        let labels = if needs_labels { namespace_labels()? } else { None };
        let labels = labels.unwrap_or_else(|| json!({NAME_LABEL: metadata["namespace"]}));
        Ok(if self.namespace_selector.matches(&labels) { fit } else { Fit::No })
    }

    fn best_fit<'a>(&self, rules: impl Iterator<Item = &'a Rule>, api_version: &str, kind: &str) -> Fit {
        // The server has only one version of these, whatever older ones a policy names.
        let has_one_version = ["v1", "apps/v1", "batch/v1", "networking.k8s.io/v1", "policy/v1"].contains(&api_version);
        match rules.map(|rule| rule.fit(api_version, kind)).max().unwrap_or(Fit::No) {
            Fit::OtherVersion if has_one_version || self.match_policy == MatchPolicy::Exact => Fit::No,
            fit => fit,
        }
    }
}
