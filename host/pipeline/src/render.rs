//! One Function's way through its steps.

use std::{cell::RefCell, sync::Arc};

use fnsmith_object::{GroupKind, LocalHash, Object, Reason, Treatment, path::Path, to_json};
use fnsmith_sandbox::{Called, Document, Outcome, Slot};
use fnsmith_sdk::{Diagnostic, Report, Role, Severity};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;

use crate::{
    allowed::AllowedKinds,
    blame,
    calls::{Calls, Moment},
    checks::{self, Name},
    finding::{Audit, Finding, because},
    host::Host,
    lookup::{self, Record, Resolver},
    output, program,
    rendered::{PluginLog, Rendered, Snapshot},
    reserved, scaling,
    step::Step,
};

const MAX_RESOURCES: usize = 100;
const MAX_DIAGNOSTICS: usize = 100;

/// What all Functions of one render share.
#[derive(Clone, Copy)]
pub(crate) struct Surroundings<'a> {
    pub(crate) host: &'a Host,
    pub(crate) allowed: &'a AllowedKinds,
    pub(crate) resolver: &'a Arc<dyn Resolver>,
    pub(crate) calls: Option<&'a RefCell<Calls>>,
}

/// A Function, and what was chosen for it.
pub(crate) struct Job<'a> {
    pub(crate) function: &'a Value,
    /// In order of their roles.
    pub(crate) steps: Vec<Step<'a>>,
    /// What their choice asked and found. An error there stops it before the first step.
    pub(crate) start: Rendered,
}

/// Renders each Function as it would alone. They take each step in turn, since a call is a third faster while its
/// module's code is still in the processor's cache.
pub(crate) fn run<'a>(surroundings: Surroundings<'a>, jobs: impl IntoIterator<Item = Job<'a>>) -> Vec<Rendered> {
    let mut runs: Vec<_> = jobs.into_iter().map(|job| Run::new(surroundings, job)).collect();
    for position in 0..runs.iter().map(|run| run.makers.len()).max().unwrap_or(0) {
        for run in runs.iter_mut().filter(|run| !run.rendered.is_refused()) {
            if let Some(&step) = run.makers.get(position) {
                run.step(step, Context::Plain);
            }
        }
    }
    let mut made: Vec<_> = runs.iter_mut().filter(|run| !run.rendered.is_refused()).collect();
    made.iter_mut().for_each(|run| run.recheck());
    // Policies do not depend on each other, so all of them have their say.
    for position in 0..made.iter().map(|run| run.policies.len()).max().unwrap_or(0) {
        for run in &mut made {
            if let Some(&step) = run.policies.get(position) {
                run.step(step, Context::At((surroundings.host.clock)()));
            }
        }
    }
    for run in made {
        run.finish();
        run.rendered.is_denied = run.rendered.is_refused() && run.rendered.findings.iter().all(is_warning_or_denial);
    }
    runs.into_iter().map(Run::into_rendered).collect()
}

/// A policy that fails gives an error too, with any reason. So only one that says `PolicyDenied` has denied.
fn is_warning_or_denial(finding: &Finding) -> bool {
    !finding.is_error() || finding.reason() == Reason::PolicyDenied
}

/// The error for a lookup with no grant. Of the plugin's own account of it, only the place counts.
fn no_grant(why: String, step: Step<'_>, outcome: Option<Outcome>) -> Diagnostic {
    let report: Report = outcome.and_then(|outcome| serde_json::from_str(&outcome.report).ok()).unwrap_or_default();
    let mut error = because(Reason::LookupDenied, Diagnostic::error(why));
    if let Some(own) = report.diagnostics.iter().find(|own| own.reason == error.reason) {
        (error.line, error.column) = (own.line, own.column);
        if own.message.ends_with(&error.message) {
            error.message.clone_from(&own.message);
        }
        program::name_place(&mut error, step.entry, &step.loaded.description);
    }
    error
}

/// Why a step is called.
#[derive(Clone, Copy, PartialEq)]
enum Context {
    Plain,
    Recheck,
    /// A policy is told the time.
    At(Timestamp),
}

impl Context {
    fn to_json(self) -> String {
        match self {
            Self::Plain => "{}".into(),
            Self::Recheck => r#"{"recheck":true}"#.into(),
            Self::At(now) => format!(r#"{{"now":"{now}"}}"#),
        }
    }
}

struct Run<'a> {
    surroundings: Surroundings<'a>,
    function: String,
    kind: GroupKind,
    namespace: &'a str,
    makers: Vec<Step<'a>>,
    policies: Vec<Step<'a>>,
    record: Arc<Mutex<Record>>,
    /// The last snapshot, in the form that the sandbox takes.
    documents: Vec<Document>,
    /// The steps that have asked for it, each with the length of the trace after it.
    to_recheck: Vec<(Step<'a>, usize)>,
    rendered: Rendered,
}

impl<'a> Run<'a> {
    fn new(surroundings: Surroundings<'a>, Job { function, mut steps, mut start }: Job<'a>) -> Self {
        let policies = steps.split_off(steps.partition_point(|step| step.role() != Role::Policy));
        Self {
            surroundings,
            function: to_json(function),
            kind: function.group_kind(),
            namespace: function.namespace(),
            makers: steps,
            policies,
            record: Arc::new(Mutex::new(Record { asked: std::mem::take(&mut start.lookups), ungranted: None })),
            documents: Vec::new(),
            to_recheck: Vec::new(),
            rendered: start,
        }
    }

