//! The files of a new plugin project.

use std::{fs, path::Path};

use anyhow::Context;

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Language {
    Rust,
    Python,
    /// Settings for the built-in `patch`; needs no compiler
    Config,
}

type Files = &'static [(&'static str, &'static str)];

/// Pairs of a path in the project and a file of this repository.
macro_rules! files {
    ($($to:expr => $from:expr),* $(,)?) => { &[$(($to, include_str!(concat!("../../../../", $from)))),*] };
}

macro_rules! sdk {
    ($($name:literal),*) => { files![$(concat!("vendor/plugins/sdk/src/", $name, ".rs") => concat!("plugins/sdk/src/", $name, ".rs")),*] };
}

const COMMON: Files = files![
    "README.md" => "host/cli/templates/README.md",
    ".gitignore" => "host/cli/templates/gitignore",
    "tests/basic/input.yaml" => "host/cli/templates/input.yaml",
    "tests/basic/expected.yaml" => "host/cli/templates/expected.yaml",
];
/// The SDK is on no registry, so each project gets a copy.
const SDK: Files = sdk![
    "lib",
    "description",
    "diagnostic",
    "function",
    "guest",
    "item",
    "lookup",
    "merge",
    "merge/absent",
    "merge/positions",
    "names",
    "observed",
    "plugin",
    "policy",
    "quantity",
    "resource",
    "review",
    "schema",
    "schema/table",
    "step",
    "testing"
];
const RUST: Files = files![
    "Cargo.toml" => "host/cli/templates/Cargo.toml.in",
    "src/lib.rs" => "host/cli/templates/lib.rs",
    "plugin.yaml" => "host/cli/templates/plugin.yaml",
    "vendor/plugins/sdk/Cargo.toml" => "host/cli/templates/sdk.toml.in",
    "vendor/wit/plugin.wit" => "wit/plugin.wit",
    "vendor/wit/optional.wit" => "wit/optional.wit",
];
const PYTHON: Files = files![
    "app.py" => "host/cli/templates/app.py",
    "requirements.txt" => "host/cli/templates/requirements.txt",
    "plugin.yaml" => "host/cli/templates/plugin.yaml",
    "wit/plugin.wit" => "wit/plugin.wit",
];
const CONFIG: Files = files!["plugin.yaml" => "host/cli/templates/patch.yaml"];

pub(crate) fn write(dir: &Path, name: &str, language: Language) -> anyhow::Result<()> {
    let own: &[Files] = match language {
        Language::Rust => &[RUST, SDK],
        Language::Python => &[PYTHON],
        Language::Config => &[CONFIG],
    };
    for (path, text) in own.iter().copied().chain([COMMON]).flatten() {
        let path = dir.join(path);
        let text = text.replace("PLUGIN_NAME", name).replace("SDK_VERSION", env!("CARGO_PKG_VERSION"));
        let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, text));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
