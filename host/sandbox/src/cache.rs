//! Compiled code on disk. Loading it runs it, so the folder must be this user's alone, and each file whole.

use std::{
    fs::{self, DirBuilder, File},
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, Read, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
};

use wasmtime::{Engine, component::Component};

/// An edit-and-render loop adds a file each time round; the oldest go.
const MAX_FILES: usize = 100;

pub(crate) struct Cache {
    dir: PathBuf,
    engine_hash: u64,
}

fn is_private(metadata: &fs::Metadata) -> bool {
    metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o077 == 0
}

/// A file ends with a checksum of its code. That starts from the digest, so that no module's code passes for another's.
fn checksum_for(digest: &str) -> crc32fast::Hasher {
    let mut checksum = crc32fast::Hasher::new();
    checksum.update(digest.as_bytes());
    checksum
}

/// One small buffer stays in the processor's cache, where the whole code would cost a page fault for each page.
fn in_pieces(mut source: impl Read, mut take: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    loop {
        match source.read(&mut buffer)? {
            0 => return Ok(()),
            length => take(&buffer[..length])?,
        }
    }
}

fn is_whole(path: &Path, digest: &str) -> io::Result<bool> {
    /// What any bytes give together with their own CRC-32.
    const RESIDUE: u32 = 0x2144_df1c;
    let mut checksum = checksum_for(digest);
    in_pieces(File::open(path)?, |piece| {
        checksum.update(piece);
        Ok(())
    })?;
    Ok(checksum.finalize() == RESIDUE)
}

impl Cache {
    pub(crate) fn open(root: &Path, engine: &Engine) -> Option<Self> {
        let dir = root.join("compiled");
        DirBuilder::new().recursive(true).mode(0o700).create(&dir).ok()?;
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        is_private(&fs::metadata(&dir).ok()?).then(|| Self { dir, engine_hash: hasher.finish() })
    }

    fn path(&self, digest: &str) -> PathBuf {
        self.dir.join(format!("{digest}-{:016x}", self.engine_hash))
    }

    #[allow(unsafe_code)]
    pub(crate) fn get(&self, engine: &Engine, digest: &str) -> Option<Component> {
        let path = self.path(digest);
        fs::symlink_metadata(&path).ok().filter(|metadata| metadata.is_file() && is_private(metadata))?;
        if !is_whole(&path, digest).unwrap_or(false) {
            tracing::debug!(digest, "cached code is damaged, and is compiled again");
            return None;
        }
        // SAFETY: only this user can write in the folder, `write` never changes a file in place, and this one is whole.
        unsafe { Component::deserialize_file(engine, path) }.ok()
    }

    /// `code` must be this program's own work, since it will be run.
    pub(crate) fn put(&self, digest: &str, code: impl Read) {
        if let Err(error) = self.write(digest, code) {
            tracing::debug!(%error, "compiled code was not cached");
        }
    }

    fn write(&self, digest: &str, code: impl Read) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.dir)?;
        let mut checksum = checksum_for(digest);
        in_pieces(code, |piece| {
            checksum.update(piece);
            file.write_all(piece)
        })?;
        file.write_all(&checksum.finalize().to_le_bytes())?;
        file.as_file().sync_all()?;
        file.persist(self.path(digest))?;
        let entries = fs::read_dir(&self.dir)?.flatten();
        let mut files: Vec<_> =
            entries.filter_map(|entry| Some((entry.metadata().ok()?.mtime(), entry.path()))).collect();
        files.sort();
        files.iter().rev().skip(MAX_FILES).try_for_each(|(_, path)| fs::remove_file(path))
    }
}
