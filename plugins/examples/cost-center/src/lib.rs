//! Labels every pod with the cost center that pays for its namespace.

use std::collections::BTreeMap;

use fnsmith_sdk::{Description, Diagnostic, Plugin, Result, Step, json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
struct Config {
    /// Cost centers by namespace.
    centers: BTreeMap<String, String>,
}

struct CostCenter;

impl Plugin for CostCenter {
    type Config = Config;

    fn describe() -> Description {
        Description::transform("cost-center", env!("CARGO_PKG_VERSION"))
    }

    fn run(config: &Config, step: &mut Step) -> Result<()> {
        let namespace = step.function.namespace();
        let center = config.centers.get(namespace).ok_or_else(|| {
            let error = Diagnostic::error(format!("no cost center pays for `{namespace}`")).at("metadata.namespace");
            error.help("ask the platform team to add one")
        })?;
        for mut workload in step.workloads() {
            workload.template()["metadata"]["labels"]["example.com/cost-center"] = json!(center);
        }
        Ok(())
    }
}

fnsmith_sdk::export!(CostCenter);
