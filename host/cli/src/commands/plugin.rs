//! `fnsmith plugin`: from an empty folder to a ConfigMap.

mod build;
mod capture;
mod case;
mod folder;
mod inspect;
mod list;
mod new;
mod pack;
mod test;
mod update;

use self::folder::Folder;
use crate::exit::Exit;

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
    /// Replace the project's copy of the SDK with that of this release
    Update(update::Args),
    /// Show what a module says about itself
    Inspect(inspect::Args),
    /// Show the effective pipeline
    List(list::Args),
    /// Save a live Function, with its plugins and lookups, as a test case
    Capture(capture::Args),
}

pub(crate) fn run(command: &Command) -> anyhow::Result<Exit> {
    match command {
        Command::New(args) => new::run(args),
        Command::Build(folder) => build::build(folder),
        Command::Test(args) => test::run(args),
        Command::Pack(args) => pack::run(args),
        Command::Push { reference, folder } => build::push(reference, folder),
        Command::Update(args) => update::run(args),
        Command::Inspect(args) => inspect::run(args),
        Command::List(args) => list::run(args),
        Command::Capture(args) => capture::run(args),
    }
}
