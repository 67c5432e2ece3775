//! Pulled blobs on disk.

use std::{fs, io::Write, path::PathBuf};

use fnsmith_object::sha256;

pub(crate) fn has_digest(bytes: &[u8], digest: &str) -> bool {
    digest.strip_prefix("sha256:") == Some(&sha256(bytes))
}

/// Blobs by digest, checked on every read. It is only ever a shortcut.
pub(crate) struct BlobCache(pub(crate) Option<PathBuf>);

impl BlobCache {
    pub(crate) fn get(&self, digest: &str) -> Option<Vec<u8>> {
        let hex = digest.strip_prefix("sha256:").filter(|hex| hex.bytes().all(|b| b.is_ascii_hexdigit()))?;
        fs::read(self.0.as_ref()?.join(hex)).ok().filter(|blob| has_digest(blob, digest))
    }

    pub(crate) fn put(&self, blob: &[u8]) -> Option<()> {
        let dir = self.0.as_ref()?;
        fs::create_dir_all(dir).ok()?;
        fs::File::create(dir.join(sha256(blob))).ok()?.write_all(blob).ok()
    }
}
