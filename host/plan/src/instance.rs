//! The name of one operator, from which its Lease and its ConfigMaps take theirs.

use std::fmt;

use fnsmith_object::sha256;

const ROLLOUT_SUFFIX: &str = "-rollout";
const MAX_LABEL_VALUE: usize = 63;

/// The start of a blob's digest, which names its ConfigMaps.
pub fn short_digest(digest: &str) -> &str {
    digest.get(..20).unwrap_or(digest)
}

/// Replicas of one operator share it. Operators with different scopes get different ones.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct Instance(String);

impl Instance {
    pub fn new(shard: Option<&str>, watch_namespaces: &[String], selector: Option<&str>) -> Self {
        let name = match shard {
            Some("default") => "fnsmith".into(),
            Some(shard) => format!("fnsmith-{shard}"),
            None if watch_namespaces.is_empty() && selector.is_none() => "fnsmith".into(),
            None => {
                let mut namespaces = watch_namespaces.to_vec();
                namespaces.sort();
                let scope = format!("{}|{}", namespaces.join(","), selector.unwrap_or_default());
                format!("fnsmith-{}", &sha256(scope.as_bytes())[..8])
            }
        };
        Self(name)
    }

    /// The instance whose rollout state is in the ConfigMap of this name.
    pub fn of_rollout(config_map: &str) -> Self {
        Self(config_map.strip_suffix(ROLLOUT_SUFFIX).unwrap_or(config_map).into())
    }

    /// The other shard that `operator` names, if it is of the same installation as `own`. Both are `NAMESPACE/LEASE`.
    pub fn sibling(operator: &str, own: &str) -> Option<Self> {
        let (namespace, lease) = operator.split_once('/').filter(|_| operator != own)?;
        (own.split('/').next() == Some(namespace)).then(|| Self(lease.into()))
    }

    /// The name of the ConfigMap that holds its rollout state.
    pub fn rollout_name(&self) -> String {
        format!("{}{ROLLOUT_SUFFIX}", self.0)
    }

    /// How the names of the ConfigMaps that hold one blob start.
    pub fn blob_prefix(&self, digest: &str) -> String {
        format!("{}-blob-{}-", self.0, short_digest(digest))
    }

    pub fn blob_part(&self, digest: &str, index: usize) -> String {
        format!("{}{index}", self.blob_prefix(digest))
    }

    /// Names it in a label's value.
    pub fn label(&self) -> String {
        if self.0.len() <= MAX_LABEL_VALUE { self.0.clone() } else { sha256(self.0.as_bytes())[..20].into() }
    }

    /// Whether `shard` is its name, with or without the common prefix.
    pub fn is_shard(&self, shard: &str) -> bool {
        self.0 == shard || self.0.strip_prefix("fnsmith-").unwrap_or("default") == shard
    }

    /// Also the name of its Lease.
    pub fn name(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Instance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::Instance;

    /// Another name would lose the saved rollout at an upgrade.
    #[test]
    fn names_are_those_of_format_1() {
        assert_eq!(Instance::new(None, &[], None).rollout_name(), "fnsmith-rollout");
        assert_eq!(Instance::new(Some("default"), &["a".into()], None).name(), "fnsmith");
        assert_eq!(Instance::new(Some("jobs"), &[], None), Instance::of_rollout("fnsmith-jobs-rollout"));
        assert_eq!(Instance::new(None, &["b".into(), "a".into()], Some("x=y")).name(), "fnsmith-9bb7ab97");
        assert_eq!(Instance::new(None, &["a".into()], None).name(), "fnsmith-c683fc43");
        assert_eq!(Instance::new(None, &[], Some("x=y")).name(), "fnsmith-927281fb");
    }
}
