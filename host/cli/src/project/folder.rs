//! A plugin's project folder: `plugin.yaml`, and source to build unless that names a module.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Context;
use fnsmith_object::yaml;
use fnsmith_pipeline::{MODULE_KEY, SETTINGS_KEY, Source};
use serde_json::Value;

use super::{script, templates::Language, toolchain};
use crate::text_file::TextFile;

const GO_SDK: &str = "fnsmith.dev/sdk/fnsmith";

pub(crate) struct Project {
    pub(crate) dir: PathBuf,
    pub(crate) name: String,
    pub(crate) settings: String,
    /// Null if unreadable, which loading then reports with its position.
    parsed: Value,
}

impl Project {
    /// `None` if `dir` is no project, such as a folder of ConfigMaps.
    pub(crate) fn find(dir: &Path) -> anyhow::Result<Option<Self>> {
        let path = dir.join(SETTINGS_KEY);
        let settings = match path.is_file() {
            true => TextFile::read(&path)?.text,
            false if dir.join("Cargo.toml").is_file() || dir.join(MODULE_KEY).is_file() => String::new(),
            false => return Ok(None),
        };
        let parsed =
            yaml::read_all(&settings).ok().and_then(|nodes| Some(nodes.first()?.to_value())).unwrap_or_default();
        let name = dir
            .canonicalize()?
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase()
            .replace(['_', ' '], "-");
        Ok(parsed.get("kind").is_none().then(|| Self { dir: dir.into(), name, settings, parsed }))
    }

    pub(crate) fn open(dir: &Path) -> anyhow::Result<Self> {
        Self::find(dir)?.with_context(|| format!("{} is no plugin project: it has no {SETTINGS_KEY} with settings; make one with `fnsmith plugin new NAME`", dir.display()))
    }

    /// The language that its files are in. `None` if it has none, or only a module that was built elsewhere.
    pub(crate) fn language(&self) -> Option<Language> {
        let has = |file: &str| self.dir.join(file).is_file();
        // Other Go projects bring their own build.
        let uses_go_sdk = || fs::read_to_string(self.dir.join("go.mod")).is_ok_and(|text| text.contains(GO_SDK));
        match self.parsed["module"] == script::MODULE {
            true if has(script::TYPESCRIPT_FILE) => Some(Language::Typescript),
            true if has(script::FILE) => Some(Language::Script),
            _ if has("Cargo.toml") => Some(Language::Rust),
            _ if uses_go_sdk() => Some(Language::Go),
            _ if has("app.py") => Some(Language::Python),
            _ => None,
        }
    }

    /// `None` for a plugin that is only config or a script.
    pub(crate) fn build(&self) -> anyhow::Result<Option<Vec<u8>>> {
        let module = match self.language() {
            Some(Language::Rust) => toolchain::cargo(&self.dir),
            Some(Language::Go) => toolchain::go(&self.dir),
            Some(Language::Python) => toolchain::componentize_py(&self.dir),
            _ if self.dir.join(MODULE_KEY).is_file() => return toolchain::read(&self.dir.join(MODULE_KEY)).map(Some),
            _ => return Ok(None),
        };
        module.map(Some).with_context(|| self.did_not_build())
    }

    /// Builds it, unless its settings name a module. A script's text goes into its settings.
    pub(crate) fn source(&self) -> anyhow::Result<Source> {
        let module = if self.parsed["module"].is_null() { self.build()? } else { None };
        let script = match self.language() {
            Some(Language::Script) => Some(script::as_written(&self.dir)?),
            Some(Language::Typescript) => Some(script::built(&self.dir).with_context(|| self.did_not_build())?),
            _ => None,
        };
        let settings = match script {
            Some(script) => script::add_to(&self.settings, &self.parsed, script)?,
            None => self.settings.clone(),
        };
        Ok(Source::new(self.name.clone(), settings, module))
    }

    fn did_not_build(&self) -> String {
        format!("`{}` did not build", self.name)
    }
}
