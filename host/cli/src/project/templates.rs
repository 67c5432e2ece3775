//! The files of a new plugin project.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::Context;

use super::sdks::{self, Files, files};

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Language {
    /// Settings for the built-in `patch`; needs no compiler
    Config,
    /// JavaScript for the built-in `script`; needs no compiler
    Script,
    /// The same with types; needs Node.js
    Typescript,
    Go,
    Python,
    Rust,
}

/// Pairs of a path in the project and a file under `templates/`.
macro_rules! templates {
    ($($to:literal => $from:literal),* $(,)?) => { &[$(($to, include_str!(concat!("../../templates/", $from)))),*] };
}

/// A language's own README.md is added to this one.
const COMMON: Files = templates![
    "README.md" => "README.md",
    ".gitignore" => "gitignore",
    "tests/basic/input.yaml" => "input.yaml",
    "tests/basic/expected.yaml" => "expected.yaml",
];
const MODULE_SETTINGS: Files = templates!["plugin.yaml" => "plugin.yaml"];
const SCRIPT_SETTINGS: Files = templates!["plugin.yaml" => "script/plugin.yaml"];

impl Language {
    fn own_files(self) -> &'static [Files] {
        match self {
            Self::Config => &[files!["host/cli/templates/config/" => "": "README.md", "plugin.yaml"]],
            Self::Script => &[SCRIPT_SETTINGS, files!["host/cli/templates/script/" => "": "README.md", "plugin.js"]],
            Self::Typescript => &[
                SCRIPT_SETTINGS,
                files!["host/cli/templates/typescript/" => "": "README.md", "plugin.ts"],
                templates!["package.json" => "typescript/package.json.in", "tsconfig.json" => "typescript/tsconfig.json.in"],
            ],
            Self::Go => &[
                MODULE_SETTINGS,
                files!["host/cli/templates/go/" => "": "README.md", "main.go", "main_test.go"],
                templates!["go.mod" => "go/go.mod.in"],
            ],
            Self::Python => &[
                MODULE_SETTINGS,
                files!["host/cli/templates/python/" => "": "README.md", "app.py", "test_app.py", "requirements.txt"],
            ],
            Self::Rust => &[
                MODULE_SETTINGS,
                templates!["README.md" => "rust/README.md", "Cargo.toml" => "rust/Cargo.toml.in", "src/lib.rs" => "rust/lib.rs"],
            ],
        }
    }

    /// Each file's path and text.
    fn sdk(self) -> impl Iterator<Item = (&'static str, String)> {
        let parts = match self {
            Self::Config | Self::Script => &[],
            Self::Typescript => sdks::TYPESCRIPT,
            Self::Go => sdks::GO,
            Self::Python => sdks::PYTHON,
            Self::Rust => sdks::RUST,
        };
        parts
            .iter()
            .copied()
            .flatten()
            .map(|(path, text)| (*path, text.replace("SDK_VERSION", env!("CARGO_PKG_VERSION"))))
    }
}

pub(crate) fn write(dir: &Path, name: &str, language: Language) -> anyhow::Result<()> {
    let mut files = BTreeMap::<_, String>::new();
    for (path, text) in COMMON.iter().chain(language.own_files().iter().copied().flatten()) {
        files.entry(*path).or_default().push_str(&text.replace("PLUGIN_NAME", name));
    }
    files.into_iter().chain(language.sdk()).try_for_each(|(path, text)| write_file(&dir.join(path), &text))
}

pub(crate) fn has_sdk(dir: &Path, language: Language) -> bool {
    language.sdk().any(|(path, _)| dir.join(path).is_file())
}

/// Gives the paths of the files that were different.
pub(crate) fn update_sdk(dir: &Path, language: Language) -> anyhow::Result<Vec<&'static str>> {
    let stale = language.sdk().filter(|(path, text)| !fs::read(dir.join(path)).is_ok_and(|old| old == text.as_bytes()));
    stale.map(|(path, text)| write_file(&dir.join(path), &text).map(|()| path)).collect()
}

fn write_file(path: &Path, text: &str) -> anyhow::Result<()> {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
    written.with_context(|| format!("cannot write {}", path.display()))
}
