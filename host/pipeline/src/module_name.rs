//! What `module` in plugin.yaml names.

use std::fmt;

#[derive(Clone, Copy)]
pub enum ModuleName<'a> {
    Builtin(&'a str),
    /// A reference, which may lack the digest that it needs.
    Oci(&'a str),
}

impl<'a> ModuleName<'a> {
    const BUILTIN: &'static str = "builtin:";
    const OCI: &'static str = "oci://";

    pub fn parse(text: &'a str) -> Option<Self> {
        text.strip_prefix(Self::BUILTIN).map(Self::Builtin).or_else(|| text.strip_prefix(Self::OCI).map(Self::Oci))
    }
}

impl fmt::Display for ModuleName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Builtin(name) => write!(f, "{}{name}", Self::BUILTIN),
            Self::Oci(reference) => write!(f, "{}{reference}", Self::OCI),
        }
    }
}
