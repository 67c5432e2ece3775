//! The values of `--output` and `--log-format`.

use fnsmith_object::yaml;
use serde_json::Value;

#[derive(Clone, Copy, Default, Eq, PartialEq, clap::ValueEnum)]
pub(crate) enum Output {
    #[default]
    Yaml,
    Json,
}

impl Output {
    /// The text ends with a newline.
    pub(crate) fn write(self, document: &Value) -> String {
        match self {
            Self::Yaml => yaml::to_string(document),
            Self::Json => format!("{document:#}\n"),
        }
    }
}

#[derive(Clone, Copy, Default, Eq, PartialEq, clap::ValueEnum)]
pub(crate) enum Format {
    #[default]
    Human,
    /// One object a line
    Json,
}
