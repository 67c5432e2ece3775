//! The operator: it keeps each Function's children as the pipeline renders them.
//!
//! ```text
//! watches -> cache -> queue -> reconcile: render -> plan -> apply -> status and events
//! ```
//!
//! Decisions are pure functions in [`plan`]; the other modules are the I/O around them.

mod api;
mod apply;
mod cache;
mod config;
mod converge;
mod events;
mod lease;
mod lookups;
mod memory;
mod metrics;
pub mod oci;
mod operator;
pub mod plan;
mod plugins;
mod preview;
mod queue;
mod reconcile;
mod rivalry;
pub mod rollout;
mod run;
mod server;
mod status;

pub use api::{Api, ApiError, Resource};
pub use apply::rejection;
pub use config::{Config, DEFAULT_EDITORS, DriftMode};
pub use lease::is_held;
pub use metrics::Metrics;
pub use preview::preview;
pub use reconcile::refusal;
pub use run::run;

/// A hash for use within this process only.
fn hash(value: impl std::hash::Hash) -> u64 {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}
