//! Shell commands, environments and image names of containers, from users' text, and a label that renderers hold back.

pub mod env;
pub mod expansion;
pub mod image;
pub mod shell;

/// `kubectl apply --prune` deletes whatever has this label and is not among its files, so no child may inherit it.
pub const APPLY_SET_LABEL: &str = "applyset.kubernetes.io/part-of";
