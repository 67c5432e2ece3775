//! An expression, in the config and in its saved form.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::{library::Library, tree::Op, usage::Usage};

/// A string in the config, and a syntax tree once [compiled](crate::Compiler::compile).
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(untagged)]
pub enum Expression {
    Source(String),
    Compiled(Compiled),
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Compiled {
    pub(crate) source: String,
    /// A [`Program`] as JSON text: it passes through the config's deserializer as one string.
    pub(crate) program: String,
}

#[derive(Default, Deserialize, Serialize)]
pub(crate) struct Program {
    pub(crate) ops: Vec<Op>,
    /// The names that it reads, and which parts of each.
    pub(crate) used: Vec<(String, Usage)>,
    pub(crate) libraries: Vec<Library>,
}

impl schemars::JsonSchema for Expression {
    fn schema_name() -> Cow<'static, str> {
        "CelExpression".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": "string"})
    }
}
