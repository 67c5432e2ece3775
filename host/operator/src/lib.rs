//! The operator: it keeps each Function's children as the pipeline renders them.
//!
//! ```text
//! watches -> dispatch -> queue -> reconcile: render -> forecast -> apply -> status and events
//! plugin ConfigMaps -> rollout -> which revision each Function is rendered with
//! ```
//!
//! What to write for a Function, and when, is decided in `fnsmith-plan`; this crate gathers the facts and
//! carries the decisions out. `wiring.rs` shows which part uses which.

mod accepted;
mod answers;
mod compute;
mod config;
mod dispatch;
mod events;
mod forecaster;
mod function;
mod interests;
mod kinds;
mod memory;
mod metrics;
mod modules;
mod plugins;
mod queue;
mod recall;
mod reconcile;
mod renderer;
mod revision_key;
mod rollout;
mod run;
mod server;
mod signals;
mod vitals;
mod watches;
mod wiring;
mod workers;
mod writer;

pub use config::Config;
pub use metrics::Metrics;
pub use run::run;
