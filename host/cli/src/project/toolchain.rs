//! Runs each language's own build tool in a project's folder.

use std::{
    fs,
    io::{IsTerminal, stderr},
    path::Path,
    process::{Command, Stdio},
    time::SystemTime,
};

use anyhow::{Context, ensure};
use fnsmith_object::items;
use fnsmith_pipeline::MODULE_KEY;
use serde_json::Value;

const RUST_TARGET: &str = "wasm32-wasip2";

pub(super) fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// What it prints goes to stderr, since our stdout may be a manifest. `install` tells how to get the tool.
fn run(tool: &mut Command, dir: &Path, install: &str) -> anyhow::Result<()> {
    let name = tool.get_program().display().to_string();
    let status = tool.current_dir(dir).stdin(Stdio::null()).stdout(stderr()).status();
    let status = status.map_err(|error| anyhow::anyhow!("cannot run {name} ({error}); {install}"))?;
    ensure!(status.success(), "{name} failed; its errors are above");
    Ok(())
}

pub(super) fn cargo(dir: &Path) -> anyhow::Result<Vec<u8>> {
    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--release", "--lib", "--target", RUST_TARGET, "--message-format=json-render-diagnostics"]);
    if !stderr().is_terminal() {
        cargo.arg("--quiet");
    }
    let output = cargo.current_dir(dir).stdin(Stdio::null()).stderr(Stdio::inherit()).output();
    let output = output.context("cannot run cargo; install Rust with rustup")?;
    ensure!(output.status.success(), "if the target is missing, run `rustup target add {RUST_TARGET}`");
    let messages: Vec<Value> = serde_json::Deserializer::from_slice(&output.stdout).into_iter().flatten().collect();
    let mut files = messages.iter().flat_map(|message| items(&message["filenames"])).filter_map(Value::as_str);
    let module = files.rfind(|file| file.ends_with(".wasm"));
    read(module.context("cargo made no module; set `crate-type = [\"cdylib\"]` under `[lib]` in Cargo.toml")?.as_ref())
}

pub(super) fn go(dir: &Path) -> anyhow::Result<Vec<u8>> {
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let output = scratch.path().join(MODULE_KEY);
    let mut go = Command::new("go");
    // Without paths, a commit or a build id in it, the same source gives the same digest anywhere.
    go.args(["build", "-buildmode=c-shared", "-trimpath", "-buildvcs=false", "-ldflags=-s -w -buildid="]);
    // Go's runtime nearly fills a ConfigMap. Without inlining, twice as much room is left.
    go.arg("-gcflags=all=-l");
    run(go.arg("-o").arg(&output).envs([("GOOS", "wasip1"), ("GOARCH", "wasm")]), dir, "install Go 1.24 or later")?;
    fnsmith_sandbox::componentize(read(&output)?).map_err(|error| anyhow::anyhow!("the module {error}"))
}

/// It is slow and gives new bytes each time, so it runs only after an edit.
pub(super) fn componentize_py(dir: &Path) -> anyhow::Result<Vec<u8>> {
    let output = dir.join(MODULE_KEY);
    let built = fs::metadata(&output).and_then(|built| built.modified());
    if !built.is_ok_and(|built| !has_python_newer_than(dir, built)) {
        // Without the SDK, app.py has the exports itself.
        let has_sdk = dir.join("fnsmith/wit").is_dir();
        let [wit, world, app] =
            if has_sdk { ["fnsmith/wit", "configured-plugin", "fnsmith._component"] } else { ["wit", "plugin", "app"] };
        let mut tool = Command::new("componentize-py");
        tool.args(["--wit-path", wit, "--world", world, "--quiet", "componentize", app, "--output", MODULE_KEY]);
        // Its own backtrace would bury the user's error.
        run(tool.env("RUST_BACKTRACE", "0"), dir, "run `pip install -r requirements.txt`")?;
    }
    read(&output)
}

fn has_python_newer_than(dir: &Path, time: SystemTime) -> bool {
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

/// The project's own `build` script. Its tools are installed first, if they have never been.
pub(super) fn npm(dir: &Path) -> anyhow::Result<()> {
    let npm = |arguments: &[&str]| run(Command::new("npm").args(arguments), dir, "install Node.js");
    if !dir.join("node_modules").is_dir() {
        npm(&["install", "--no-audit", "--no-fund", "--loglevel=error"])?;
    }
    npm(&["run", "--silent", "build"])
}
