//! A cheap way to remember a value without keeping it.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

/// A hash for use within this process. It may differ in another build, so it is never saved.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct LocalHash(u64);

impl LocalHash {
    pub fn of(value: impl Hash) -> Self {
        Self(BuildHasherDefault::<DefaultHasher>::new().hash_one(value))
    }
}
