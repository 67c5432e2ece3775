//! `fnsmith render -o json` beside `opa eval`, with and without five rules.

use std::{
    collections::BTreeSet,
    fs::File,
    io::{BufWriter, Write},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Result, ensure};
use fnsmith_object::{items, text};
use serde_json::{Value, json};

use crate::{Bench, cost::Cost, function, output, row};

const FUNCTIONS: usize = 10_000;
const RUNS: usize = 11;

/// It is written piece by piece, since a child's peak memory starts at ours.
fn list(bench: &Bench, name: &str, functions: impl IntoIterator<Item = Value>) -> Result<PathBuf> {
    let path = bench.file(name);
    let mut file = BufWriter::new(File::create(&path)?);
    file.write_all(br#"{"apiVersion":"v1","kind":"List","items":["#)?;
    for (index, function) in functions.into_iter().enumerate() {
        write!(file, "{}{function}", if index == 0 { "" } else { "," })?;
    }
    file.write_all(b"]}")?;
    file.flush()?;
    Ok(path)
}

fn ours(bench: &Bench, list: &Path, has_rules: bool) -> Command {
    let mut command = bench.fnsmith();
    command.args(["render", "-o", "json", "--diagnostics", "json"]).arg(list);
    if has_rules {
        command.arg("--plugins").arg(bench.root.join("tests/bench/plugins/rules.yaml"));
    }
    command
}

fn theirs(bench: &Bench, list: &Path, has_rules: bool) -> Command {
    let mut command = Command::new(bench.root.join("scripts/with-tool.sh"));
    command.args(["opa", "eval", "--format", "raw", "--data"]).arg(bench.root.join("tests/bench/rego"));
    command.arg("--input").arg(list).arg(if has_rules { "data.rules.checked" } else { "data.render.list" });
    command
}

fn printed(mut command: Command) -> Result<Value> {
    Ok(serde_json::from_str(&output(&mut command)?)?)
}

fn check_children(bench: &Bench) -> Result<()> {
    let sound = list(bench, "sound.json", (0..30).map(function))?;
    let children = printed(ours(bench, &sound, false))?;
    ensure!(printed(theirs(bench, &sound, false))? == children, "OPA renders something else");
    ensure!(printed(ours(bench, &sound, true))? == children, "the rules change the result");
    let checked = json!({"list": children, "denials": []});
    ensure!(printed(theirs(bench, &sound, true))? == checked, "OPA's rules change the result");
    Ok(())
}

/// Each of five Functions breaks another rule.
fn check_denials(bench: &Bench) -> Result<()> {
    let changes = [
        json!({"image": "other.example/a:1"}),
        json!({"image": "registry.example/a:latest"}),
        json!({"limits": {"memory": null}}),
        json!({"labels": {"team": null}}),
        json!({"labels": {"com.openfaas.scale.min": "11"}}),
    ];
    let broken = changes.iter().enumerate().map(|(index, change)| {
        let mut function = function(index);
        fnsmith_sdk::merge(&mut function["spec"], change);
        function
    });
    let broken = list(bench, "broken.json", broken)?;
    let mut denials = BTreeSet::new();
    for line in String::from_utf8(ours(bench, &broken, true).output()?.stderr)?.lines() {
        let message: Value = serde_json::from_str(line)?;
        let name = text(&message["function"]).rsplit('/').next();
        denials.insert(json!([name, message["rule"]]).to_string());
    }
    let found = printed(theirs(bench, &broken, true))?;
    let found: BTreeSet<_> = items(&found["denials"]).iter().map(Value::to_string).collect();
    ensure!(denials == found && found.len() == changes.len(), "fnsmith denies {denials:?}, and OPA {found:?}");
    Ok(())
}

pub(crate) fn run(bench: &Bench) -> Result<()> {
    check_children(bench)?;
    check_denials(bench)?;
    let list = list(bench, "list.json", (0..FUNCTIONS).map(function))?;
    let [plain, their_plain, checked, their_checked] = Cost::medians(
        RUNS,
        [&|| ours(bench, &list, false), &|| theirs(bench, &list, false), &|| ours(bench, &list, true), &|| {
            theirs(bench, &list, true)
        }],
    )?;
    for (what, ours, theirs) in [("in one List", plain, their_plain), ("with five rules", checked, their_checked)] {
        let ratios = format!("{:.2}x faster, {:.2}x in CPU", theirs.wall / ours.wall, theirs.cpu / ours.cpu);
        row(&format!("render -o json, {FUNCTIONS} {what}"), format!("{ours}; OPA {theirs}; {ratios}"));
    }
    let (added, their_added) = (checked.cpu - plain.cpu, their_checked.cpu - their_plain.cpu);
    row(
        "  what the rules add",
        format!("CPU {added:.2} s; OPA {their_added:.2} s; {:.2}x its time", added / their_added),
    );
    Ok(())
}
