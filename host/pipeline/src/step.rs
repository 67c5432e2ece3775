//! Loading one plugin: compile it, read its description, check and prepare its config.

use std::sync::Arc;

use fnsmith_object::{LocalHash, path::Path};
use fnsmith_sandbox::{Called, Module, Sandbox};
use fnsmith_sdk::{Description, Diagnostic, LookupRule, Review, Role, Rule, names};
use serde_json::{Value, json};

use crate::{config_schema, entry::Entry, fault::Fault, program, settings::Grant};

/// A loaded plugin, with its settings.
#[derive(Clone, Copy)]
pub(crate) struct Step<'a> {
    pub(crate) entry: &'a Entry,
    pub(crate) loaded: &'a Loaded,
}

impl Step<'_> {
    pub(crate) fn role(&self) -> Role {
        self.loaded.description.role
    }
}

/// A plugin that is ready to be called.
pub struct Loaded {
    pub description: Description,
    /// What it printed while it prepared its config.
    pub log: String,
    pub(crate) module: Arc<Module>,
    pub(crate) prepared: Vec<u8>,
    /// Of the module and `prepared`.
    pub(crate) identity: LocalHash,
    pub(crate) grants: Arc<[Grant]>,
    pub(crate) review: Review,
}

impl Loaded {
    /// Compiles a module and asks what it is.
    pub fn describe(sandbox: &Sandbox, wasm: &[u8]) -> Result<(Arc<Module>, Description), fnsmith_sandbox::Error> {
        let module = sandbox.load(wasm)?;
        let description = serde_json::from_str(&module.describe().result?);
        Ok((
            module,
            description
                .map_err(|error| fnsmith_sandbox::Error::WrongWorld(format!("its description is invalid: {error}")))?,
        ))
    }

    pub(crate) fn new(sandbox: &Sandbox, entry: &Entry) -> Result<Self, Fault> {
        let failed = |error| module_fault(entry, error);
        let (module, description) = Self::describe(sandbox, &entry.module.clone()?).map_err(failed)?;
        let config = if entry.settings.config.is_null() { &json!({}) } else { &entry.settings.config };
        check(&description, entry, config)?;
        let Called { result, log, .. } = module.prepare(&config.to_string());
        let review = review(&module, entry, config);
        // What a schema finds is clearer than what `prepare` makes of a config that does not fit it.
        if let Ok(Review { description: Some(for_config), .. }) = &review {
            check(for_config, entry, config)?;
        }
        let refused = |refusal: String| program::fault(in_config(read_refusal(&refusal)), entry, &description);
        let prepared = result.map_err(failed)?.map_err(refused)?;
        let mut review = review?;
        // Choosing a built-in, whose lookups are documented, is the grant.
        let is_builtin = entry.settings.names_builtin();
        let of_builtin = |wanted: &[LookupRule]| wanted.iter().filter(|_| is_builtin).map(Grant::from).collect();
        let mut grants: Vec<_> = entry.settings.lookups.clone().unwrap_or_else(|| of_builtin(&description.lookups));
        grants.extend(of_builtin(&review.lookups));
        let description = match review.description.take() {
            Some(mut own) if own.config_schema.is_null() => {
                own.config_schema = description.config_schema;
                own
            }
            own => own.unwrap_or(description),
        };
        let identity = LocalHash::of((module.digest(), &prepared));
        Ok(Self { description, log, module, prepared, identity, grants: grants.into(), review })
    }

    /// The rules that it has named, if it is a policy.
    pub fn rules(&self) -> &[Rule] {
        &self.review.rules
    }

    /// A warning for each lookup that it wants, and that no grant could cover.
    pub fn missing_grants(&self) -> Vec<Diagnostic> {
        let wanted = self.description.lookups.iter().chain(&self.review.lookups).map(Grant::from);
        let missing = wanted.filter(|wanted| !self.grants.iter().any(|grant| grant.may_cover(wanted)));
        let warning = |wanted: Grant| {
            let warning =
                Diagnostic::warning(format!("it looks up the kind `{}`, and has no grant for that", wanted.kind));
            warning.help(format!("add `lookups: [{wanted}]` to plugin.yaml"))
        };
        missing.map(warning).collect()
    }

    pub(crate) fn serves(&self, api_version: &str, kind: &str) -> bool {
        let kinds = &self.description.kinds;
        kinds.is_empty() || kinds.iter().any(|served| served.api_version == api_version && served.kind == kind)
    }
}

fn module_fault(entry: &Entry, error: fnsmith_sandbox::Error) -> Fault {
    Fault {
        transient: error.is_transient(),
        is_slow_to_compile: matches!(error, fnsmith_sandbox::Error::CompileTime(_)),
        ..entry.fault(Diagnostic::error(format!("the module {error}")))
    }
}

fn review(module: &Module, entry: &Entry, config: &Value) -> Result<Review, Fault> {
    let Some(called) = module.describe_config(&config.to_string()) else { return Ok(Review::default()) };
    serde_json::from_str(&called.result.map_err(|error| module_fault(entry, error))?).map_err(|error| {
        entry.fault(Diagnostic::error(format!("the module's description of its config is invalid: {error}")))
    })
}

/// Checks a description, and the config against it.
fn check(description: &Description, entry: &Entry, config: &Value) -> Result<(), Fault> {
    check_description(description).map_err(|error| entry.fault(error))?;
    if entry.is_default {
        return Ok(());
    }
    config_schema::check(&description.config_schema, config).map_err(|error| program::fault(error, entry, description))
}

/// Makes a path in the config one in `plugin.yaml`.
pub(crate) fn in_config(diagnostic: Diagnostic) -> Diagnostic {
    let field = match diagnostic.field.as_deref() {
        Some(field) if field.starts_with('[') => format!("config{field}"),
        Some(field) => format!("config.{field}"),
        None => "config".into(),
    };
    diagnostic.at(field)
}

fn check_description(description: &Description) -> Result<(), Diagnostic> {
    if description.role == Role::Render && description.kinds.is_empty() {
        return Err(Diagnostic::error("a render plugin must name its kinds").help("add them to its description"));
    }
    let invalid = |key: &str| Diagnostic::error(format!("the `{key}` of its description is invalid"));
    if let Some(path) = &description.pod_labels {
        path.parse::<Path>().map_err(|help| invalid("podLabels").help(help))?;
    }
    if let Some(namespace) = &description.default_namespace {
        names::dns_label(namespace).map_err(|rule| invalid("defaultNamespace").help(rule))?;
    }
    Ok(())
}

pub(crate) fn read_refusal(refusal: &str) -> Diagnostic {
    serde_json::from_str(refusal).unwrap_or_else(|_| Diagnostic::error(refusal))
}
