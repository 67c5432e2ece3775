//! The one rule for the API server's errors, which the operator and the CLI share.
//!
//! [`Status::meaning`] says whether an error is a verdict. A command tries a request again by its [`Patience`].
//! The operator frees the worker instead, and [`Setbacks`] remembers what earlier tries of a request came to.
//! An [`Outage`] says when a Function is tried again, and when its owner is told. [`Trouble`] says when the log is.

mod outage;
mod patience;
mod setbacks;
mod status;
mod trouble;

pub use outage::{FailedTry, LASTING, Outage};
pub use patience::Patience;
pub use setbacks::{DOUBT, Setbacks};
pub use status::{Meaning, Status};
pub use trouble::Trouble;
