//! Places in a script, and in the files that it was built from.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Both are counted from 1.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) struct Position {
    pub(crate) line: u32,
    pub(crate) column: u32,
}

/// The parts of a source map, version 3, that lead back to a line.
#[derive(Deserialize, JsonSchema, Serialize)]
pub(crate) struct SourceMap {
    sources: Vec<String>,
    mappings: String,
}

impl SourceMap {
    /// The file and the place that `wanted` comes from.
    pub(crate) fn origin(&self, wanted: Position) -> Option<(&str, Position)> {
        // The file, line and column. Each segment gives its distance from the one before.
        let mut origin = [0_i64; 3];
        let mut found = None;
        for (line, segments) in (1..=wanted.line).zip(self.mappings.split(';')) {
            let mut column = 1_i64;
            for segment in segments.split(',').filter(|segment| !segment.is_empty()) {
                let mut digits = segment.bytes();
                column = column.checked_add(vlq::decode(&mut digits).ok()?)?;
                if digits.len() == 0 {
                    continue;
                }
                for part in &mut origin {
                    *part = part.checked_add(vlq::decode(&mut digits).ok()?)?;
                }
                if line == wanted.line && (found.is_none() || column <= i64::from(wanted.column)) {
                    found = Some(origin);
                }
            }
        }
        let [file, line, column] = found?.map(|part| u32::try_from(part).ok());
        let position = Position { line: line?.checked_add(1)?, column: column?.checked_add(1)? };
        Some((self.sources.get(file? as usize)?, position))
    }
}
