//! Adds `imagePullSecrets`: the registry Secrets that an OpenFaaS Function names, and, for any
//! kind of Function, those configured for the registries of its images.

use std::collections::BTreeMap;

use fnsmith_container::image::{self, Image};
use fnsmith_openfaas_common::{GROUP, strings};
use fnsmith_runtime as _;
use fnsmith_sdk::{
    Description, Diagnostic, Lookup, LookupRule, Plugin, Result, Review, Step, Value, field, json, merge, names,
    pod_template,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
struct Config {
    /// Secret names by registry host, or by a host and the start of a path.
    registries: BTreeMap<String, Vec<String>>,
}

impl Config {
    /// The Secrets for a container's image, each with the key that names it.
    fn secrets_for(&self, container: &Value) -> Vec<(&String, &String)> {
        let image = Image::split(container["image"].as_str().unwrap_or_default());
        let name = format!("{}/{}/", image.registry, image.repository);
        // `docker.io/nginx` is short for `docker.io/library/nginx`.
        let short = name.replacen("docker.io/library/", "docker.io/", 1);
        let covers = |prefix: &str| [&name, &short].iter().any(|name| name.starts_with(&format!("{prefix}/")));
        let covering = self.registries.iter().filter(|(prefix, _)| covers(prefix));
        covering.flat_map(|(prefix, secrets)| secrets.iter().map(move |secret| (secret, prefix))).collect()
    }
}

struct PullSecrets;

impl Plugin for PullSecrets {
    type Config = Config;

    fn describe() -> Description {
        Description::transform("pull-secrets", env!("CARGO_PKG_VERSION")).wants(LookupRule::new("v1", "Secret"))
    }

    fn prepare(config: &mut Config) -> Result<()> {
        for (key, secrets) in std::mem::take(&mut config.registries) {
            let at = field("registries", &key);
            let Some(prefix) = canonical(&key) else {
                let error = Diagnostic::error(format!("`{key}` is no registry host, with or without a path")).at(at);
                return Err(error.help("write it like `registry.example:5000` or `registry.example/team`"));
            };
            for name in &secrets {
                let invalid = Diagnostic::error(format!("`{name}` cannot be the name of a Secret")).at(&*at);
                names::object_name(name).map_err(|rule| invalid.help(rule))?;
            }
            config.registries.entry(prefix).or_default().extend(secrets);
        }
        Ok(())
    }

    fn review(config: Config) -> Review {
        let mut review = Review::default();
        review.description = config.registries.is_empty().then(|| Self::describe().only_with(&["spec", "secrets"]));
        review
    }

    fn run(config: &Config, step: &mut Step) -> Result<()> {
        let mut named = Vec::new();
        for (_, name) in strings(&step.function["spec"]["secrets"]).filter(|_| step.function.group() == GROUP) {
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
                for (name, prefix) in config.secrets_for(container) {
                    configured.insert(name, prefix);
                    names.push(name);
                }
            }
            for name in names {
                merge(workload.pod_spec(), &json!({"imagePullSecrets": [{"name": name}]}));
            }
        }
        if !config.registries.is_empty() {
            step.ask_to_recheck();
        }
        // A warning only: nodes may have other credentials, and the kubelet retries by itself.
        for (name, prefix) in configured {
            let problem = match step.secret(name)? {
                Lookup::Absent => "does not exist",
                Lookup::Found(secret) if !secret.is_registry() => "holds no registry credentials",
                _ => continue,
            };
            let warning = Diagnostic::warning(format!("the pull Secret `{name}` for `{prefix}` {problem}"));
            let help = format!("make it with `kubectl create secret docker-registry -n {}`", step.function.namespace());
            step.report(warning.help(help).reason("PullSecretUnusable"));
        }
        Ok(())
    }

    /// A later step may have moved an image to a registry that needs a Secret.
    fn recheck(config: &Config, step: &mut Step) -> Result<()> {
        let warnings: Vec<_> = step.resources.iter().flat_map(|resource| lacking_secrets(config, resource)).collect();
        warnings.into_iter().for_each(|warning| step.report(warning));
        Ok(())
    }
}

