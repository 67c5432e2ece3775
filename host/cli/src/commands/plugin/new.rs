//! `fnsmith plugin new`.

use std::{fs, path::PathBuf};

use anyhow::{anyhow, ensure};

use crate::{
    exit::Exit,
    output::console::note,
    project::templates::{self, Language},
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The plugin's name, and the folder to make
    name: PathBuf,
    #[arg(long, value_enum, default_value = "rust")]
    lang: Language,
}

pub(crate) fn run(Args { name: dir, lang }: &Args) -> anyhow::Result<Exit> {
    let name = dir.file_name().unwrap_or_default().to_string_lossy();
    fnsmith_sdk::names::service_name(&name).map_err(|rule| anyhow!("`{name}` cannot be a plugin's name; {rule}"))?;
    let is_free = !dir.exists() || fs::read_dir(dir).is_ok_and(|mut entries| entries.next().is_none());
    ensure!(is_free, "{} already exists; choose another name", dir.display());
    templates::write(dir, &name, *lang)?;
    note(&format!("made {}; in it, run `fnsmith plugin test`, and see README.md", dir.display()));
    Ok(Exit::Done)
}
