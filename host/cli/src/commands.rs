//! The commands, and how each ends.

mod crds;
mod diff;
mod doctor;
mod explain;
mod krm;
mod operator;
mod plugin;
mod policy;
mod render;
mod rollout;

use std::{
    panic::resume_unwind,
    process::{self, ExitCode},
    thread,
};

use clap::{CommandFactory, Parser, Subcommand};
use fnsmith_sandbox::Limits;

use crate::{
    exit::{CUT_SHORT, Exit},
    output::{
        console::{has_lost_output, print},
        message::Message,
    },
};

/// Turns serverless Functions into Kubernetes workloads through sandboxed WebAssembly plugins.
#[derive(Parser)]
#[command(name = "fnsmith", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = "\
Examples:
  fnsmith render function.yaml
  fnsmith diff --plugins tolerations.yaml
  fnsmith doctor
  fnsmith explain echo -n openfaas-fn
  fnsmith plugin new spot
  fnsmith crds | kubectl apply -f -
  fnsmith operator --watch-namespace openfaas-fn

Exit codes: 0 done; 1 a Function was refused or a check failed; 2 wrong usage or unreadable input;
141 done, but the output was cut short.";

// Only the chosen command sets up its flags.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Print the workloads for Functions, with no cluster
    Render(render::Args),
    /// Keep a cluster's workloads as its Functions and plugins say
    Operator(operator::Args),
    /// Show what Functions or plugins would change in a cluster, writing nothing
    Diff(diff::Args),
    /// Check an installation, or say why one Function is not running
    Doctor(doctor::Args),
    /// Say which plugin or other writer has set each field of a live Function's workload
    Explain(explain::Args),
    /// Write, test and ship plugins
    #[command(subcommand)]
    Plugin(plugin::Command),
    /// See how the Functions stand with the policies' rules
    #[command(subcommand)]
    Policy(policy::Command),
    /// See and steer how a plugin change reaches the Functions
    #[command(subcommand)]
    Rollout(rollout::Command),
    /// Render as a KRM function, for kustomize
    Krm(krm::Args),
    /// Print CustomResourceDefinitions
    Crds(crds::Args),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

/// On a thread of its own, since `ulimit -s` may leave the main one too little stack to call plugins.
pub(crate) fn run() -> ExitCode {
    match thread::Builder::new().name("command".into()).stack_size(Limits::LARGEST_THREAD_STACK).spawn(run_here) {
        Ok(thread) => thread.join().unwrap_or_else(|panic| resume_unwind(panic)),
        Err(error) => {
            Message::error(format!("cannot start a thread: {error}")).print();
            ExitCode::from(Exit::Unusable as u8)
        }
    }
}

/// It ends the process, which is quicker than to end the thread first.
fn run_here() -> ExitCode {
    let ended = match Cli::try_parse() {
        Ok(cli) => dispatch(cli.command),
        Err(wrong) if wrong.use_stderr() => wrong.exit(),
        Err(help) => print(&help.render().ansi().to_string()).map(|()| Exit::Done).map_err(Into::into),
    };
    let exit = ended.unwrap_or_else(|error| {
        Message::error(format!("{error:#}")).print();
        Exit::Unusable
    });
    let code = if exit == Exit::Done && has_lost_output() { CUT_SHORT } else { exit as u8 };
    process::exit(code.into())
}

fn dispatch(command: Command) -> anyhow::Result<Exit> {
    match command {
        Command::Render(args) => render::run(&args),
        Command::Operator(args) => operator::run(args),
        Command::Diff(args) => diff::run(&args),
        Command::Doctor(args) => doctor::run(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Plugin(command) => plugin::run(&command),
        Command::Policy(policy::Command::Report(args)) => policy::report(&args),
        Command::Rollout(command) => rollout::run(&command),
        Command::Krm(args) => krm::run(&args),
        Command::Crds(args) => crds::run(&args),
        Command::Completions { shell } => completions(shell),
    }
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "fnsmith", &mut script);
    print(&String::from_utf8_lossy(&script))?;
    Ok(Exit::Done)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Deferred flags are added last, so the doc comment of a struct of flags would take the place of the summary.
    #[test]
    fn a_commands_own_help_has_the_summary_that_the_list_of_commands_gives() {
        let (listed, mut built) = (Cli::command(), Cli::command());
        built.build();
        for command in listed.get_subcommands() {
            let name = command.get_name();
            assert!(command.get_about().is_some(), "{name}");
            assert_eq!(built.find_subcommand(name).unwrap().get_about(), command.get_about(), "{name}");
        }
    }
}
