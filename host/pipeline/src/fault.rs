//! Why a plugin does not load, and where in its `plugin.yaml`.

use std::{fmt, ops::Range, sync::Arc};

use fnsmith_object::{printable, yaml};
use fnsmith_sdk::Diagnostic;

use crate::source::SETTINGS_KEY;

/// Why a plugin does not load.
#[derive(Clone, Debug)]
pub struct Fault {
    pub plugin: String,
    /// Its field is a path in `plugin.yaml`.
    pub diagnostic: Box<Diagnostic>,
    pub settings: Arc<str>,
    /// The bytes of `settings` that are at fault.
    pub span: Option<Range<usize>>,
    /// Another try could succeed with no change to the plugin.
    pub transient: bool,
    /// It missed the compile time limit, as a good module may on a busy node.
    pub is_slow_to_compile: bool,
}

impl Fault {
    pub(crate) fn new(plugin: &str, settings: &str, diagnostic: Diagnostic) -> Self {
        let locate = |field: &str| Some(yaml::read(settings).ok()??.locate(&field.parse().ok()?));
        let span = diagnostic.field.as_deref().and_then(locate);
        Self {
            plugin: plugin.into(),
            diagnostic: diagnostic.into(),
            settings: settings.into(),
            span,
            transient: false,
            is_slow_to_compile: false,
        }
    }

    /// The line and column in `plugin.yaml`.
    fn position(&self) -> Option<(usize, usize)> {
        let before = self.settings.get(..self.span.as_ref()?.start)?;
        Some((before.matches('\n').count() + 1, before.chars().rev().take_while(|c| *c != '\n').count() + 1))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place =
            self.position().map(|(line, column)| format!("{SETTINGS_KEY}:{line}:{column}: ")).unwrap_or_default();
        f.write_str(&printable(&format!("plugin `{}` does not load: {place}{}", self.plugin, self.diagnostic)))
    }
}
