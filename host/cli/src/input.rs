//! What commands read: manifests as people have them, plugins, and a cluster.

mod admission;
pub(crate) mod census;
pub(crate) mod children;
pub(crate) mod deployed;
mod document;
mod excerpt;
mod files;
pub(crate) mod fleet;
pub(crate) mod installation;
pub(crate) mod locator;
pub(crate) mod lookups;
mod makers;
pub(crate) mod manifest;
pub(crate) mod parse;
pub(crate) mod placement;
pub(crate) mod plugins;
mod privacy;
pub(crate) mod remote;
pub(crate) mod remote_lookups;
pub(crate) mod rollouts;
mod saved;
mod shapes;
pub(crate) mod site;
mod stack;
mod variables;
