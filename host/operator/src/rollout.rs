//! Brings a new set of plugins to the fleet without taking it down.
//!
//! ```text
//! plugin ConfigMaps -> revision -> preflight -> waves -> the last good revision
//!                                     |           |
//!                                  blocked      halted
//! ```
//!
//! The `driver` runs the controller on the leader. The controller decides, saves its state, and only then
//! tells the workers through the placements, so a new leader never knows less than what was done.

mod advance;
mod announce;
mod commands;
pub(crate) mod context;
mod controller;
pub(crate) mod driver;
mod outbox;
mod pacing;
pub(crate) mod placement;
pub(crate) mod preflight;
mod publish;
mod recovery;
pub(crate) mod revision;
pub(crate) mod store;
pub(crate) mod takeovers;
