//! `fnsmith crds`.

use clap::builder::PossibleValuesParser;
use fnsmith_builtins::CRDS;

use crate::cli::{Exit, print};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  fnsmith crds | kubectl apply -f -")]
pub(crate) struct Args {
    /// The Function families
    #[arg(value_name = "NAME", default_value = CRDS[0].0, value_parser = PossibleValuesParser::new(CRDS.iter().map(|crd| crd.0)))]
    names: Vec<String>,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Exit> {
    let chosen = CRDS.iter().filter(|(name, _)| args.names.iter().any(|wanted| wanted == name));
    print(&chosen.map(|(_, yaml)| *yaml).collect::<Vec<_>>().join("---\n"))
}
