//! Kubernetes objects, and the words that every other host crate uses for them.
//!
//! An object stays a JSON [`Value`](serde_json::Value), so that fields and kinds which fnsmith has never
//! heard of pass through unchanged. The [`Object`] trait names the fields that all objects share.

mod accessors;
pub mod compare;
mod hash;
mod ids;
mod json;
mod packed;
pub mod path;
mod reason;
pub mod shape;
mod treatment;
pub mod validation;
mod wording;
mod workload;
pub mod yaml;

pub use accessors::{Object, Owner};
pub use fnsmith_selector as selector;
pub use hash::{LocalHash, sha256};
pub use ids::{GroupKind, ObjectKey, ObjectRef};
pub use json::{items, text, to_json};
pub use packed::{Packed, Packer};
pub use reason::{Cause, Reason};
pub use treatment::Treatment;
pub use wording::{clipped, is_typo, is_unprintable, printable, suggestion};
pub use workload::{PodCounts, Workload};
