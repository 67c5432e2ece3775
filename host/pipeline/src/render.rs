//! One Function's way through its steps.

use std::sync::Arc;

use fnsmith_sandbox::{Document, Outcome, Slot};
use fnsmith_sdk::{Diagnostic, Report, Role};
use parking_lot::Mutex;
use serde_json::Value;

use crate::{
    Finding, Pipeline, Resolver,
    checks::{self, Name},
    identity::{GroupKind, ObjectRef, text},
    lookup::{self, Record},
    output,
    path::Path,
    pipeline::Chosen,
};

const MAX_RESOURCES: usize = 100;
const MAX_DIAGNOSTICS: usize = 100;
/// The reasons that blame a plugin, and not the Function.
const FAULTS: [&str; 4] = ["PluginFailed", "PolicyFailed", "OutputRefused", "LookupDenied"];

/// The resources as one step left them.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub plugin: String,
    resources: Vec<(Name, Arc<str>)>,
}

impl Snapshot {
    fn json(&self, name: &Name) -> Option<&str> {
        self.resources.iter().find(|(other, _)| other == name).map(|(_, json)| &**json)
    }

    /// What `resource` was at this point; null if it was not there.
    pub fn version_of(&self, resource: &Value) -> Value {
        let name = Name { kind: GroupKind::of(resource), name: text(&resource["metadata"]["name"]).into() };
        self.json(&name).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }
}

#[derive(Debug, Default)]
pub struct Rendered {
    /// None, after any error.
    pub resources: Vec<Value>,
    pub findings: Vec<Finding>,
    /// What each plugin printed.
    pub logs: Vec<(String, String)>,
    /// Misses too.
    pub lookups: Vec<ObjectRef>,
    /// One for each step that changed something.
    pub trace: Vec<Snapshot>,
    /// Why a plugin wants the children left alone.
    pub suspend: Option<String>,
    /// It is refused only because a policy that works says no.
    pub is_denied: bool,
    /// Another try could succeed with no change to the input.
    pub transient: bool,
}

impl Rendered {
    pub fn is_refused(&self) -> bool {
        self.findings.iter().any(Finding::is_error)
    }

    /// The plugin that last changed `path` of `resource`; for a field that none set, the one that made the resource.
    pub fn author(&self, resource: &Value, path: &Path) -> Option<&str> {
        let mut author = None;
        let mut earlier = Value::Null;
        for snapshot in &self.trace {
            let version = snapshot.version_of(resource);
            if earlier.is_null() || !path.0.is_empty() && path.get(&version) != path.get(&earlier) {
                author = Some(snapshot.plugin.as_str());
            }
            earlier = version;
        }
        author
    }
}

impl Pipeline {
    /// Renders a Function that has a namespace and went through [`for_plugins`](crate::for_plugins).
    pub fn render(&self, function: &Value, resolver: &Arc<dyn Resolver>) -> Rendered {
        let (steps, findings) = self.choose(function);
        let mut run = Run {
            pipeline: self,
            function: function.to_string(),
            namespace: text(&function["metadata"]["namespace"]),
            resolver,
            record: Arc::default(),
            documents: Vec::new(),
            rendered: Rendered { findings, ..Rendered::default() },
        };
        let (makers, policies) =
            steps.split_at(steps.partition_point(|(_, loaded)| loaded.description.role != Role::Policy));
        for step in makers {
            if !run.rendered.is_refused() {
                run.step(*step);
            }
        }
        if !run.rendered.is_refused() {
            // Policies do not depend on each other, so all of them have their say.
            policies.iter().for_each(|step| run.step(*step));
            run.finish();
            let mut errors = run.rendered.findings.iter().filter(|finding| finding.is_error());
            let is_fault =
                |error: &Finding| error.diagnostic.reason.as_deref().is_some_and(|reason| FAULTS.contains(&reason));
            run.rendered.is_denied = run.rendered.is_refused() && !errors.any(is_fault);
        }
        if run.rendered.is_refused() {
            run.rendered.resources.clear();
        }
        run.rendered.lookups = std::mem::take(&mut run.record.lock().asked);
        run.rendered
    }
}

struct Run<'a> {
    pipeline: &'a Pipeline,
    function: String,
    namespace: &'a str,
    resolver: &'a Arc<dyn Resolver>,
    record: Arc<Mutex<Record>>,
    /// The last snapshot, in the form that the sandbox takes.
    documents: Vec<Document>,
    rendered: Rendered,
}

