//! Renders the Functions among some inputs: in parallel, in order, and each on its own.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use fnsmith_object::{GroupKind, Object, ObjectRef, Treatment};
use fnsmith_pipeline::{
    AllowedKinds, PLUGIN_LABEL, Part, Pipeline, PluginLog, Rendered, Resolver, for_plugins, has_plugin_label,
    is_foreign, why_unserved,
};
use fnsmith_sdk::{Diagnostic, names};
use rayon::prelude::*;
use serde_json::Value;

use super::{
    excerpt::field_in_maker,
    locator::Locator,
    lookups::{Lookups, stands_for_absence},
    makers::Makers,
    manifest::Manifest,
};
use crate::{
    exit::Exit,
    output::{message::Message, reporter::Reporter},
};

/// Functions rendered before their output is written, which bounds memory.
const BATCH: usize = 512;
/// The most that one thread renders together.
const GROUP: usize = 16;

pub(crate) struct Fleet<'a> {
    pipeline: &'a Pipeline,
    pub(crate) functions: Vec<&'a Manifest>,
    /// These answer lookups.
    pub(crate) others: Vec<&'a Manifest>,
    /// For the Functions of each kind that name none.
    namespaces: HashMap<GroupKind, &'a str>,
    /// Kinds of children that are not followed down, although they are Functions.
    pub(crate) stops_at: Vec<GroupKind>,
    /// In place of the host's.
    pub(crate) allowed: Option<AllowedKinds>,
}

/// A Function that is about to be rendered.
struct Input<'a> {
    manifest: &'a Manifest,
    function: Value,
    /// What is wrong with its name or namespace.
    invalid: Option<Diagnostic>,
}

impl<'a> Input<'a> {
    fn new(manifest: &'a Manifest, function: Value) -> Self {
        Self { manifest, invalid: check_names(&function.id()).err(), function }
    }

    fn is_sound(&self) -> bool {
        self.manifest.is_sound() && self.invalid.is_none()
    }
}

/// What is kept of the render of one Function, or of one of its parts.
struct Summary<T> {
    id: ObjectRef,
    messages: Vec<Message>,
    logs: Vec<PluginLog>,
    /// The kind and name of each resource.
    made: Vec<Box<str>>,
    has_optional: bool,
    /// `None` if it was refused.
    output: Option<T>,
}

impl<'a> Fleet<'a> {
    /// Without a `namespace`, Functions that name none get the one that their renderer says.
    pub(crate) fn new(pipeline: &'a Pipeline, manifests: &'a [Manifest], namespace: Option<&'a str>) -> Self {
        let mut function_kinds = HashMap::new();
        let (mut functions, mut others): (Vec<_>, Vec<_>) = manifests.iter().partition(|manifest| {
            let ObjectRef { api_version, kind, .. } = &manifest.id;
            *function_kinds.entry((api_version, kind)).or_insert_with(|| pipeline.is_function_kind(api_version, kind))
                && !stands_for_absence(manifest)
        });
        // With none of ours beside it, such a Function is more likely meant for a plugin that was not given.
        if !functions.iter().all(|function| is_foreign(pipeline, &function.id)) {
            others.extend(functions.extract_if(.., |function| is_foreign(pipeline, &function.id)));
        }
        let mut namespaces = HashMap::new();
        for function in functions.iter().filter(|function| function.id.namespace.is_empty()) {
            let default = |kind: &GroupKind| namespace.unwrap_or_else(|| pipeline.default_namespace(kind));
            namespaces.entry(function.id.group_kind()).or_insert_with_key(default);
        }
        Self { pipeline, functions, others, namespaces, stops_at: Vec::new(), allowed: None }
    }

    /// For a command that passes such objects on, to a controller of their own.
    pub(crate) fn leave_unsupported_kinds(&mut self) {
        let is_unsupported =
            |kind: GroupKind| self.pipeline.catalogue().is_companion(&kind) && !self.pipeline.renders(&kind);
        self.others.extend(self.functions.extract_if(.., |manifest| is_unsupported(manifest.id.group_kind())));
    }

