//! Runs a plugin natively, for `cargo test`. `fnsmith plugin test` runs it in the real pipeline.

use serde_json::{Value, json};

use crate::{
    Audit, Diagnostic, Function, Lookup, Plugin, Reader, Resource, Severity, Step, parse, plugin::prepare,
    step::Context,
};

/// The input of one step.
#[derive(Clone, Debug)]
pub struct Test {
    function: Value,
    config: Value,
    resources: Vec<Value>,
    objects: Vec<Value>,
    now: Option<String>,
}

impl Test {
    /// This Function, with no resources yet.
    pub fn new(function: Value) -> Self {
        Self { function, config: json!({}), resources: Vec::new(), objects: Vec::new(), now: None }
    }

    /// The OpenFaaS Function `openfaas-fn/echo`, and a small Deployment and a Service for it.
    pub fn sample() -> Self {
        let image = "registry.example/echo:1.0";
        let function = json!({
            "apiVersion": "openfaas.com/v1",
            "kind": "Function",
            "metadata": {"name": "echo", "namespace": "openfaas-fn"},
            "spec": {"name": "echo", "image": image},
        });
        let labels = json!({"faas_function": "echo"});
        let deployment = json!({
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": "echo", "labels": labels},
            "spec": {
                "selector": {"matchLabels": labels},
                "template": {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "echo", "image": image}]}},
            },
        });
        let service = json!({
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": {"name": "echo", "labels": labels},
            "spec": {"selector": labels, "ports": [{"name": "http", "port": 8080}]},
        });
        Self::new(function).resource(deployment).resource(service)
    }

    /// [Merges](crate::merge) `patch` into the Function.
    #[must_use]
    pub fn function(mut self, patch: Value) -> Self {
        crate::merge(&mut self.function, &patch);
        self
    }

    /// Sets the plugin's config.
    #[must_use]
    pub fn config(mut self, config: Value) -> Self {
        self.config = config;
        self
    }

    /// Adds a resource, as if an earlier step had made it.
    #[must_use]
    pub fn resource(mut self, resource: Value) -> Self {
        self.resources.push(resource);
        self
    }

    /// Adds an object that lookups find. Any other is absent.
    #[must_use]
    pub fn object(mut self, object: Value) -> Self {
        self.objects.push(object);
        self
    }

    /// Sets what [`Step::now`] gives.
    #[must_use]
    pub fn now(mut self, time: &str) -> Self {
        self.now = Some(time.into());
        self
    }

    /// Prepares the config and runs the step.
    pub fn run<P: Plugin>(self) -> Output {
        self.call::<P>(false)
    }

    /// Prepares the config and has the step [recheck](Plugin::recheck) the resources.
    pub fn recheck<P: Plugin>(self) -> Output {
        self.call::<P>(true)
    }

    fn call<P: Plugin>(self, is_recheck: bool) -> Output {
        let Self { function, config, resources, objects, now } = self;
        let prepared = match prepare::<P>(&config) {
            Ok(prepared) => prepared,
            Err(error) => {
                return Output { resources, diagnostics: vec![error], audits: Vec::new(), expires: Vec::new() };
            }
        };
        let for_config = parse(&config, "").ok().and_then(|config| P::review(config).description);
        if for_config.unwrap_or_else(P::describe).has_nothing_to_do(&function) {
            return Output { resources, diagnostics: Vec::new(), audits: Vec::new(), expires: Vec::new() };
        }
        let host = move |wanted: [&str; 4]| {
            let found = objects.iter().find(|object| {
                let metadata = &object["metadata"];
                let identity = [&object["apiVersion"], &object["kind"], &metadata["namespace"], &metadata["name"]];
                identity.map(|part| part.as_str().unwrap_or_default()) == wanted
            });
            Ok(found.cloned().map_or(Lookup::Absent, Lookup::Found))
        };
        let received = (0..).zip(resources).map(|(index, resource): (u32, Value)| {
            Resource::received(index, resource["kind"].as_str().unwrap_or_default().into(), resource.to_string())
        });
        let (context, function) = (Context { is_recheck, now }, Function::received(function.to_string()));
        let (resources, report) = Step::run::<P>(context, &prepared, function, received.collect(), Reader::new(host));
        Output {
            resources: resources.iter().map(|r| Value::clone(r)).collect(),
            diagnostics: report.diagnostics,
            audits: report.audits,
            expires: report.expires,
        }
    }
}

/// What a step made and said.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// The resources after the step.
    pub resources: Vec<Value>,
    /// Its warnings and errors.
    pub diagnostics: Vec<Diagnostic>,
    /// What it has [audited](Step::audit).
    pub audits: Vec<Audit>,
    /// When it wants to be [rendered again](Step::render_again_at).
    pub expires: Vec<String>,
}

impl Output {
    /// The errors, as text.
    pub fn errors(&self) -> Vec<String> {
        self.messages(Severity::Error)
    }

    /// The warnings, as text.
    pub fn warnings(&self) -> Vec<String> {
        self.messages(Severity::Warning)
    }

    fn messages(&self, severity: Severity) -> Vec<String> {
        self.diagnostics.iter().filter(|d| d.severity == severity).map(ToString::to_string).collect()
    }

    /// The first workload's pod spec.
    ///
    /// # Panics
    /// If the step failed, or left no workload.
    pub fn pod_spec(&self) -> Value {
        self.of_workload(|workload| workload.pod_spec().take())
    }

    /// The function's container.
    ///
    /// # Panics
    /// If the step failed, or left no workload.
    pub fn container(&self) -> Value {
        self.of_workload(|workload| workload.container().take())
    }

    fn of_workload(&self, part: fn(&mut crate::Workload<'_>) -> Value) -> Value {
        assert!(self.errors().is_empty(), "the step failed: {:?}", self.errors());
        let mut resources = self.resources.iter().cloned().map(Resource::from);
        let found = resources.find_map(|mut resource| resource.as_workload().as_mut().map(part));
        found.expect("no resource has a pod template")
    }
}
