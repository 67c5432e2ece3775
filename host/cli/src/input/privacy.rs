//! Keeps the values of variables out of messages. They hold tokens and keys, and messages end up in CI logs.

use fnsmith_object::{path::Path, yaml, yaml::Word};
use fnsmith_sdk::Diagnostic;
use serde_json::Value;

use super::variables::Filled;

/// A shorter text may well be one of our own words, so it is hidden only where a message must mean it.
const TELLING_LENGTH: usize = 8;

/// The words of one part of a stack file that come from the environment.
#[derive(Default)]
pub(super) struct Privacy(Vec<PrivateWord>);

struct PrivateWord {
    path: Path,
    /// The ways in which a message may have it or a part of it, the longest first.
    forms: Vec<String>,
    /// With `${…}` in the place of each value.
    written: String,
}

impl Privacy {
    pub(super) fn of(filled: &Filled, words: &[Word<'_>]) -> Self {
        Self(words.iter().filter_map(|word| PrivateWord::of(filled, word)).collect())
    }

    pub(super) fn add(&mut self, filled: &Filled, word: &Word<'_>) {
        self.0.extend(PrivateWord::of(filled, word));
    }

    /// `about` is the place in the file that the diagnostic is about.
    pub(super) fn hide_in(&self, mut diagnostic: Diagnostic, about: &Path) -> Diagnostic {
        let is_meant = |word: &PrivateWord| word.path.0.starts_with(&about.0) || about.0.starts_with(&word.path.0);
        for word in &self.0 {
            let least = if is_meant(word) { 1 } else { TELLING_LENGTH };
            diagnostic.message = word.hide_quoted(&word.hide(&diagnostic.message, least));
            diagnostic.field = diagnostic.field.map(|field| word.hide(&field, least).into());
            // A remedy's examples are ours.
            diagnostic.help = diagnostic.help.map(|help| word.hide(&help, least.max(TELLING_LENGTH / 2)).into());
        }
        diagnostic
    }

    /// For a message that may be about any of the words.
    pub(super) fn hide(&self, message: &str) -> String {
        self.0.iter().fold(message.into(), |message, word| word.hide_quoted(&word.hide(&message, TELLING_LENGTH)))
    }
}

impl PrivateWord {
    fn of(filled: &Filled, word: &Word<'_>) -> Option<Self> {
        let values: Vec<_> = filled.private_values(&word.span).collect();
        values.first()?;
        let read = filled.without_stand_ins(word.text);
        // As a number, it may be written in another way.
        let typed = yaml::read(&read).ok().flatten().map(|node| node.to_value()).filter(Value::is_number);
        let whole = [read.as_str()].into_iter().chain(values);
        let mut forms = Vec::from_iter(typed.map(|number| number.to_string()));
        for text in whole.flat_map(|text| [text].into_iter().chain(text.lines())).map(str::trim) {
            let escaped = [Value::from(text).to_string(), format!("{text:?}")];
            forms.extend(escaped.map(|quoted| quoted[1..quoted.len() - 1].to_owned()));
            forms.push(text.into());
        }
        forms.sort_by_key(|form| (std::cmp::Reverse(form.len()), form.clone()));
        forms.dedup();
        let written = filled.as_written(word.span.clone()).trim_matches(['"', '\'']).into();
        Some(Self { path: word.path.clone(), forms, written })
    }

    /// Hides each form of at least `least` bytes. A short one counts only as a word of its own.
    fn hide(&self, text: &str, least: usize) -> String {
        let mut hidden = String::new();
        let mut rest = text;
        while let Some(next) = rest.chars().next() {
            let is_here = |form: &&String| {
                let Some(after) = rest.strip_prefix(form.as_str()).filter(|_| form.len() >= least) else {
                    return false;
                };
                form.len() >= TELLING_LENGTH
                    || !hidden.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric)
            };
            let (shown, length) = match self.forms.iter().find(is_here) {
                Some(form) => (self.written.as_str(), form.len()),
                None => (&rest[..next.len_utf8()], next.len_utf8()),
            };
            hidden += shown;
            rest = &rest[length..];
        }
        hidden
    }

    /// A message may quote only a part of a value, or cut it short.
    fn hide_quoted(&self, message: &str) -> String {
        let is_part = |quoted: &str| {
            let uncut = quoted.trim_end_matches(['.', '…']);
            let has = |form: &String| form == uncut || uncut.len() > 2 && form.contains(uncut);
            !uncut.is_empty() && !self.written.contains(uncut) && self.forms.iter().any(has)
        };
        ["`", "\""].into_iter().fold(message.into(), |message: String, quote| {
            let spans = message.split(quote).enumerate();
            let shown = spans.map(|(index, span)| if index % 2 == 1 && is_part(span) { &self.written } else { span });
            shown.collect::<Vec<_>>().join(quote)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_hidden_whole_in_part_escaped_or_as_yaml_has_read_it() {
        let variables =
            [("PEM", "first \"line\"\nsecond: [line"), ("LIST", "s3cr3t, other"), ("N", "7"), ("ODD", "hunter''2 pw")];
        let environment = |name: &str| variables.iter().find(|(known, _)| *known == name).map(|(_, v)| v.to_string());
        let filled =
            Filled::new("a: ${PEM}\nb: '${LIST}'\nc: ${N}x\nd: '${ODD}'\ne: 0x${N}f\nf: plain\n", &environment)
                .unwrap();
        let root = yaml::read(&filled.text).unwrap().unwrap();
        let privacy = Privacy::of(&filled, &root.words());
        for (about, message, expected) in [
            ("b", "`s3cr3t, other:latest` is wrong", "`${LIST}:latest` is wrong"),
            ("b", "`s3cr3t` is wrong", "`${LIST}` is wrong"),
            ("b", "\"s3c...\" is wrong", "\"${LIST}\" is wrong"),
            ("a", r#"got "first \"line\"\nsecond: [line""#, "got \"${PEM}\""),
            ("c", "7x is no size, such as `177Mi`", "${N}x is no size, such as `177Mi`"),
            ("d", "cannot read ./hunter'2 pw", "cannot read ./${ODD}"),
            ("e", "expected a boolean, and got 127", "expected a boolean, and got 0x${N}f"),
            ("f", "`plain` has 7 of 127", "`plain` has 7 of 127"),
        ] {
            assert_eq!(privacy.hide_in(Diagnostic::error(message), &about.parse().unwrap()).message, expected);
        }
    }
}
