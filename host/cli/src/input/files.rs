//! From the paths on the command line to their files.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use fnsmith_sdk::Diagnostic;

use crate::text_file::{TextFile, unreadable};

/// Reads files, the manifests in folders at any depth, and stdin for `-`. What cannot be read gives an error.
pub(super) fn read_paths(paths: &[PathBuf]) -> (Vec<Arc<TextFile>>, Vec<Diagnostic>) {
    let mut found = Vec::new();
    let mut errors = Vec::new();
    for path in paths {
        if !path.is_dir() {
            found.push(path.clone());
        } else if let Err(error) = walk(path, &mut found) {
            errors.push(unreadable(path, &error));
        }
    }
    let mut seen = HashSet::new();
    found.retain(|path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));
    let mut files = Vec::new();
    for path in found {
        match TextFile::read(&path) {
            Ok(file) => files.push(Arc::new(file)),
            Err(error) => errors.push(error),
        }
    }
    (files, errors)
}

fn walk(folder: &Path, found: &mut Vec<PathBuf>) -> io::Result<()> {
    let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries.iter().filter(|entry| !entry.file_name().to_string_lossy().starts_with('.')) {
        let path = entry.path();
        // A link to a folder is not followed: it could lead in a circle.
        if entry.file_type()?.is_dir() {
            walk(&path, found)?;
        } else if path
            .extension()
            .is_some_and(|ending| ["yaml", "yml", "json"].iter().any(|known| ending.eq_ignore_ascii_case(known)))
        {
            found.push(path);
        }
    }
    Ok(())
}
