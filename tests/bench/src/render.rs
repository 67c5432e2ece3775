//! `fnsmith render` beside `helm template`.

use std::{fs, path::PathBuf, process::Command};

use anyhow::{Result, anyhow, ensure};
use fnsmith_object::yaml;
use serde_json::{Value, json};

use crate::{Bench, cost::Cost, function, output, row};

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
    let uncached = || {
        let _ = fs::remove_dir_all(bench.file("cache"));
        one()
    };
    let [first] = Cost::medians(5, [&uncached])?;
    row("render, the first run on a machine", first.to_string());
    ensure!(
        documents(&mut render(bench, 30)?())? == documents(&mut helm(bench, 30)?())?,
        "the chart is not equivalent"
    );

    let compare = |what: &str, ours: Cost, theirs: Cost| {
        let ratios = format!("{:.1}x faster, {:.1}x in CPU", theirs.wall / ours.wall, theirs.cpu / ours.cpu);
        row(what, format!("{ours}; Helm {theirs}; {ratios}"));
    };
    let [ours, theirs] = Cost::medians(101, [&one, &helm(bench, 1)?])?;
    compare("render, one Function", ours, theirs);

    let many = render(bench, 10_000)?;
    let with_plugins = || {
        let mut command = many();
        command.arg("--plugins").arg(bench.root.join("tests/bench/plugins"));
        command
    };
    let [plain, theirs, extended] = Cost::medians(5, [&many, &helm(bench, 10_000)?, &with_plugins])?;
    compare("render, 10000 Functions", plain, theirs);
    row("  with a patch and five rules", format!("{extended}; {:.2}x the default", extended.wall / plain.wall));
    let [large] = Cost::medians(3, [&render(bench, 100_000)?])?;
    row("render, 100000 Functions", format!("{large}; {:.1}x the time of 10000", large.wall / plain.wall));
    Ok(())
}
