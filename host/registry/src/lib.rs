//! Plugin modules in OCI registries, as Wasm OCI artifacts. This is the only crate that speaks to a registry.

mod blobs;
mod client;
mod credentials;
mod pull;
mod push;

pub use pull::Puller;
pub use push::push;
