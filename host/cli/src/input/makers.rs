//! Finds Functions that render an object of the same name.

use std::collections::HashMap;

use fnsmith_object::{Object, ObjectRef, Treatment};
use fnsmith_pipeline::Rendered;
use fnsmith_sdk::Diagnostic;
use serde_json::Value;

use super::manifest::Manifest;

/// Which Function made each resource so far.
#[derive(Default)]
pub(super) struct Makers<'a>(HashMap<Box<str>, &'a Manifest>);

impl<'a> Makers<'a> {
    pub(super) fn name(resource: &Value) -> Box<str> {
        format!("{} {}", resource.group_kind(), resource.id().qualified_name()).into()
    }

    pub(super) fn has_any(&self, made: &[Box<str>]) -> bool {
        made.iter().any(|resource| self.0.contains_key(resource))
    }

    /// Drops each optional resource that another Function has made already, with a warning.
    pub(super) fn leave_out_optional(&self, rendered: &mut Rendered) {
        rendered.resources.retain(|resource| {
            let name = Self::name(resource);
            let Some(maker) = self.0.get(&name).filter(|_| Treatment::Optional.applies_to(resource)) else {
                return true;
            };
            let warning =
                format!("an optional child is left out: the {} `{}` makes {name} too", maker.id.kind, maker.id.name);
            rendered.findings.push(Diagnostic::warning(warning).into());
            false
        });
    }

    /// Gives an error for the first of `made` that another Function has made already.
    pub(super) fn record(&mut self, function: &'a Manifest, made: Vec<Box<str>>) -> Option<Diagnostic> {
        let clash = made.iter().find_map(|resource| {
            let ObjectRef { kind, name, .. } = &self.0.get(resource)?.id;
            let error = Diagnostic::error(format!("the {kind} `{name}` makes {resource} too"));
            Some(error.help("two Functions cannot share an object; rename or remove one"))
        });
        for resource in made {
            self.0.entry(resource).or_insert(function);
        }
        clash
    }
}
