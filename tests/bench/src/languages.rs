//! What a plugin costs in each language: its size, its compilation and a call.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::Result;

use crate::{Bench, cost::Cost, output, render::render, row};

const FUNCTIONS: usize = 5000;
const RUNS: usize = 5;
/// Each with the file that the conformance plugin goes into.
const LANGUAGES: [(&str, &str); 5] = [
    ("script", "plugin.js"),
    ("typescript", "plugin.ts"),
    ("rust", "src/lib.rs"),
    ("go", "main.go"),
    ("python", "app.py"),
];

/// Builds a project, and gives a folder with only its result, so that a render builds nothing.
fn build(bench: &Bench, project: &Path, name: &str) -> Result<PathBuf> {
    let tools = format!("{}:{}", bench.root.join("target/python/bin").display(), std::env::var("PATH")?);
    let fnsmith = |command: &str| output(bench.fnsmith().args(["plugin", command]).arg(project).env("PATH", &tools));
    let built = bench.file(&format!("{name}-built"));
    fs::create_dir(&built)?;
    fnsmith("build")?;
    if project.join("plugin.wasm").is_file() {
        for file in ["plugin.wasm", "plugin.yaml"] {
            fs::copy(project.join(file), built.join(file))?;
        }
    } else {
        fs::write(built.join("packed.yaml"), fnsmith("pack")?)?;
    }
    Ok(built)
}

/// A new project that holds the conformance plugin, set to label the pods and give their containers a variable.
fn conformance_project(bench: &Bench, language: &str, file: &str) -> Result<PathBuf> {
    let project = bench.file(language);
    output(bench.fnsmith().args(["plugin", "new", "--lang", language]).arg(&project))?;
    fs::copy(bench.root.join("tests/plugins/conformance").join(language).join(file), project.join(file))?;
    let is_script = file.starts_with("plugin.");
    let settings =
        if is_script { "module: builtin:script\nconfig:\n  values: {job: label}\n" } else { "config: {job: label}\n" };
    fs::write(project.join("plugin.yaml"), settings)?;
    Ok(project)
}

/// A new Go project that holds the plugin with the types of k8s.io/api.
fn typed_go_project(bench: &Bench) -> Result<PathBuf> {
    let (project, source) = (bench.file("typed-go"), bench.root.join("tests/plugins/typed-go"));
    output(bench.fnsmith().args(["plugin", "new", "--lang", "go"]).arg(&project))?;
    for file in ["main.go", "go.mod", "go.sum", "plugin.yaml"] {
        fs::write(
            project.join(file),
            fs::read_to_string(source.join(file))?.replace("../../../plugins/sdk-go", "./fnsmith"),
        )?;
    }
    Ok(project)
}

fn size(built: &Path) -> Result<String> {
    let module = built.join("plugin.wasm");
    if !module.is_file() {
        return Ok(format!("{:.1} KiB of text", fs::metadata(built.join("packed.yaml"))?.len() as f64 / 1024.0));
    }
    let packed = Command::new("gzip").args(["-9", "-c"]).arg(&module).output()?.stdout.len();
    Ok(format!("{} KiB, gzipped {} KiB", fs::metadata(&module)?.len() >> 10, packed >> 10))
}

pub(crate) fn run(bench: &Bench) -> Result<()> {
    let (one, many) = (render(bench, 1)?, render(bench, FUNCTIONS)?);
    let mut projects = Vec::new();
    for (language, file) in LANGUAGES {
        projects.push((language, conformance_project(bench, language, file)?));
    }
    projects.push(("go with k8s.io", typed_go_project(bench)?));
    for (name, project) in projects {
        let built = build(bench, &project, &name.replace([' ', '.'], "-"))?;
        let with = |mut command: Command| {
            command.arg("--plugins").arg(&built).stderr(Stdio::null());
            command
        };
        fs::remove_dir_all(bench.file("cache"))?;
        let first = Cost::of(&mut with(one()))?.cpu;
        let [many_with, one_with, many_without, one_without] =
            Cost::medians(RUNS, [&|| with(many()), &|| with(one()), &many, &one])?.map(|cost| cost.cpu);
        let call = (many_with - one_with - (many_without - one_without)) / (FUNCTIONS - 1) as f64;
        row(
            &format!("a plugin in {name}"),
            format!("{}; first run {first:.1} s; {:.2} ms a call", size(&built)?, call * 1e3),
        );
    }
    Ok(())
}
