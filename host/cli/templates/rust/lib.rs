//! `cargo doc --open -p fnsmith-sdk` shows what else a plugin can do.

use fnsmith_sdk::{Description, Plugin, Result, Step, json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The `config` of plugin.yaml.
#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
struct Config {
    /// The value of the pods' `team` label.
    team: String,
}

struct TeamLabel;

impl Plugin for TeamLabel {
    type Config = Config;

    fn describe() -> Description {
        Description::transform(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"))
    }

    fn run(config: &Config, step: &mut Step) -> Result<()> {
        // In here, `_step` reads the Function, looks up, warns and adds resources.
        step.for_each_workload(|mut workload, _step| {
            workload.template()["metadata"]["labels"]["team"] = json!(config.team);
            Ok(())
        })
    }
}

fnsmith_sdk::export!(TeamLabel);

#[cfg(test)]
mod tests {
    use fnsmith_sdk::{json, testing::Test};

    #[test]
    fn pods_get_the_label() {
        let output = Test::sample().config(json!({"team": "blue"})).run::<super::TeamLabel>();
        assert_eq!(output.resources[0]["spec"]["template"]["metadata"]["labels"]["team"], "blue");
    }
}
