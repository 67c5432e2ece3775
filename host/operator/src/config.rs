use std::{net::SocketAddr, path::PathBuf, time::Duration};

use fnsmith_pipeline::identity::GroupKind;

use crate::rollout::Pace;

/// Field managers that stand for a person at a terminal. A trailing `*` matches any ending.
pub const DEFAULT_EDITORS: [&str; 4] = ["kubectl*", "before-first-apply", "oc", "k9s"];

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum DriftMode {
    Repair,
    Report,
}

#[derive(Clone, Debug)]
pub struct Config {
    /// Holds the plugins and the Lease.
    pub namespace: String,
    /// All, if empty.
    pub watch_namespaces: Vec<String>,
    pub selector: Option<String>,
    pub shard: Option<String>,
    /// The Function kinds to serve; all that have a renderer, if empty.
    pub kinds: Vec<GroupKind>,
    pub listen: Option<SocketAddr>,
    pub workers: usize,
    /// `None` turns leader election off.
    pub lease_duration: Option<Duration>,
    pub drift: DriftMode,
    /// `None` turns staging off.
    pub pace: Option<Pace>,
    pub editors: Vec<String>,
    pub secret_access: bool,
    pub cache_dir: Option<PathBuf>,
}

impl Config {
    /// The Lease's name. Operators with different scopes get different ones.
    pub fn instance(&self) -> String {
        let mut namespaces = self.watch_namespaces.clone();
        namespaces.sort();
        match (&self.shard, &self.selector) {
            (Some(shard), _) if shard == "default" => "fnsmith".into(),
            (Some(shard), _) => format!("fnsmith-{shard}"),
            (None, None) if namespaces.is_empty() => "fnsmith".into(),
            (None, selector) => {
                let scope = format!("{}|{}", namespaces.join(","), selector.as_deref().unwrap_or_default());
                format!("fnsmith-{}", &fnsmith_sandbox::sha256(scope.as_bytes())[..8])
            }
        }
    }

    /// Of the ConfigMap that holds the rollout's state.
    pub(crate) fn rollout_name(&self) -> String {
        format!("{}-rollout", self.instance())
    }

    /// What this operator marks its children with.
    pub fn identity(&self) -> String {
        format!("{}/{}", self.namespace, self.instance())
    }

    /// The namespaces to watch, `""` standing for all.
    pub(crate) fn scopes(&self) -> Vec<&str> {
        if self.watch_namespaces.is_empty() {
            vec![""]
        } else {
            self.watch_namespaces.iter().map(String::as_str).collect()
        }
    }

    pub(crate) fn scope_of<'a>(&self, namespace: &'a str) -> &'a str {
        if self.watch_namespaces.is_empty() { "" } else { namespace }
    }
}
