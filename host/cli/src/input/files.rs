//! From paths to text.

use std::{
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use fnsmith_sandbox::Bytes;
use fnsmith_sdk::Diagnostic;

/// 100,000 Functions take about 60 MiB.
const MAX_FILE: Bytes = Bytes(256 << 20);

pub(crate) struct File {
    pub(crate) name: String,
    pub(crate) text: String,
    line_starts: OnceLock<Vec<usize>>,
}

impl File {
    pub(crate) fn new(name: String, text: String) -> Self {
        Self { name, text, line_starts: OnceLock::new() }
    }

    /// The number and the start of the line that holds `offset`.
    pub(crate) fn line_at(&self, offset: usize) -> (usize, usize) {
        let starts = self
            .line_starts
            .get_or_init(|| [0].into_iter().chain(self.text.match_indices('\n').map(|(at, _)| at + 1)).collect());
        let line = starts.partition_point(|start| *start <= offset);
        (line, starts[line - 1])
    }
}

/// Reads files, the manifests in folders at any depth, and stdin for `-`.
pub(crate) fn read_paths(paths: &[PathBuf]) -> (Vec<Arc<File>>, Vec<Diagnostic>) {
    let (mut found, mut errors) = (Vec::new(), Vec::new());
    for path in paths {
        if !path.is_dir() {
            found.push(path.clone());
        } else if let Err(error) = walk(path, &mut found) {
            errors.push(unreadable(path, &error));
        }
    }
    let mut seen = std::collections::HashSet::new();
    found.retain(|path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));
    let files = found.iter().filter_map(|path| read_file(path).map_err(|error| errors.push(error)).ok());
    (files.map(Arc::new).collect(), errors)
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

fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot read {}: {error}", path.display())).help("check the path and its permissions")
}

pub(crate) fn read_file(path: &Path) -> Result<File, Diagnostic> {
    let is_stdin = path == Path::new("-");
    let name = if is_stdin { "<stdin>".into() } else { path.display().to_string() };
    let limit = MAX_FILE.0 as u64;
    let too_large = || {
        Diagnostic::error(format!("{name} runs past the file size limit of {MAX_FILE}"))
            .help("split it into several files")
    };
    let mut bytes = Vec::new();
    let read = match is_stdin {
        true => io::stdin().take(limit + 1).read_to_end(&mut bytes),
        false if fs::metadata(path).is_ok_and(|metadata| metadata.len() > limit) => return Err(too_large()),
        false => fs::File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes)),
    };
    if read.map_err(|error| unreadable(path, &error))? > MAX_FILE.0 {
        return Err(too_large());
    }
    match decode(bytes) {
        Ok(text) => Ok(File::new(name, text)),
        Err(cause) => Err(Diagnostic::error(format!("{name} {cause}")).help("save it as UTF-8")),
    }
}

fn decode(bytes: Vec<u8>) -> Result<String, String> {
    let unit: Option<fn([u8; 2]) -> u16> = match bytes[..] {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => Some(u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => Some(u16::from_be_bytes),
        _ => None,
    };
    let mut text = match unit {
        Some(unit) => {
            let (pairs, rest) = bytes.as_chunks();
            let text = char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<String, _>>();
            text.ok().filter(|_| rest.is_empty()).ok_or("is broken UTF-16")?
        }
        None => String::from_utf8(bytes).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            format!("is not UTF-8 on line {}", valid.iter().filter(|byte| **byte == b'\n').count() + 1)
        })?,
    };
    // Joining files with `cat` leaves their marks in the middle.
    if text.contains('\u{feff}') {
        text = text.trim_start_matches('\u{feff}').replace("\n\u{feff}", "\n");
    }
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    // The parser would take a NUL for the end of the file.
    if text.contains('\0') { Err("holds a NUL byte, so it is no text file".into()) } else { Ok(text) }
}
