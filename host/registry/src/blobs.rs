//! Pulled blobs on disk.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

use fnsmith_object::sha256;

/// Eight modules of the default size limit. Those that were used longest ago go first.
const MAX_BYTES: u64 = 512 << 20;

pub(crate) fn has_digest(bytes: &[u8], digest: &str) -> bool {
    digest.strip_prefix("sha256:") == Some(&sha256(bytes))
}

/// It is only ever a shortcut: all that is read from it is checked.
pub(crate) struct BlobCache(pub(crate) Option<PathBuf>);

impl BlobCache {
    pub(crate) fn get(&self, digest: &str) -> Option<Vec<u8>> {
        self.read(digest, "").filter(|blob| has_digest(blob, digest))
    }

    pub(crate) fn put(&self, blob: &[u8]) {
        self.write(&format!("sha256:{}", sha256(blob)), "", blob);
    }

    /// The evidence of a signature for the manifest with `digest`. The caller checks it.
    pub(crate) fn signature(&self, digest: &str) -> Option<Vec<u8>> {
        self.read(digest, ".signature")
    }

    pub(crate) fn put_signature(&self, digest: &str, evidence: &[u8]) {
        self.write(digest, ".signature", evidence);
    }

    fn path(&self, digest: &str, ending: &str) -> Option<PathBuf> {
        let hex = digest.strip_prefix("sha256:").filter(|hex| hex.bytes().all(|b| b.is_ascii_hexdigit()))?;
        Some(self.0.as_ref()?.join(format!("{hex}{ending}")))
    }

    fn read(&self, digest: &str, ending: &str) -> Option<Vec<u8>> {
        let path = self.path(digest, ending)?;
        // A folder that cannot be written is still of use.
        let _ = File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        fs::read(path).ok()
    }

    fn write(&self, digest: &str, ending: &str, bytes: &[u8]) {
        let Some((dir, path)) = self.0.as_ref().zip(self.path(digest, ending)) else { return };
        let written = fs::create_dir_all(dir).and_then(|()| File::create(path)?.write_all(bytes));
        // A full disk is a reason more to make room.
        if let Err(error) = evict(dir, MAX_BYTES).and(written) {
            tracing::debug!(%error, "a pulled blob was not cached");
        }
    }
}

/// Keeps the files that were used last, up to `limit` bytes, and always the newest.
fn evict(dir: &Path, limit: u64) -> io::Result<()> {
    let mut files = Vec::new();
    for entry in fs::read_dir(dir)?.flatten() {
        // Another process may have removed it.
        let Ok(metadata) = entry.metadata() else { continue };
        files.push((metadata.modified()?, metadata.len(), entry.path()));
    }
    files.sort();
    let mut total: u64 = files.iter().map(|(_, size, _)| size).sum();
    files.pop();
    for (_, size, path) in files {
        if total > limit {
            fs::remove_file(path)?;
            total -= size;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn what_was_used_longest_ago_makes_room() {
        let dir = tempfile::tempdir().unwrap();
        let cache = BlobCache(Some(dir.path().into()));
        let digest = |blob: &str| format!("sha256:{}", sha256(blob.as_bytes()));
        for (age, blob) in [(3, "used"), (2, "oldest"), (1, "newer")] {
            cache.put(blob.as_bytes());
            let file = File::options().write(true).open(cache.path(&digest(blob), "").unwrap()).unwrap();
            // It takes no room on disk.
            file.set_len(if blob == "used" { 4 } else { MAX_BYTES / 2 - 4 }).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(age * 60)).unwrap();
        }
        assert!(cache.get(&digest("used")).is_some());
        cache.put(b"the last straw");
        let is_there =
            ["used", "oldest", "newer", "the last straw"].map(|blob| cache.path(&digest(blob), "").unwrap().exists());
        assert_eq!(is_there, [true, false, true, true]);
    }
}
