//! The parts of a rollout that need no cluster: its saved state, its waves, and its judgements of Functions.

mod command;
mod gate;
pub(crate) mod health;
mod state;
mod verdict;
mod waves;

pub use command::{COMMAND_ANNOTATION, Command};
pub use gate::{Gate, TakeoverStage, Waiter};
pub use health::{Health, explain_unhealthy, is_restarting};
pub use state::{FORMAT, MAX_NOTES, Note, Phase, STATE_KEY, STATE_LABEL, STATE_SELECTOR, State, fingerprint};
pub use verdict::Verdict;
pub use waves::{Budget, Flight, Pace, Waves};
