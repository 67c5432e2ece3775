//! The Function's spec, typed and checked.

use std::collections::BTreeMap;

use fnsmith_openfaas_common::{API_VERSION, DEPRECATED_API_VERSION};
use fnsmith_sdk::{Diagnostic, Result, Step, names};
use serde::Deserialize;

pub(crate) type Strings = BTreeMap<String, String>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Spec {
    pub(crate) name: String,
    pub(crate) image: String,
    pub(crate) handler: String,
    pub(crate) environment: Strings,
    pub(crate) labels: Strings,
    pub(crate) annotations: Strings,
    pub(crate) secrets: Vec<String>,
    pub(crate) limits: Amounts,
    pub(crate) requests: Amounts,
    pub(crate) read_only_root_filesystem: bool,
    /// Only in `v1alpha2`.
    pub(crate) replicas: Option<i32>,
    /// The `constraints` plugin reads these; here their type is checked.
    #[serde(rename = "constraints")]
    _constraints: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Amounts {
    pub(crate) cpu: String,
    pub(crate) memory: String,
}

impl Spec {
    pub(crate) fn read(step: &mut Step) -> Result<Self> {
        let spec: Self = step.function.spec().map_err(|error| error.help("correct or remove the field"))?;
        if step.function["apiVersion"] == DEPRECATED_API_VERSION {
            let warning = Diagnostic::warning(format!("`{DEPRECATED_API_VERSION}` is deprecated")).at("apiVersion");
            step.report(
                warning.help(format!("use `{API_VERSION}`, with the label `com.openfaas.scale.min` for `replicas`")),
            );
        } else if spec.replicas.is_some() {
            let error = Diagnostic::error(format!("`{API_VERSION}` has no `replicas`")).at("spec.replicas");
            step.report(error.help("set the label `com.openfaas.scale.min` in `spec.labels`"));
        }
        if let Err(rule) = names::service_name(&spec.name) {
            let problem = match spec.name.as_str() {
                "" => "the name is empty".to_owned(),
                name => format!("`{name}` cannot be the name of a Service"),
            };
            step.report(Diagnostic::error(problem).at("spec.name").help(rule));
        }
        if spec.image.is_empty() || spec.image.contains(char::is_whitespace) {
            let problem = match spec.image.as_str() {
                "" => "the image is empty".to_owned(),
                image => format!("the image `{image}` holds white space"),
            };
            step.report(
                Diagnostic::error(problem).at("spec.image").help("name one, such as `registry.example/echo:1.0`"),
            );
        }
        Ok(spec)
    }
}
