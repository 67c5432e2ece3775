//! A plugin's project: its folder, the tools that build it, and the templates that make a new one.

pub(crate) mod folder;
mod script;
mod sdks;
pub(crate) mod templates;
mod toolchain;
