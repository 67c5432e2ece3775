//! Runs plugins. This is the only crate that knows wasmtime.
//!
//! A [`Sandbox`] compiles each module once, in a child process. Every call on a [`Module`] gets a
//! fresh instance, inert WASI and the [`Limits`].

mod bindings;
mod cache;
mod compile;
mod componentize;
mod config;
mod cpu_time;
mod engine;
mod error;
mod last_words;
mod limits;
mod module;
mod precompiled;
mod snapshot;
mod state;
mod wasi;

pub use bindings::{Document, Outcome, Slot, fnsmith::plugin::host::Answer};
pub use compile::{COMPILE_COMMAND, serve_compile};
pub use componentize::componentize;
pub use config::MAX_CONCURRENT_CALLS;
pub use engine::Sandbox;
pub use error::Error;
pub use limits::{Bytes, Limits};
pub use module::{Called, Module};
pub use precompiled::{Precompiled, precompile};
pub use snapshot::snapshot;
pub use state::Lookups;
