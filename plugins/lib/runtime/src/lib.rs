//! Takes the place of parts of libc that cost much in an instance that lives for one call.
//!
//! A plugin links it with `use fnsmith_runtime as _`. A native build is left as it is.

#![allow(unsafe_code)]

#[cfg(any(test, target_arch = "wasm32"))]
mod heap;
#[cfg(target_arch = "wasm32")]
mod process;
