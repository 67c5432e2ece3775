//! `fnsmith plugin new`.

use std::{fs, path::PathBuf};

use anyhow::{Context, anyhow, ensure};

use crate::{cli::Exit, message::note};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The plugin's name, and the folder to make
    name: PathBuf,
    #[arg(long, value_enum, default_value = "rust")]
    lang: Language,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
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
    "lookup",
    "merge",
    "names",
    "observed",
    "plugin",
    "quantity",
    "resource",
    "step",
    "testing"
];
const RUST: Files = files![
    "Cargo.toml" => "host/cli/templates/Cargo.toml.in",
    "src/lib.rs" => "host/cli/templates/lib.rs",
    "plugin.yaml" => "host/cli/templates/plugin.yaml",
    "vendor/plugins/sdk/Cargo.toml" => "host/cli/templates/sdk.toml.in",
    "vendor/wit/plugin.wit" => "wit/plugin.wit",
];
const PYTHON: Files = files![
    "app.py" => "host/cli/templates/app.py",
    "requirements.txt" => "host/cli/templates/requirements.txt",
    "plugin.yaml" => "host/cli/templates/plugin.yaml",
    "wit/plugin.wit" => "wit/plugin.wit",
];
const CONFIG: Files = files!["plugin.yaml" => "host/cli/templates/patch.yaml"];

pub(crate) fn run(Args { name: dir, lang }: &Args) -> anyhow::Result<Exit> {
    let name = dir.file_name().unwrap_or_default().to_string_lossy();
    fnsmith_sdk::names::service_name(&name).map_err(|rule| anyhow!("`{name}` cannot be a plugin's name; {rule}"))?;
    let is_free = !dir.exists() || fs::read_dir(dir).is_ok_and(|mut entries| entries.next().is_none());
    ensure!(is_free, "{} already exists; choose another name", dir.display());
    let own: &[Files] = match lang {
        Language::Rust => &[RUST, SDK],
        Language::Python => &[PYTHON],
        Language::Config => &[CONFIG],
    };
    for (path, text) in own.iter().copied().chain([COMMON]).flatten() {
        let path = dir.join(path);
        let text = text.replace("PLUGIN_NAME", &name).replace("SDK_VERSION", env!("CARGO_PKG_VERSION"));
        let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, text));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    note(&format!("made {}; in it, run `fnsmith plugin test`, and see README.md", dir.display()));
    Ok(Exit::Done)
}
