//! Where warnings and errors go, and what they do to the exit code.

use fnsmith_object::printable;

use super::{console::note, format::Format, message::Message};
use crate::exit::Exit;

/// Prints messages, and keeps the worst outcome so far.
#[derive(clap::Args, Default)]
pub(crate) struct Reporter {
    /// Fail on warnings too
    #[arg(long)]
    pub(crate) strict: bool,
    /// The format of warnings and errors on stderr
    #[arg(long, value_name = "FORMAT", value_enum, default_value_t)]
    diagnostics: Format,
    #[arg(skip)]
    pub(crate) exit: Exit,
    /// If set, messages go here instead.
    #[arg(skip)]
    pub(crate) collected: Option<Vec<Message>>,
}

impl Reporter {
    pub(crate) fn fresh(&self) -> Self {
        Self { exit: Exit::Done, collected: None, ..*self }
    }

    pub(crate) fn collecting() -> Self {
        Self { collected: Some(Vec::new()), ..Self::default() }
    }

    /// `failure` is the outcome if the message is an error.
    pub(crate) fn report(&mut self, message: &Message, failure: Exit) {
        let outcome = match message.is_error() {
            true => failure,
            false if self.strict => Exit::Refused,
            false => Exit::Done,
        };
        self.exit = self.exit.max(outcome);
        match (&mut self.collected, self.diagnostics) {
            (Some(collected), _) => collected.push(message.clone()),
            (None, Format::Human) => message.print(),
            (None, Format::Json) => note(&serde_json::json!(message).to_string()),
        }
    }

    /// What a plugin printed.
    pub(crate) fn log(&self, function: &str, plugin: &str, log: &str) {
        for line in log.lines().filter(|line| !line.trim().is_empty()) {
            note(&match self.diagnostics {
                Format::Human => printable(&format!("[{plugin}] {function}: {line}")),
                Format::Json => {
                    serde_json::json!({"severity": "log", "function": function, "plugin": plugin, "message": line})
                        .to_string()
                }
            });
        }
    }
}
