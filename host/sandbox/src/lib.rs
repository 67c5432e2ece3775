//! Runs plugins. This is the only crate that knows wasmtime.
//!
//! A [`Sandbox`] compiles each module once, in a child process. Every call on a [`Module`] gets a
//! fresh instance, inert WASI and the [`Limits`].

mod cache;
mod compile;
mod engine;
mod error;
mod limits;
mod module;
mod precompiled;
mod state;
mod wasi;

pub use compile::{COMPILE_COMMAND, serve_compile};
pub use engine::{MAX_CONCURRENT_CALLS, Sandbox, sha256};
pub use error::Error;
pub use limits::{Bytes, Limits};
pub use module::{Answer, Called, Document, Module, Outcome, Slot};
pub use precompiled::{Precompiled, precompile};
pub use state::Lookups;
