//! Modules are packed to fit a ConfigMap.

use std::io::{self, Read, Write};

use flate2::{Compression, read::MultiGzDecoder, write::GzEncoder};
use fnsmith_sandbox::Bytes;

/// Packs as small as it can.
pub fn gzip(bytes: &[u8]) -> io::Result<Vec<u8>> {
    pack(bytes, Compression::best())
}

/// Packs with little CPU time, for an operator that has other work.
pub fn gzip_quickly(bytes: &[u8]) -> io::Result<Vec<u8>> {
    pack(bytes, Compression::new(2))
}

fn pack(bytes: &[u8], level: Compression) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), level);
    encoder.write_all(bytes)?;
    encoder.finish()
}

/// Stops at `limit`, however far the data would go.
pub fn gunzip(packed: &[u8], limit: Bytes) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    let mut decoder = MultiGzDecoder::new(packed).take(limit.0 as u64 + 1);
    decoder.read_to_end(&mut bytes).map_err(|error| format!("is not gzip: {error}"))?;
    if bytes.len() > limit.0 {
        return Err(format!("unpacks past the module size limit of {limit} (--plugin-size-limit)"));
    }
    Ok(bytes)
}
