//! Puts text into a script at positions that Boa has given. No line moves.

use crate::origin::Position;

/// `insertions` are in the order of their positions.
pub(super) fn insert(source: &str, insertions: impl IntoIterator<Item = (Position, String)>) -> String {
    let mut insertions = insertions.into_iter().peekable();
    let mut characters = source.chars().peekable();
    let mut position = Position { line: 1, column: 1 };
    let mut result = String::new();
    loop {
        while let Some((_, text)) = insertions.next_if(|(at, _)| *at <= position) {
            result += &text;
        }
        let Some(character) = characters.next() else { return result };
        result.push(character);
        let is_lone_return = character == '\r' && characters.peek() != Some(&'\n');
        position = match is_lone_return || ['\n', '\u{2028}', '\u{2029}'].contains(&character) {
            true => Position { line: position.line + 1, column: 1 },
            false => Position { column: position.column + 1, ..position },
        };
    }
}
