//! Native code that is made when fnsmith is built, so that a first run need not compile the built-ins.

use std::io::{Read, Write};

use flate2::{Compression, read::DeflateDecoder, write::DeflateEncoder};
use wasmtime::Engine;

use crate::config::{AddressSpace, config};

/// For any CPU of `target`, packed. `None` where this compiler cannot make it, as when cross-compiling.
pub fn precompile(wasm: &[u8], target: &str) -> Option<Vec<u8>> {
    let engine = Engine::new(config(AddressSpace::Ample).target(target).ok()?).ok()?;
    let mut packed = DeflateEncoder::new(Vec::new(), Compression::default());
    packed.write_all(&engine.precompile_component(wasm).ok()?).ok()?;
    packed.finish().ok()
}

pub struct Precompiled {
    pub wasm: &'static [u8],
    pub(crate) digest: &'static str,
    packed: &'static [u8],
}

impl Precompiled {
    /// # Safety
    /// `packed` is run as native code. It must be empty, or what [`precompile`] made of `wasm`, which has this digest.
    #[allow(unsafe_code)]
    pub const unsafe fn new(wasm: &'static [u8], digest: &'static str, packed: &'static [u8]) -> Self {
        Self { wasm, digest, packed }
    }

    /// `None` if the build could not make it.
    pub(crate) fn code(&self) -> Option<impl Read + use<>> {
        (!self.packed.is_empty()).then(|| DeflateDecoder::new(self.packed))
    }
}
