//! The arguments of the commands that work on a project.

use std::path::PathBuf;

use fnsmith_pipeline::{Loaded, Source};
use fnsmith_sdk::Diagnostic;

use crate::{
    input::plugins,
    options::HostOptions,
    output::{message::Message, reporter::Reporter},
};

#[derive(clap::Args)]
pub(crate) struct Folder {
    /// The project's folder
    #[arg(default_value = ".")]
    pub(super) dir: PathBuf,
    #[command(flatten)]
    pub(super) host: HostOptions,
}

impl Folder {
    /// Whether the plugin loads, with its config. If not, it has said why. It warns of what the operator would refuse.
    pub(super) fn loads(&self, source: Source) -> anyhow::Result<bool> {
        let host = self.host.start(None)?;
        let Some(pipeline) = plugins::pipeline(vec![source], &host, &mut Reporter::default()) else { return Ok(false) };
        for (entry, loaded) in pipeline.load_steps(|entry| !entry.is_default) {
            let ungranted = loaded.map(Loaded::missing_grants).unwrap_or_default();
            let unusual =
                entry.settings.makes.iter().filter(|kind| !host.allowed.allows_everywhere(kind)).map(|kind| {
                    let warning =
                        Diagnostic::warning(format!("it makes the kind `{kind}`, which is not allowed by default"));
                    warning.help("give the operator `--allow-kind`, or the chart `allowedKinds`")
                });
            for mut warning in ungranted.into_iter().chain(unusual) {
                warning.message = format!("plugin `{}`: {}", entry.name, warning.message);
                Message::from(warning).print();
            }
        }
        Ok(true)
    }
}
