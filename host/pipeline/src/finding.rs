use std::fmt;

use fnsmith_sdk::{Diagnostic, Severity};

/// A diagnostic about a Function, and the plugin that it comes from or is about.
#[derive(Clone, Debug)]
pub struct Finding {
    pub plugin: Option<String>,
    pub diagnostic: Diagnostic,
}

impl Finding {
    pub fn is_error(&self) -> bool {
        self.diagnostic.severity == Severity::Error
    }
}

impl From<Diagnostic> for Finding {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { plugin: None, diagnostic }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&self.diagnostic.to_string()))?;
        match &self.plugin {
            Some(plugin) => write!(f, " (plugin {})", printable(plugin)),
            None => Ok(()),
        }
    }
}

/// Escapes whatever could move a cursor, start a new log line or turn text around.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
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
