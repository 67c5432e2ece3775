//! All that a diff has found, and its forms as text and as JSON.

use std::fmt::Write;

use clap::builder::styling::{AnsiColor, Style};
use fnsmith_object::printable;
use serde_json::{Value, json};

use super::{
    entries::Sign,
    outlook::{ChildChange, Effect, FieldChange, FunctionOutlook, Outlook, PodCheck},
    sections::{self, Line},
    stages::StageOutlook,
    tally::Tally,
};
use crate::{exit::Exit, output::message::Message};

const BLOCKED: &str = "Preflight blocks the rollout, so the other Functions get its changes only once that is mended.";

pub(super) struct Found {
    pub(super) outlooks: Vec<FunctionOutlook>,
    pub(super) deleted_plugins: Vec<String>,
    pub(super) stages: Vec<StageOutlook>,
}

pub(super) struct Report {
    /// `None` if an error has ended the diff.
    pub(super) found: Option<Found>,
    pub(super) messages: Vec<Message>,
    pub(super) exit: Exit,
}

impl Found {
    /// What holds for all Functions, a sentence each. The counts come last.
    pub(super) fn summary(&self) -> Vec<String> {
        let tally = Tally::of(&self.outlooks);
        let mut sentences = Vec::new();
        if !self.deleted_plugins.is_empty() {
            sentences.push(format!("Plugins that are deleted: {}.", self.deleted_plugins.join(", ")));
        }
        sentences.extend(tally.blocks_rollout.then(|| BLOCKED.into()));
        sentences.push(tally.sentence());
        sentences
    }
}

impl Report {
    /// Without the messages, which stderr has.
    pub(super) fn text(&self) -> String {
        let Some(found) = &self.found else { return String::new() };
        let (mut text, bold) = (String::new(), Style::new().bold());
        for section in sections::of(&found.outlooks) {
            let _ = writeln!(text, "{bold}{}{bold:#}{}", printable(&section.heading), section.remark);
            for line in &section.lines {
                let _ = writeln!(text, "  {}", coloured(line));
            }
            text.push('\n');
        }
        text.extend(found.stages.iter().map(|stage| stage.sentence() + "\n"));
        text + &found.summary().join("\n") + "\n"
    }

    pub(super) fn json(&self) -> Value {
        let found = self.found.as_ref();
        json!({
            "exitCode": self.exit as u8,
            "summary": found.map(|found| Tally::of(&found.outlooks)),
            "deletedPlugins": found.map_or(&[][..], |found| &found.deleted_plugins),
            "stages": found.map_or(&[][..], |found| &found.stages),
            "functions": found.iter().flat_map(|found| &found.outlooks).map(function_json).collect::<Vec<_>>(),
            "messages": self.messages.iter().map(Message::json).collect::<Vec<_>>(),
        })
    }
}

fn coloured(Line { sign, depth, text }: &Line) -> String {
    let style = match sign {
        Sign::Added => AnsiColor::Green.on_default(),
        Sign::Changed | Sign::Warning => AnsiColor::Yellow.on_default(),
        Sign::Removed | Sign::Failure => AnsiColor::Red.on_default(),
        Sign::Remark => Style::new(),
    };
    let symbol = if *depth < 2 { sign.symbol() } else { ' ' };
    format!("{style}{}{symbol} {}{style:#}", " ".repeat(4 * depth), printable(text))
}

fn function_json(function: &FunctionOutlook) -> Value {
    let mut all = match &function.outlook {
        Outlook::Refused(refusal) => json!({
            "result": if refusal.is_old { "refusedAlready" } else { "refused" },
            "reason": refusal.cause.reason.to_string(),
            "message": refusal.cause.message,
            "blocksRollout": refusal.blocks_rollout,
        }),
        Outlook::Suspended => json!({"result": "suspended"}),
        Outlook::Deleting => json!({"result": "deleting"}),
        Outlook::Unserved(cause) => json!({"result": "unserved", "message": cause}),
        Outlook::Waiting(cause) => {
            json!({"result": "waiting", "reason": cause.reason.to_string(), "message": cause.message})
        }
        Outlook::Unanswered(cause) => json!({"result": "unanswered", "message": cause}),
        Outlook::Changes(changes) => json!({
            "result": if changes.children.is_empty() { "unchanged" } else { "changed" },
            "pods": changes.pods.as_ref().map(pods_json),
        }),
    };
    fnsmith_sdk::merge(&mut all, &json!(function.function));
    fnsmith_sdk::merge(&mut all, &json!({"stage": function.stage}));
    all["children"] = function.changes().iter().flat_map(|changes| &changes.children).map(child_json).collect();
    all["restarts"] = function.restarts().into();
    all["newWarnings"] = json!(function.new_warnings);
    all["endedWarnings"] = json!(function.ended_warnings);
    all
}

fn pods_json(check: &PodCheck) -> Value {
    match check {
        PodCheck::Admitted => json!({"result": "admitted"}),
        PodCheck::Unchecked(cause) => json!({"result": "unchecked", "message": cause}),
        PodCheck::Unanswered(cause) => json!({"result": "unanswered", "message": cause}),
        PodCheck::RefusedAlready(cause) => json!({"result": "refusedAlready", "message": cause}),
        PodCheck::Refused(cause) => json!({"result": "refused", "message": cause}),
    }
}

fn child_json(ChildChange { id, effect }: &ChildChange) -> Value {
    let field = |FieldChange { path, old, new }: &FieldChange| json!({"path": path, "old": old, "new": new});
    let mut all = match effect {
        Effect::Create(object) => json!({"action": "create", "object": object}),
        Effect::Prune => json!({"action": "delete"}),
        Effect::Change { is_takeover, fields } => json!({
            "action": if *is_takeover { "takeOver" } else { "update" },
            "fields": fields.iter().map(field).collect::<Vec<_>>(),
        }),
    };
    fnsmith_sdk::merge(&mut all, &json!(id));
    all
}
