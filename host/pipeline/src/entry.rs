//! One step of a plugin set, before its module is compiled.

use std::sync::Arc;

use fnsmith_object::GroupKind;
use fnsmith_sdk::Diagnostic;

use crate::{
    fault::Fault,
    module_name::ModuleName,
    settings::Settings,
    source::{ModuleBytes, Origin},
};

const DEFAULT_ORDER: i32 = 500;

/// One step's settings and module.
#[derive(Clone, Debug)]
pub struct Entry {
    pub name: String,
    pub is_default: bool,
    /// `plugin.yaml` as written, for positions in messages.
    pub text: Arc<str>,
    pub origin: Option<Arc<Origin>>,
    /// With the defaults filled in. Unreadable settings match every Function.
    pub settings: Settings,
    pub module: Result<ModuleBytes, Fault>,
    /// See [`Supplied::signature`](crate::Supplied::signature).
    pub signature: Option<ModuleBytes>,
}

impl Entry {
    pub fn order(&self) -> i32 {
        self.settings.order.unwrap_or(DEFAULT_ORDER)
    }

    /// Whether it could run for one of these kinds, as far as its `match` tells.
    pub fn is_for_any(&self, kinds: &[GroupKind]) -> bool {
        kinds.iter().any(|kind| self.settings.matching.admits_kind(kind))
    }

    /// Whether it is a default step, or the same module with another config in its place.
    pub(crate) fn is_stock(&self) -> bool {
        self.is_default || self.settings.replaces.as_deref().is_some_and(|name| self.runs_builtin(name))
    }

    pub(crate) fn runs_builtin(&self, name: &str) -> bool {
        matches!(self.settings.module_name(), Some(ModuleName::Builtin(own)) if own == name)
    }

    pub(crate) fn fault(&self, diagnostic: Diagnostic) -> Fault {
        Fault::new(&self.name, &self.text, diagnostic)
    }
}
