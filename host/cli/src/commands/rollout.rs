//! `fnsmith rollout`: see and steer how a change to a plugin or a looked-up object reaches the fleet.

mod control;
mod describe;
mod history;
mod status;
mod target;
mod uptake;

use fnsmith_plan::rollout::Command as Order;

use self::{control::Aimed, target::Target};
use crate::exit::Exit;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Show the revisions, the progress, and what is stuck and why
    Status(status::Args),
    /// Update no further Function until `resume`; it holds for later revisions too
    Pause(Target),
    /// End a pause; without one, try a halted or aborted revision again
    Resume(Aimed),
    /// Send every Function back to the last good revision
    Abort(Aimed),
    /// List the last good revisions
    History(history::Args),
    /// Go back to an earlier good revision, in waves, until the plugin ConfigMaps change again
    Undo {
        /// The start of its name, as `history` shows it [default: the one before the present]
        #[arg(long, value_name = "REVISION", value_parser = clap::builder::NonEmptyStringValueParser::new())]
        to: Option<String>,
        #[command(flatten)]
        target: Target,
    },
    /// Roll a blocked revision out all the same, give a halted one to every Function, or end the wait of a --stage
    Promote {
        /// Skip the waves, and update every Function at once
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        target: Aimed,
    },
}

pub(crate) fn run(command: &Command) -> anyhow::Result<Exit> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        match command {
            Command::Status(args) => status::run(args).await,
            Command::Pause(target) => control::pause(target).await,
            Command::Resume(target) => control::run(target, Order::Resume).await,
            Command::Abort(target) => control::run(target, Order::Abort).await,
            Command::History(args) => history::run(args).await,
            Command::Undo { to, target } => control::undo(target, to.as_deref()).await,
            Command::Promote { all, target } => {
                control::run(target, if *all { Order::PromoteAll } else { Order::Promote }).await
            }
        }
    })
}
