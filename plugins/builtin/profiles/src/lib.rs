//! Applies the Profiles that `com.openfaas.profile` lists, in order.

mod profile;

use fnsmith_openfaas_common::{API_VERSION, annotation_field, annotations, for_functions};
use fnsmith_runtime as _;
use fnsmith_sdk::{Description, Diagnostic, Lookup, LookupRule, Plugin, Result, Step, names};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::profile::Combined;

const ANNOTATION: &str = "com.openfaas.profile";

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
struct Config {
    /// Where the Profiles are.
    namespace: String,
}

impl Default for Config {
    fn default() -> Self {
        Self { namespace: "openfaas".into() }
    }
}

struct Profiles;

impl Plugin for Profiles {
    type Config = Config;

    fn describe() -> Description {
        for_functions(Description::transform("profiles", env!("CARGO_PKG_VERSION")))
            .wants(LookupRule::new(API_VERSION, "Profile").in_namespace("*"))
            .only_with(&["spec", "annotations", ANNOTATION])
    }

    fn prepare(config: &mut Config) -> Result<()> {
        let invalid = Diagnostic::error(format!("`{}` cannot be the name of a namespace", config.namespace));
        names::dns_label(&config.namespace).map_err(|rule| invalid.at("namespace").help(rule))
    }

    fn run(Config { namespace }: &Config, step: &mut Step) -> Result<()> {
        let Some(listed) = annotations(&step.function)[ANNOTATION].as_str().map(str::to_owned) else {
            return Ok(());
        };
        let mut combined = Combined::default();
        for name in listed.split(',').map(str::trim).filter(|name| !name.is_empty()) {
            let missing = |place: &str, help: &str| {
                let error =
                    Diagnostic::error(format!("there is no Profile `{name}` in the namespace `{namespace}`{place}"));
                Err(error.help(help).reason("ProfileMissing"))
            };
            let added = match step.lookup(API_VERSION, "Profile", namespace, name)? {
                Lookup::Found(profile) => combined.add(name, &profile["spec"]),
                Lookup::Absent => missing("", "create it, or take it off the list"),
                Lookup::Unknown => missing(" among the inputs", "pass its file too, or take it off the list"),
            };
            for finding in added.unwrap_or_else(|error| vec![error]) {
                step.report(finding.at(annotation_field(ANNOTATION)));
            }
        }
        step.workloads()
            .try_for_each(|workload| combined.apply(workload))
            .map_err(|error| error.at(annotation_field(ANNOTATION)))
    }
}

fnsmith_sdk::export!(Profiles);

#[cfg(test)]
mod tests;
