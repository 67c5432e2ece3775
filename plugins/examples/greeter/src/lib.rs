//! Renders the `Greeter` of `crd.yaml`: a new kind needs a plugin, and no change to fnsmith.

use fnsmith_sdk::{Description, NoConfig, Observed, Plugin, Result, Step, Value, json};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Spec {
    greeting: String,
}

struct Greeter;

impl Plugin for Greeter {
    type Config = NoConfig;

    fn describe() -> Description {
        Description::render("greeter", env!("CARGO_PKG_VERSION")).for_kind("example.com/v1", "Greeter")
    }

    fn run(_: &NoConfig, step: &mut Step) -> Result<()> {
        let Spec { greeting } = step.function.spec()?;
        let name = step.function.name();
        let labels = json!({"example.com/greeter": name});
        let container = json!({"name": "greeter", "image": "registry.example/greeter:1.0", "args": [greeting]});
        step.add(json!({
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": name},
            "spec": {
                "replicas": 1,
                "selector": {"matchLabels": labels},
                "template": {"metadata": {"labels": labels}, "spec": {"containers": [container]}},
            },
        }));
        Ok(())
    }

    fn status(_: &NoConfig, observed: &Observed) -> Result<Value> {
        Ok(observed.usual_status())
    }
}

fnsmith_sdk::export!(Greeter);
