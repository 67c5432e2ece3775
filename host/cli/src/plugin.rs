//! `fnsmith plugin`: from an empty folder to a ConfigMap.

mod capture;
mod inspect;
mod new;
mod pack;
mod test;

use std::path::PathBuf;

use anyhow::Context;
use fnsmith_pipeline::MODULE_KEY;

use crate::{
    cli::{Exit, print},
    message::{Reporter, note},
    options::HostOptions,
    plugins,
    project::Project,
};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make a plugin project
    New(new::Args),
    /// Compile the project to plugin.wasm, and check that it loads
    Build(Folder),
    /// Run the cases under tests/ through the real pipeline
    Test(test::Args),
    /// Print the project as a ConfigMap
    Pack(pack::Args),
    /// Upload the module to an OCI registry, and print its reference
    Push {
        /// Such as registry.example/plugins/spot:1.0. Credentials are those of `docker login`
        reference: String,
        #[command(flatten)]
        folder: Folder,
    },
    /// Show what a module says about itself
    Inspect(inspect::InspectArgs),
    /// Show the effective pipeline
    List(inspect::ListArgs),
    /// Save a live Function, with its plugins and lookups, as a test case
    Capture(capture::Args),
}

#[derive(clap::Args)]
pub(crate) struct Folder {
    /// The project's folder
    #[arg(default_value = ".")]
    dir: PathBuf,
    #[command(flatten)]
    host: HostOptions,
}

impl Folder {
    /// Whether the plugin loads, with its config. If not, it has said why.
    fn loads(&self, source: fnsmith_pipeline::Source) -> anyhow::Result<bool> {
        Ok(plugins::pipeline(vec![source], &self.host.start(None)?, &mut Reporter::default()).is_some())
    }
}

pub(crate) fn run(command: &Command) -> anyhow::Result<Exit> {
    match command {
        Command::New(args) => new::run(args),
        Command::Build(folder) => build(folder),
        Command::Test(args) => test::run(args),
        Command::Pack(args) => pack::run(args),
        Command::Push { reference, folder } => push(reference, folder),
        Command::Inspect(args) => inspect::inspect(args),
        Command::List(args) => inspect::list(args),
        Command::Capture(args) => capture::run(args),
    }
}

fn build(folder: &Folder) -> anyhow::Result<Exit> {
    let project = Project::open(&folder.dir)?;
    if let Some(module) = project.build()? {
        let path = project.dir.join(MODULE_KEY);
        std::fs::write(&path, &module).with_context(|| format!("cannot write {}", path.display()))?;
        note(&format!("built {} ({} KB)", path.display(), module.len() / 1000));
    }
    Ok(if folder.loads(project.source()?)? { Exit::Done } else { Exit::Refused })
}

fn push(reference: &str, folder: &Folder) -> anyhow::Result<Exit> {
    let module = Project::open(&folder.dir)?
        .build()?
        .context("this plugin is only config, so it has no module to push; use `fnsmith plugin pack`")?;
    let host = folder.host.start(None)?;
    fnsmith_pipeline::Loaded::describe(&host.sandbox, &module)
        .map_err(|error| anyhow::anyhow!("the module {error}"))?;
    let pinned = crate::options::runtime(&host)?.block_on(fnsmith_operator::oci::push(reference, module))?;
    note("pushed; `fnsmith plugin pack --module REFERENCE` prints a ConfigMap for it");
    print(&format!("{pinned}\n"))
}
