//! The `fnsmith` command.

mod cli;
mod crds;
mod diff;
mod doctor;
mod explain;
mod fleet;
mod input;
mod krm;
mod message;
mod operator;
mod options;
mod plugin;
mod plugins;
mod project;
mod remote;
mod render;
mod rollout;

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let mut args = std::env::args_os().skip(1).map(|arg| arg.to_string_lossy().into_owned());
    match args.next().as_deref() {
        Some(fnsmith_sandbox::COMPILE_COMMAND) => fnsmith_sandbox::serve_compile(&args.collect::<Vec<_>>()),
        _ => cli::run(),
    }
}
