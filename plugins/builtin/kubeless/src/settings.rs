//! The controller's ConfigMap, `kubeless-config`.

use fnsmith_sdk::{Diagnostic, Lookup, Result, Step, Value};

use crate::{Config, runtime, spec, text};

const PROVISION_IMAGE: &str = "kubeless/unzip@sha256:e867f9b366ffb1a25f14baf83438db426ced4f7add56137b7300d32507229b5a";

pub(crate) struct Settings {
    pub(crate) runtimes: Value,
    /// Defaults for every Deployment.
    pub(crate) deployment: Value,
    pub(crate) provision_image: String,
    pub(crate) pull_secrets: Vec<String>,
}

impl Settings {
    pub(crate) fn look_up(Config { namespace, name }: &Config, step: &Step) -> Result<Self> {
        let data = match step.lookup("v1", "ConfigMap", namespace, name)? {
            Lookup::Found(mut config_map) => config_map["data"].take(),
            Lookup::Absent | Lookup::Unknown => Value::Null,
        };
        let get = |key: &str| Some(text(&data[key])).filter(|value| !value.trim().is_empty());
        let invalid = |key: &str, cause: &str| {
            let error = Diagnostic::error(format!("`{key}` in the ConfigMap {namespace}/{name} {cause}"));
            error.help("correct it there").reason("ConfigInvalid")
        };
        let read = |key: &str| {
            let parsed = get(key).map(serde_saphyr::from_str::<Value>).transpose();
            parsed.map_err(|error| {
                invalid(key, &format!("is invalid: {}", error.to_string().lines().next().unwrap_or_default()))
            })
        };
        if get("enable-build-step") == Some("true") {
            return Err(invalid("enable-build-step", "is on, and fnsmith builds no images").help("set it to \"false\""));
        }
        // The stock table is long and is JSON, which reads far faster.
        let runtimes = match get("runtime-images").and_then(|json| serde_json::from_str(json).ok()) {
            Some(runtimes) => runtimes,
            None => read("runtime-images")?.unwrap_or_else(runtime::default_table),
        };
        if !runtimes.is_array() {
            return Err(invalid("runtime-images", "is no list"));
        }
        let mut deployment = read("deployment")?.unwrap_or_default();
        spec::drop_zero_values(&mut deployment);
        if let Some(key) = spec::unknown_deployment_keys(&deployment).next() {
            return Err(invalid("deployment", &format!("has an unknown field `{key}`")));
        }
        spec::check_outline(&deployment, "").map_err(|error| invalid("deployment", &format!("is invalid: {error}")))?;
        Ok(Self {
            runtimes,
            deployment,
            provision_image: get("provision-image").unwrap_or(PROVISION_IMAGE).into(),
            pull_secrets: ["provision-image-secret", "builder-image-secret"]
                .into_iter()
                .filter_map(get)
                .map(String::from)
                .collect(),
        })
    }
}
