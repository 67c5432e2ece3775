//! The old operator's settings.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Strings;

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Config {
    /// For Functions that name no image.
    pub(crate) runner_images: RunnerImages,
    pub(crate) runner_image_pull_secrets: Vec<Named>,
    pub(crate) image_pull_policy: String,
    /// For pods.
    pub(crate) resource_labels: Strings,
    pub(crate) resource_annotations: Strings,
    /// Download in an init container.
    pub(crate) enable_init_containers: bool,
    pub(crate) add_default_affinity: bool,
    /// The name of the BackendConfig for all namespaces. Empty for none.
    pub(crate) global_backend_config: String,
    pub(crate) global_backend_config_namespace: String,
    /// The name of the BackendConfig in each Function's own namespace. Empty for none.
    pub(crate) namespaced_backend_config: String,
}

#[derive(Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct RunnerImages {
    pub(crate) java: String,
    pub(crate) python: String,
    pub(crate) go: String,
    /// By language.
    pub(crate) generic_runtime: Strings,
}

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Named {
    name: String,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            runner_images: RunnerImages::default(),
            runner_image_pull_secrets: Vec::new(),
            image_pull_policy: "IfNotPresent".into(),
            resource_labels: Strings::new(),
            resource_annotations: Strings::new(),
            enable_init_containers: false,
            add_default_affinity: true,
            global_backend_config: "global-backend-config".into(),
            global_backend_config_namespace: "default".into(),
            namespaced_backend_config: "backend-config".into(),
        }
    }
}
