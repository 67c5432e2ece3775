//! `fnsmith render` beside `helm template`.

use std::{
    fs,
    path::PathBuf,
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Result, anyhow, ensure};
use fnsmith_object::yaml;
use serde_json::{Value, json};
use wait4::Wait4;

use crate::{Bench, function, output, row};

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    mebibytes: u64,
}

impl std::fmt::Display for Cost {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:.3} s, {} MiB", self.seconds, self.mebibytes)
    }
}

/// The run with the median time.
fn measure(runs: usize, mut command: impl FnMut() -> Command) -> Result<Cost> {
    let mut costs = Vec::new();
    for _ in 0..runs {
        let (mut command, started) = (command(), Instant::now());
        let ended = command.stdout(Stdio::null()).spawn()?.wait4()?;
        ensure!(ended.status.success(), "{command:?} failed");
        costs.push(Cost { seconds: started.elapsed().as_secs_f64(), mebibytes: ended.rusage.maxrss >> 20 });
    }
    costs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    Ok(costs[runs / 2])
}

/// The Functions, and the same as Helm's values. They are written piece by piece, since a child's
/// peak memory starts at ours.
fn inputs(bench: &Bench, count: usize) -> Result<[PathBuf; 2]> {
    use std::io::Write;
    let paths = ["functions", "values"].map(|name| bench.file(&format!("{name}-{count}.yaml")));
    let (mut functions, mut values) = (fs::File::create(&paths[0])?, fs::File::create(&paths[1])?);
    values.write_all(b"functions:\n")?;
    for function in (0..count).map(function) {
        functions.write_all(format!("---\n{}", yaml::to_string(&function)).as_bytes())?;
        values.write_all(yaml::to_string(&json!([function["spec"]])).as_bytes())?;
    }
    Ok(paths)
}

pub(crate) fn documents(command: &mut Command) -> Result<Vec<Value>> {
    let text = output(command)?;
    let mut all: Vec<_> =
        yaml::read_all(&text).map_err(|error| anyhow!(error.message))?.iter().map(yaml::Node::to_value).collect();
    all.sort_by_key(|document| (document["metadata"]["name"].to_string(), document["kind"].to_string()));
    Ok(all)
}

pub(crate) fn render(bench: &Bench, count: usize) -> Result<impl Fn() -> Command> {
    let [functions, _] = inputs(bench, count)?;
    Ok(move || {
        let mut command = bench.fnsmith();
        command.arg("render").arg(&functions);
        command
    })
}

fn helm(bench: &Bench, count: usize) -> Result<impl Fn() -> Command> {
    let [_, values] = inputs(bench, count)?;
    Ok(move || {
        let mut command =
            Command::new(Some(bench.tools.join("helm")).filter(|path| path.exists()).unwrap_or("helm".into()));
        command.arg("template").arg(bench.root.join("tests/bench/chart")).arg("--values").arg(&values);
        command
    })
}

pub(crate) fn run(bench: &Bench) -> Result<()> {
    let one = render(bench, 1)?;
    let first = measure(5, || {
        let _ = fs::remove_dir_all(bench.file("cache"));
        one()
    })?;
    row("render, the first run on a machine", first.to_string());
    ensure!(
        documents(&mut render(bench, 30)?())? == documents(&mut helm(bench, 30)?())?,
        "the chart is not equivalent"
    );

    let mut plain = first;
    for (count, runs) in [(1, 21), (10_000, 5)] {
        let theirs = measure(runs, helm(bench, count)?)?;
        plain = measure(runs, render(bench, count)?)?;
        row(
            &format!("render, {count} Functions"),
            format!("{plain}; Helm {theirs}; {:.1}x faster", theirs.seconds / plain.seconds),
        );
    }
    let large = measure(3, render(bench, 100_000)?)?;
    row("render, 100000 Functions", format!("{large}; {:.1}x the time of 10000", large.seconds / plain.seconds));
    let command = render(bench, 10_000)?;
    let extended = measure(5, || {
        let mut command = command();
        command.arg("--plugins").arg(bench.root.join("tests/bench/plugins.yaml"));
        command
    })?;
    row(
        "render, 10000 with a patch and five rules",
        format!("{extended}; {:.2}x the default", extended.seconds / plain.seconds),
    );
    Ok(())
}