    pub(crate) fn lookups(&self) -> Lookups {
        Lookups::new(&self.functions, &self.others)
    }

    /// Reports each input that belongs to a family of Functions, and that no plugin renders or reads.
    pub(crate) fn warn_of_unserved(&self, reporter: &mut Reporter) {
        let mut locator = Locator::default();
        for manifest in &self.others {
            if let Some(warning) = why_unserved(self.pipeline, &manifest.id) {
                reporter.report(&locator.place(manifest, warning.into()), Exit::Refused);
            }
        }
    }

    /// A Function as its plugins see it.
    pub(crate) fn function(&self, manifest: &Manifest) -> Value {
        let mut function = for_plugins(manifest.value());
        if manifest.id.namespace.is_empty() && function.metadata().is_object() {
            function["metadata"]["namespace"] = self.namespaces.get(&manifest.id.group_kind()).copied().into();
        }
        function
    }

    /// Reports what is wrong with the inputs that are not Functions, and if there are only such.
    pub(crate) fn check(&self, reporter: &mut Reporter) {
        let mut locator = Locator::default();
        for manifest in &self.others {
            let mut diagnostics = manifest.diagnostics.clone();
            if manifest.mentions(PLUGIN_LABEL) && has_plugin_label(&manifest.value()) {
                let warning = Diagnostic::warning("this plugin is among the inputs, where it has no effect");
                diagnostics.push(warning.help("pass it with `--plugins`"));
            }
            for diagnostic in diagnostics {
                reporter.report(&locator.place(manifest, diagnostic.into()), Exit::Refused);
            }
        }
        if self.functions.is_empty() && reporter.exit < Exit::Unusable {
            reporter.report(&self.no_function().into(), Exit::Unusable);
        }
    }

    fn no_function(&self) -> Diagnostic {
        let kinds: BTreeSet<_> = self.others.iter().map(|manifest| manifest.id.kind.as_str()).collect();
        let found = if kinds.is_empty() {
            "it is empty".into()
        } else {
            format!("it holds only {}", Vec::from_iter(kinds).join(", "))
        };
        Diagnostic::error(format!("there is no Function in the input: {found}"))
            .help("give a Function or a stack.yml; a kind of your own needs its render plugin in `--plugins`")
    }

