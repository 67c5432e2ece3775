//! `fnsmith crds`.

use clap::builder::PossibleValuesParser;
use fnsmith_builtins::CRDS;

use crate::{exit::Exit, output::console::print};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  fnsmith crds | kubectl apply -f -")]
pub(crate) struct Args {
    /// The Function families
    #[arg(value_name = "NAME", default_value = CRDS[0].family, value_parser = PossibleValuesParser::new(CRDS.iter().map(|crds| crds.family)))]
    names: Vec<String>,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Exit> {
    let chosen = CRDS.iter().filter(|crds| args.names.iter().any(|wanted| wanted == crds.family));
    print(&chosen.map(|crds| crds.yaml).collect::<Vec<_>>().join("---\n"))?;
    Ok(Exit::Done)
}
