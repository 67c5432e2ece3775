//! `fnsmith plugin test`: folders of input and expected output, through the real pipeline.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, ensure};
use clap::builder::styling::AnsiColor;
use fnsmith_pipeline::{Host, Source, printable, yaml};

use super::Folder;
use crate::{
    cli::{Exit, print},
    fleet::Fleet,
    input::read_file,
    message::Reporter,
    plugins,
    project::Project,
    render::read_inputs,
};

pub(super) const INPUT: &str = "input.yaml";
pub(super) const PLUGINS: &str = "plugins.yaml";
const EXPECTED: &str = "expected.yaml";
const MESSAGES: &str = "messages.txt";

#[derive(clap::Args)]
#[command(after_help = "\
A case is a folder with input.yaml and expected.yaml. It may have plugins.yaml, with further plugin
ConfigMaps, and messages.txt, with the expected warnings and errors. DIR is a project, a folder with
plugin ConfigMaps and tests/, or one case.")]
pub(crate) struct Args {
    /// Save the actual results as the expected ones
    #[arg(long)]
    update: bool,
    /// Further plugins for every case
    #[arg(long, value_name = "PATH")]
    plugins: Vec<PathBuf>,
    #[command(flatten)]
    folder: Folder,
}

fn entries(dir: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Exit> {
    let (dir, host) = (&args.folder.dir, args.folder.host.start(None)?);
    let (cases, own_plugins) = if dir.join(INPUT).is_file() {
        (vec![dir.clone()], Vec::new())
    } else {
        let beside = entries(dir).into_iter().filter(|path| path.join(INPUT).is_file());
        let cases = entries(&dir.join("tests")).into_iter().filter(|path| path.is_dir()).chain(beside).collect();
        let config_maps = entries(dir)
            .into_iter()
            .filter(|path| read_file(path).is_ok_and(|file| file.text.contains(fnsmith_pipeline::PLUGIN_LABEL)));
        let is_manifest = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "yaml" || ending == "yml");
        (
            cases,
            if Project::find(dir)?.is_some() { vec![dir.clone()] } else { config_maps.filter(is_manifest).collect() },
        )
    };
    ensure!(
        !cases.is_empty(),
        "{} has no test case; add tests/NAME/{INPUT}, and run `fnsmith plugin test --update`",
        dir.display()
    );
    let mut reporter = Reporter::default();
    let sources = plugins::read(&[own_plugins, args.plugins.clone()].concat(), &host, &mut reporter);
    if reporter.exit != Exit::Done {
        return Ok(reporter.exit);
    }
    let mut failed = 0;
    for case in &cases {
        failed += usize::from(!check(case, &sources, &host, args.update)?);
    }
    print(&format!("\n{} passed, {failed} failed\n", cases.len() - failed))?;
    Ok(if failed == 0 { Exit::Done } else { Exit::Refused })
}

/// Whether the case passes. A case's own plugin of the same name gives way to the one under test.
pub(super) fn check(case: &Path, under_test: &[Source], host: &Arc<Host>, update: bool) -> anyhow::Result<bool> {
    let mut reporter = Reporter::collecting();
    let own = Some(case.join(PLUGINS)).filter(|path| path.is_file());
    let sources = plugins::overlaid(plugins::read(own.as_slice(), host, &mut reporter), under_test.to_vec());
    let mut manifests = Vec::new();
    if let Some(pipeline) = plugins::pipeline(sources, host, &mut reporter) {
        let objects = read_inputs(&[case.join(INPUT)], &mut reporter);
        let fleet = Fleet::new(&pipeline, &objects, None);
        fleet.check(&mut reporter);
        fleet.render(
            &mut reporter,
            |_, _, rendered| rendered.resources.iter().map(yaml::to_string).collect::<Vec<_>>(),
            |texts| {
                manifests.extend(texts);
                Ok(())
            },
        )?;
    }
    let messages = reporter.collected.take().unwrap_or_default();
    if reporter.exit == Exit::Unusable {
        messages.iter().for_each(crate::message::Message::print);
        return print(&format!("FAILED  {}\n", printable(&case.display().to_string()))).map(|_| false);
    }
    let lines = messages.iter().map(|message| format!("{}\n", message.one_line())).collect();
    let mut differences = String::new();
    for (file, actual) in [(EXPECTED, manifests.join("---\n")), (MESSAGES, lines)] {
        let path = case.join(file);
        let written = if path.exists() { read_file(&path)?.text } else { String::new() };
        // Layout, comments and key order make no difference.
        let documents = yaml::read_all(&written).ok().filter(|_| file == EXPECTED);
        let expected = documents
            .map(|nodes| nodes.iter().map(|node| yaml::to_string(&node.to_value())).collect::<Vec<_>>().join("---\n"));
        let expected = expected.unwrap_or_else(|| written.clone());
        if expected.trim_end() != actual.trim_end() {
            differences += &difference(file, &expected, &actual);
            if update {
                fs::write(&path, &actual).with_context(|| format!("cannot write {}", path.display()))?;
            }
        }
    }
    let verdict = match (differences.is_empty(), update) {
        (true, _) => "ok     ",
        (false, true) => "updated",
        (false, false) => "FAILED ",
    };
    print(&format!(
        "{verdict} {}\n{}",
        printable(&case.display().to_string()),
        if update { "" } else { &differences }
    ))?;
    Ok(update || differences.is_empty())
}

fn difference(file: &str, expected: &str, actual: &str) -> String {
    let diff = similar::TextDiff::from_lines(expected, actual).unified_diff().header(file, "actual").to_string();
    let lines = diff.lines().map(|line| {
        let colour =
            [('+', AnsiColor::Green), ('-', AnsiColor::Red)].into_iter().find(|(sign, _)| line.starts_with(*sign));
        let style = colour.map(|(_, colour)| colour.on_default()).unwrap_or_default();
        format!("{style}{}{style:#}\n", printable(line))
    });
    lines.collect()
}
