//! Brings a new set of plugins to the fleet without taking it down.
//!
//! ```text
//! plugin ConfigMaps -> revision -> preflight -> waves -> the last good revision
//!                                     |           |
//!                                  blocked      halted
//! ```
//!
//! The [`Controller`] runs on the leader. It decides, saves its [`State`], and only then tells the
//! workers through the [`Placements`], so a new leader never knows less than what was done.

mod advance;
mod commands;
mod controller;
mod health;
mod placement;
mod preflight;
mod publish;
mod recovery;
mod revision;
mod state;
mod store;
mod takeover;
mod waves;

pub use commands::{COMMAND_ANNOTATION, Command};
pub(crate) use controller::Controller;
pub(crate) use placement::Placements;
pub(crate) use revision::Revision;
pub use revision::fingerprint;
pub use state::{Note, Phase, STATE_LABEL, State};
pub(crate) use takeover::{TAKEOVER_PENDING, Takeovers};
pub use waves::{Budget, Pace, Waves};
