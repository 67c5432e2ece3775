//! Warnings and errors about a Function.

use std::fmt;

use fnsmith_object::{Reason, printable};
use fnsmith_sdk::{Diagnostic, Exception, Severity};

/// Conditions and events take no longer reason.
const MAX_REASON_BYTES: usize = 64;

/// A diagnostic about a Function, and the plugin that it comes from or is about.
#[derive(Clone, Debug)]
pub struct Finding {
    pub plugin: Option<String>,
    pub diagnostic: Diagnostic,
}

/// A broken rule that has no effect on the Function.
#[derive(Clone, Debug)]
pub struct Audit {
    pub finding: Finding,
    /// What allows it, if it is not only audited.
    pub exception: Option<Exception>,
}

impl Finding {
    pub fn is_error(&self) -> bool {
        self.diagnostic.severity == Severity::Error
    }

    /// The plugin's own reason counts only if it is one word.
    pub(crate) fn reason(&self) -> Reason {
        let is_word = |reason: &&str| {
            (1..=MAX_REASON_BYTES).contains(&reason.len()) && reason.bytes().all(|b| b.is_ascii_alphabetic())
        };
        self.diagnostic.reason.as_deref().filter(is_word).map_or(Reason::InvalidFunction, Reason::from)
    }
}

pub(crate) fn because(reason: Reason, diagnostic: Diagnostic) -> Diagnostic {
    diagnostic.reason(&reason.to_string())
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