    /// Reports each Function's findings, and gives `emit` what `format` made of each that was not refused. A
    /// Function's parts follow it, and `format` gets the same manifest for them.
    pub(crate) fn render<T: Send>(
        &self,
        reporter: &mut Reporter,
        format: impl Fn(&Manifest, &Rendered) -> T + Sync,
        mut emit: impl FnMut(T) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let resolver: Arc<dyn Resolver> = Arc::new(self.lookups());
        let mut makers = Makers::default();
        let mut locator = Locator::default();
        for batch in self.functions.chunks(BATCH) {
            // Each thread gets several groups, so that none is left with all the slow Functions.
            let groups = batch.par_chunks((batch.len() / (4 * rayon::current_num_threads())).clamp(1, GROUP));
            let trees: Vec<_> = groups
                .flat_map_iter(|group| self.render_group(group, &resolver, &Makers::default(), &format))
                .collect();
            for (manifest, mut tree) in batch.iter().zip(trees) {
                // It may do without the child that is taken, which only shows now that the earlier ones are known.
                if tree.iter().any(|summary| summary.has_optional && makers.has_any(&summary.made)) {
                    tree = self.render_group(&[manifest], &resolver, &makers, &format).remove(0);
                }
                for mut summary in tree {
                    if let Some(clash) = makers.record(manifest, std::mem::take(&mut summary.made)) {
                        summary.messages.push(clash.into());
                        summary.output = None;
                    }
                    let function = summary.id.qualified_name();
                    for log in &summary.logs {
                        reporter.log(&function, &log.plugin, &log.text);
                    }
                    for message in summary.messages {
                        let is_companion = self.pipeline.catalogue().is_companion(&summary.id.group_kind());
                        let kind = is_companion.then(|| summary.id.kind.clone());
                        let message = Message { function: Some(function.clone()), kind, ..message };
                        reporter.report(&locator.place(manifest, message), Exit::Refused);
                    }
                    if let Some(output) = summary.output {
                        emit(output)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// For each Function, its summary and then those of its parts.
    fn render_group<T>(
        &self,
        manifests: &[&Manifest],
        resolver: &Arc<dyn Resolver>,
        makers: &Makers<'_>,
        format: impl Fn(&Manifest, &Rendered) -> T,
    ) -> Vec<Vec<Summary<T>>> {
        let inputs: Vec<_> = manifests.iter().map(|manifest| Input::new(manifest, self.function(manifest))).collect();
        let sound: Vec<_> = inputs.iter().filter(|input| input.is_sound()).map(|input| &input.function).collect();
        let mut results = self.pipeline.render_all(self.allowed.as_ref(), &sound, resolver).into_iter();
        let sum_up = |input: Input<'_>| {
            let rendered = if input.is_sound() { results.next() } else { None };
            self.sum_up(input, rendered.unwrap_or_default(), makers, &format)
        };
        inputs.into_iter().map(sum_up).collect()
    }

    fn sum_up<T>(
        &self,
        Input { manifest, function, invalid }: Input<'_>,
        mut rendered: Rendered,
        makers: &Makers<'_>,
        format: impl Fn(&Manifest, &Rendered) -> T,
    ) -> Vec<Summary<T>> {
        let from_reading = manifest.diagnostics.iter().cloned().chain(invalid);
        rendered.findings.splice(0..0, from_reading.map(Into::into));

        let (first, mut parts) = Summary::of(function.id(), rendered, makers, |rendered| format(manifest, rendered));
        let mut summaries = vec![first];
        parts.reverse();
        while let Some(Part { function: part, rendered }) = parts.pop() {
            if self.stops_at.contains(&part.group_kind()) {
                continue;
            }
            let (mut summary, below) = Summary::of(part.id(), rendered, makers, |rendered| format(manifest, rendered));
            for Message { diagnostic, .. } in &mut summary.messages {
                diagnostic.field =
                    field_in_maker(&function, &part, diagnostic.field.as_deref()).or(diagnostic.field.take());
            }
            summaries.push(summary);
            parts.extend(below.into_iter().rev());
        }
        summaries
    }
}

impl<T> Summary<T> {
    /// Also gives the parts that are left to sum up.
    fn of(
        id: ObjectRef,
        mut rendered: Rendered,
        makers: &Makers<'_>,
        format: impl Fn(&Rendered) -> T,
    ) -> (Self, Vec<Part>) {
        rendered.take_rejections_as_errors();
        let has_optional = rendered.resources.iter().any(|resource| Treatment::Optional.applies_to(resource));
        if has_optional {
            makers.leave_out_optional(&mut rendered);
        }
        let made = rendered.resources.iter().map(Makers::name).collect();
        let output = (!rendered.is_refused()).then(|| format(&rendered));
        let audits = rendered.audits.into_iter().map(Message::from);
        let messages = rendered.findings.into_iter().map(Message::from).chain(audits).collect();
        (Self { id, messages, logs: rendered.logs, made, has_optional, output }, rendered.parts)
    }
}

/// In a cluster, the API server would have refused these names.
fn check_names(id: &ObjectRef) -> Result<(), Diagnostic> {
    let invalid = |key: &str, value: &str, rule: &str| {
        let message =
            if value.is_empty() { format!("the {key} is missing") } else { format!("`{value}` is no valid {key}") };
        Diagnostic::error(message).at(format!("metadata.{key}")).help(rule)
    };
    names::object_name(&id.name).map_err(|rule| invalid("name", &id.name, rule))?;
    names::dns_label(&id.namespace).map_err(|rule| invalid("namespace", &id.namespace, rule))
}
