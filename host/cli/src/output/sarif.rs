//! Messages as SARIF 2.1.0, which code scanning reads.

use std::{env, path::Path};

use fnsmith_object::{printable, sha256};
use fnsmith_sdk::{Diagnostic, merge};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::message::{Message, Place};

const ESCAPED_IN_URIS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

#[derive(Default)]
pub(super) struct Sarif {
    /// In the order of their first results.
    rules: Vec<String>,
    results: Vec<Value>,
    /// What is about no line of a file. Code scanning refuses a result that has none.
    notifications: Vec<Value>,
}

impl Sarif {
    pub(super) fn add(&mut self, message: &Message) {
        let line = message.one_line();
        let text = text(line.split_once(": ").map_or(&line, |(_, text)| text));
        let Some(place) = &message.place else {
            return self.notifications.push(json!({"level": message.level(), "message": text}));
        };
        let rule = rule_of(message);
        let index = self.rules.iter().position(|known| *known == rule).unwrap_or(self.rules.len());
        if index == self.rules.len() {
            self.rules.push(rule.clone());
        }
        // By this, a finding stays the same one when lines move.
        let identity = json!([rule, message.level(), message.function, message.diagnostic.field]).to_string();
        let mut result = json!({
            "ruleId": rule,
            "ruleIndex": index,
            "level": message.level(),
            "message": text,
            "locations": [location(place)],
            "partialFingerprints": {"fnsmith/v1": sha256(identity.as_bytes())},
        });
        merge(&mut result, &json!({"properties": {"function": message.function, "plugin": message.plugin}}));
        if let Some(exception) = &message.exception {
            let justification = format!("{} (until {})", exception.reason, exception.until);
            result["suppressions"] =
                json!([{"kind": "external", "status": "accepted", "justification": justification}]);
        }
        self.results.push(result);
    }

    pub(super) fn log(&mut self, line: &str) {
        self.notifications.push(json!({"level": "note", "message": text(line)}));
    }

    /// `is_complete` says that every input was read.
    pub(super) fn into_document(self, is_complete: bool) -> Value {
        let rule = |id: &String| json!({"id": id, "shortDescription": text(&printable(id))});
        let rules: Vec<_> = self.rules.iter().map(rule).collect();
        json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": {"driver": {"name": "fnsmith", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
                "invocations": [{"executionSuccessful": is_complete, "toolExecutionNotifications": self.notifications}],
                "columnKind": "unicodeCodePoints",
                "results": self.results,
            }],
        })
    }
}

/// A policy's rule, or else the kind of trouble.
fn rule_of(message: &Message) -> String {
    let Diagnostic { rule, reason, .. } = &message.diagnostic;
    let fallback = if message.is_error() { "InvalidInput" } else { "Warning" };
    rule.as_deref().or(reason.as_deref()).unwrap_or(fallback).into()
}

/// In SARIF's plain text, `[a](b)` is a link.
fn text(words: &str) -> Value {
    json!({"text": words.replace("](", "\\](")})
}

/// Code scanning wants paths from the root of the repository, which is where it runs the command.
fn location(Place { file, line, column, .. }: &Place) -> Value {
    let (path, here) = (Path::new(file), env::current_dir().unwrap_or_default());
    let path = path.strip_prefix(here).or(path.strip_prefix(".")).unwrap_or(path);
    let scheme = if path.is_absolute() { "file://" } else { "" };
    let uri = format!("{scheme}{}", utf8_percent_encode(&path.to_string_lossy(), ESCAPED_IN_URIS));
    json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line, "startColumn": column}}})
}
