//! Renders OpenFaaS Functions, and gives them no status.

use fnsmith_sdk::{Description, NoConfig, Plugin, Result, Step, json};

struct Silent;

impl Plugin for Silent {
    type Config = NoConfig;

    fn describe() -> Description {
        Description::render("silent", "1.0.0").for_kind("openfaas.com/v1", "Function")
    }

    fn run(_: &NoConfig, step: &mut Step) -> Result<()> {
        step.add(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": step.function.name()}}));
        Ok(())
    }
}

fnsmith_sdk::export!(Silent);
