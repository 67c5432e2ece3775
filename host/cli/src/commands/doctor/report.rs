//! Findings, each with its remedy.

use std::fmt::Write;

use clap::builder::styling::AnsiColor;
use fnsmith_object::printable;
use serde::Serialize;
use serde_json::json;

use crate::{
    exit::Exit,
    output::{console::print, format::Output},
};

/// Of one check, as text. JSON has them all.
const FINDINGS_SHOWN: usize = 20;

#[derive(Clone, Copy, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Ok,
    Warning,
    Failure,
}

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    verdict: Verdict,
    message: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    remedy: String,
}

#[derive(Default)]
pub(super) struct Report {
    /// The check under way.
    pub(super) check: &'static str,
    findings: Vec<Finding>,
}

impl Report {
    fn add(&mut self, verdict: Verdict, message: String, remedy: String) {
        self.findings.push(Finding { check: self.check, verdict, message, remedy });
    }

    /// Says this, unless the check has found something.
    pub(super) fn else_ok(&mut self, message: impl Into<String>) {
        if self.findings.last().is_none_or(|last| last.check != self.check) {
            self.add(Verdict::Ok, message.into(), String::new());
        }
    }

    pub(super) fn warn(&mut self, message: impl Into<String>, remedy: impl Into<String>) {
        self.add(Verdict::Warning, message.into(), remedy.into());
    }

    pub(super) fn fail(&mut self, message: impl Into<String>, remedy: impl Into<String>) {
        self.add(Verdict::Failure, message.into(), remedy.into());
    }

    fn count(&self, verdict: Verdict) -> usize {
        self.findings.iter().filter(|finding| finding.verdict == verdict).count()
    }

    pub(super) fn print(&self, output: Option<Output>, is_strict: bool) -> anyhow::Result<Exit> {
        print(&match output {
            Some(output) => output.write(&json!({"findings": self.findings})),
            None => self.text(),
        })?;
        let has_failed = self.count(Verdict::Failure) > 0 || is_strict && self.count(Verdict::Warning) > 0;
        Ok(if has_failed { Exit::Refused } else { Exit::Done })
    }

    fn text(&self) -> String {
        let mut text = String::new();
        for findings in self.findings.chunk_by(|a, b| a.check == b.check) {
            for Finding { check, verdict, message, remedy } in findings.iter().take(FINDINGS_SHOWN) {
                let (word, style) = match verdict {
                    Verdict::Ok => ("ok", AnsiColor::Green.on_default()),
                    Verdict::Warning => ("warn", AnsiColor::Yellow.on_default()),
                    Verdict::Failure => ("FAIL", AnsiColor::Red.on_default().bold()),
                };
                let _ = writeln!(text, "{style}{word:4}{style:#}  {check:10}  {}", printable(message));
                if !remedy.is_empty() {
                    let _ = writeln!(text, "{:18}-> {}", "", printable(remedy));
                }
            }
            if findings.len() > FINDINGS_SHOWN {
                let _ = writeln!(text, "{:18}and {} more; `-o json` lists all", "", findings.len() - FINDINGS_SHOWN);
            }
        }
        format!("{text}\nFailures: {}. Warnings: {}.\n", self.count(Verdict::Failure), self.count(Verdict::Warning))
    }
}
