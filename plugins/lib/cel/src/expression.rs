//! An expression, in the config and in its saved form.

use std::borrow::Cow;

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use serde::{Deserialize, Serialize};

use crate::{tree::Op, usage::Usage};

/// A string in the config, and a syntax tree once [compiled](crate::Compiler::compile).
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(untagged)]
pub enum Expression {
    // Every call reads this one, so it is tried first.
    Compiled(Compiled),
    Source(String),
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Compiled {
    pub(crate) source: String,
    /// A packed [`Program`]: it passes through the config's deserializer as one short string.
    program: String,
}

impl Compiled {
    pub(crate) fn new(source: String, program: &Program) -> Self {
        let packed = postcard::to_allocvec(program).expect("each list in a program knows its length");
        Self { source, program: BASE64_STANDARD_NO_PAD.encode(packed) }
    }

    pub(crate) fn program(&self) -> Program {
        let packed = BASE64_STANDARD_NO_PAD.decode(&self.program).unwrap_or_default();
        postcard::from_bytes(&packed).unwrap_or_default()
    }
}

#[derive(Default, Deserialize, Serialize)]
pub(crate) struct Program {
    pub(crate) ops: Vec<Op>,
    /// The names that it reads, and which parts of each.
    pub(crate) used: Vec<(String, Usage)>,
}

impl schemars::JsonSchema for Expression {
    fn schema_name() -> Cow<'static, str> {
        "CelExpression".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": "string"})
    }
}
