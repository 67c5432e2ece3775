//! The plugins that a program brings along.

use std::sync::Arc;

use fnsmith_sdk::FunctionKind;

use crate::source::ModuleBytes;

/// The built-in plugins, and the steps that run without being asked for.
#[derive(Debug)]
pub struct Catalogue {
    pub builtins: &'static [Builtin],
    pub default_steps: &'static [DefaultStep],
    pub crds: &'static [Crds],
}

impl Catalogue {
    /// The module of the built-in with this name.
    pub fn module(&self, name: &str) -> Option<ModuleBytes> {
        self.builtins.iter().find(|builtin| builtin.name == name).map(|builtin| Arc::new(builtin.wasm.into()))
    }
}

/// The CustomResourceDefinitions of one family of Functions.
#[derive(Debug)]
pub struct Crds {
    pub family: &'static str,
    pub yaml: &'static str,
}

/// The component that `module: builtin:NAME` names.
#[derive(Debug)]
pub struct Builtin {
    pub name: &'static str,
    pub wasm: &'static [u8],
}

/// A step that runs unless a plugin `replaces` it.
#[derive(Debug)]
pub struct DefaultStep {
    /// Also the name of its module.
    pub name: &'static str,
    pub order: i32,
    /// With `kind`, the Functions that it is for. Its module is not loaded until there are such Functions.
    pub api_version: &'static str,
    pub kind: &'static str,
}

impl DefaultStep {
    pub(crate) fn function_kind(&self) -> FunctionKind {
        FunctionKind::new(self.api_version, self.kind)
    }
}