    fn into_rendered(self) -> Rendered {
        let mut rendered = self.rendered;
        if rendered.is_denied {
            rendered.withheld = std::mem::take(&mut rendered.resources);
        } else if rendered.is_refused() {
            rendered.resources.clear();
        }
        rendered.lookups = std::mem::take(&mut self.record.lock().asked);
        rendered
    }

    fn call(&self, step: Step<'_>, context: Context) -> Called<Outcome> {
        let Step { entry, loaded } = step;
        let Surroundings { host, resolver, calls, .. } = self.surroundings;
        let lookups = lookup::granted(step, self.namespace.into(), resolver.clone(), self.record.clone());
        let call = |lookups| {
            host.timed(&entry.name, || {
                loaded.module.run(&loaded.prepared, &self.function, &self.documents, &context.to_json(), lookups)
            })
        };
        let Some(calls) = calls else { return call(lookups) };
        let documents: Vec<_> = self.documents.iter().map(|document| &document.json).collect();
        let input = LocalHash::of((loaded.identity, &self.function, documents, context == Context::Recheck));
        let reports_expiry = loaded.description.reports_expiry;
        let moment = if let Context::At(now) = context { Some(Moment { now, reports_expiry }) } else { None };
        calls.borrow_mut().recall_or(input, moment, lookups, call)
    }

    fn step(&mut self, step: Step<'a>, context: Context) {
        let entry = step.entry;
        let called = self.call(step, context);
        if called.is_slow {
            self.rendered.slow_plugin = Some(entry.name.clone());
        }
        if !called.log.is_empty() {
            self.rendered.logs.push(PluginLog { plugin: entry.name.clone(), text: called.log });
        }
        let ungranted = self.record.lock().ungranted.take();
        let diagnostics = match (called.result, ungranted) {
            (result, Some(why)) => vec![no_grant(why, step, result.ok())],
            (Ok(outcome), None) => self.accept(step, outcome),
            (Err(error), None) => {
                self.rendered.transient |= error.is_transient();
                // The output is measured when all the work is done.
                let work = called.work.filter(|_| !matches!(error, fnsmith_sandbox::Error::Output(_)));
                let place = work.map(|work| format!("in {work}, ")).unwrap_or_default();
                vec![because(Reason::PluginFailed, Diagnostic::error(format!("{place}the plugin {error}")))]
            }
        };
        let findings =
            diagnostics.into_iter().map(|diagnostic| Finding { plugin: Some(entry.name.clone()), diagnostic });
        self.rendered.findings.extend(findings);
    }

    /// Shows steps what later ones have made of their work. This can only warn.
    fn recheck(&mut self) {
        for (step, seen) in std::mem::take(&mut self.to_recheck) {
            if seen == self.rendered.trace.len() {
                continue;
            }
            let called = self.call(step, Context::Recheck);
            self.record.lock().ungranted = None;
            let diagnostics = match called.result {
                Ok(outcome) => serde_json::from_str::<Report>(&outcome.report).unwrap_or_default().diagnostics,
                Err(error) => vec![Diagnostic::warning(format!("asked to check the result again, the plugin {error}"))],
            };
            for mut diagnostic in diagnostics.into_iter().take(MAX_DIAGNOSTICS) {
                diagnostic.severity = Severity::Warning;
                program::name_place(&mut diagnostic, step.entry, &step.loaded.description);
                // It has had its say on whatever was there at its turn.
                if self.rendered.name_author(&mut diagnostic).is_none_or(|position| position >= seen) {
                    self.rendered.findings.push(Finding { plugin: Some(step.entry.name.clone()), diagnostic });
                }
            }
        }
    }

    fn accept(&mut self, step: Step<'a>, outcome: Outcome) -> Vec<Diagnostic> {
        let Report { mut diagnostics, suspend, recheck, audits, expires, .. } =
            match serde_json::from_str(&outcome.report) {
                Ok(report) => report,
                Err(error) => {
                    let error = Diagnostic::error(format!("the plugin's report is invalid: {error}"));
                    return vec![because(Reason::OutputRefused, error)];
                }
            };
        self.rendered.suspend = self.rendered.suspend.take().or(suspend);
        if diagnostics.len() > MAX_DIAGNOSTICS {
            diagnostics.sort_by_key(|diagnostic| diagnostic.severity != Severity::Error);
            diagnostics.truncate(MAX_DIAGNOSTICS);
        }
        for diagnostic in &mut diagnostics {
            program::name_place(diagnostic, step.entry, &step.loaded.description);
            self.rendered.name_author(diagnostic);
            blame::add(diagnostic, &self.rendered);
        }
        if step.role() == Role::Policy {
            // A policy that names no rules is one rule.
            for diagnostic in diagnostics.iter_mut().filter(|_| step.loaded.rules().is_empty()) {
                diagnostic.rule.get_or_insert_with(|| step.entry.name.as_str().into());
            }
            self.take_audits(step, audits);
            let times = expires.iter().filter_map(|time| time.parse().ok());
            self.rendered.expires = times.chain(self.rendered.expires).min();
        }
        let has_errors = diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error);
        if !has_errors && let Err(error) = self.take_resources(step, outcome.resources) {
            diagnostics.push(because(Reason::OutputRefused, error));
        }
        if recheck && step.role() != Role::Policy {
            self.to_recheck.push((step, self.rendered.trace.len()));
        }
        diagnostics
    }

