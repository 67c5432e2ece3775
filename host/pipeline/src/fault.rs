//! Why a plugin does not load or is doubtful, and where in its `plugin.yaml`.

use std::{fmt, ops::Range, sync::Arc};

use fnsmith_object::{printable, yaml};
use fnsmith_sdk::Diagnostic;

use crate::source::{Origin, SETTINGS_KEY};

/// Why a plugin does not load.
#[derive(Clone, Debug)]
pub struct Fault {
    pub plugin: String,
    /// Its field is a path in `plugin.yaml`.
    pub diagnostic: Box<Diagnostic>,
    pub settings: Arc<str>,
    /// The bytes of `settings` that are at fault.
    pub span: Option<Range<usize>>,
    /// Set for a plugin with a program, whose line is given in the file that holds `settings`.
    pub origin: Option<Arc<Origin>>,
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
            origin: None,
            transient: false,
            is_slow_to_compile: false,
        }
    }

    /// The diagnostic, after its line and column in `plugin.yaml`.
    fn placed(&self) -> String {
        let before = self.span.as_ref().and_then(|span| self.settings.get(..span.start));
        let place = before.map(|before| {
            let column = before.chars().rev().take_while(|c| *c != '\n').count() + 1;
            format!("{SETTINGS_KEY}:{}:{column}: ", before.matches('\n').count() + 1)
        });
        format!("{}{}", place.unwrap_or_default(), self.diagnostic)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&format!("plugin `{}` does not load: {}", self.plugin, self.placed())))
    }
}

/// A warning about a plugin that loads. It has a place, as a fault does.
#[derive(Clone, Debug)]
pub struct Doubt(pub Fault);

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&format!("plugin `{}`: {}", self.0.plugin, self.0.placed())))
    }
}
