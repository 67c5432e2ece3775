//! A plugin's project folder: `plugin.yaml`, and source to build unless that names a module.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::Arc,
};

use anyhow::{Context, anyhow, bail, ensure};
use fnsmith_object::{items, yaml};
use fnsmith_pipeline::{MODULE_KEY, SETTINGS_KEY, Source};
use serde_json::Value;

use crate::text_file::TextFile;

const TARGET: &str = "wasm32-wasip2";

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

    /// `None` for a plugin that is only config.
    pub(crate) fn build(&self) -> anyhow::Result<Option<Vec<u8>>> {
        let prebuilt = self.dir.join(MODULE_KEY);
        let path = if self.dir.join("Cargo.toml").is_file() {
            self.cargo()?
        } else if self.dir.join("app.py").is_file() {
            self.componentize_py(&prebuilt)?;
            prebuilt
        } else if prebuilt.is_file() {
            prebuilt
        } else {
            return Ok(None);
        };
        fs::read(&path).map(Some).with_context(|| format!("cannot read {}", path.display()))
    }

    /// Builds it, unless its settings name a module.
    pub(crate) fn source(&self) -> anyhow::Result<Source> {
        let module = if self.parsed["module"].is_null() { self.build()? } else { None };
        Ok(Source {
            name: self.name.clone(),
            settings: self.settings.clone(),
            module: Ok(module.map(|bytes| Arc::new(bytes.into()))),
        })
    }

    fn cargo(&self) -> anyhow::Result<PathBuf> {
        let mut cargo = Command::new("cargo");
        cargo.args(["build", "--release", "--lib", "--target", TARGET, "--message-format=json-render-diagnostics"]);
        if !std::io::IsTerminal::is_terminal(&std::io::stderr()) {
            cargo.arg("--quiet");
        }
        let output = cargo
            .current_dir(&self.dir)
            .stdin(Stdio::null())
            .stderr(Stdio::inherit())
            .output()
            .context("cannot run cargo; install Rust with rustup")?;
        ensure!(
            output.status.success(),
            "`{}` did not build; if the target is missing, run `rustup target add {TARGET}`",
            self.name
        );
        let messages: Vec<Value> = serde_json::Deserializer::from_slice(&output.stdout).into_iter().flatten().collect();
        let mut files = messages.iter().flat_map(|message| items(&message["filenames"])).filter_map(Value::as_str);
        let module = files.rfind(|file| file.ends_with(".wasm"));
        module
            .map(PathBuf::from)
            .ok_or_else(|| anyhow!("cargo made no module; set `crate-type = [\"cdylib\"]` under `[lib]` in Cargo.toml"))
    }

    /// It is slow and gives new bytes each time, so it runs only after an edit.
    fn componentize_py(&self, output: &Path) -> anyhow::Result<()> {
        if fs::metadata(output)
            .and_then(|built| built.modified())
            .is_ok_and(|built| !has_python_newer_than(&self.dir, built))
        {
            return Ok(());
        }
        let mut tool = Command::new("componentize-py");
        tool.args(["--wit-path", "wit", "--world", "plugin", "--quiet", "componentize", "app", "--output", MODULE_KEY]);
        match tool.current_dir(&self.dir).stdin(Stdio::null()).stdout(std::io::stderr()).status() {
            Ok(status) if status.success() => Ok(()),
            Ok(_) => bail!("`{}` did not build", self.name),
            Err(error) => bail!("cannot run componentize-py ({error}); run `pip install -r requirements.txt`"),
        }
    }
}

fn has_python_newer_than(dir: &Path, time: std::time::SystemTime) -> bool {
    fs::read_dir(dir).into_iter().flatten().flatten().any(|entry| match entry.metadata() {
        Ok(metadata) if metadata.is_dir() => {
            !entry.file_name().to_string_lossy().starts_with('.') && has_python_newer_than(&entry.path(), time)
        }
        Ok(metadata) => {
            entry.path().extension().is_some_and(|ending| ending == "py")
                && metadata.modified().is_ok_and(|edited| edited >= time)
        }
        Err(_) => false,
    })
}
