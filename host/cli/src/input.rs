//! What commands read: manifests as people have them, plugins, and a cluster.

mod admission;
pub(crate) mod census;
mod document;
mod excerpt;
mod files;
pub(crate) mod fleet;
pub(crate) mod installed;
pub(crate) mod locator;
pub(crate) mod lookups;
pub(crate) mod manifest;
pub(crate) mod parse;
pub(crate) mod plugins;
pub(crate) mod remote;
pub(crate) mod rollouts;
mod shapes;
mod stack;