impl Run<'_> {
    fn step(&mut self, (entry, loaded): Chosen<'_>) {
        let lookups =
            lookup::granted(loaded.grants.clone(), self.namespace.into(), self.resolver.clone(), self.record.clone());
        let called = self
            .pipeline
            .timed(entry, || loaded.module.run(&loaded.prepared, &self.function, &self.documents, lookups));
        if !called.log.is_empty() {
            self.rendered.logs.push((entry.name.clone(), called.log));
        }
        let ungranted = self.record.lock().ungranted.take();
        let diagnostics = match (called.result, ungranted) {
            (_, Some(why)) => vec![Diagnostic::error(why).reason("LookupDenied")],
            (Ok(outcome), None) => self.accept((entry, loaded), outcome),
            (Err(error), None) => {
                self.rendered.transient |= error.is_transient();
                vec![Diagnostic::error(format!("the plugin {error}")).reason("PluginFailed")]
            }
        };
        let findings =
            diagnostics.into_iter().map(|diagnostic| Finding { plugin: Some(entry.name.clone()), diagnostic });
        self.rendered.findings.extend(findings);
    }

    fn accept(&mut self, step: Chosen<'_>, outcome: Outcome) -> Vec<Diagnostic> {
        let Report { mut diagnostics, suspend, .. } = match serde_json::from_str(&outcome.report) {
            Ok(report) => report,
            Err(error) => {
                return vec![
                    Diagnostic::error(format!("the plugin's report is invalid: {error}")).reason("OutputRefused"),
                ];
            }
        };
        self.rendered.suspend = self.rendered.suspend.take().or(suspend);
        if diagnostics.len() > MAX_DIAGNOSTICS {
            diagnostics.sort_by_key(|diagnostic| diagnostic.severity != fnsmith_sdk::Severity::Error);
            diagnostics.truncate(MAX_DIAGNOSTICS);
        }
        if diagnostics.iter().all(|diagnostic| diagnostic.severity != fnsmith_sdk::Severity::Error) {
            diagnostics
                .extend(self.take_resources(step, outcome.resources).err().map(|error| error.reason("OutputRefused")));
        }
        diagnostics
    }

    fn take_resources(&mut self, (entry, loaded): Chosen<'_>, slots: Vec<Slot>) -> Result<(), Diagnostic> {
        if slots.is_empty() {
            return Err(
                Diagnostic::error("the plugin left no resources").help("to remove a workload, delete its Function")
            );
        }
        if slots.len() > MAX_RESOURCES {
            return Err(Diagnostic::error(format!("the plugin ran past the limit of {MAX_RESOURCES} resources")));
        }
        let none = Snapshot::default();
        let before = self.rendered.trace.last().unwrap_or(&none);
        let mut after = Snapshot { plugin: entry.name.clone(), resources: Vec::new() };
        for slot in slots {
            let (name, json) = match slot {
                Slot::Written(json) => {
                    (checks::admit(&json, self.namespace, &self.pipeline.host.allowed)?, json.into())
                }
                Slot::Unchanged(index) => before.resources.get(index as usize).cloned().ok_or_else(|| {
                    Diagnostic::error(format!("the plugin's output is invalid: there is no input resource {index}"))
                })?,
            };
            if after.json(&name).is_some() {
                return Err(Diagnostic::error(format!("there is a duplicate {name}"))
                    .help("change the one that is there, or use another name"));
            }
            after.resources.push((name, json));
        }
        if after.resources == before.resources {
            return Ok(());
        }
        let is_policy = loaded.description.role == Role::Policy;
        if let Some(writes) = if is_policy { Some(&[][..]) } else { entry.settings.writes.as_deref() } {
            for (name, _) in before.resources.iter().chain(&after.resources) {
                checks::within_writes(writes, name, before.json(name), after.json(name)).map_err(|error| {
                    match is_policy {
                        true => Diagnostic::error(format!("a policy changed {name}"))
                            .help("describe the plugin as a transform"),
                        false => error,
                    }
                })?;
            }
        }
        self.documents = after
            .resources
            .iter()
            .map(|(name, json)| Document { kind: name.kind.kind.clone(), json: json.to_string() })
            .collect();
        self.rendered.trace.push(after);
        Ok(())
    }

    fn finish(&mut self) {
        let Some(last) = self.rendered.trace.last().cloned() else { return };
        for (name, json) in last.resources {
            let (resource, faults) = match serde_json::from_str(&json) {
                Ok(mut resource) => {
                    let faults = output::finish(&mut resource, self.namespace);
                    (resource, faults)
                }
                Err(error) => {
                    (Value::Null, vec![(Path::default(), Diagnostic::error(format!("is invalid JSON: {error}")))])
                }
            };
            for (path, mut error) in faults.into_iter().take(MAX_DIAGNOSTICS) {
                error.message = format!("{name}, {}", error.message);
                let plugin = self.rendered.author(&resource, &path).map(str::to_owned);
                self.rendered.findings.push(Finding { plugin, diagnostic: error.reason("OutputRefused") });
            }
            self.rendered.resources.push(resource);
        }
    }
}
