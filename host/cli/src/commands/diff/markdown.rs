//! A diff as a comment for a pull request: the summary and what fails first, and the details folded.
//!
//! Whatever comes from a file or a cluster stands in a code block or is escaped, so it can neither format the comment
//! nor mention anybody.

use std::fmt::Write;

use fnsmith_object::{clipped, printable};

use super::{
    entries::Sign,
    report::Report,
    sections::{self, Line, Section},
    stages::StageOutlook,
};
use crate::exit::Exit;

/// GitHub takes 65,536 characters, and a job may add a mark of its own.
const MAX_BYTES: usize = 65_000;
const MAX_LINE_BYTES: usize = 1000;
/// Of the comment, so that one block cannot keep out all that follow.
const MAX_BLOCK_BYTES: usize = MAX_BYTES / 4;
const SEE_THE_REST: &str = "left out; `fnsmith diff` shows all";

pub(super) fn of(report: &Report) -> String {
    let verdict = match report.exit {
        Exit::Done => "no changes",
        Exit::Refused => "changes",
        Exit::Unusable => "failed",
    };
    let mut text = format!("### fnsmith diff: {verdict}\n");
    let mut sections = Vec::new();
    if let Some(found) = &report.found {
        for sentence in found.summary().into_iter().rev().chain(found.stages.iter().map(StageOutlook::sentence)) {
            let _ = write!(text, "\n{}\n", clipped(&escaped(&sentence), MAX_LINE_BYTES));
        }
        sections = sections::of(&found.outlooks);
    }
    text += &code_block("text", report.messages.iter().map(|message| message.line_with_place()));
    text += &code_block("diff", lines_with(&sections, Sign::Failure));
    text += &code_block("diff", lines_with(&sections, Sign::Warning));

    sections.retain(|section| details(section).next().is_some());
    for (index, section) in sections.iter().enumerate() {
        let folded = format!(
            "\n<details><summary>{}</summary>\n{}\n</details>\n",
            escaped(&format!("{}{}", section.heading, section.remark)),
            code_block("diff", details(section))
        );
        if text.len() + folded.len() + 200 > MAX_BYTES {
            let _ = write!(text, "\n{} more groups of changes are {SEE_THE_REST}.\n", sections.len() - index);
            break;
        }
        text += &folded;
    }
    text
}

/// The lines with this sign, each under its section's heading.
fn lines_with(sections: &[Section], sign: Sign) -> impl Iterator<Item = String> {
    sections.iter().flat_map(move |section| {
        let lines: Vec<_> = section.lines.iter().filter(|line| line.sign == sign).map(in_diff).collect();
        (!lines.is_empty()).then(|| format!("# {}", section.heading)).into_iter().chain(lines)
    })
}

fn details(section: &Section) -> impl Iterator<Item = String> {
    section.lines.iter().filter(|line| !matches!(line.sign, Sign::Failure | Sign::Warning)).map(in_diff)
}

/// Only a sign in the first column gets its colour.
fn in_diff(Line { sign, depth, text }: &Line) -> String {
    format!("{} {}{text}", sign.symbol(), " ".repeat(4 * depth))
}

/// Nothing, if there is no line. No line can end the block, since each starts with a sign or a word of ours.
fn code_block(language: &str, mut lines: impl Iterator<Item = String>) -> String {
    let mut block = String::new();
    for line in lines.by_ref() {
        let _ = writeln!(block, "{}", clipped(&printable(&line), MAX_LINE_BYTES));
        if block.len() > MAX_BLOCK_BYTES {
            break;
        }
    }
    match lines.count() {
        0 if block.is_empty() => return block,
        0 => {}
        more => block += &format!("{more} more lines are {SEE_THE_REST}\n"),
    }
    format!("\n```{language}\n{block}```\n")
}

/// As text, both in Markdown and in HTML.
fn escaped(text: &str) -> String {
    let escape = |c: char| match c.is_ascii_punctuation() && !"-.,:/()".contains(c) {
        true => format!("&#{};", u32::from(c)),
        false => c.to_string(),
    };
    printable(text).chars().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use fnsmith_object::{Cause, ObjectRef, Reason};
    use serde_json::json;

    use super::*;
    use crate::commands::diff::{
        outlook::{Changes, ChildChange, Effect, FunctionOutlook, Outlook},
        report::Found,
    };

    fn comment(outlooks: impl Iterator<Item = (String, Outlook)>) -> String {
        let outlook = |(name, outlook): (String, _)| {
            FunctionOutlook::new(ObjectRef::new("a.b/v1", "Function", "n", &name), outlook)
        };
        let found =
            Found { outlooks: outlooks.map(outlook).collect(), deleted_plugins: Vec::new(), stages: Vec::new() };
        of(&Report { found: Some(found), messages: Vec::new(), exit: Exit::Unusable })
    }

    fn creates(key: &str, value: &str) -> Outlook {
        let effect = Effect::Create(json!({key: value}));
        let children = vec![ChildChange { id: ObjectRef::new("v1", "ConfigMap", "n", "c"), effect }];
        Outlook::Changes(Changes { children, ..Changes::default() })
    }

    #[test]
    fn no_text_of_a_users_leaves_its_block() {
        let hostile = "x\n```\n</details><b>@team \u{202e}";
        let refused = Outlook::from(Cause::new(Reason::InvalidFunction, hostile));
        let text = comment([(hostile.into(), creates("k", hostile)), ("g".into(), refused)].into_iter());
        assert_eq!(text.lines().filter(|line| line.trim_start().starts_with("```")).count(), 4, "{text}");
        let outside: String = text.split("\n```").step_by(2).collect();
        assert!(!outside.contains("<b>") && !outside.contains('@') && !text.contains('\u{202e}'), "{text}");
    }

    #[test]
    fn a_comment_fits_into_a_pull_request_and_says_what_it_leaves_out() {
        let changed = (0..2000).map(|n| (format!("f{n}"), creates(&format!("k{n}"), &"v".repeat(5000))));
        let refused = (0..2000).map(|n| (format!("g{n}"), Cause::new(Reason::Rejected, n.to_string()).into()));
        let text = comment(changed.chain(refused));
        assert!(text.len() <= MAX_BYTES, "{}", text.len());
        assert!(text.contains("2000 are refused") && text.contains("more lines are left out"));
        assert!(text.contains("more groups of changes are left out"));
    }
}
