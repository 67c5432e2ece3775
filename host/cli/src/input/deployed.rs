//! The operators' Deployments, and their flags.

use fnsmith_cluster::OWN_LABEL;
use fnsmith_object::{Object, items, text};
use fnsmith_plan::{DriftMode, Instance, PluginRules, Published, editors};
use serde_json::Value;

use super::remote::Remote;

/// Selects the operator's own Deployment and Lease.
pub(crate) fn own_selector() -> String {
    format!("{}={}", OWN_LABEL.0, OWN_LABEL.1)
}

/// An operator, as its Deployment shows it.
pub(crate) struct Deployed {
    pub(crate) account: String,
    pub(crate) instance: Instance,
    /// Without its limits and keys.
    pub(crate) settings: Published,
}

impl Deployed {
    pub(crate) fn all(remote: &Remote, namespace: &str) -> anyhow::Result<Vec<Self>> {
        let deployments = remote.list("apps/v1", "Deployment", namespace, Some(&own_selector()))?;
        Ok(deployments.iter().map(Self::from_deployment).collect())
    }

    fn from_deployment(deployment: &Value) -> Self {
        let pod = deployment.spec()["template"].spec();
        let flags = Flags(items(&pod["containers"][0]["args"]).iter().map(text).collect());
        let settings = Published {
            watch_namespaces: flags.list("--watch-namespace"),
            selector: flags.values("--selector").pop().or(flags.values("-l").pop()).map(Into::into),
            kinds: flags.list("--kind"),
            editors: editors(&flags.list("--editor")),
            drift: flags.list("--drift").pop().unwrap_or(DriftMode::Repair),
            adopt: flags.list("--adopt").pop().unwrap_or_default(),
            staging: !flags.0.contains(&"--no-staging"),
            secret_access: !flags.0.contains(&"--no-secret-access"),
            owner_overrides: !flags.0.contains(&"--no-owner-overrides"),
            plugins: PluginRules { allowed_kinds: flags.list("--allow-kind"), ..PluginRules::default() },
        };
        let shard = flags.values("--shard").pop();
        Self {
            account: pod["serviceAccountName"].as_str().unwrap_or("default").into(),
            instance: Instance::new(shard, &settings.watch_namespaces, settings.selector.as_deref()),
            settings,
        }
    }
}

struct Flags<'a>(Vec<&'a str>);

impl<'a> Flags<'a> {
    /// Each `FLAG=VALUE` and `FLAG VALUE`.
    fn values(&self, flag: &str) -> Vec<&'a str> {
        let value = |(index, word): (usize, &&'a str)| match word.strip_prefix(flag)? {
            "" => self.0.get(index + 1).copied(),
            rest => rest.strip_prefix('='),
        };
        self.0.iter().enumerate().filter_map(value).collect()
    }

    fn list<T: std::str::FromStr>(&self, flag: &str) -> Vec<T> {
        let words = self.values(flag).into_iter().flat_map(|value| value.split(','));
        words.filter_map(|word| word.parse().ok()).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_operator_that_publishes_nothing_is_known_by_its_flags() {
        let args = "operator --shard=jobs --watch-namespace a,b --selector=x=y,z=w --allow-kind=ServiceAccount \
            --allow-kind batch/Job --drift=report --editor helm --no-staging";
        let container = json!({"args": args.split_whitespace().collect::<Vec<_>>()});
        let deployed = Deployed::from_deployment(&json!({"spec": {"template": {"spec": {"containers": [container]}}}}));
        let Published { watch_namespaces, selector, editors, drift, staging, plugins, .. } = deployed.settings;
        assert_eq!(deployed.instance.name(), "fnsmith-jobs");
        assert_eq!((watch_namespaces, selector), (vec!["a".into(), "b".into()], Some("x=y,z=w".into())));
        assert_eq!((editors.last().unwrap().as_str(), drift, staging), ("helm", DriftMode::Report, false));
        assert_eq!(json!(plugins.allowed_kinds), json!(["ServiceAccount", "batch/Job"]));
    }
}
