//! Renders a Kubeless Function, whose CRD takes any field, as the objects in its `spec.children`.

use fnsmith_sdk::{Description, NoConfig, Observed, Plugin, Result, Step, Value, json};

struct Verbatim;

impl Plugin for Verbatim {
    type Config = NoConfig;

    fn describe() -> Description {
        Description::render("verbatim", "1.0.0").for_kind("kubeless.io/v1beta1", "Function")
    }

    fn run(_: &NoConfig, step: &mut Step) -> Result<()> {
        let children = step.function["spec"]["children"].as_array().cloned().unwrap_or_default();
        children.into_iter().for_each(|child| step.add(child));
        Ok(())
    }

    fn status(_: &NoConfig, observed: &Observed) -> Result<Value> {
        Ok(json!({"observedGeneration": observed.generation, "conditions": observed.conditions(0)}))
    }
}

fnsmith_sdk::export!(Verbatim);
