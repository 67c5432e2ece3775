//! The shapes that the build script has made of Kubernetes's own kinds.

use std::sync::{LazyLock, OnceLock};

use serde::Deserialize;

use super::Shape;

/// Its shape is decoded on first use.
#[derive(Deserialize)]
struct Standard<'a> {
    api_version: &'a str,
    kind: &'a str,
    encoded: &'a [u8],
    #[serde(skip)]
    shape: OnceLock<Shape>,
}

static STANDARD: LazyLock<Vec<Standard<'static>>> =
    LazyLock::new(|| decode(include_bytes!(concat!(env!("OUT_DIR"), "/kinds"))));

fn decode<T: Deserialize<'static>>(encoded: &'static [u8]) -> T {
    postcard::from_bytes(encoded).expect("the build script has written it")
}

impl Standard<'static> {
    fn shape(&self) -> &Shape {
        self.shape.get_or_init(|| decode(self.encoded))
    }
}

impl Shape {
    /// The shape of a kind that Kubernetes itself defines and that plugins commonly make.
    pub fn standard(api_version: &str, kind: &str) -> Option<&'static Self> {
        STANDARD.iter().find(|known| known.kind == kind && known.api_version == api_version).map(Standard::shape)
    }

    /// The same by the kind alone, at its newest version.
    pub fn named(kind: &str) -> Option<&'static Self> {
        STANDARD.iter().find(|known| known.kind == kind).map(Standard::shape)
    }

    pub fn all_standard() -> impl Iterator<Item = &'static Self> {
        STANDARD.iter().map(Standard::shape)
    }

    pub(super) fn metadata() -> Self {
        decode(include_bytes!(concat!(env!("OUT_DIR"), "/metadata")))
    }
}
