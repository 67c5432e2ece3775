//! Outlooks as text, with Functions that change alike shown once.

use std::{cmp::Reverse, collections::HashMap, fmt::Write};

use clap::builder::styling::{AnsiColor, Style};
use fnsmith_builtins::CATALOGUE;
use fnsmith_object::{ObjectRef, Reason, printable, yaml};

use super::outlook::{ChildChange, Effect, FieldChange, FunctionOutlook, Outlook};
use crate::exit::Exit;

const NAMES_SHOWN: usize = 5;
const NAME: &str = "<name>";

/// Functions whose changes read the same, but for their own names.
struct Group<'a> {
    lines: Vec<String>,
    members: Vec<&'a FunctionOutlook>,
}

/// How many Functions fare in each way.
#[derive(Default)]
struct Tally {
    changed: usize,
    restarted: usize,
    refused: usize,
    immutable: usize,
    suspended: usize,
    unanswered: usize,
}

impl Tally {
    fn of(outlooks: &[FunctionOutlook]) -> Self {
        let mut tally = Self::default();
        for FunctionOutlook { outlook, .. } in outlooks {
            match outlook {
                Outlook::Refused(cause) if cause.reason == Reason::ImmutableField => tally.immutable += 1,
                Outlook::Refused(_) => tally.refused += 1,
                Outlook::Suspended => tally.suspended += 1,
                Outlook::Unanswered(_) => tally.unanswered += 1,
                Outlook::Changes { children, restarts, .. } => {
                    tally.changed += usize::from(!children.is_empty());
                    tally.restarted += usize::from(*restarts);
                }
            }
        }
        tally
    }
}

/// The text, and the exit code as for `kubectl diff`.
pub(super) fn of(outlooks: &[FunctionOutlook]) -> (String, Exit) {
    let tally = Tally::of(outlooks);
    (text(outlooks, &tally), exit(&tally))
}

fn exit(tally: &Tally) -> Exit {
    match tally {
        Tally { refused: 0, immutable: 0, unanswered: 0, changed: 0, .. } => Exit::Done,
        Tally { refused: 0, immutable: 0, unanswered: 0, .. } => Exit::Refused,
        _ => Exit::Unusable,
    }
}

fn text(outlooks: &[FunctionOutlook], tally: &Tally) -> String {
    let mut text = String::new();
    for group in groups(outlooks) {
        let _ = writeln!(text, "{}", heading(&group));
        let lines = if let [only] = group.members[..] { lines(&only.outlook) } else { group.lines };
        for line in lines {
            let style = colour(&line).on_default();
            let _ = writeln!(text, "  {style}{}{style:#}", printable(&line));
        }
        text.push('\n');
    }
    let Tally { changed, restarted, refused, immutable, suspended, unanswered } = *tally;
    let total = outlooks.len();
    let suspended = if suspended == 0 { String::new() } else { format!(", {suspended} are suspended") };
    let unanswered = if unanswered == 0 { String::new() } else { format!(", {unanswered} got no answer") };
    let _ = writeln!(
        text,
        "Of {total} Functions, {changed} change, {restarted} restart pods, {refused} are refused, {immutable} hit an immutable field{suspended}{unanswered}."
    );
    text
}

/// The largest group comes first. Functions with nothing to show are in none.
fn groups(outlooks: &[FunctionOutlook]) -> Vec<Group<'_>> {
    let mut groups: Vec<Group<'_>> = Vec::new();
    let mut indexes: HashMap<Vec<String>, usize> = HashMap::new();
    for member in outlooks {
        let lines: Vec<_> =
            lines(&member.outlook).iter().map(|line| without_name(line, &member.function.name)).collect();
        if lines.is_empty() {
            continue;
        }
        match indexes.get(&lines) {
            Some(&index) => groups[index].members.push(member),
            None => {
                indexes.insert(lines.clone(), groups.len());
                groups.push(Group { lines, members: vec![member] });
            }
        }
    }
    groups.sort_by_key(|group| Reverse(group.members.len()));
    groups
}

fn heading(Group { members, .. }: &Group<'_>) -> String {
    let count = members.len();
    // A trigger often has its Function's name.
    let name = |FunctionOutlook { function, .. }: &FunctionOutlook| match CATALOGUE.is_companion(&function.group_kind())
    {
        true => function.to_string(),
        false if count == 1 => format!("Function {}", function.qualified_name()),
        false => function.qualified_name(),
    };
    let mut names: Vec<_> = members.iter().copied().take(NAMES_SHOWN).map(name).collect();
    if count > NAMES_SHOWN {
        names.push(format!("and {} more", count - NAMES_SHOWN));
    }
    let subject = if count == 1 { String::new() } else { format!("{count} Functions: ") };
    let note =
        if matches!(members[0].outlook, Outlook::Changes { restarts: true, .. }) { " (pods restart)" } else { "" };
    let bold = Style::new().bold();
    format!("{bold}{subject}{}{bold:#}{note}", printable(&names.join(", ")))
}

fn colour(line: &str) -> AnsiColor {
    match line.trim_start().chars().next() {
        Some('+') => AnsiColor::Green,
        Some('~') => AnsiColor::Yellow,
        _ => AnsiColor::Red,
    }
}

fn lines(outlook: &Outlook) -> Vec<String> {
    let children = match outlook {
        Outlook::Refused(cause) => return vec![format!("! refused ({}): {}", cause.reason, cause.message)],
        Outlook::Unanswered(error) => return vec![format!("! unknown: {error}")],
        Outlook::Suspended => return Vec::new(),
        Outlook::Changes { children, .. } => children,
    };
    let mut lines = Vec::new();
    for ChildChange { id: ObjectRef { kind, name, .. }, effect } in children {
        match effect {
            Effect::Create(resource) => {
                lines.push(format!("+ {kind} {name} is created"));
                lines.extend(yaml::to_string(resource).lines().map(|line| format!("    + {line}")));
            }
            Effect::Prune => lines.push(format!("- {kind} {name} is deleted")),
            Effect::Change { is_takeover, fields } => {
                lines.push(format!("~ {kind} {name}{}", if *is_takeover { " is taken over" } else { "" }));
                lines.extend(fields.iter().map(field_line));
            }
        }
    }
    lines
}

fn field_line(FieldChange { path, old, new }: &FieldChange) -> String {
    match (old, new) {
        (Some(old), Some(new)) if old.is_array() && new.is_array() => format!("    ~ {path} is reordered"),
        (Some(old), Some(new)) => format!("    ~ {path}: {old} -> {new}"),
        (None, new) => format!("    + {path}: {}", new.clone().unwrap_or_default()),
        (Some(old), None) => format!("    - {path}: {old}"),
    }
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
