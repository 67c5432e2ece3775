//! `fnsmith plugin test`: folders of input and expected output, through the real pipeline.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::ensure;
use fnsmith_pipeline::PLUGIN_LABEL;

use super::{
    case::{INPUT, Mode, check},
    folder::Folder,
};
use crate::{
    exit::Exit,
    input::plugins,
    options::DateOption,
    output::{console::print, reporter::Reporter},
    project::folder::Project,
    text_file::TextFile,
};

#[derive(clap::Args)]
#[command(after_help = "\
A case is a folder with input.yaml and expected.yaml. It may have plugins.yaml, with further plugin
ConfigMaps, messages.txt, with the expected warnings and errors, and allowed-kinds.txt, with further
kinds. DIR is a project, a folder with plugin ConfigMaps and tests/, or one case.")]
pub(crate) struct Args {
    /// Save the actual results as the expected ones, but no crash, and no refusal that messages.txt does not ask for
    #[arg(long)]
    update: bool,
    /// Further plugins for every case
    #[arg(long, value_name = "PATH")]
    plugins: Vec<PathBuf>,
    #[command(flatten)]
    date: DateOption,
    #[command(flatten)]
    folder: Folder,
}

fn entries(dir: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// The cases under `tests/`, and those that lie in `dir` itself.
fn cases_in(dir: &Path) -> Vec<PathBuf> {
    let under_tests = entries(&dir.join("tests")).into_iter().filter(|path| path.is_dir());
    under_tests.chain(entries(dir).into_iter().filter(|path| path.join(INPUT).is_file())).collect()
}

/// The project itself, or else the plugin ConfigMaps that lie in `dir`.
fn plugins_in(dir: &Path) -> anyhow::Result<Vec<PathBuf>> {
    if Project::find(dir)?.is_some() {
        return Ok(vec![dir.into()]);
    }
    let mut paths = entries(dir);
    paths.retain(|path| path.extension().is_some_and(|ending| ending == "yaml" || ending == "yml"));
    paths.retain(|path| TextFile::read(path).is_ok_and(|file| file.text.contains(PLUGIN_LABEL)));
    Ok(paths)
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Exit> {
    let dir = &args.folder.dir;
    let mut host = args.folder.host.start_on(&args.date)?;
    let is_one_case = dir.join(INPUT).is_file();
    let cases = if is_one_case { vec![dir.clone()] } else { cases_in(dir) };
    let own_plugins = if is_one_case { Vec::new() } else { plugins_in(dir)? };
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
    for source in &sources.sources {
        host.allowed.add(&source.makes());
    }
    let host = Arc::new(host);
    let mode = if args.update { Mode::Update } else { Mode::Check };
    let mut failed = 0;
    for case in &cases {
        failed += usize::from(!check(case, &sources, &host, mode)?);
    }
    print(&format!("\n{} passed, {failed} failed\n", cases.len() - failed))?;
    Ok(if failed == 0 { Exit::Done } else { Exit::Refused })
}
