//! The `fnsmith` command.
//!
//! `commands/` has one module for each command. They read through `input/`, print through `output/`, and
//! keep plugin projects with `project/`. Only the `operator` command uses the operator's crate.

mod commands;
mod exit;
mod input;
mod options;
mod output;
mod project;
mod text_file;

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let mut args = std::env::args_os().skip(1).map(|arg| arg.to_string_lossy().into_owned());
    match args.next().as_deref() {
        Some(fnsmith_sandbox::COMPILE_COMMAND) => fnsmith_sandbox::serve_compile(&args.collect::<Vec<_>>()),
        _ => commands::run(),
    }
}
