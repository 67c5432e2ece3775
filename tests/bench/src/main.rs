//! `make bench`: fnsmith beside Helm, OPA and a bare API client, in one run.
//!
//! Arguments choose among `render`, `opa`, `languages`, `backlog`, `large-backlog`, `fleet` and `swaps`; the default is all.

mod backlog;
mod cluster;
mod cost;
mod languages;
mod opa;
mod operator;
mod render;

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

const PARTS: [&str; 7] = ["render", "opa", "languages", "backlog", "large-backlog", "fleet", "swaps"];

/// Where things are.
struct Bench {
    root: PathBuf,
    fnsmith: PathBuf,
    tools: PathBuf,
    scratch: tempfile::TempDir,
}

impl Bench {
    fn fnsmith(&self) -> Command {
        let mut command = Command::new(&self.fnsmith);
        command.env("FNSMITH_CACHE_DIR", self.file("cache"));
        command
    }

    fn file(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

fn function(index: usize) -> Value {
    let name = format!("fn-{index}");
    json!({"apiVersion": "openfaas.com/v1", "kind": "Function", "metadata": {"name": name}, "spec": {
        "name": name,
        "image": format!("registry.example/team-{}/{name}:1.{}", index % 20, index % 7),
        "environment": {"LOG_LEVEL": "info", "QUEUE": format!("jobs-{index}"), "read_timeout": "10s"},
        "labels": {"team": format!("team-{}", index % 20), "com.openfaas.scale.min": (1 + index % 3).to_string()},
        "annotations": {"com.openfaas.health.http.path": "/healthz"},
        "constraints": ["kubernetes.io/arch=amd64"],
        "limits": {"cpu": "500m", "memory": "256Mi"},
        "requests": {"cpu": "50m", "memory": "64Mi"},
    }})
}

fn row(what: &str, measured: String) {
    println!("{what:52} {measured}");
}

fn main() -> Result<()> {
    let chosen: Vec<_> = std::env::args().skip(1).collect();
    ensure!(chosen.iter().all(|part| PARTS.contains(&part.as_str())), "choose among {}", PARTS.join(", "));
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let tools = output(&mut Command::new(root.join("scripts/tools.sh")))?.trim().into();
    let bench = Bench {
        root,
        tools,
        fnsmith: std::env::current_exe()?.with_file_name("fnsmith"),
        scratch: tempfile::tempdir()?,
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    for part in PARTS.into_iter().filter(|part| chosen.is_empty() || chosen.iter().any(|wanted| wanted == part)) {
        match part {
            "render" => render::run(&bench)?,
            "opa" => opa::run(&bench)?,
            "languages" => languages::run(&bench)?,
            "backlog" => runtime.block_on(backlog::run(&bench, 1000, 3))?,
            "large-backlog" => runtime.block_on(backlog::run(&bench, 10_000, 1))?,
            "fleet" => runtime.block_on(operator::fleet(&bench))?,
            _ => runtime.block_on(operator::swaps(&bench))?,
        }
    }
    Ok(())
}
