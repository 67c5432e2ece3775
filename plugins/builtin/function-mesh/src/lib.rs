//! Renders the kinds of Function Mesh. A Function, a Source or a Sink becomes a StatefulSet with a headless Service,
//! and a FunctionMesh becomes those three.

mod autoscaler;
mod backend;
mod component;
mod config;
mod connection;
mod connector;
mod crypto;
mod details;
mod download;
mod faults;
mod golang;
mod ignored;
mod log_sidecar;
mod logging;
mod mesh;
mod mounts;
mod pod;
mod probes;
mod scale;
mod spec;
mod start;
mod status;
mod topics;
mod validate;
mod variables;
mod window;
mod workload;

use std::collections::BTreeMap;

use fnsmith_runtime as _;
use fnsmith_sdk::{Description, Observed, Plugin, Result, Review, Step, Value, json};

use crate::{component::Component, config::Config};

type Strings = BTreeMap<String, String>;

const API_VERSION: &str = "compute.functionmesh.io/v1alpha1";
const MANAGED_ANNOTATION: &str = "compute.functionmesh.io/managed";
const GRPC_PORT: u16 = 9093;
const METRICS_PORT: u16 = 9094;
const PORTS: [(&str, u16); 2] = [("tcp-grpc", GRPC_PORT), ("http-metrics", METRICS_PORT)];

fn or<'a>(given: &'a str, default: &'a str) -> &'a str {
    if given.is_empty() { default } else { given }
}

fn is_empty(value: &Value) -> bool {
    [Value::Null, json!(""), json!([]), json!({})].contains(value)
}

fn without_empty(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !is_empty(value));
    }
    object
}

fn description(config: &Config) -> Description {
    let mut description = Description::render("function-mesh", env!("CARGO_PKG_VERSION"))
        .clears_finalizer("cleanup.subscription.finalizer")
        .with_condition_keys("condition", "action")
        .with_predecessor("streamnative/function-mesh", None);
    for kind in Component::ALL.map(Component::kind).into_iter().chain([mesh::KIND]) {
        description = description.for_kind(API_VERSION, kind);
    }
    description.lookups = backend::lookups(config);
    description
}

struct FunctionMesh;

impl Plugin for FunctionMesh {
    type Config = Config;

    fn describe() -> Description {
        description(&Config::default())
    }

    fn review(config: Config) -> Review {
        let mut review = Review::default();
        review.lookups = backend::lookups(&config);
        review.description = Some(description(&config));
        review
    }

    fn run(config: &Config, step: &mut Step) -> Result<()> {
        if step.function["metadata"]["annotations"][MANAGED_ANNOTATION] == "false" {
            step.suspend(format!("{MANAGED_ANNOTATION} is \"false\", so nothing is applied or repaired"));
        }
        if step.function["kind"] == mesh::KIND { mesh::render(step) } else { workload::render(config, step) }
    }

    fn status(_: &Config, observed: &Observed) -> Result<Value> {
        Ok(if observed.function["kind"] == mesh::KIND { status::of_mesh(observed) } else { status::of(observed) })
    }
}

fnsmith_sdk::export!(FunctionMesh);

#[cfg(test)]
mod tests;
