//! Shell commands, environments and image names of containers, from users' text.

pub mod env;
pub mod expansion;
pub mod image;
pub mod shell;
