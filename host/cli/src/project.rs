//! A plugin's project: its folder, and the templates that make a new one.

pub(crate) mod folder;
pub(crate) mod templates;
