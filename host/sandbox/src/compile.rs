//! The compiler has no limits of its own, so it runs in a child process that ends itself in time.

use std::{
    io::{self, Read, Write},
    process::{Command, ExitCode, Stdio},
    thread,
    time::Duration,
};

use rustix::process::{Resource, Rlimit};
use wasmtime::{Engine, component::Component};

use crate::{
    Error, Precompiled,
    config::{AddressSpace, TICK, config},
    cpu_time,
};

/// A program that uses a [`Sandbox`](crate::Sandbox) calls [`serve_compile`] when this is its first argument.
pub const COMPILE_COMMAND: &str = "__compile";
const EXIT_INVALID: u8 = 3;
const EXIT_TIMED_OUT: i32 = 124;
const MAX_CHILD_MEMORY: u64 = 4 << 30;

/// Native code from our own compiler.
pub(crate) struct Compiled(Vec<u8>);

impl Compiled {
    pub(crate) fn shipped(precompiled: &Precompiled) -> Option<Self> {
        let mut code = Vec::new();
        precompiled.code()?.read_to_end(&mut code).ok()?;
        Some(Self(code))
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.0
    }

    #[allow(unsafe_code)]
    pub(crate) fn load(&self, engine: &Engine) -> Result<Component, Error> {
        // SAFETY: a `Compiled` is the whole output of this very program, or was built into it.
        unsafe { Component::deserialize(engine, &self.0) }.map_err(|error| Error::Invalid(format!("{error:#}")))
    }
}

pub(crate) fn in_child(wasm: &[u8], space: AddressSpace, limit: Duration) -> Result<Compiled, Error> {
    let failed = |error: io::Error| Error::Host(format!("the compiler did not start: {error}"));
    let mut child = Command::new(std::env::current_exe().map_err(failed)?)
        .args([COMPILE_COMMAND, &format!("{space:?}"), &limit.as_millis().to_string()])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(failed)?;
    if let Some(mut stdin) = child.stdin.take() {
        // A child that died early breaks the pipe; its exit status says why.
        let _ = stdin.write_all(wasm);
    }
    let output = child.wait_with_output().map_err(failed)?;
    let said = String::from_utf8_lossy(&output.stderr).trim().to_owned();
    match output.status.code() {
        Some(0) => Ok(Compiled(output.stdout)),
        Some(EXIT_TIMED_OUT) => Err(Error::CompileTime(limit)),
        Some(code) if code == i32::from(EXIT_INVALID) => Err(Error::Invalid(said)),
        _ => Err(Error::Host(format!("the compiler ended with {} {said}", output.status))),
    }
}

/// The child's side: a module on stdin, native code on stdout. `args` follow [`COMPILE_COMMAND`].
pub fn serve_compile(args: &[String]) -> ExitCode {
    let [space, millis] = args else { return ExitCode::FAILURE };
    let space = if space == "Short" { AddressSpace::Short } else { AddressSpace::Ample };
    let limit = Duration::from_millis(millis.parse().unwrap_or(0));
    // Both are best effort. The priority keeps a long compilation from starving the parent's Lease.
    let _ = rustix::process::setrlimit(
        Resource::Data,
        Rlimit { current: Some(MAX_CHILD_MEMORY), maximum: Some(MAX_CHILD_MEMORY) },
    );
    thread::spawn(move || {
        // On many cores it spends its CPU time early, and still gets as long as on one.
        thread::sleep(limit);
        while cpu_time::of_process() < limit {
            thread::sleep(TICK);
        }
        std::process::exit(EXIT_TIMED_OUT);
    });
    let _ = rustix::process::nice(5);
    let compile = || -> wasmtime::Result<()> {
        let mut wasm = Vec::new();
        io::stdin().read_to_end(&mut wasm)?;
        let mut stdout = io::stdout();
        stdout.write_all(&Engine::new(&config(space))?.precompile_component(&wasm)?)?;
        Ok(stdout.flush()?)
    };
    match compile() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error:#}");
            ExitCode::from(EXIT_INVALID)
        }
    }
}
