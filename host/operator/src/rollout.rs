//! Runs the [rollout machine](fnsmith_plan::rollout) on the leader: one for takeovers, and in each stage one for
//! revisions and one for each object that several Functions look up.
//!
//! ```text
//! recovery -> turn: gather the facts -> step -> publish the state -> act -> announce
//! ```
//!
//! Nothing is decided here. The state is saved before the workers hear of a move, so a new leader never knows less
//! than what was done.

mod act;
mod announce;
mod announcer;
mod arrivals;
pub(crate) mod assignment;
mod check;
pub(crate) mod context;
mod controller;
mod describe;
pub(crate) mod driver;
mod gather;
mod loading;
mod lookups;
mod machine;
mod machines;
mod not_yet;
pub(crate) mod orders;
pub(crate) mod placement;
mod placing;
mod pod_deletions;
pub(crate) mod preflight;
mod publish;
mod rechecks;
mod recovery;
pub(crate) mod revision;
mod siblings;
mod stages;
pub(crate) mod store;
pub(crate) mod takeovers;
mod unanswered;
mod view;
