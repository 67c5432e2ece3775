//! The plugins that a program brings along.

use std::{collections::BTreeSet, sync::Arc};

use fnsmith_object::{GroupKind, shape::KindShape};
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

    /// The API groups of the default steps' kinds. Whatever is in one of them is fnsmith's to serve.
    pub fn groups(&self) -> BTreeSet<String> {
        self.default_steps.iter().map(|step| GroupKind::new(step.api_version, "").group).collect()
    }

    /// Whether it is a kind of a default step's, other than the one that its family is about.
    pub fn is_companion(&self, kind: &GroupKind) -> bool {
        self.default_steps.iter().any(|step| step.group_kinds().skip(1).any(|other| other == *kind))
    }
}

/// The CustomResourceDefinitions of one family of Functions.
#[derive(Debug)]
pub struct Crds {
    pub family: &'static str,
    /// The API group of all its kinds.
    pub group: &'static str,
    pub yaml: &'static str,
    /// The [`KindShape`]s of `yaml`, in postcard's form. Parsing the YAML would be much of a small render.
    pub encoded_shapes: &'static [u8],
}

impl Crds {
    /// The shape of each version of each of its kinds.
    pub fn shapes(&self) -> Vec<KindShape> {
        postcard::from_bytes(self.encoded_shapes).expect("the build script has written them")
    }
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
    /// With `kinds`, the Functions that it is for. Its module is not loaded until there are such Functions.
    pub api_version: &'static str,
    /// The first is the one that the family is about.
    pub kinds: &'static [DefaultKind],
}

#[derive(Debug)]
pub struct DefaultKind {
    pub name: &'static str,
    /// The further kinds that its children may have, whichever plugin makes them, each with an apiVersion.
    pub makes: &'static [(&'static str, &'static str)],
    /// The step only says why it is not supported, so nothing watches it.
    pub is_refused: bool,
}

impl DefaultStep {
    /// Those that are watched.
    pub(crate) fn function_kinds(&self) -> impl Iterator<Item = FunctionKind> {
        self.kinds.iter().filter(|kind| !kind.is_refused).map(|kind| FunctionKind::new(self.api_version, kind.name))
    }

    pub(crate) fn group_kinds(&self) -> impl Iterator<Item = GroupKind> {
        self.kinds.iter().map(|kind| GroupKind::new(self.api_version, kind.name))
    }
}
