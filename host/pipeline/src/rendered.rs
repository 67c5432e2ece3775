//! What the pipeline makes of one Function.

use std::sync::Arc;

use fnsmith_object::{Cause, Object, ObjectRef, Reason, path::Path};
use fnsmith_sdk::{Diagnostic, ResourceField};
use jiff::Timestamp;
use serde_json::Value;

use crate::{
    checks::Name,
    finding::{Audit, Finding, because},
    output::keyed,
};

/// A condition's message has little room.
const EXPLAINED: usize = 3;

/// What one plugin printed, unescaped.
#[derive(Debug)]
pub struct PluginLog {
    pub plugin: String,
    pub text: String,
}

/// The resources as one step left them.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub plugin: String,
    pub(crate) resources: Vec<(Name, Arc<str>)>,
}

impl Snapshot {
    pub(crate) fn json(&self, name: &Name) -> Option<&str> {
        self.resources.iter().find(|(other, _)| other == name).map(|(_, json)| &**json)
    }

    /// What `resource` was at this point; null if it was not there.
    pub fn version_of(&self, resource: &Value) -> Value {
        self.value(&Name { kind: resource.group_kind(), name: resource.name().into() })
    }

    pub(crate) fn name_of(&self, field: &ResourceField) -> Option<&Name> {
        self.resources.iter().map(|(name, _)| name).find(|name| name.kind.kind == field.kind && name.name == field.name)
    }

    pub(crate) fn value(&self, name: &Name) -> Value {
        self.json(name).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }
}

/// A child that is a Function itself, with what is made of it.
#[derive(Debug)]
pub struct Part {
    /// As plugins see it.
    pub function: Value,
    pub rendered: Rendered,
}

#[derive(Debug, Default)]
pub struct Rendered {
    /// Empty after any error.
    pub resources: Vec<Value>,
    /// What `resources` would be, if it [is denied](Self::is_denied).
    pub withheld: Vec<Value>,
    /// What is written all the same, if it is refused only for want of a Secret.
    pub prerequisites: Vec<Value>,
    /// One for each of `resources` that is a Function. A part that is refused does not refuse its maker.
    pub parts: Vec<Part>,
    pub findings: Vec<Finding>,
    /// What Kubernetes 1.34 would refuse. These do not refuse the Function: a cluster has a server to ask, which may
    /// be of another version or have webhooks.
    pub rejections: Vec<Finding>,
    pub audits: Vec<Audit>,
    /// When a policy's answer changes by itself, as at the end of an exception.
    pub expires: Option<Timestamp>,
    pub logs: Vec<PluginLog>,
    /// Every object that a step asked for, also for a part, whether it was found or not.
    pub lookups: Vec<ObjectRef>,
    /// One for each step that changed something.
    pub trace: Vec<Snapshot>,
    /// Why a plugin wants the children left alone.
    pub suspend: Option<String>,
    /// It is refused only because a policy that works says no.
    pub is_denied: bool,
    /// A plugin whose call took more than half of the time limit.
    pub slow_plugin: Option<String>,
    /// Another try could succeed with no change to the input.
    pub transient: bool,
}

impl Rendered {
    /// The result of a render that did not finish.
    pub fn failed(message: String) -> Self {
        let error = because(Reason::PluginFailed, Diagnostic::error(message));
        Self { findings: vec![error.into()], ..Self::default() }
    }

    /// All of a refused Function's errors, under the first one's reason.
    pub fn refusal(&self) -> Option<Cause> {
        let errors: Vec<_> = self.findings.iter().filter(|finding| finding.is_error()).collect();
        let reason = errors.first()?.reason();
        let messages: Vec<_> = errors.iter().map(ToString::to_string).collect();
        Some(Cause::new(reason, messages.join(". ")))
    }

    /// For where there is no API server to have the last word.
    pub fn take_rejections_as_errors(&mut self) {
        self.findings.append(&mut self.rejections);
        if self.is_refused() {
            self.resources.clear();
            self.parts.clear();
        }
    }

    /// Adds an error, and drops what was made.
    pub fn refuse(&mut self, error: Finding) {
        self.findings.push(error);
        self.resources.clear();
        self.parts.clear();
    }

    /// What its Function's owner is warned of. If the server `has_taken` the children, it may be their pods that it
    /// refuses, so the rejections count too.
    pub fn warnings(&self, has_taken: bool) -> Vec<String> {
        let own = self.findings.iter().filter(|finding| !finding.is_error()).map(ToString::to_string);
        let foreseen = self.rejections.iter().filter(|_| has_taken);
        own.chain(foreseen.map(|rejection| format!("Kubernetes 1.34 would refuse {rejection}"))).collect()
    }

