//! The arguments of the commands that work on a project.

use std::path::PathBuf;

use fnsmith_pipeline::Source;

use crate::{input::plugins, options::HostOptions, output::reporter::Reporter};

#[derive(clap::Args)]
pub(crate) struct Folder {
    /// The project's folder
    #[arg(default_value = ".")]
    pub(super) dir: PathBuf,
    #[command(flatten)]
    pub(super) host: HostOptions,
}

impl Folder {
    /// Whether the plugin loads, with its config. If not, it has said why.
    pub(super) fn loads(&self, source: Source) -> anyhow::Result<bool> {
        Ok(plugins::pipeline(vec![source], &self.host.start(None)?, &mut Reporter::default()).is_some())
    }
}
