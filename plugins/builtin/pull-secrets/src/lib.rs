//! Adds `imagePullSecrets`: the registry Secrets that an OpenFaaS Function names, and, for any
//! kind of Function, those configured for the registries of its images.

use std::collections::BTreeMap;

use fnsmith_openfaas_common::{GROUP, strings};
use fnsmith_sdk::{Description, Diagnostic, Lookup, LookupRule, Plugin, Result, Step, field, json, merge, names};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const DEFAULT_REGISTRY: &str = "docker.io";

#[derive(Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
struct Config {
    /// Secret names by registry host.
    registries: BTreeMap<String, Vec<String>>,
}

struct PullSecrets;

impl Plugin for PullSecrets {
    type Config = Config;

    fn describe() -> Description {
        Description::transform("pull-secrets", env!("CARGO_PKG_VERSION")).wants(LookupRule::new("v1", "Secret"))
    }

    fn prepare(config: &mut Config) -> Result<()> {
        for (host, secrets) in std::mem::take(&mut config.registries) {
            let at = field("registries", &host);
            if host.is_empty() || host.contains(['/', '*']) {
                let error = Diagnostic::error(format!("`{host}` is no registry host")).at(at);
                return Err(error.help("give the host alone, such as `registry.example:5000`"));
            }
            for name in &secrets {
                let invalid = Diagnostic::error(format!("`{name}` cannot be the name of a Secret")).at(&*at);
                names::object_name(name).map_err(|rule| invalid.help(rule))?;
            }
            config.registries.entry(canonical(&host)).or_default().extend(secrets);
        }
        Ok(())
    }

    fn run(config: &Config, step: &mut Step) -> Result<()> {
        let mut named = Vec::new();
        for (_, name) in strings(&step.function, "secrets").filter(|_| step.function.group() == GROUP) {
            if matches!(step.secret(name)?, Lookup::Found(secret) if secret.is_registry()) {
                named.push(name.to_owned());
            }
        }
        if named.is_empty() && config.registries.is_empty() {
            return Ok(());
        }
        let mut configured = BTreeMap::new();
        for mut workload in step.workloads() {
            let mut names: Vec<&String> = named.iter().collect();
            for container in workload.containers() {
                let host = registry(container["image"].as_str().unwrap_or_default());
                for name in config.registries.get(&host).into_iter().flatten() {
                    configured.insert(name, host.clone());
                    names.push(name);
                }
            }
            for name in names {
                merge(workload.pod_spec(), &json!({"imagePullSecrets": [{"name": name}]}));
            }
        }
        // A warning only: nodes may have other credentials, and the kubelet retries by itself.
        for (name, host) in configured {
            let problem = match step.secret(name)? {
                Lookup::Absent => "does not exist",
                Lookup::Found(secret) if !secret.is_registry() => "holds no registry credentials",
                _ => continue,
            };
            let warning = Diagnostic::warning(format!("the pull Secret `{name}` for `{host}` {problem}"));
            let help = format!("make it with `kubectl create secret docker-registry -n {}`", step.function.namespace());
            step.report(warning.help(help).reason("PullSecretUnusable"));
        }
        Ok(())
    }
}

/// As container runtimes read it: the first path segment is a host only if it looks like one.
fn registry(image: &str) -> String {
    match image.split_once('/') {
        Some((host, _)) if host.contains(['.', ':']) || host == "localhost" => canonical(host),
        _ => DEFAULT_REGISTRY.into(),
    }
}

fn canonical(host: &str) -> String {
    match host.to_ascii_lowercase() {
        host if host.strip_prefix("index.").or(host.strip_prefix("registry-1.")) == Some(DEFAULT_REGISTRY) => {
            DEFAULT_REGISTRY.into()
        }
        host => host,
    }
}

fnsmith_sdk::export!(PullSecrets);

#[cfg(test)]
mod tests {
    use fnsmith_sdk::{json, testing::Test};

    use super::{DEFAULT_REGISTRY, PullSecrets, registry};

    #[test]
    fn the_host_is_read_as_runtimes_read_it() {
        assert_eq!(registry("Registry.Example:5000/a/b:1"), "registry.example:5000");
        assert_eq!(registry("localhost/a"), "localhost");
        assert_eq!(registry("team/a:1.0"), DEFAULT_REGISTRY);
        assert_eq!(registry("a:1.0"), DEFAULT_REGISTRY);
    }

    #[test]
    fn only_the_images_registry_gets_its_secrets() {
        let config = json!({"registries": {"registry.example": ["a", "a"], "registry.example.org": ["b"]}});
        let output = Test::sample().config(config).run::<PullSecrets>();
        assert_eq!(output.pod_spec()["imagePullSecrets"], json!([{"name": "a"}]));
        assert!(output.warnings()[0].contains("`a` for `registry.example` does not exist"));
    }
}