    fn take_audits(&mut self, step: Step<'_>, audits: Vec<fnsmith_sdk::Audit>) {
        for fnsmith_sdk::Audit { mut diagnostic, exception, .. } in audits.into_iter().take(MAX_DIAGNOSTICS) {
            diagnostic.severity = Severity::Warning;
            program::name_place(&mut diagnostic, step.entry, &step.loaded.description);
            blame::add(&mut diagnostic, &self.rendered);
            let finding = Finding { plugin: Some(step.entry.name.clone()), diagnostic };
            self.rendered.audits.push(Audit { finding, exception });
        }
    }

    fn take_resources(&mut self, step: Step<'_>, slots: Vec<Slot>) -> Result<(), Diagnostic> {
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
        let mut after = Snapshot { plugin: step.entry.name.clone(), resources: Vec::new() };
        let is_allowed = |kind: &GroupKind| self.surroundings.allowed.allows(&self.kind, kind);
        for slot in slots {
            let (name, json) = match slot {
                Slot::Written(json) => (checks::admit(&json, self.namespace, is_allowed)?, json.into()),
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
        check_writes(step, before, &after)?;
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
            let (mut resource, faults) = match serde_json::from_str(&json) {
                Ok(mut resource) => {
                    let faults = output::finish(&mut resource, self.namespace);
                    (resource, faults)
                }
                Err(error) => {
                    (Value::Null, vec![(Path::default(), Diagnostic::error(format!("is invalid JSON: {error}")))])
                }
            };
            for (path, mut warning) in reserved::leave_off(&mut resource) {
                warning.message = format!("{name}, {}", warning.message);
                let plugin = self.rendered.author(&resource, &path).map(str::to_owned);
                self.rendered.findings.push(Finding { plugin, diagnostic: warning });
            }
            if faults.is_empty() {
                self.foresee_rejections(&name, &resource);
            }
            for (path, mut error) in faults.into_iter().take(MAX_DIAGNOSTICS) {
                error.message = format!("{name}, {}", error.message);
                let plugin = self.rendered.author(&resource, &path).map(str::to_owned);
                self.rendered.findings.push(Finding { plugin, diagnostic: because(Reason::OutputRefused, error) });
            }
            self.rendered.resources.push(resource);
        }
        for resource in &self.rendered.resources {
            for diagnostic in scaling::warnings(resource, &self.rendered.resources, &self.kind.kind) {
                let plugin = self.rendered.author(resource, &Path::default()).map(str::to_owned);
                self.rendered.findings.push(Finding { plugin, diagnostic });
            }
            for (key, cause, help) in Treatment::misuses(resource) {
                let path = Path::default().key("metadata").key("annotations").key(key);
                let plugin = self.rendered.author(resource, &path).map(str::to_owned);
                let message = format!("{key} on the {} `{}` is ignored: {cause}", resource.kind(), resource.name());
                self.rendered.findings.push(Finding { plugin, diagnostic: Diagnostic::warning(message).help(help) });
            }
        }
    }

    fn foresee_rejections(&mut self, name: &Name, resource: &Value) {
        for (paths, mut error) in output::rejections(resource).into_iter().take(MAX_DIAGNOSTICS) {
            error.message = format!("{name}, {}", error.message);
            let plugin = self.rendered.last_to_touch(name, &paths).map(str::to_owned);
            self.rendered.rejections.push(Finding { plugin, diagnostic: because(Reason::Rejected, error) });
        }
    }
}

/// A policy may change nothing, and another plugin only what its `writes` lists, if it has that setting.
fn check_writes(step: Step<'_>, before: &Snapshot, after: &Snapshot) -> Result<(), Diagnostic> {
    let is_policy = step.role() == Role::Policy;
    let allowed = if is_policy { Some(&[][..]) } else { step.entry.settings.writes.as_deref() };
    let Some(allowed) = allowed else { return Ok(()) };
    for (name, _) in before.resources.iter().chain(&after.resources) {
        let checked = checks::within_writes(allowed, name, before.json(name), after.json(name));
        if is_policy && checked.is_err() {
            return Err(
                Diagnostic::error(format!("a policy changed {name}")).help("describe the plugin as a transform")
            );
        }
        checked?;
    }
    Ok(())
}