fn lacking_secrets(config: &Config, resource: &Value) -> Vec<Diagnostic> {
    let Some(pod) = pod_template(resource).map(|template| &template["spec"]) else { return Vec::new() };
    let items = |list: &str| pod[list].as_array().into_iter().flatten();
    let pod_path =
        if resource["kind"] == "CronJob" { "spec.jobTemplate.spec.template.spec" } else { "spec.template.spec" };
    let mut warnings = Vec::new();
    for list in ["initContainers", "containers"] {
        for container in items(list) {
            let mut needed = config.secrets_for(container).into_iter();
            let Some((name, _)) = needed.find(|(name, _)| items("imagePullSecrets").all(|had| had["name"] != **name))
            else {
                continue;
            };
            let image = container["image"].as_str().unwrap_or_default();
            let warning =
                Diagnostic::warning(format!("the pod lacks the pull Secret `{name}` for the image `{image}`"))
                    .about(resource, format!("{pod_path}.{list}[name={}].image", container["name"]))
                    .help("give this plugin a higher `order` than that one");
            warnings.push(warning.reason("PullSecretUnusable"));
        }
    }
    warnings
}

/// A key of `registries` as image names are compared with it.
fn canonical(key: &str) -> Option<String> {
    let Some((host, path)) = key.trim_end_matches('/').split_once('/') else {
        let host = key.trim_end_matches('/');
        return (!host.is_empty() && !host.contains('*')).then(|| image::registry(host));
    };
    let is_valid = image::is_host(host) && !host.contains('*') && path.split('/').all(image::is_path_segment);
    is_valid.then(|| format!("{}/{path}", image::registry(host)))
}

fnsmith_sdk::export!(PullSecrets);

#[cfg(test)]
mod tests {
    use fnsmith_sdk::{json, testing::Test};

    use super::PullSecrets;

    fn with_image(image: &str) -> Test {
        let pod = json!({"containers": [{"name": "c", "image": image}]});
        let registries = json!({"r.example/team": ["team"], "R.example": ["all"], "index.docker.io/nginx/": ["hub"]});
        Test::new(json!({}))
            .resource(json!({"kind": "Deployment", "metadata": {"name": "d"}, "spec": {"template": {"spec": pod}}}))
            .config(json!({"registries": registries}))
    }

    #[test]
    fn a_path_counts_in_whole_segments() {
        for (image, expected) in [
            ("r.example/team/a:1", json!([{"name": "all"}, {"name": "team"}])),
            ("r.example/team:1", json!([{"name": "all"}, {"name": "team"}])),
            ("r.example/teammate/a", json!([{"name": "all"}])),
            ("nginx", json!([{"name": "hub"}])),
            ("other/nginx", json!(null)),
        ] {
            assert_eq!(with_image(image).run::<PullSecrets>().pod_spec()["imagePullSecrets"], expected, "{image}");
        }
        for key in ["team/a", "https://r.example", "r.example/a:1", "*.example", ""] {
            let errors = Test::sample().config(json!({"registries": {key: ["a"]}})).run::<PullSecrets>().errors();
            assert!(errors[0].contains("is no registry host"), "{key}");
        }
    }

    #[test]
    fn an_image_that_has_lost_its_secret_gets_a_warning() {
        assert!(
            with_image("r.example/a").recheck::<PullSecrets>().warnings()[0].contains("lacks the pull Secret `all`")
        );
        assert_eq!(with_image("other.example/a").recheck::<PullSecrets>().warnings(), [""; 0]);
    }

    #[test]
    fn only_the_images_registry_gets_its_secrets() {
        let config = json!({"registries": {"registry.example": ["a", "a"], "registry.example.org": ["b"]}});
        let output = Test::sample().config(config).run::<PullSecrets>();
        assert_eq!(output.pod_spec()["imagePullSecrets"], json!([{"name": "a"}]));
        assert!(output.warnings()[0].contains("`a` for `registry.example` does not exist"));
    }
}
