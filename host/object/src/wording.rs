//! Making other people's text safe and helpful in a message.

/// Whether a character could move a cursor, start a new log line or turn text around.
pub fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Escapes each such character.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unprintable(c) {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

/// The remedy for a name that is not among `known`.
pub fn suggestion<'a>(unknown: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const MAX_LISTED: usize = 16;
    let known: Vec<_> = known.into_iter().collect();
    let unknown: String = unknown.to_lowercase().chars().take(100).collect();
    let scored = known.iter().map(|name| (strsim::jaro_winkler(&unknown, &name.to_lowercase()), name));
    match scored.filter(|(score, _)| *score > 0.85).max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((_, name)) => format!("did you mean `{name}`?"),
        None if (1..=MAX_LISTED).contains(&known.len()) => format!("expected one of {}", known.join(", ")),
        None => "correct or remove it".into(),
    }
}

/// Whether one name may be a slip of the fingers for the other.
pub fn is_typo(one: &str, other: &str) -> bool {
    one.len().abs_diff(other.len()) <= 2 && strsim::damerau_levenshtein(&one.to_lowercase(), &other.to_lowercase()) <= 2
}

/// Cuts `text` to at most `bytes`, and marks the cut with dots.
pub fn clipped(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.into();
    }
    format!("{}...", &text[..text.floor_char_boundary(bytes - 3)])
}
