//! Shell commands and environments for containers, built from users' text.

pub mod env;
pub mod expansion;
pub mod shell;
