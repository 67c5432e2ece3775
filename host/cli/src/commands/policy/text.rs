//! The policy report as tables: rules, then the Functions that break them, then exceptions.

use fnsmith_builtins::CATALOGUE;
use serde_json::{Value, json};

use super::report::{Finding, Listed, Report, Rule};
use crate::output::table::table;

pub(super) fn of(report: &Report) -> String {
    let counts: Vec<_> = report.rules.iter().map(count_row).collect();
    let findings: Vec<_> = report.rules.iter().flat_map(finding_rows).collect();
    let exceptions: Vec<_> = report.rules.iter().flat_map(exception_rows).collect();
    let unjudged: Vec<_> = report.unjudged.iter().map(|finding| row("", "unjudged", finding)).collect();
    let tables: [(&[&str], _); 4] = [
        (&["rule", "plugin", "action", "denied", "warned", "audited", "excepted"], counts),
        (&["rule", "result", "function", "message"], findings),
        (&["rule", "exception for", "until", "state", "reason"], exceptions),
        (&["result", "function", "message"], unjudged),
    ];
    let texts = tables.iter().filter(|(_, rows)| !rows.is_empty()).map(|(columns, rows)| table(columns, rows));
    let mut text = texts.collect::<Vec<_>>().join("\n");
    text += &format!("\nFunctions: {}", report.functions);
    if !report.unjudged.is_empty() {
        text +=
            &format!("; refused for another cause, so that rules may not have seen them: {}", report.unjudged.len());
    }
    text + "\n"
}

fn count_row(rule: &Rule) -> Value {
    json!({
        "rule": rule.rule,
        "plugin": rule.plugin,
        "action": rule.action,
        "denied": rule.denied.len(),
        "warned": rule.warned.len(),
        "audited": rule.audited.len(),
        "excepted": rule.excepted.len(),
    })
}

fn finding_rows(rule: &Rule) -> impl Iterator<Item = Value> {
    let lists =
        [("denied", &rule.denied), ("warned", &rule.warned), ("audited", &rule.audited), ("excepted", &rule.excepted)];
    lists
        .into_iter()
        .flat_map(move |(result, findings)| findings.iter().map(move |finding| row(&rule.rule, result, finding)))
}

fn row(rule: &str, result: &str, finding: &Finding) -> Value {
    // A trigger often has its Function's name.
    let kind = finding.kind.parse().ok().filter(|kind| CATALOGUE.is_companion(kind)).map(|kind| kind.kind + " ");
    let function = format!("{}{}/{}", kind.unwrap_or_default(), finding.namespace, finding.name);
    json!({"rule": rule, "result": result, "function": function, "message": finding.message})
}

fn exception_rows(rule: &Rule) -> impl Iterator<Item = Value> {
    rule.exceptions.iter().map(|Listed { exception, ended, is_in_last_week, functions }| {
        let [namespace, name] = [&exception.namespace, &exception.name].map(|part| part.as_deref().unwrap_or("*"));
        let state = match (ended, functions) {
            (true, _) => "ended",
            (false, 0) => "not needed",
            (false, _) if *is_in_last_week => "ending",
            (false, _) => "in use",
        };
        json!({
            "rule": rule.rule,
            "exception for": format!("{namespace}/{name}"),
            "until": exception.until,
            "state": state,
            "reason": exception.reason,
        })
    })
}
