//! Plugin modules in OCI registries, as Wasm OCI artifacts, and their cosign signatures. This is the only crate that
//! speaks to a registry.

mod blobs;
mod connection;
mod cosign;
mod credentials;
mod manifests;
mod pem;
mod pull;
mod push;
mod signature;

pub use pem::{read_authorities, read_keys};
pub use pull::Puller;
pub use push::push;
pub use signature::is_signed;
