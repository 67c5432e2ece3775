//! The conformance plugin, which does the same in every language. `job` picks the work.

use fnsmith_sdk::{
    Description, Diagnostic, Lookup, LookupRule, Observed, Plugin, Result, Review, Step, Value, json, list,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
struct Config {
    job: String,
    #[serde(default)]
    team: String,
}

struct Conformance;

impl Plugin for Conformance {
    type Config = Config;

    fn describe() -> Description {
        Description::transform("conformance", "1.0.0").wants(LookupRule::new("v1", "ConfigMap"))
    }

    fn prepare(config: &mut Config) -> Result<()> {
        match &*config.team {
            "nobody" => return Err(Diagnostic::error("`nobody` is no team").at("team").help("name a team")),
            "" => config.team = "platform".into(),
            _ => {}
        }
        Ok(())
    }

    fn review(config: Config) -> Review {
        let mut review = Review::default();
        review.description = match &*config.job {
            "render" => Some(Description::render("conformance", "1.0.0").for_kind("example.com/v1", "WebApp")),
            "policy" => Some(Description::policy("conformance", "1.0.0")),
            _ => None,
        };
        review
    }

    fn run(config: &Config, step: &mut Step) -> Result<()> {
        match &*config.job {
            "label" => label(step, &config.team)?,
            "lookup" => annotate_with_answer(step)?,
            "warn" => step.report(Diagnostic::warning("the image has no digest").at("spec.image").help("pin it")),
            "deny" => deny(step, "InvalidFunction"),
            "policy" => deny(step, "PolicyDenied"),
            "add" => add_budgets(step)?,
            "remove" => step.resources.retain(|resource| resource.kind() != "Service"),
            "render" => render(step),
            "crash" => panic!("boom"), // the crash
            _ => {}
        }
        Ok(())
    }

    fn status(_: &Config, observed: &Observed) -> Result<Value> {
        let mut status = observed.usual_status();
        status["url"] = json!(format!("http://{}.{}", observed.function.name(), observed.function.namespace()));
        Ok(status)
    }
}

fn label(step: &mut Step, team: &str) -> Result<()> {
    step.for_each_workload(|mut workload, step| {
        workload.template()["metadata"]["labels"]["team"] = json!(team);
        list(&mut workload.container()["env"]).push(json!({"name": "FUNCTION", "value": step.function.name()}));
        workload.containers().for_each(|container| container["imagePullPolicy"] = json!("Never"));
        Ok(())
    })
}

fn annotate_with_answer(step: &mut Step) -> Result<()> {
    let answer = match step.lookup("v1", "ConfigMap", step.function.namespace(), "defaults")? {
        Lookup::Found(defaults) => defaults["data"]["answer"].clone(),
        Lookup::Absent => json!("absent"),
        Lookup::Unknown => json!("unknown"),
    };
    for mut workload in step.workloads() {
        workload.template()["metadata"]["annotations"]["answer"] = answer.clone();
    }
    Ok(())
}

fn deny(step: &mut Step, reason: &str) {
    step.report(Diagnostic::error("the tag can change").at("spec.image").help("pin it").reason(reason));
    step.report(Diagnostic::error("it has no owner").reason(reason));
}

fn add_budgets(step: &mut Step) -> Result<()> {
    step.for_each_workload(|mut workload, step| {
        step.add(json!({
            "apiVersion": "policy/v1",
            "kind": "PodDisruptionBudget",
            "metadata": {"name": step.function.name()},
            "spec": {"maxUnavailable": 1, "selector": workload.resource()["spec"]["selector"]},
        }));
        Ok(())
    })
}

fn render(step: &mut Step) {
    let metadata = json!({"name": step.function.name()});
    let labels = json!({"app": step.function.name()});
    let containers = json!([{"name": "app", "image": step.function["spec"]["image"]}]);
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": containers}});
    let spec = json!({"replicas": 1, "selector": {"matchLabels": labels}, "template": template});
    step.add(json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}));
    let spec = json!({"selector": labels, "ports": [{"port": 80}]});
    step.add(json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec}));
}

fnsmith_sdk::export!(Conformance);
