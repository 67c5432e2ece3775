//! Where warnings and errors go, and what they do to the exit code.

use fnsmith_object::printable;
use serde_json::json;

use super::{
    console::note,
    format::{json_document, json_line},
    message::Message,
    sarif::Sarif,
};
use crate::exit::Exit;

#[derive(Clone, Copy, Default, Eq, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Human,
    /// One object a line
    Json,
    /// One document, for code scanning
    Sarif,
}

// Prints messages, and keeps the worst outcome so far. A doc comment would end up in `--help`.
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
    #[arg(skip)]
    sarif: Sarif,
}

impl Reporter {
    pub(crate) fn fresh(&self) -> Self {
        Self { exit: Exit::Done, collected: None, sarif: Sarif::default(), ..*self }
    }

    pub(crate) fn collecting() -> Self {
        Self { collected: Some(Vec::new()), ..Self::default() }
    }

    /// `failure` is the outcome if the message is an error.
    pub(crate) fn report(&mut self, message: &Message, failure: Exit) {
        let outcome = match message.is_error() {
            true => failure,
            false if self.strict && !message.is_note => Exit::Refused,
            false => Exit::Done,
        };
        self.exit = self.exit.max(outcome);
        match (&mut self.collected, self.diagnostics) {
            (None, Format::Sarif) => self.sarif.add(message),
            // Code scanning shows it as dismissed. Elsewhere it would be noise.
            _ if message.exception.is_some() => {}
            (Some(collected), _) => collected.push(message.clone()),
            (None, Format::Human) => message.print(),
            (None, Format::Json) => note(&json_line(&message.json())),
        }
    }

    /// Prints what has had to wait for the command's end. Its error becomes part of that, so that stderr stays one
    /// document.
    pub(crate) fn finish(mut self, ended: anyhow::Result<Exit>) -> anyhow::Result<Exit> {
        if self.diagnostics != Format::Sarif {
            return ended;
        }
        if let Err(error) = ended.map_err(|error| Message::error(format!("{error:#}"))) {
            self.report(&error, Exit::Unusable);
        }
        note(&json_document(&self.sarif.into_document(self.exit < Exit::Unusable)));
        Ok(self.exit)
    }

    /// What a plugin printed.
    pub(crate) fn log(&mut self, function: &str, plugin: &str, log: &str) {
        for line in log.lines().filter(|line| !line.trim().is_empty()) {
            let text = printable(&format!("[{plugin}] {function}: {line}"));
            match self.diagnostics {
                Format::Human => note(&text),
                Format::Json => {
                    note(&json_line(
                        &json!({"severity": "log", "function": function, "plugin": plugin, "message": line}),
                    ));
                }
                Format::Sarif => self.sarif.log(&text),
            }
        }
    }
}
