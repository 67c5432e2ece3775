//! Forecasts as text, with Functions that change alike shown once.

use std::{collections::HashMap, fmt::Write};

use clap::builder::styling::{AnsiColor, Style};
use fnsmith_pipeline::{identity::ObjectRef, printable, yaml};

use super::forecast::{Effect, Forecast};
use crate::cli::Exit;

const NAMES_SHOWN: usize = 5;
const NAME: &str = "<name>";

type Entry = (ObjectRef, Forecast);

fn lines(forecast: &Forecast) -> Vec<String> {
    let children = match forecast {
        Forecast::Refused(cause) => return vec![format!("! refused ({}): {}", cause.reason, cause.message)],
        Forecast::Suspended => return Vec::new(),
        Forecast::Changes { children, .. } => children,
    };
    let mut lines = Vec::new();
    for (ObjectRef { kind, name, .. }, effect) in children {
        match effect {
            Effect::Create(resource) => {
                lines.push(format!("+ {kind} {name} is created"));
                lines.extend(yaml::to_string(resource).lines().map(|line| format!("    + {line}")));
            }
            Effect::Prune => lines.push(format!("- {kind} {name} is deleted")),
            Effect::Change { is_takeover, fields } => {
                lines.push(format!("~ {kind} {name}{}", if *is_takeover { " is taken over" } else { "" }));
                lines.extend(fields.iter().map(|field| match field {
                    (path, Some(old), Some(new)) if old.is_array() && new.is_array() => {
                        format!("    ~ {path} is reordered")
                    }
                    (path, Some(old), Some(new)) => format!("    ~ {path}: {old} -> {new}"),
                    (path, None, new) => format!("    + {path}: {}", new.clone().unwrap_or_default()),
                    (path, Some(old), None) => format!("    - {path}: {old}"),
                }));
            }
        }
    }
    lines
}

/// Hides a name where it stands as a word of its own.
fn without_name(line: &str, name: &str) -> String {
    let is_inner = |c: char| c.is_alphanumeric() || c == '-';
    line.split_inclusive(|c| !is_inner(c))
        .map(|word| {
            word.strip_prefix(name)
                .filter(|rest| !rest.starts_with(is_inner))
                .map_or(word.into(), |rest| format!("{NAME}{rest}"))
        })
        .collect()
}

pub(super) fn write(forecasts: &[Entry]) -> (String, Exit) {
    let mut groups: Vec<(Vec<String>, Vec<&Entry>)> = Vec::new();
    let mut known: HashMap<Vec<String>, usize> = HashMap::new();
    for entry @ (function, forecast) in forecasts {
        let general: Vec<_> = lines(forecast).iter().map(|line| without_name(line, &function.name)).collect();
        if !general.is_empty() {
            let index = *known.entry(general.clone()).or_insert(groups.len());
            groups.extend((index == groups.len()).then(|| (general, Vec::new())));
            groups[index].1.push(entry);
        }
    }
    groups.sort_by_key(|(_, members)| std::cmp::Reverse(members.len()));

    let (mut text, bold) = (String::new(), Style::new().bold());
    let restarts = |forecast: &Forecast| matches!(forecast, Forecast::Changes { restarts: true, .. });
    for (general, members) in &groups {
        let names =
            members.iter().take(NAMES_SHOWN).map(|(function, _)| format!("{}/{}", function.namespace, function.name));
        let more = members.len().checked_sub(NAMES_SHOWN + 1).map(|more| format!("and {} more", more + 1));
        let (count, first) = (members.len(), &members[0].1);
        let subject = if count == 1 { "Function".into() } else { format!("{count} Functions:") };
        let note = if restarts(first) { " (pods restart)" } else { "" };
        let _ = writeln!(
            text,
            "{bold}{subject} {}{bold:#}{note}",
            printable(&names.chain(more).collect::<Vec<_>>().join(", "))
        );
        for line in if count == 1 { lines(first) } else { general.clone() } {
            let colours = [('+', AnsiColor::Green), ('~', AnsiColor::Yellow)];
            let style = colours
                .into_iter()
                .find(|(sign, _)| line.trim_start().starts_with(*sign))
                .map_or(AnsiColor::Red, |(_, colour)| colour)
                .on_default();
            let _ = writeln!(text, "  {style}{}{style:#}", printable(&line));
        }
        text.push('\n');
    }

    let count = |holds: &dyn Fn(&Forecast) -> bool| forecasts.iter().filter(|(_, forecast)| holds(forecast)).count();
    let changed = count(&|forecast| matches!(forecast, Forecast::Changes { children, .. } if !children.is_empty()));
    let immutable = count(&|forecast| matches!(forecast, Forecast::Refused(cause) if cause.reason == "ImmutableField"));
    let refused = count(&|forecast| matches!(forecast, Forecast::Refused(_))) - immutable;
    let suspended = match count(&|forecast| matches!(forecast, Forecast::Suspended)) {
        0 => String::new(),
        count => format!(", {count} are suspended"),
    };
    let (total, restarted) = (forecasts.len(), count(&restarts));
    let _ = writeln!(
        text,
        "Of {total} Functions, {changed} change, {restarted} restart pods, {refused} are refused, {immutable} hit an immutable field{suspended}."
    );
    let exit = match (refused + immutable, changed) {
        (0, 0) => Exit::Done,
        (0, _) => Exit::Refused,
        _ => Exit::Unusable,
    };
    (text, exit)
}
