//! The operator's flags.

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use fnsmith_object::GroupKind;
use fnsmith_plan::{Adoption, DriftMode, Instance, PluginRules, Published, remove_overrides, rollout::Pace};
use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Config {
    /// Holds the plugins and the Lease.
    pub namespace: String,
    /// All, if empty.
    pub watch_namespaces: Vec<String>,
    pub selector: Option<String>,
    pub instance: Instance,
    /// The Function kinds to serve; all that have a renderer, if empty.
    pub kinds: Vec<GroupKind>,
    pub listen: Option<SocketAddr>,
    pub workers: usize,
    /// `None` turns leader election off.
    pub lease_duration: Option<Duration>,
    pub drift: DriftMode,
    pub adopt: Adoption,
    /// `None` turns staging off.
    pub pace: Option<Pace>,
    pub editors: Vec<String>,
    pub secret_access: bool,
    /// Whether a Function's own annotations may stop its repair.
    pub owner_overrides: bool,
    pub cache_dir: Option<PathBuf>,
    /// The flags that the host was made from. They are here only to be published.
    pub plugin_rules: PluginRules,
}

impl Config {
    pub(crate) fn published(&self) -> Published {
        Published {
            watch_namespaces: self.watch_namespaces.clone(),
            selector: self.selector.clone(),
            kinds: self.kinds.clone(),
            editors: self.editors.clone(),
            drift: self.drift,
            adopt: self.adopt,
            staging: self.pace.is_some(),
            secret_access: self.secret_access,
            owner_overrides: self.owner_overrides,
            plugins: self.plugin_rules.clone(),
        }
    }

    /// What this operator marks its children with.
    pub(crate) fn identity(&self) -> String {
        format!("{}/{}", self.namespace, self.instance)
    }

    /// Takes from a Function the annotations that are not to count, and gives a warning for each.
    pub(crate) fn drop_overrides(&self, function: &mut Value) -> Vec<String> {
        if self.owner_overrides { Vec::new() } else { remove_overrides(function) }
    }

    /// The namespaces to watch, `""` standing for all.
    pub(crate) fn scopes(&self) -> Vec<&str> {
        if self.watch_namespaces.is_empty() {
            vec![""]
        } else {
            self.watch_namespaces.iter().map(String::as_str).collect()
        }
    }

    /// Whether its Functions may be in `namespace`.
    pub(crate) fn serves(&self, namespace: &str) -> bool {
        !namespace.is_empty() && self.scopes().contains(&self.scope_of(namespace))
    }

    /// The scope of the watch that covers `namespace`.
    pub(crate) fn scope_of<'a>(&self, namespace: &'a str) -> &'a str {
        if self.watch_namespaces.is_empty() { "" } else { namespace }
    }
}
