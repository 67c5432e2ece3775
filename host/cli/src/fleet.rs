//! Renders the Functions among some inputs: in parallel, in order, and each on its own.

use std::{
    collections::{HashMap, hash_map::Entry},
    sync::Arc,
};

use fnsmith_pipeline::{
    Pipeline, Rendered, Resolver, for_plugins,
    identity::{GroupKind, ObjectRef},
};
use fnsmith_sdk::{Diagnostic, names};
use rayon::prelude::*;
use serde_json::Value;

use crate::{
    cli::Exit,
    input::{Locator, Lookups, Object},
    message::{Message, Reporter},
    plugins::is_plugin,
};

/// Functions rendered before their output is written, which bounds memory.
const BATCH: usize = 512;

pub(crate) struct Fleet<'a> {
    pipeline: &'a Pipeline,
    pub(crate) functions: Vec<&'a Object>,
    pub(crate) others: Vec<&'a Object>,
    /// For Functions that name none.
    namespace: Option<&'a str>,
}

impl<'a> Fleet<'a> {
    pub(crate) fn new(pipeline: &'a Pipeline, objects: &'a [Object], namespace: Option<&'a str>) -> Self {
        let mut rendered_kinds = HashMap::new();
        let (functions, others) = objects.iter().partition(|object| {
            let ObjectRef { api_version, kind, .. } = &object.id;
            // One that nothing renders is refused by name, not taken for a lookup's answer.
            *rendered_kinds
                .entry((api_version, kind))
                .or_insert_with(|| pipeline.renders(api_version, kind) || kind == "Function")
        });
        Self { pipeline, functions, others, namespace }
    }

    /// A Function as its plugins see it.
    pub(crate) fn function(&self, object: &Object) -> Value {
        let mut function = for_plugins(object.value());
        if object.id.namespace.is_empty() && function["metadata"].is_object() {
            let customary = if object.id.group_kind().group == "openfaas.com" { "openfaas-fn" } else { "default" };
            function["metadata"]["namespace"] = self.namespace.unwrap_or(customary).into();
        }
        function
    }

    /// Reports what is wrong with the inputs that are not Functions, and that there are only such.
    pub(crate) fn check(&self, reporter: &mut Reporter) {
        let mut locator = Locator::default();
        for object in &self.others {
            let unused = (object.id.kind == "ConfigMap" && is_plugin(&object.value())).then(|| {
                Diagnostic::warning("this plugin is among the inputs, where it has no effect")
                    .help("pass it with `--plugins`")
            });
            for diagnostic in object.diagnostics.iter().cloned().chain(unused) {
                reporter.report(&locator.place(object, diagnostic.into()), Exit::Refused);
            }
        }
        if self.functions.is_empty() && reporter.exit < Exit::Unusable {
            let kinds: std::collections::BTreeSet<_> =
                self.others.iter().map(|object| object.id.kind.as_str()).collect();
            let found = if kinds.is_empty() {
                "it is empty".into()
            } else {
                format!("it holds only {}", Vec::from_iter(kinds).join(", "))
            };
            let error = Diagnostic::error(format!("there is no Function in the input: {found}"));
            reporter.report(
                &error
                    .help("give a Function or a stack.yml; a kind of your own needs its render plugin in `--plugins`")
                    .into(),
                Exit::Unusable,
            );
        }
    }

    fn render_one(&self, object: &Object, resolver: &Arc<dyn Resolver>) -> (ObjectRef, Rendered) {
        let function = self.function(object);
        let id = ObjectRef::of(&function);
        let checks = [
            ("name", &id.name, names::object_name(&id.name)),
            ("namespace", &id.namespace, names::dns_label(&id.namespace)),
        ];
        let invalid = checks.into_iter().find_map(|(key, value, check)| {
            let error = Diagnostic::error(if value.is_empty() {
                format!("the {key} is missing")
            } else {
                format!("`{value}` is no valid {key}")
            });
            Some(error.at(format!("metadata.{key}")).help(check.err()?))
        });
        let mut rendered = if object.is_sound() && invalid.is_none() {
            self.pipeline.render(&function, resolver)
        } else {
            Rendered::default()
        };
        rendered.findings.splice(0..0, object.diagnostics.iter().cloned().chain(invalid).map(Into::into));
        (id, rendered)
    }

    /// Reports each Function's findings, and gives `emit` what `format` made of each that was not refused.
    pub(crate) fn render<T: Send>(
        &self,
        reporter: &mut Reporter,
        format: impl Fn(&Object, &ObjectRef, &Rendered) -> T + Sync,
        mut emit: impl FnMut(T) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let resolver: Arc<dyn Resolver> = Arc::new(Lookups::new(self.others.iter().copied()));
        let mut makers: HashMap<Box<str>, &Object> = HashMap::new();
        let mut locator = Locator::default();
        for batch in self.functions.chunks(BATCH) {
            let results: Vec<_> = (batch.par_iter())
                .map(|object| {
                    let (id, rendered) = self.render_one(object, &resolver);
                    let made: Vec<_> = rendered.resources.iter().map(made_name).collect();
                    let output = (!rendered.is_refused()).then(|| format(object, &id, &rendered));
                    (format!("{}/{}", id.namespace, id.name), rendered.findings, rendered.logs, made, output)
                })
                .collect();
            for (object, (function, mut findings, logs, made, mut output)) in batch.iter().zip(results) {
                for name in made {
                    match makers.entry(name) {
                        Entry::Vacant(free) => drop(free.insert(object)),
                        Entry::Occupied(taken) if output.take().is_some() => {
                            let error = Diagnostic::error(format!(
                                "the Function `{}` makes {} too",
                                taken.get().id.name,
                                taken.key()
                            ));
                            findings
                                .push(error.help("two Functions cannot share an object; rename or remove one").into());
                        }
                        Entry::Occupied(_) => {}
                    }
                }
                logs.iter().for_each(|(plugin, log)| reporter.log(&function, plugin, log));
                for finding in findings {
                    let message = Message { function: Some(function.clone()), ..finding.into() };
                    reporter.report(&locator.place(object, message), Exit::Refused);
                }
                output.map(&mut emit).transpose()?;
            }
        }
        Ok(())
    }
}

fn made_name(resource: &Value) -> Box<str> {
    let id = ObjectRef::of(resource);
    format!("{} {}/{}", GroupKind::of(resource), id.namespace, id.name).into()
}
