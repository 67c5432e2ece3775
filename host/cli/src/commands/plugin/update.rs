//! `fnsmith plugin update`.

use std::path::PathBuf;

use anyhow::Context;

use crate::{
    exit::Exit,
    output::console::note,
    project::{folder::Project, templates},
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The project's folder
    #[arg(default_value = ".")]
    dir: PathBuf,
}

pub(crate) fn run(Args { dir }: &Args) -> anyhow::Result<Exit> {
    let language = Project::open(dir)?.language().filter(|language| templates::has_sdk(dir, *language));
    let language = language.with_context(|| format!("{} has no copy of an SDK to update", dir.display()))?;
    let changed = templates::update_sdk(dir, language)?;
    for path in &changed {
        note(&format!("wrote {path}"));
    }
    let state = if changed.is_empty() { "already" } else { "now" };
    note(&format!("the SDK is {state} that of fnsmith {}", env!("CARGO_PKG_VERSION")));
    Ok(Exit::Done)
}
