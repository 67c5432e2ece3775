//! `fnsmith plugin build` and `fnsmith plugin push`.

use anyhow::{Context, anyhow};
use fnsmith_pipeline::{Loaded, MODULE_KEY, SETTINGS_KEY};

use super::folder::Folder;
use crate::{
    exit::Exit,
    options,
    output::console::{note, print},
    project::{folder::Project, templates::Language},
};

pub(super) fn build(folder: &Folder) -> anyhow::Result<Exit> {
    let project = Project::open(&folder.dir)?;
    let source = project.source()?;
    // Where the settings name a module, the project's own has not been built yet.
    let module = match &source.module {
        Ok(Some(module)) => Some(module.to_vec()),
        _ => project.build()?,
    };
    if let Some(module) = module {
        let path = project.dir.join(MODULE_KEY);
        std::fs::write(&path, &module).with_context(|| format!("cannot write {}", path.display()))?;
        note(&format!("built {} ({} KB)", path.display(), module.len() / 1000));
    }
    if matches!(project.language(), Some(Language::Script | Language::Typescript)) {
        note(&format!("with its script, {SETTINGS_KEY} has {:.1} KB", source.settings.len() as f64 / 1000.0));
    }
    Ok(if folder.loads(source)? { Exit::Done } else { Exit::Refused })
}

pub(super) fn push(reference: &str, folder: &Folder) -> anyhow::Result<Exit> {
    let wasm = Project::open(&folder.dir)?
        .build()?
        .context("this plugin is only config or a script, so it has no module to push; use `fnsmith plugin pack`")?;
    let host = folder.host.start(None)?;
    let (module, _) = Loaded::describe(&host.sandbox, &wasm).map_err(|error| anyhow!("the module {error}"))?;
    let pinned = options::runtime(&host)?.block_on(fnsmith_registry::push(reference, wasm, &module, &host.trust))?;
    note("pushed; `fnsmith plugin pack --module REFERENCE` prints a ConfigMap for it");
    print(&format!("{pinned}\n"))?;
    Ok(Exit::Done)
}