    /// Its parts, each followed by its own.
    pub fn all_parts(&self) -> Vec<&Part> {
        self.parts.iter().flat_map(|part| [part].into_iter().chain(part.rendered.all_parts())).collect()
    }

    /// Adds to a refusal of the API server's which plugins have most likely caused it.
    pub fn explain(&self, cause: &mut Cause) {
        for rejection in self.rejections.iter().filter(|_| cause.reason == Reason::Rejected).take(EXPLAINED) {
            cause.message += &format!(". {rejection}");
        }
    }

    pub fn is_refused(&self) -> bool {
        self.findings.iter().any(Finding::is_error)
    }

    /// Whether the steps before the policies have made the same resources in both.
    pub fn shows_policies_the_same(&self, other: &Self) -> bool {
        self.trace.last().map(|last| &last.resources) == other.trace.last().map(|last| &last.resources)
    }

    /// The plugin that last changed `path` of `resource`; for a field that none set, the one that made the resource.
    pub fn author(&self, resource: &Value, path: &Path) -> Option<&str> {
        let name = Name { kind: resource.group_kind(), name: resource.name().into() };
        self.last_change(&name, path).map(|position| self.trace[position].plugin.as_str())
    }

    /// The same, as a position in the trace.
    pub(crate) fn last_change(&self, name: &Name, path: &Path) -> Option<usize> {
        self.last_step(name, path, |before, after| !path.0.is_empty() && before.value() != after.value())
    }

    /// The position of the last step that has made the resource, or across which the field at `path` `differs`.
    fn last_step(&self, name: &Name, path: &Path, differs: impl Fn(&Field, &Field) -> bool) -> Option<usize> {
        let mut after = Field { resource: self.trace.last()?.value(name), path: path.clone() };
        for position in (1..self.trace.len()).rev() {
            let resource = self.trace[position - 1].value(name);
            let before = Field { path: after.path.carried_over(&after.resource, &resource), resource };
            if before.resource.is_null() || differs(&before, &after) {
                return Some(position);
            }
            after = before;
        }
        Some(0)
    }

    /// The last plugin to change one of `paths`. The first may be missing, which is the doing of whoever made its place.
    pub(crate) fn last_to_touch(&self, name: &Name, paths: &[Path]) -> Option<&str> {
        Some(&self.trace[self.last_touch(name, paths)?].plugin)
    }

    /// The same, as a position in the trace.
    fn last_touch(&self, name: &Name, paths: &[Path]) -> Option<usize> {
        let made = self.last_step(name, paths.first()?, |before, after| before.depth() != after.depth());
        paths.iter().filter_map(|path| self.last_change(name, path)).chain(made).max()
    }

    /// The position of the last step that has changed what a rule sees at `path`. A rule that stops at a map or a list
    /// asks what it has, so a change further inside does not count.
    pub(crate) fn last_to_shape(&self, name: &Name, path: &Path) -> Option<usize> {
        self.last_step(name, path, |before, after| {
            before.depth() != after.depth() || before.value().map(outline) != after.value().map(outline)
        })
    }

    /// Ends a diagnostic that is about a field with who has set it so far, and gives that step's position in the trace.
    pub(crate) fn name_author(&self, diagnostic: &mut Diagnostic) -> Option<usize> {
        let about = diagnostic.about.take()?;
        let last = self.trace.last()?;
        let name = last.name_of(&about)?;
        let position = self.last_touch(name, &[keyed(&about.path.parse().ok()?, &last.value(name))])?;
        diagnostic.message += &format!(", set by the plugin `{}`", self.trace[position].plugin);
        Some(position)
    }
}

/// A map's keys, the length of a list of maps, and any other value as it is.
fn outline(value: &Value) -> Value {
    match value {
        Value::Object(fields) => fields.keys().cloned().collect(),
        Value::Array(items) if items.iter().any(Value::is_object) => items.len().into(),
        other => other.clone(),
    }
}

/// A place in one version of a resource.
struct Field {
    resource: Value,
    path: Path,
}

impl Field {
    fn value(&self) -> Option<&Value> {
        self.path.get(&self.resource)
    }

    /// How many of the path's segments lead somewhere.
    fn depth(&self) -> usize {
        let exists = |length: &usize| Path(self.path.0[..*length].into()).get(&self.resource).is_some();
        (1..=self.path.0.len()).take_while(exists).count()
    }
}
